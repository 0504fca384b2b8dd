"""profile, on a program without frame pointers."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import BUILD, CommandTest, by_name, parse_json, wait_for
from test_limits import unsanitized
from test_reports import keys_in

PROGRAM = BUILD / "tests/profile/profiled_program"
ROOT = Path(__file__).resolve().parents[2]
SOURCE = (ROOT / "tests/profile/program.c").read_text().splitlines()


class ProfileTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()
        if not (BUILD / "profile-dwarf.so").exists():
            self.assert_refused(self.jouletap("profile", "true"), 125, "libdw")
            self.skipTest("needs a build with libdw")
        refusal = self.jouletap("profile", "true").stderr
        if "perf_event_open" in refusal or "forbidden" in refusal:
            self.skipTest(refusal)

    def folded(self):
        lines = (self.folder / "stacks").read_text().splitlines()
        return {stack: int(value) for stack, _, value in (line.rpartition(" ") for line in lines)}


class Energy(ProfileTest):
    def test_functions_at_50_and_150_watts_come_out_one_to_three_in_every_output(self):
        outputs = ["-o", "run.jtap", "--html", "page.html", "--folded", "stacks"]
        result, document = self.with_json(
            "profile", "--all", *outputs, PROGRAM, "phases", machine="two_sockets"
        )
        functions, profile = by_name(document["functions"]), document["profile"]
        for name, watts in ("cool", 50), ("hot", 150):
            function = functions[name]
            self.assertAlmostEqual(function["cpu_seconds"], 0.5, delta=0.2)
            # A busy machine stretches the ticks in which the power changes.
            delta = watts / 20 + 5
            self.assertAlmostEqual(function["watts"], watts, delta=delta)
            self.assertAlmostEqual(function["joules"] / function["cpu_seconds"], watts, delta=delta)
            truth = watts * function["cpu_seconds"]
            self.assertAlmostEqual(function["joules"], truth, delta=function["plus_minus"])
            line = next(line for line in document["lines"] if line["function"] == name)
            self.assertIn(f"the {name} line", SOURCE[line["line"] - 1])
            self.assertRegex(
                result.stderr, rf"\d (±|\+/-|\() ?\d.* J .* W .* {name} +profiled_program\n"
            )
            self.assertIn(f"program.c:{line['line']}", result.stderr)

        sampled = sum(function["joules"] for function in document["functions"])
        self.assertAlmostEqual(sampled + profile["unsampled_joules"], profile["joules"])
        cpu = by_name(document["domains"])[profile["domain"]]
        self.assertEqual(cpu["name"], "cpu")
        self.assertAlmostEqual(profile["joules"], cpu["joules"], delta=cpu["joules"] / 4)
        self.assertAlmostEqual(sum(self.folded().values()) / 1e6, sampled, places=3)
        self.assertAlmostEqual(functions["main"]["inclusive_joules"], sampled, delta=sampled / 10)

        page = (self.folder / "page.html").read_text()
        heats = {name: heat for heat, name in re.findall(r'heat-(\d)"></i>(\w+)<', page)}
        self.assertEqual((heats["cool"], heats["hot"]), ("0", "6"))
        reported = parse_json(self.jouletap("report", "--json", "-", "run.jtap").stdout)
        for key in "profile", "functions", "lines":
            self.assertEqual(reported[key], document[key])
        manual = (ROOT / "docs/profile.md").read_text()
        for key in keys_in([profile, document["functions"], document["lines"]]):
            self.assertIn(f"`{key}`", manual)


class Stacks(ProfileTest):
    def test_threads_children_libraries_and_names_for_an_ordinary_user(self):
        self.become_ordinary_user()
        (self.folder / "lib").mkdir()
        shutil.copy(BUILD / "profile-dwarf.so", self.folder)
        shutil.copy(PROGRAM.with_name("libprofiled_library.so"), self.folder / "lib")
        self.environment["LD_LIBRARY_PATH"] = str(self.folder / "lib")
        program = shutil.copy(PROGRAM, self.folder / "a;<b>")
        outputs = ["--rate", "999", "--folded", "stacks", "--html", "page.html"]
        _, document = self.with_json("profile", *outputs, program, "family")

        stacks = "\n".join(self.folded())
        for ending in (
            ";in_thread;inlined",
            ";in_thread;in_library",
            ";main;family;in_child",
            ";main;solver::Grid::relax(int)",
            ";main;family" + ";descend" * 4,
        ):
            self.assertRegex(stacks, rf"(?m)^\[estimated\];a:<b>;.*{re.escape(ending)}$")
        self.assertRegex(stacks, r"(?m);\[deeper stack\](;descend){10,}$")
        functions = by_name(document["functions"])
        self.assertTrue(functions["in_library"]["module"].endswith("/libprofiled_library.so"))
        self.assertIn("estimated", document["profile"]["flags"])
        self.assertNotIn("<b>", (self.folder / "page.html").read_text())

    def test_stripped_program_shows_the_address_that_addr2line_takes(self):
        self.execute(["strip", "-o", "bare", PROGRAM])
        script = "./bare method again; rm bare"
        _, document = self.with_json("profile", "--rate", "999", "sh", "-c", script)
        names = [one["name"] for one in document["functions"]]
        address = next(name for name in names if name.startswith("bare+0x")).partition("+")[2]
        found = self.execute(["addr2line", "--functions", "--demangle", "-e", PROGRAM, address])
        self.assertRegex(found.stdout, "^(solver::Grid::relax|method)")

    def test_lost_samples_are_counted(self):
        if int(os.uname().release.split(".")[0]) < 6:
            self.skipTest("older kernels tell of a loss only if the same CPU is sampled again")
        result, document = self.with_json("profile", "--rate", "2000", PROGRAM, "overflow")
        profile = document["profile"]
        self.assertGreater(profile["lost_samples"], 100)
        self.assertIn(f"{profile['lost_samples']} samples were lost", result.stderr)


class Files(ProfileTest):
    """Beside the library lies an impostor, which has another name for its function."""

    def setUp(self):
        super().setUp()
        code = PROGRAM.with_name("libprofiled_library.so").read_bytes()
        self.library, self.other = self.folder / "libprofiled_library.so", self.folder / "other"
        self.library.write_bytes(code)
        self.other.write_bytes(code.replace(b"in_library", b"impostor__"))
        self.environment["LD_LIBRARY_PATH"] = str(self.folder)

    def names(self):
        functions = self.load()["functions"]
        return {one["name"] for one in functions if one["module"] == str(self.library)}

    def test_a_library_that_was_replaced_lends_no_names(self):
        self.with_json("profile", "--rate", "999", PROGRAM, "library", self.other, self.library)
        self.assertEqual({name.partition("+0x")[0] for name in self.names()}, {self.library.name})

    def test_a_container_has_its_own_files(self):
        if self.execute(["unshare", "-rm", "mount", "--bind", self.other, self.library]).returncode:
            self.skipTest("needs a mount namespace")
        real = self.library.rename(self.folder / "real")
        self.other.rename(self.library)
        script = f"mount --bind real {self.library.name} && exec '{PROGRAM}' library"
        command = [self.program, "profile", "--json", "result.json", "unshare", "-rm", "sh", "-c"]
        run = self.start([*command, script], stdin=subprocess.PIPE)

        def is_open():
            with contextlib.suppress(FileNotFoundError):
                return any(fd.samefile(real) for fd in Path(f"/proc/{run.pid}/fd").iterdir())

        wait_for(lambda: is_open() or run.poll() is not None)
        self.assertEqual(self.finish(run).returncode, 0)
        self.assertIn("in_library", self.names())
        self.assertNotIn("impostor__", self.names())


class LockedMemory(ProfileTest):
    def setUp(self):
        super().setUp()
        self.become_ordinary_user()
        shutil.copy(BUILD / "profile-dwarf.so", self.folder)
        # Enough for the smallest buffer on each online CPU.
        self.limit = f"ulimit -l {os.cpu_count() * (64 + os.sysconf('SC_PAGESIZE') // 1024)}"

    def assert_profiles(self, *wrapper, first=":"):
        script = f'{first} && {self.limit} && exec "$0" profile --json result.json sh -c "$1"'
        loop = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"
        result = self.execute([*wrapper, "sh", "-c", script, self.program, loop])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(self.load()["profile"]["samples"], 0)

    def test_cpus_that_are_possible_but_not_online_need_none(self):
        if self.execute(["unshare", "-rm", "true"]).returncode:
            self.skipTest("needs a mount namespace")
        (self.folder / "possible").write_text(f"0-{os.cpu_count() + 19}\n")
        mount = "mount --bind possible /sys/devices/system/cpu/possible"
        self.assert_profiles("unshare", "-rm", first=mount)

    def test_a_second_profile_spreads_what_is_left_over_all_cpus(self):
        self.assert_profiles(self.program, "profile")


class FileSize(ProfileTest):
    @unsanitized
    def test_one_process_needs_no_file(self):
        script = 'ulimit -f 0 && exec "$0" profile --json - "$1" method twice'
        result = self.execute(["sh", "-c", script, self.program, PROGRAM])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("solver::Grid::relax(int)", by_name(parse_json(result.stdout)["functions"]))


class Mistakes(ProfileTest):
    def test_forbidden_events_name_the_setting_and_the_command_is_not_run(self):
        result = self.execute([PROGRAM, "forbid", self.program, "profile", "echo", "ran"])
        self.assert_refused(result, 125, "kernel.perf_event_paranoid")

    def test_arguments(self):
        self.assert_refused(self.jouletap("profile"), 125, "needs a command")
        self.assert_refused(self.jouletap("profile", "--rate", "0", "true"), 125, "1 to 5000")
        both = self.jouletap("profile", "--html", "x", "--folded", "x", "true")
        self.assert_refused(both, 125, "--html and --folded")

    def test_command_that_fails_or_is_missing_leaves_nothing_behind(self):
        self.environment["TMPDIR"] = str(self.folder)
        for command, status in (["sh", "-c", "exit 3"], 3), (["./none"], 127):
            result = self.jouletap("profile", "--html", "page.html", *command)
            self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"root", "page.html"})
