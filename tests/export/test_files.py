"""What an export does to the files around it, above all when it fails."""

from __future__ import annotations

import os
import pty
import resource
import select
import shutil
import signal
import time
import unittest

from exports import ExportTest, has_plugin
from support import BUILD, PATIENCE, after_default_signals

OUTS = ["out.csv", "tables/", "out.pftrace", "out.prv"]
OUTS += [f"out.{name}" for name in ("sqlite", "otf2") if has_plugin(name)]


def options_for(out: str) -> list[str]:
    return ["-o", out, *(["--format", "csv"] if out.endswith("/") else [])]


little_room = after_default_signals(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)))


class FilesTest(ExportTest):
    def allow_leaks(self) -> None:
        """A failed OTF2 archive is abandoned, since libotf2 crashes if it is closed."""
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"

    def files(self) -> dict[str, bytes | None]:
        return {
            str(path): path.read_bytes() if path.is_file() else None
            for path in self.folder.rglob("*")
        }

    def assert_harmless(self, status: int, words: str, *arguments: str, **options: object) -> None:
        before = self.files()
        self.assert_refused(self.jouletap("export", *arguments, **options), status, words)
        self.assertEqual(self.files(), before)

    def test_running_out_of_room_changes_nothing(self) -> None:
        self.record("trace")
        for out in OUTS:
            if out.endswith(".otf2"):
                self.allow_leaks()
            with self.subTest(out):
                arguments = *options_for(out), "run.jtap"
                self.assert_harmless(1, "too large", *arguments, preexec_fn=little_room)
                self.assertEqual(self.jouletap("export", "--to=0.1", *arguments).returncode, 0)
                self.assert_harmless(1, "too large", *arguments, preexec_fn=little_room)
        self.assert_harmless(1, "No space", "--format=csv", "-o", "/dev/full", "run.jtap")

    @unittest.skipUnless(has_plugin("otf2"), "built without OTF2")
    def test_otf2_survives_running_out_of_room_half_way(self) -> None:
        self.record(rounds=1000)  # more than libotf2 buffers
        self.allow_leaks()
        self.assert_harmless(1, "too large", "-o", "out.otf2", "run.jtap", preexec_fn=little_room)

    def test_a_file_that_is_no_recording_changes_nothing(self) -> None:
        self.recording.write_bytes(b"something else" * 10)
        (self.folder / "out.csv").write_text("old")
        for out in OUTS:
            self.assert_harmless(1, "run.jtap", "--force", *options_for(out), "run.jtap")

    def test_recordings_are_never_overwritten(self) -> None:
        self.record(rounds=1)
        (self.folder / "link.csv").symlink_to("run.jtap")
        self.assert_harmless(2, "recording", "--format=csv", "-o", "run.jtap", "run.jtap")
        self.assert_harmless(2, "recording", "-o", "link.csv", ".")
        with self.recording.open("a") as output:
            self.assert_harmless(2, "recording", "--format=csv", "-o-", "run.jtap", stdout=output)
        self.recording.rename(self.folder / "out.pcf")
        self.assert_harmless(2, "recording", "-o", "out.prv", "out.pcf")

    def test_an_export_replaces_the_last_and_keeps_its_mode_and_links(self) -> None:
        self.record("trace", rounds=2)
        for out in OUTS * 2:
            self.assertEqual(self.jouletap("export", *options_for(out), "run.jtap").returncode, 0)
        self.assertEqual(list(self.folder.rglob(".*")), [])
        (self.folder / "out.csv").chmod(0o600)
        (self.folder / "link.csv").symlink_to("out.csv")
        self.export("link.csv", "--table", "notes")
        self.assertEqual((self.folder / "out.csv").read_text(), "note\n")
        self.assertEqual((self.folder / "out.csv").stat().st_mode & 0o777, 0o600)

    def test_a_read_only_file_stays(self) -> None:
        self.record(rounds=1)
        self.become_ordinary_user()
        (self.folder / "out.csv").touch(0o444)
        self.assert_harmless(1, "Permission denied", "-o", "out.csv", "run.jtap")

    @unittest.skipUnless(has_plugin("otf2"), "built without OTF2")
    def test_otf2_replaces_no_folder_but_its_own(self) -> None:
        self.record(rounds=1)
        self.export("experiment", "--format", "otf2")
        (self.folder / "experiment/traces/thesis.def").touch()
        arguments = "--force", "-o", "experiment/traces.otf2", "run.jtap"
        self.assert_harmless(2, "no earlier export", *arguments)

    def test_a_signal_leaves_nothing_behind(self) -> None:
        self.record(rounds=2000)
        before = self.files()
        process = self.start([self.program, "export", "-o", "out.prv", "run.jtap"])
        while process.poll() is None and not list(self.folder.glob(".jouletap-*")):
            time.sleep(0.001)
        process.terminate()
        if self.finish(process).returncode == 0:
            self.skipTest("the export was over before the signal came")
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(self.files(), before)

    def test_a_long_export_shows_progress_on_a_terminal(self) -> None:
        self.record(rounds=60)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [self.program, "export", "--format=csv", "-o-", "run.jtap"]
        shown, piped = self.start(command, stderr=terminal), self.start(command)
        for process in shown, piped:
            select.select([process.stdout], [], [], PATIENCE)
        time.sleep(0.6)  # both wait for their pipes to be read
        self.assertEqual(self.finish(piped).stderr, "")
        self.finish(shown)
        self.assertTrue(select.select([screen], [], [], PATIENCE)[0])
        self.assertRegex(os.read(screen, 65536), rb"Exporting: writing power, \d+ %")

    def test_mistakes_are_named(self) -> None:
        self.record(rounds=1)
        for status, words, *arguments in [
            (2, "-o OUT"),
            (2, "--format", "-o", "out.txt"),
            (2, "'perfetto'", "-o", "out", "--format", "perfeto"),
            (2, "'regions'", "-o", "out.csv", "--table", "region"),
            (2, "--table", "-o", "out.prv", "--table", "power"),
            (2, "--interval", "-o", "out.csv", "--interval=-1s"),
            (1, "no readings", "-o", "out.csv", "--from", "9s"),
            (1, "No such file", "-o", "missing/out.csv"),
            (1, "several files", "-o", "-", "--format", "paraver"),
            (1, "Is a directory", "-o", "root", "--format", "perfetto"),
        ]:
            self.assert_harmless(int(status), str(words), *map(str, arguments), "run.jtap")


