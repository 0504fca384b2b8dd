"""The command must not be able to tell that it is wrapped, nor start if the wrapper fails."""

import contextlib
import os
import signal
import subprocess

from support import CommandTest, after_default_signals, default_signals, parse_json, python

TOUCH = ("touch", "started")
LIBC_SIGNALS = 0b11 << 31  # 32 and 33, which glibc takes over once a sanitizer starts a thread


class Transparency(CommandTest):
    def assert_same_when_wrapped(self, command, **options):
        bare = self.execute(command, **options)
        wrapped = self.jouletap("run", "--json", "/dev/null", "--", *command, **options)
        self.assertTrue(bare.stdout)
        self.assertEqual((wrapped.returncode, wrapped.stdout), (bare.returncode, bare.stdout))

    def test_arguments_arrive_unchanged(self):
        words = ["a b", "", "*", "--json", "--", "$HOME", "it's", "new\nline"]
        result, document = self.with_json("run", "printf", "[%s]", *words)
        self.assertEqual(result.stdout, "".join(f"[{word}]" for word in words))
        self.assertEqual(document["command"], ["printf", "[%s]", *words])

    def test_exit_status_is_the_commands(self):
        for status in (0, 3, 125, 127, 255):
            with self.subTest(status):
                result = self.jouletap("run", "--json", "-", "sh", "-c", f"exit {status}")
                document = parse_json(result.stdout)
                self.assertEqual(result.returncode, status)
                self.assertEqual((document["exit_status"], document["signal"]), (status, None))

    def test_standard_streams_are_the_commands(self):
        process = self.start(
            [self.program, "run", "sh", "-c", "cat; echo oops >&2"], stdin=subprocess.PIPE
        )
        result = self.finish(process, "piped through")
        self.assertEqual(result.stdout, "piped through")
        self.assertRegex(result.stderr, r"(?s)\Aoops\n.*total")

    def test_no_descriptor_leaks_and_inherited_ones_stay(self):
        self.add_zone()
        with open(os.devnull) as inherited:
            self.assert_same_when_wrapped(["ls", "/proc/self/fd"], pass_fds=[inherited.fileno()])

    def test_closed_streams_stay_closed(self):
        script = "for fd in 0 1 2; do if test -e /proc/$$/fd/$fd; then exit 1; fi; done"
        close_all = after_default_signals(lambda: [os.close(fd) for fd in range(3)])
        result = self.jouletap(
            "run", "--json", "result.json", "sh", "-c", script, preexec_fn=close_all
        )
        self.assertEqual(result.returncode, 0)
        self.assertEqual(self.load()["exit_status"], 0)

    def test_blocked_and_ignored_signals_are_inherited(self):
        def prepare():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            for number in (signal.SIGHUP, signal.SIGCHLD, signal.SIGPIPE):
                signal.signal(number, signal.SIG_IGN)

        def signal_sets(*wrapper, preexec_fn):
            command = [*wrapper, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
            blocked, ignored = self.execute(command, preexec_fn=preexec_fn).stdout.split()[1::2]
            return int(blocked, 16) & ~LIBC_SIGNALS, int(ignored, 16) & ~LIBC_SIGNALS

        for start in (default_signals, after_default_signals(prepare)):
            wrapped = signal_sets(self.program, "run", preexec_fn=start)
            self.assertEqual(wrapped, signal_sets(preexec_fn=start))

    def test_exit_status_survives_an_ignored_sigchld(self):
        ignore = after_default_signals(lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        self.assertEqual(self.jouletap("run", "false", preexec_fn=ignore).returncode, 1)

    def test_environment_gains_only_the_segment(self):
        lines = self.jouletap("run", "env").stdout.splitlines()
        seen = dict(line.split("=", 1) for line in lines)
        self.assertTrue(seen.pop("JOULETAP_SEGMENT"))
        self.assertEqual(seen, self.environment)

    def test_sysroot_option_reaches_the_command(self):
        result = self.jouletap("run", "--sysroot", ".", "printenv", "JOULETAP_SYSROOT")
        self.assertEqual(result.stdout, f"{self.folder}\n")

    def test_nested_runs_share_one_segment(self):
        show = "printenv JOULETAP_SEGMENT"
        result = self.jouletap("run", "sh", "-c", f'{show}; "$0" run {show}', self.program)
        outer, inner = result.stdout.splitlines()
        self.assertEqual(inner, outer)


class FailureToStart(CommandTest):
    def assert_not_started(self, *words):
        self.assert_refused(self.jouletap("run", *words, "--", *TOUCH), 125, words[-1])
        self.assertFalse((self.folder / "started").exists())

    def test_missing_command(self):
        self.assert_refused(self.jouletap("run", "no-such-program"), 127, "'no-such-program'")

    def test_command_that_cannot_be_executed(self):
        self.assert_refused(self.jouletap("run", self.write("data", "")), 126, "Permission denied")

    def test_bad_names_stop_the_command_from_starting(self):
        self.add_zone()
        self.assert_not_started("-e", "powercap:nothing")
        self.assert_not_started("--source", "nothing")
        self.assert_not_started("--total", "nothing")
        self.assert_not_started("--sysroot", "nothing")

    def test_unwritable_output_is_found_first(self):
        self.become_ordinary_user()
        locked = self.write("locked.json", "kept")
        locked.chmod(0o444)
        for path in ("missing/result.json", "root", str(locked), "/proc/result.json"):
            with self.subTest(path):
                self.assert_not_started("--json", path)

    def test_closed_standard_output_is_found_first(self):
        close = after_default_signals(lambda: os.close(1))
        result = self.jouletap("run", "--json", "-", *TOUCH, preexec_fn=close)
        self.assert_refused(result, 125, "standard output")
        self.assertFalse((self.folder / "started").exists())

    def test_measured_only_refuses_an_estimate(self):
        self.add_host()
        self.assert_refused(self.jouletap("run", "--measured-only", *TOUCH), 125)
        self.assertFalse((self.folder / "started").exists())

    def test_no_result_is_lost_or_left_empty(self):
        self.jouletap("run", "--json", "old.json", "true")
        precious = (self.folder / "old.json").read_text()
        for rest in (["no-such-program"], ["-e", "nothing", "true"]):
            for name in ("old.json", "new.json"):
                self.assertNotEqual(self.jouletap("run", "--json", name, *rest).returncode, 0)
        self.assertEqual((self.folder / "old.json").read_text(), precious)
        self.assertFalse((self.folder / "new.json").exists())


class Output(CommandTest):
    def test_a_longer_file_is_replaced_through_its_link(self):
        self.jouletap("run", "--json", "target", "true", "x" * 100_000)
        (self.folder / "result.json").symlink_to("target")
        self.with_json("run", "true")
        self.assertEqual(self.load("target")["schema"], 1)

    def test_the_command_may_recreate_the_folder(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/result.json").touch()
        self.jouletap("run", "--json", "out/result.json", "sh", "-c", "rm -r out; mkdir out")
        self.assertEqual(self.load("out/result.json")["exit_status"], 0)

    def test_json_follows_the_commands_own_output(self):
        for name in ("-", "/dev/stdout"):
            with self.subTest(name), open(self.folder / "log", "w") as log:
                self.jouletap("run", "--json", name, "echo", "first", stdout=log)
                first, rest = (self.folder / "log").read_text().split("\n", 1)
                self.assertEqual((first, parse_json(rest)["schema"]), ("first", 1))

    def test_json_into_a_named_pipe(self):
        os.mkfifo(self.folder / "pipe")
        reader = self.start(["cat", "pipe"])
        self.assertEqual(self.jouletap("run", "--json", "pipe", "true").returncode, 0)
        self.assertEqual(parse_json(self.finish(reader).stdout)["command"], ["true"])

    def test_a_stream_left_non_blocking_gets_it_all(self):
        more_than_a_pipe_holds = ["x" * 100_000] * 3
        command = python("import os; os.set_blocking(1, False)")
        result = self.jouletap("run", "--json", "-", *command, *more_than_a_pipe_holds)
        self.assertEqual(parse_json(result.stdout)["command"][-3:], more_than_a_pipe_holds)

    def test_full_disk_is_reported_with_the_table(self):
        for command, status in (("true", 125), ("false", 1)):
            result = self.jouletap("run", "--json", "/dev/full", command)
            self.assertEqual(result.returncode, status)
            self.assertRegex(result.stderr, r"(?s)total.*/dev/full: No space left on device")

    def test_full_disk_leaves_the_old_result_whole(self):
        own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        mount = "mount -t tmpfs -o size=1 none root"
        if self.execute([*own_mounts, mount]).returncode != 0:
            self.skipTest("cannot mount a small file system")
        self.jouletap("run", "--json", "old", "true")
        script = f'{mount}; cp old root/r; "$0" run --json root/r true "$1"; cat root/r'
        result = self.execute([*own_mounts, script, self.program, "x" * 100_000])
        self.assertIn("root/r: No space left on device", result.stderr)
        self.assertEqual(result.stdout, (self.folder / "old").read_text())

    def test_closed_pipe_is_reported(self):
        with self.closed_pipe() as pipe:
            result = self.jouletap("run", "--json", "-", "true", stdout=pipe)
        self.assertEqual(result.returncode, 125)
        self.assertIn("standard output: Broken pipe", result.stderr)

    def test_a_lost_table_fails_the_run_but_not_the_json(self):
        with self.closed_pipe() as pipe:
            result = self.jouletap("run", "--json", "result.json", "true", stderr=pipe)
        self.assertEqual((result.returncode, self.load()["exit_status"]), (125, 0))

    def test_other_commands_report_a_full_disk(self):
        for command in ("list", "doctor", "--help", "--version"):
            with self.subTest(command), open("/dev/full", "w") as full:
                result = self.jouletap(command, stdout=full)
                self.assert_refused(result, 1, "No space left on device")

    @staticmethod
    @contextlib.contextmanager
    def closed_pipe():
        reader, writer = os.pipe()
        os.close(reader)
        yield writer
        os.close(writer)
