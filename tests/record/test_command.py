"""run -o, report and JOULETAP_OUTPUT, end to end."""

from __future__ import annotations

import gzip
import os
import resource
import signal
import struct
import subprocess
import time
from pathlib import Path

import jtap
from support import (
    BUILD,
    PATIENCE,
    CommandTest,
    Json,
    after_default_signals,
    by_name,
    parse_json,
    python,
    wait_for,
)
from truth import assert_draws, assert_inside, live_cap

SELF_RECORDER = str(BUILD / "tests/record/self_recorder")


class RecordingTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_host()
        self.file = self.folder / "r.jtap"

    def record(self, *command: str, output: str = "r.jtap") -> bytes:
        result = self.jouletap("run", "-o", output, "--", *(command or ["true"]))
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.file.read_bytes() if self.file.exists() else b""

    def report(self, *arguments: str | Path) -> Json:
        result = self.jouletap("report", "--json", "-", *(arguments or [self.file]))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return parse_json(result.stdout)

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir() if path != self.sysroot)

    def wait_for_readings(self) -> None:
        wait_for(lambda: self.file.exists() and self.file.read_bytes().count(b"TICK") > 1)

    def start_cat(self, *options: str) -> subprocess.Popen[str]:
        """Returns once the command runs. It ends with its input."""
        command = [
            self.program,
            "run",
            "-o",
            "r.jtap",
            *options,
            "--",
            "sh",
            "-c",
            "echo; exec cat",
        ]
        process = self.start(command, stdin=subprocess.PIPE)
        assert process.stdout
        process.stdout.readline()
        return process

    def assert_truncated(self, report: Json) -> None:
        self.assertIsNone(report["exit_status"])
        self.assertIsNone(report["activity"]["cpu_seconds"])
        self.assertIn("truncated", report["total"]["flags"])
        self.assertEqual(report["excerpt"]["flags"], ["truncated"])