class PluginTest(ExportTest):
    def test_the_command_needs_no_plugin(self) -> None:
        self.record(rounds=1)
        self.program = shutil.copy(self.program, self.folder)
        self.export("out.csv")
        result = self.jouletap("export", "-o", "out.sqlite", "run.jtap")
        if result.returncode == 0:
            self.skipTest("another jouletap is installed")
        self.assert_refused(result, 1, "plug-in", "libsqlite3-dev")

    @unittest.skipUnless(has_plugin("sqlite"), "built without SQLite")
    def test_plugins_are_found_in_an_installed_tree_that_was_moved(self) -> None:
        self.record(rounds=1)
        folder = BUILD / "src/commands"  # installs the plug-ins alone
        result = self.execute(["cmake", "--install", folder, "--prefix", self.folder / "prefix"])
        self.assertEqual(result.returncode, 0, result.stderr)
        moved = (self.folder / "prefix").rename(self.folder / "moved")
        (moved / "bin").mkdir()
        self.program = shutil.copy(self.program, moved / "bin")
        self.export("out.sqlite")
        [plugin] = moved.rglob("export-sqlite.so")
        plugin.write_text("no library")
        result = self.jouletap("export", "-o", "out.sqlite", "run.jtap")
        self.assert_refused(result, 1, "cannot load", plugin.name)
