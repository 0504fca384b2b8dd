"""Every option and variable that writes a file, against everything that may be in its way."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, CommandTest, Result, wait_for

RELEASE = Path(__file__).resolve().parents[1] / "compat/1.0"
SELF_RECORDER = str(BUILD / "tests/record/self_recorder")
NO_LOCKS = BUILD / "tests/cli/libno_locks.so"
COMPARE = "compare --runs 2 --warmup 0 --repeat 1"
LOG = "time,watts\n" + "".join(f"{1700000000 + i},100\n" for i in range(5))


@dataclass(frozen=True)
class Writer:
    line: str  # with OUT; a command that it starts leaves the file `ran`
    out: str
    kind: str
    files: tuple[str, ...] = ()  # where that is not only `out`
    plugin: str | None = None

    @property
    def written(self) -> tuple[str, ...]:
        return self.files or (self.out,)


WRITERS = [
    Writer("run -o OUT ./mark", "out.jtap", "run"),
    Writer("profile -o OUT ./mark", "out.jtap", "run", plugin="profile-dwarf"),
    Writer("import log.csv -o OUT", "out.jtap", "log"),
    Writer("run --json OUT ./mark", "out", "json"),
    Writer("profile --json OUT ./mark", "out", "json", plugin="profile-dwarf"),
    Writer(f"{COMPARE} --json OUT ./mark", "out", "json"),
    Writer("report in.jtap --json OUT", "out", "json"),
    Writer("list --json OUT", "out", "json"),
    Writer("doctor --json OUT", "out", "json"),
    Writer("report in.jtap --html OUT", "out", "html"),
    Writer("profile --html OUT ./mark", "out", "html", plugin="profile-dwarf"),
    Writer(f"{COMPARE} --html OUT ./mark", "out", "html"),
    Writer(f"{COMPARE} --csv OUT ./mark", "out", "comparison"),
    Writer(f"{COMPARE} --svg OUT ./mark", "out", "svg"),
    Writer(f"{COMPARE} --markdown OUT ./mark", "out", "markdown"),
    Writer(f"{COMPARE} --save-baseline OUT ./mark", "out", "baseline"),
    Writer("profile --rate 5000 --folded OUT ./spin", "out", "folded", plugin="profile-dwarf"),
    Writer("report profile.jtap --folded OUT", "out", "folded"),
    Writer("capture -o OUT", "out", "capture"),
    Writer("export in.jtap -o OUT", "out.csv", "csv"),
    Writer("export job --table regions -o OUT", "out.csv", "csv"),
    Writer("export job --format csv -o OUT", "./", "csv", ("run.csv", "job.csv", "notes.csv")),
    Writer("export in.jtap -o OUT", "out.db", "sqlite", plugin="export-sqlite"),
    Writer("export job -o OUT", "out.pftrace", "perfetto"),
    Writer("export in.jtap -o OUT", "out.prv", "paraver", ("out.prv", "out.pcf", "out.row")),
    Writer("export in.jtap -o OUT", "out.otf2", "otf2", ("out.otf2", "out.def"), "export-otf2"),
]
# These take seconds and a live sensor to succeed, which tests/cli/test_calibrate.py does.
CALIBRATE = [
    Writer("calibrate -o OUT", "out", "model"),
    Writer("calibrate -o node.model --json OUT", "out", "json"),
]

# Each is as near to one of our kinds as a user's own file comes.
USERS_FILES = {
    "script": b"#!/bin/sh\nsrun ./solver\n",
    "JSON": b'{\n  "schema": 1,\n  "command": ["make"],\n  "total": {"joules": 3}\n}\n',
    "page": b"<!DOCTYPE html>\n<html><title>Notes on jouletap</title>\n<style></style></html>\n",
    "notes": b"# Thesis\n\nThe machine's estimated energy per run, with 95 % intervals:\n\n| a |\n",
    "drawing": b'<svg xmlns="http://www.w3.org/2000/svg" class="plot"></svg>\n',
    "counts": b"alice 30\nbob 40\n",
    "table": b"start_s,end_s,domain,role,energy_j,power_w,flags,my_note\n0,1,cpu,part,2,2,,hot\n",
    "Paraver trace": b"#Paraver (01/01/2026 at 10:00):99_ns:1(1):1:1(1:1)\n2:1:1:1:1:0:5001:3\n",
}
EARLIER_RELEASE = {
    "run": "regions.jtap",
    "log": "log.jtap",
    "json": "job.json",
    "baseline": "compare.baseline",
    "csv": "calls.csv",
}


def is_built(writer: Writer) -> bool:
    return not writer.plugin or (BUILD / f"{writer.plugin}.so").exists()


class WritingTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_host()
        shutil.copy(RELEASE / "regions.jtap", self.folder / "in.jtap")
        shutil.copy(RELEASE / "profile.jtap", self.folder)
        shutil.copytree(RELEASE / "job", self.folder / "job")
        (self.folder / "log.csv").write_text(LOG)
        spin = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
        for name, body in (("mark", ""), ("spin", spin)):
            (self.folder / name).write_text(f"#!/bin/sh\n: >ran\n{body}\n")
            (self.folder / name).chmod(0o755)
        self.inputs = set(self.folder.iterdir())

    def clear(self) -> None:
        for path in set(self.folder.iterdir()) - self.inputs:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def outputs(self) -> dict[str, bytes]:
        paths = set(self.folder.iterdir()) - self.inputs
        return {path.name: path.read_bytes() if path.is_file() else b"" for path in paths}

    def attempt(self, writer: Writer, *options: str) -> Result:
        command, *rest = writer.line.replace("OUT", writer.out).split()
        return self.jouletap(command, *options, *rest)

    def assert_written(self, writer: Writer, *options: str) -> None:
        result = self.attempt(writer, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual([name for name in self.outputs() if ".old" in name or name[0] == "."], [])
        for name in writer.written:
            self.assertTrue((self.folder / name).stat().st_size, name)

    def assert_spared(self, writer: Writer, name: str, why: str) -> None:
        before = self.outputs()
        status = 125 if writer.line.split()[0] in ("run", "profile") else 2
        self.assert_refused(self.attempt(writer), status, name, why, "--force")
        self.assertEqual(self.outputs(), before)


class EveryWriter(WritingTest):
    def each(self, writers: list[Writer]) -> list[Writer]:
        return [writer for writer in writers if is_built(writer)]

    def test_the_table_has_every_option_that_writes(self) -> None:
        """By the help: a command has --force exactly if the table has it."""
        commands = {writer.line.split()[0] for writer in WRITERS + CALIBRATE}
        for command in (*commands, "mark", "top", "serve"):
            text = self.jouletap(command, "--help").stdout
            self.assertEqual("--force" in text, command in commands, command)
            for line in text.splitlines():
                option = next((word for word in line.split() if word.startswith("--")), "")
                if line.lstrip().startswith("-") and "Also write" in line:
                    rows = (w.line.split() for w in WRITERS + CALIBRATE)
                    self.assertTrue(any(row[0] == command and option in row for row in rows), line)

    def test_a_users_file_is_replaced_only_by_force(self) -> None:
        for writer in self.each(WRITERS + CALIBRATE):
            for name in writer.written:
                for what, content in USERS_FILES.items():
                    with self.subTest(writer.line, name=name, holds=what):
                        self.clear()
                        (self.folder / name).write_bytes(content)
                        self.assert_spared(writer, name, "it is not")
                if writer in WRITERS:
                    with self.subTest(writer.line, name=name, forced=True):
                        self.assert_written(writer, "--force")
                        self.assertNotEqual((self.folder / name).read_bytes(), content)

    def test_only_output_of_the_same_kind_is_replaced(self) -> None:
        samples = {("model", "out"): (RELEASE / "node.model").read_bytes()}
        for writer in self.each(WRITERS):
            with self.subTest(writer.line, onto="an empty file, then its own output"):
                self.clear()
                for name in writer.written:
                    (self.folder / name).touch()
                self.assert_written(writer)
                self.assert_written(writer)
                samples[writer.kind, writer.out] = (self.folder / writer.written[0]).read_bytes()
        for writer in self.each(WRITERS + CALIBRATE):
            for (kind, _), content in samples.items():
                if kind != writer.kind:
                    with self.subTest(writer.line, onto=kind):
                        self.clear()
                        (self.folder / writer.written[0]).write_bytes(content)
                        why = "is a recording" if kind in ("run", "log") else "is not"
                        self.assert_spared(writer, writer.written[0], why)

    def test_what_the_first_release_wrote_is_replaced_through_a_link(self) -> None:
        for writer in self.each([w for w in WRITERS if w.kind in EARLIER_RELEASE]):
            with self.subTest(writer.line):
                self.clear()
                old = (RELEASE / EARLIER_RELEASE[writer.kind]).read_bytes()
                (self.folder / "real").write_bytes(old)
                (self.folder / writer.written[0]).symlink_to("real")
                self.assert_written(writer)
                self.assertTrue((self.folder / writer.written[0]).is_symlink())
                self.assertNotEqual((self.folder / "real").read_bytes(), old)

    def test_a_table_from_before_its_last_columns_is_replaced(self) -> None:
        header = "domain,role,energy_j,plus_minus_j,power_w,peak_power_w,coverage,"
        header += "estimated_energy_j,method,channel,covers,point,reason,flags,step,host\n"
        (self.folder / "out.csv").write_text(header)
        self.assert_written(Writer("export job -o OUT", "out.csv", "csv"))

    def test_a_file_that_another_program_has_locked_is_in_use(self) -> None:
        for writer in self.each(WRITERS + CALIBRATE):
            with self.subTest(writer.line):
                self.clear()
                with (self.folder / writer.written[-1]).open("w") as file:
                    fcntl.lockf(file, fcntl.LOCK_EX, 1)
                    status = 125 if writer.line.split()[0] in ("run", "profile") else 2
                    self.assert_refused(self.attempt(writer), status, "in use", "--force")
                self.assertEqual(self.outputs(), {writer.written[-1]: b""})

    def test_devices_need_no_force(self) -> None:
        for writer in self.each(WRITERS):
            if writer.kind not in ("sqlite", "paraver", "otf2") and not writer.files:
                with self.subTest(writer.line):
                    self.clear()
                    (self.folder / writer.out).symlink_to(os.devnull)
                    result = self.attempt(writer)
                    self.assertEqual(result.returncode, 0, result.stderr)
                    self.assertEqual(self.outputs().keys() - {"ran"}, {writer.out})


class Databases(WritingTest):
    EXPORT = Writer("export in.jtap -o OUT", "lab.db", "sqlite", plugin="export-sqlite")

    def change(self, script: str) -> None:
        with closing(sqlite3.connect(self.folder / "lab.db")) as database:
            database.executescript(script)

    def test_a_database_is_the_users_once_they_have_changed_it(self) -> None:
        if not is_built(self.EXPORT):
            self.skipTest("built without SQLite")
        self.change("BEGIN; CREATE TABLE power (watts); INSERT INTO power VALUES (7); COMMIT")
        self.assert_spared(self.EXPORT, "lab.db", "is not a database as jouletap exported it")
        for script in ("CREATE TABLE mine (x)", "UPDATE run SET command = 'baseline'"):
            self.assert_written(self.EXPORT, "--force")
            self.change(script)
            self.assert_spared(self.EXPORT, "lab.db", "is not")

        self.assert_written(self.EXPORT, "--force")
        with closing(sqlite3.connect(self.folder / "lab.db")) as database:
            rows = database.execute("SELECT * FROM power")
            rows.fetchone()
            self.assert_refused(self.attempt(self.EXPORT), 2, "in use")
            rows.close()
        self.assert_written(self.EXPORT)


class AtTheSameTime(WritingTest):
    def start_long_run(self, *options: str) -> subprocess.Popen[str]:
        command = [self.program, "run", *options, "sh", "-c", ": >started; cat"]
        process = self.start(command, stdin=subprocess.PIPE)
        wait_for((self.folder / "started").exists)
        (self.folder / "started").unlink()
        return process

    def command_in(self, name: str) -> str:
        _, report = self.with_json("report", name)
        self.assertNotIn("excerpt", report)
        return str(report["command"][0])

    def test_a_quick_run_is_refused_while_a_long_one_records(self) -> None:
        long = self.start_long_run("-o", "a.jtap")
        result = self.jouletap("run", "-o", "a.jtap", "./mark")
        self.assert_refused(result, 125, "a.jtap", "in use", "--force")
        self.assertEqual(self.finish(long, "").returncode, 0)
        self.assertEqual(list(self.outputs()), ["a.jtap"])
        self.assertEqual(self.command_in("a.jtap"), "sh")

    def assert_both_kept(self, *options: str) -> None:
        long = self.start_long_run("-o", "a.jtap")
        quick = self.jouletap("run", *options, "-o", "a.jtap", "true")
        self.assertEqual(quick.returncode, 0, quick.stderr)
        self.assertIn("a.jtap.old", quick.stderr)
        ended = self.finish(long, "")
        self.assertEqual(ended.returncode, 125)
        self.assertIn("a.jtap has been replaced", ended.stderr)
        self.assertEqual((self.command_in("a.jtap"), self.command_in("a.jtap.old")), ("true", "sh"))

    def test_force_takes_the_name_and_keeps_the_other_run(self) -> None:
        self.assert_both_kept("--force")

    def lose_locks(self) -> None:
        """As on Lustre with `noflock`."""
        sanitizer = self.environment.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.environment.update(LD_PRELOAD=str(NO_LOCKS), ASAN_OPTIONS=sanitizer)

    def test_without_locks_both_are_kept(self) -> None:
        self.lose_locks()
        self.assert_both_kept()

    def test_without_locks_a_finished_recording_is_replaced(self) -> None:
        self.lose_locks()
        self.assert_written(WRITERS[0])
        self.assert_written(WRITERS[0])

    def test_an_unfinished_recording_goes_only_if_its_writer_is_known_to_be_dead(self) -> None:
        long = self.start_long_run("-o", "out.jtap")
        long.kill()
        self.finish(long, "")
        self.assert_written(WRITERS[0])

        # A node's locks may be its own, so one of another machine may still be growing.
        unfinished = (RELEASE / "regions.jtap").read_bytes()[:-40]
        (self.folder / "out.jtap").write_bytes(unfinished)
        self.assertIn("out.jtap.old", self.attempt(WRITERS[0]).stderr)
        self.assertEqual((self.folder / "out.jtap.old").read_bytes(), unfinished)

    def test_a_result_that_came_meanwhile_is_kept(self) -> None:
        long = self.start_long_run("--json", "r.json")
        self.assertEqual(self.jouletap("run", "--json", "r.json", "true").returncode, 0)
        ended = self.finish(long, "")
        self.assertEqual(ended.returncode, 125)
        self.assertIn("the result is in r-2.json", ended.stderr)
        commands = [self.load(name)["command"][0] for name in ("r.json", "r-2.json")]
        self.assertEqual(commands, ["true", "sh"])

    def test_the_commands_own_output_is_kept(self) -> None:
        self.jouletap("run", "--json", "out", "sh", "-c", "echo mine >out")
        self.assertEqual(self.outputs()["out"], b"mine\n")
        self.assertEqual(self.load("out-2.json")["exit_status"], 0)

    def test_a_program_that_records_itself_keeps_both(self) -> None:
        long = self.start_long_run("-o", "a.jtap")
        shutil.copy(RELEASE / "log.jtap", self.folder)
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # it forks
        for output, kept in (
            ("a.jtap", "a-2.jtap"),
            ("log.jtap", "log-2.jtap"),
            ("mark", "mark-2.jtap"),
        ):
            with self.subTest(output):
                before = (self.folder / output).read_bytes()
                self.execute(["env", f"JOULETAP_OUTPUT={output}", SELF_RECORDER, "family"])
                self.assertEqual(self.command_in(kept), SELF_RECORDER)
                self.assertTrue((self.folder / output).read_bytes().startswith(before))
        self.assertEqual(self.finish(long, "").returncode, 0)
        self.assertEqual(self.command_in("a.jtap"), "sh")