class Reports(RecordingTest):
    def test_a_report_is_the_live_result_and_the_documented_format_holds(self) -> None:
        for machine in ("two_sockets", "power9"):
            with self.subTest(machine):
                channels = ["-e", "process:stat.utime", "-e", "process:status.VmRSS"]
                run = [self.program, "run", "-a", "-o", machine, "--json", "live.json", *channels]
                command = ["sh", "-c", "sleep 0.7; exit 3", "\x1b[31m<b>"]
                live = self.simulate(machine, *run, "--interval", "5ms", "--", *command)
                self.assertEqual(live.returncode, 3, live.stderr)
                (path,) = (self.folder / machine).iterdir()
                report = self.jouletap("report", "-a", machine, "--json", "result.json")
                self.assertIn("\n  began  ", self.jouletap("report", machine).stdout)
                self.assertEqual(
                    f"{report.stdout}\nRecorded as {machine}/{path.name}\n", live.stderr
                )
                self.assertEqual(self.load(), self.load("live.json"))
                self.check_with_another_reader(path.read_bytes(), self.load())

    def check_with_another_reader(self, data: bytes, result: Json) -> None:
        chunks = list(jtap.chunks(data))
        self.assertEqual(data[12:], b"".join(chunk.encode() for chunk in chunks))
        self.assertEqual([c.sequence for c in chunks], [0, *range(len(chunks) - 1)])
        found = jtap.description(chunks[0])
        closing = jtap.closing(chunks[-1], len(found["tracks"]))
        self.assertEqual((found["command"], closing["exit_status"]), (result["command"], 3))
        self.assertAlmostEqual(found["begin_unix"] / 1e9, time.time(), delta=PATIENCE)
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii")
        self.assertEqual(found["boot_id"], boot_id.strip())

        readings = [chunk for chunk in chunks if chunk.kind == b"TICK"]
        *_, (_, tallies) = jtap.ticks(readings[-1], found["inputs"])
        joules = 0.0
        for track in found["total"]["tracks"]:
            index = sum(earlier["input_count"] for earlier in found["tracks"][:track])
            unit = 1e-9 if found["inputs"][index]["power"] else found["inputs"][index]["unit"]
            first, last = (edge["tracks"][track][0] for edge in (found["edge"], closing["edge"]))
            joules += (last["counts"] - first["counts"]) * unit
            self.assertTrue(first["counts"] < tallies[index]["counts"] <= last["counts"])
        # A slow source's last reading is carried to the edge.
        assert_inside(
            result["total"], joules, live_cap(result["total"]["watts"], result["seconds"])
        )
        series = [level[0] for c in chunks if c.kind == b"LEVL" for level in jtap.levels(c)]
        self.assertEqual(set(series), {0, 1})

    def test_a_window(self) -> None:
        run = [self.program, "run", "-o", "r.jtap", "--interval", "2ms", "sleep", "0.8"]
        self.simulate("two_sockets", *run)
        report = self.report("r.jtap", "--from", "0.2", "--to=600ms")
        self.assertGreaterEqual(report["excerpt"]["from_seconds"], 0.2)
        self.assertGreaterEqual(report["excerpt"]["to_seconds"], 0.6)
        cpu = by_name(report["domains"])["cpu/0"]
        assert_draws(cpu, 100, report["seconds"])
        self.assertIn("into its run", self.jouletap("report", "r.jtap", "--from", ".2").stdout)
        self.assert_refused(self.jouletap("report", "r.jtap", "--from", "1h"), 1, "3600.000 s")

    def test_mistakes_in_the_arguments(self) -> None:
        before = self.record()
        for line, status, *words in [
            ("report", 2, "needs a recording"),
            ("report r.jtap s.jtap", 2, "'s.jtap'"),
            ("report r.jtap --from 2 --to 1", 2, "later than --from"),
            ("report r.jtap --to 0", 2, "later than the start"),
            ("report r.jtap --from=-1", 2, "negative"),
            ("report r.jtap --to 1,5", 2, "'1.5'"),
            ("report r.jtap --to 2m", 2, "unknown unit"),
            ("report r.jtap --json r.jtap", 2, "will not write over"),
            ("run --trace true", 125, "-o FILE.jtap"),
            ("run -o s.jtap --json s.jtap true", 125, "cannot both go"),
            ("run -o - true", 125, "'-'"),
        ]:
            with self.subTest(line):
                self.assert_refused(self.jouletap(*line.split()), status, *words)
        self.assertEqual((self.names(), self.file.read_bytes()), (["r.jtap"], before))

    def test_other_files_are_refused(self) -> None:
        good = self.record()
        nonsense = jtap.Chunk(b"DESC", 0, b"\xff" * 40).encode()
        for content, word in [
            (b"", "empty"),
            (b'{"schema": 1}', "JSON"),
            (b"time,joules\n1,2\n", "not a jouletap recording"),
            (gzip.compress(good), "gunzip"),
            (good.replace(b"\r\n", b"\n"), "copied as text"),
            (
                good[:8] + struct.pack("<I", 3) + good[12:],
                "version 3, and this jouletap reads 1 to 2",
            ),
            (good[:40], "cut short"),
            (good[:12] + nonsense, "malformed"),
        ]:
            with self.subTest(word):
                self.file.write_bytes(content)
                self.assert_refused(self.jouletap("report", "r.jtap"), 1, "r.jtap", word)
        os.mkfifo(self.folder / "pipe")
        self.assert_refused(self.jouletap("report", "pipe"), 1, "regular file")
        self.assert_refused(self.jouletap("report", "absent"), 1, "No such file")

    def test_later_additions_are_skipped_and_damage_is_told(self) -> None:
        data = self.record("sleep", "0.15")
        whole = self.report()
        *chunks, closing = jtap.chunks(data)
        added = jtap.Chunk(b"STAK", closing.sequence, b"from a later writer")
        closing.sequence += 1
        for chunk in (*chunks[:2], closing):
            chunk.payload += bytes(16) + b"more"  # after the empty fields that this run lacks
        self.file.write_bytes(data[:12] + b"".join(c.encode() for c in (*chunks, added, closing)))
        self.assertEqual(self.report(), whole)

        self.file.write_bytes(self.file.read_bytes().replace(b"later writer", bytes(12)))
        self.assertEqual(self.report()["excerpt"]["lost_stretches"], 1)
        self.assertRegex(self.jouletap("report", "r.jtap").stdout, "damaged .* in 1 place:")

    def test_folders(self) -> None:
        self.assert_refused(self.jouletap("report", "."), 1, "holds no recording")
        self.record(output="job")
        self.assertEqual(self.report("job/")["command"], ["true"])
        self.record(output="job")
        self.assertEqual(len(self.report("job", "--job", "all")["steps"]), 2)


