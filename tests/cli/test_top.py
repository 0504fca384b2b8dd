"""top: as JSON lines, and on a terminal under tmux."""

import shlex
import shutil
import signal
import time

from support import BUILD, PATIENCE, SIMULATE, CommandTest, by_name, parse_json, python
from test_reports import MANUAL, keys_in

NAME = rb"a) \xff\x1b[2J\n"
SPINNER = f"""
open("/proc/self/comm", "wb").write(b"{NAME.decode()}")
print(flush=True)
while True: pass
"""


class TopTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()
        self.write("sys/fs/cgroup/cgroup.controllers", "cpu\n")
        self.write("sys/fs/cgroup/cpu.stat", "usage_usec 5\n")

    def start_spinner(self):
        spinner = self.start(python(SPINNER))
        spinner.stdout.readline()
        return spinner


class Batch(TopTest):
    def test_lines_add_up_and_names_stay_text(self):
        spinner = self.start_spinner()
        result = self.simulate("vm", self.program, "top", "-b", "-n", "2", "--interval", "300ms")
        lines = [parse_json(line) for line in result.stdout.splitlines()]
        self.assertEqual((result.returncode, len(lines)), (0, 2), result.stderr)
        for line in lines:
            self.assertEqual(line["total"]["basis"], "estimate")
            self.assertIn("estimated", by_name(line["domains"])["estimate"]["flags"])
            watts = sum(process["watts"] for process in line["processes"])
            watts += line["idle_watts"] + line["other_processes_watts"]
            self.assertAlmostEqual(watts, line["total"]["watts"], places=6)
            process = by_name(line["processes"])["a) \ufffd\x1b[2J\n"]
            self.assertEqual(process["pid"], spinner.pid)
            self.assertGreater(process["watts"], 0)
        manual = MANUAL.read_text(encoding="utf-8")
        self.assertEqual([key for key in keys_in(lines) if f"`{key}`" not in manual], [])

    def test_pods_and_jobs_are_named(self):
        result = self.simulate("tenants", self.program, "top", "-b", "-n", "1", "--idle", "40W")
        keys = ("namespace", "pod", "container", "slurm_job")
        cgroups = parse_json(result.stdout)["cgroups"]
        found = {"/".join(c[key] for key in keys if key in c): c["watts"] for c in cgroups}
        for name, watts in ("shop/web-0/app", 60), ("lab/train/app", 20), ("7", 40):
            self.assertAlmostEqual(found[name], watts, delta=watts / 4)

    def test_sigterm_ends_it_well(self):
        top = self.start([self.program, "top", "--batch", "--interval", "100ms"])
        parse_json(top.stdout.readline())
        top.send_signal(signal.SIGTERM)
        self.assertEqual(self.finish(top).returncode, 0)

    def test_mistakes_are_named(self):
        self.assert_refused(self.jouletap("top"), 2, "needs a terminal", "--batch")
        self.assert_refused(self.jouletap("top", "-b", "-n", "0"), 2, "--count")
        self.assert_refused(self.jouletap("top", "-b", "--interval", "1ms"), 2, "100ms")
        self.assert_refused(self.jouletap("top", "-b", "--idle", "gpu=4"), 2, "'gpu'")


class Screen(TopTest):
    def setUp(self):
        if not shutil.which("tmux") or not (BUILD / "top-ncurses.so").exists():
            self.skipTest("needs tmux, and a build with ncurses")
        super().setUp()

    def tmux(self, *arguments):
        result = self.execute(["tmux", "-u", "-f", "/dev/null", "-S", "tmux", *arguments])
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def start_top(self, settings=""):
        top = f"{settings} {shlex.quote(self.program)} top --interval 200ms"
        script = f"echo before; {top}; echo status $?; sleep {PATIENCE}"
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", script)
        self.addCleanup(self.tmux, "kill-server")

    def await_screen(self, *present, absent="\0"):
        deadline = time.monotonic() + PATIENCE / 4
        while True:
            screen = self.tmux("capture-pane", "-p")
            if all(text in screen for text in present) and absent not in screen:
                return screen
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.05)

    def test_it_shows_follows_keys_and_sizes_and_leaves_the_terminal_as_it_was(self):
        spinner = self.start_spinner()
        self.start_top()
        row = rf"{spinner.pid}  a) \xff\x1b[2J\x0a"
        screen = self.await_screen("total", "estimated", "▇", "modelled", row, "CGROUP")
        self.assertRegex(screen.splitlines()[0], r"^jouletap top .{81}q quit$")
        self.tmux("send-keys", "c")
        self.await_screen("PROCESS", absent="CGROUP")

        for columns, rows in (("3", "2"), ("20", "7"), ("120", "40")):
            self.tmux("resize-window", "-x", columns, "-y", rows)
            self.await_screen("jou")
        screen = self.await_screen("q quit", row)
        self.assertRegex(screen.splitlines()[0], r"^jouletap top .{101}q quit$")
        self.tmux("send-keys", "q")
        self.await_screen("status 0", absent="PROCESS")

    def test_a_steady_load_has_a_flat_history_though_readings_beat_against_updates(self):
        self.simulate("power9", "true")
        # Steps of 100 ms hold two and three of its updates in turn.
        top = [SIMULATE, "power9", "--", self.program, "top", "--interval", "100ms"]
        script = f"{shlex.join(top)}; echo status $?; sleep {PATIENCE}"
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", script)
        self.addCleanup(self.tmux, "kill-server")
        self.await_screen("▇" * 30)
        self.tmux("send-keys", "q")
        self.await_screen("status 0")

    def test_containers_are_shown_by_name(self):
        self.simulate("tenants", "true")
        script = f"{shlex.join([SIMULATE, 'tenants', '--', self.program, 'top'])}; echo status $?"
        self.tmux("new-session", "-d", "-x", "100", "-y", "40", f"{script}; sleep {PATIENCE}")
        self.addCleanup(self.tmux, "kill-server")
        self.await_screen("  shop/web-0/app\n", "  shop/web-0/proxy\n", "/job_7\n")
        self.tmux("send-keys", "q")
        self.await_screen("status 0")

    def test_it_is_ascii_in_the_c_locale(self):
        self.start_top("LC_ALL=C")
        self.assertTrue(self.await_screen("total", "#").isascii())

    def test_a_terminal_that_cannot_draw_is_refused(self):
        self.start_top("TERM=dumb")
        self.await_screen("TERM='dumb'; try --batch", "status 1")