class Outputs(RecordingTest):
    def test_one_that_cannot_be_written_stops_the_run_before_it_starts(self) -> None:
        self.become_ordinary_user()
        (self.folder / "solver.c").write_text("int main;")
        (self.folder / "solver.c").chmod(0o666)
        (self.folder / "locked").mkdir(0o555)
        for output, word in [
            ("absent/r.jtap", "No such file"),
            ("locked/r.jtap", "Permission denied"),
            ("locked", "Permission denied"),
            ("/dev/full", "No space"),
            ("solver.c", "not a measured run"),
        ]:
            with self.subTest(output):
                result = self.jouletap("run", "-o", output, "touch", "ran")
                self.assert_refused(result, 125, output, word)
                self.assertFalse((self.folder / "ran").exists())
        self.assertEqual((self.folder / "solver.c").read_text(), "int main;")

    def test_an_earlier_recording_outlives_every_failed_run(self) -> None:
        good = self.record()
        self.assertEqual(self.jouletap("run", "-o", "r.jtap", "./absent").returncode, 127)
        self.assertEqual(self.jouletap("run", "-o", "job", "./absent").returncode, 127)
        self.assertEqual(self.jouletap("run", "-o", "r.jtap", "-e", "x", "true").returncode, 125)
        self.assertEqual((self.names(), self.file.read_bytes()), (["r.jtap"], good))

        for kept in ("r.jtap.old", "r.jtap-2.old"):
            self.assertIn(kept, self.jouletap("run", "-o", "r.jtap", "false").stderr)
        self.assertEqual(self.report()["exit_status"], 1)
        self.record("echo")
        self.assertEqual(self.names(), ["r.jtap", "r.jtap-2.old", "r.jtap.old"])
        self.assertEqual((self.folder / "r.jtap.old").read_bytes(), good)
        self.assertEqual(self.report()["command"], ["echo"])

    def test_a_link_keeps_leading_to_the_recording(self) -> None:
        self.file.symlink_to("real.jtap")
        self.record()
        self.record("echo")
        self.assertTrue(self.file.is_symlink())
        self.assertEqual(self.report("real.jtap")["command"], ["echo"])

    def test_killing_the_wrapper_leaves_a_recording_and_the_command(self) -> None:
        process = self.start_cat()
        self.wait_for_readings()
        process.kill()
        process.wait()
        self.assertEqual(self.finish(process, "still here\n").stdout, "still here\n")
        self.assert_truncated(self.report())
        self.assertIn("ran for at least", self.jouletap("report", "r.jtap").stdout)

    def test_a_signal_has_a_reading_written_at_once(self) -> None:
        self.sysroot.joinpath("proc/stat").unlink()
        self.add_zone()
        ignoring = "import signal; signal.signal(15, lambda *_: 0); print(flush=True); input()"
        run = [self.program, "run", "-o", "r.jtap", "--interval", "1h", *python(ignoring)]
        process = self.start(run, stdin=subprocess.PIPE)
        assert process.stdout
        process.stdout.readline()
        self.assertEqual(self.file.read_bytes().count(b"TICK"), 1)
        process.send_signal(signal.SIGTERM)
        self.wait_for_readings()
        self.assertEqual(self.finish(process, "\n").returncode, 0)

    def test_a_full_disk_ends_the_recording_and_nothing_else(self) -> None:
        good = self.record()
        limit = len(good) + 20000
        full = after_default_signals(
            lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        )
        channels = ["--interval", "1ms", "-e", "process:stat.*"]
        run = [self.program, "run", "-o", "r.jtap", *channels, "cat"]
        process = self.start(run, stdin=subprocess.PIPE, preexec_fn=full)
        wait_for(lambda: self.file.exists() and self.file.stat().st_size == limit)
        result = self.finish(process, "still here\n")
        self.assertEqual((result.returncode, result.stdout), (125, "still here\n"))
        for words in ("cat ran for", "r.jtap ends early: File too large", "r.jtap.old"):
            self.assertIn(words, result.stderr)
        self.assert_truncated(self.report())
        self.assertEqual((self.folder / "r.jtap.old").read_bytes(), good)

    def test_a_report_that_finds_no_room_leaves_no_empty_file(self) -> None:
        self.record()
        full = after_default_signals(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
        result = self.jouletap("report", "r.jtap", "--html", "r.html", preexec_fn=full)
        self.assertEqual((result.returncode, self.names()), (1, ["r.jtap"]))

    def test_a_stalled_file_delays_neither_readings_nor_the_result(self) -> None:
        os.mkfifo(self.folder / "pipe")
        more_than_a_pipe_holds = "x" * 100000
        command = ["sh", "-c", "sleep 0.3", more_than_a_pipe_holds]
        run = [self.program, "run", "-o", "pipe", "--interval", "1ms", "--json", "result.json"]
        process = self.start([*run, *command])
        with (self.folder / "pipe").open("rb") as pipe:
            assert process.stderr
            while "ran for" not in process.stderr.readline():
                self.assertIsNone(process.poll())
            self.file.write_bytes(pipe.read())
        self.assertEqual(self.finish(process).returncode, 0)
        self.assertEqual(self.report(), self.load())
        self.assertGreater(self.file.read_bytes().count(b"TICK"), 1)


class WithoutTheWrapper(RecordingTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["JOULETAP_OUTPUT"] = "r.jtap"

    def test_the_first_process_owns_the_file(self) -> None:
        # In a forked child, LeakSanitizer complains of the parent's threads, or waits for them.
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"
        result = self.execute([SELF_RECORDER, "family"])
        self.assertEqual((result.returncode, result.stdout, result.stderr), (3, "", ""))
        report = self.report()
        self.assertEqual((report["command"], report["exit_status"]), ([SELF_RECORDER, "family"], 3))
        self.assertNotIn("excerpt", report)
        self.assertEqual(self.names(), ["r.jtap"])

    def test_its_exec_truncates_the_recording(self) -> None:
        process = self.start([SELF_RECORDER, "exec"], stdin=subprocess.PIPE)
        self.wait_for_readings()
        self.assertEqual(self.finish(process, "").returncode, 0)
        self.assert_truncated(self.report())
        self.assertEqual(self.names(), ["r.jtap"])

    def skip_under_tsan(self, reason: str) -> None:
        if b"__tsan_init" in Path(SELF_RECORDER).read_bytes():
            self.skipTest(f"ThreadSanitizer: {reason}")

    def test_a_descriptor_that_the_program_took_over_is_left_alone(self) -> None:
        self.skip_under_tsan("taking a descriptor from another thread is a race by design")
        process = self.start([SELF_RECORDER, "reuse"], stdin=subprocess.PIPE)
        self.wait_for_readings()
        self.assertEqual(self.finish(process, "").returncode, 0)
        self.assertEqual((self.folder / "own").read_bytes(), b"")

    def test_no_descriptor_that_the_program_took_over_is_closed(self) -> None:
        self.skip_under_tsan("taking a descriptor from another thread is a race by design")
        self.add_zone()
        process = self.start([SELF_RECORDER, "reopen"], stdin=subprocess.PIPE)
        self.wait_for_readings()
        self.assertEqual(self.finish(process, "").returncode, 0)
        self.assertEqual((self.folder / "own").read_text(), "line\n" * 29)

    def test_a_program_still_ends_with_its_last_thread(self) -> None:
        self.skip_under_tsan("its own thread never ends")
        process = self.start([SELF_RECORDER, "leave"], stdin=subprocess.PIPE)
        self.wait_for_readings()
        self.assertEqual(Path(f"/proc/{process.pid}/comm").read_text(), "self_recorder\n")
        self.assertEqual(self.report()["exit_status"], None)
        self.assertEqual(self.finish(process, "").returncode, 0)
        self.assertEqual(self.report()["exit_status"], 0)

    def test_another_place_is_found_silently_and_the_wrapper_comes_first(self) -> None:
        self.assertEqual(self.jouletap("run", SELF_RECORDER).returncode, 0)
        self.assertEqual(self.names(), [])
        self.environment["JOULETAP_OUTPUT"] = "absent/r.jtap"
        result = self.execute([SELF_RECORDER])
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        (kept,) = self.folder.glob("jouletap-recordings/*.jtap")
        self.assertEqual(self.with_json("report", kept)[1]["command"], [str(SELF_RECORDER)])
