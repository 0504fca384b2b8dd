"""Limits as a scanned value of compare."""

import csv
import os
import threading
import time

from machine import MICRO, ZONES, LimitTest

QUICK = ["compare", "--runs=2", "--repeat=1", "--warmup=0", "--budget=1ms", "--source=estimate"]
CAP = f"{ZONES}/intel-rapl:0/constraint_0_power_limit_uw"


class Scans(LimitTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_sockets()

    def start_socket(self) -> None:
        done = threading.Event()
        socket = threading.Thread(target=self.draw_100_watts, args=[done])
        socket.start()
        self.addCleanup(socket.join)
        self.addCleanup(done.set)

    def draw_100_watts(self, done: threading.Event) -> None:
        """Whatever the cap. In place, as a counter that is cut short would read as a reset."""
        began = time.monotonic()
        with (self.sysroot / ZONES / "intel-rapl:0/energy_uj").open("r+b", buffering=0) as file:
            while not done.wait(0.001):
                joules = 1000 + 100 * (time.monotonic() - began)
                os.pwrite(file.fileno(), b"%d\n" % (joules * MICRO), 0)

    def assert_back(self, before: dict[str, str]) -> None:
        self.assertEqual((self.changes(before), self.journals()), ({}, []))

    def test_each_value_runs_under_its_limit_and_all_comes_back(self) -> None:
        before = self.settings()
        note = f"echo {{cap}} $(cat {self.sysroot}/{CAP}) >>seen; sleep 0.05"
        scan = ["--scan", "cap", "default,120W,60W", "--limit", "cpu={cap}", "--csv", "t.csv"]
        result, document = self.with_json(*QUICK, *scan, note)
        seen = sorted((self.folder / "seen").read_text().splitlines())
        self.assertEqual(seen, sorted(["default 150000000", "120W 120000000", "60W 60000000"] * 2))
        self.assert_back(before)
        self.assertEqual(
            [self.in_force(each) for each in document["results"]],
            [{}, {"cpu/0": 120, "cpu/1": 120}, {"cpu/0": 60, "cpu/1": 60}],
        )
        self.assertNotIn("conditions", [each["kind"] for each in document["warnings"]])
        self.assertIn("# under cpu/0-1=60W", result.stdout)
        with (self.folder / "t.csv").open() as table:
            self.assertEqual(list(csv.DictReader(table))[1]["limits"], "cpu/0-1=120W")

    def test_a_cap_that_is_not_obeyed_is_named(self) -> None:
        self.start_socket()
        scan = ["--scan", "W", "150,10", "--limit", "cpu/0={W}W"]
        _, document = self.with_json(
            *QUICK, "--source=powercap", "--total=cpu/0", "--share", *scan, "sleep 0.5"
        )
        (text,) = (each["text"] for each in document["warnings"] if each["kind"] == "disobeyed")
        self.assertRegex(text, "^W=10: .*cpu/0=10W")

    def test_a_wrong_value_is_refused_before_anything_runs(self) -> None:
        for values, status, words in ("60W,900W", 1, "900W"), ("60W,fast", 2, "fast"):
            result = self.jouletap(*QUICK, "--scan=c", values, "--limit=cpu={c}", "touch ran")
            self.assert_refused(result, status, words)
        result = self.jouletap(*QUICK, "--all-nodes", "--limit=cpu=60W", "touch ran")
        self.assert_refused(result, 2, "does not reach a job's nodes")
        self.assertFalse((self.folder / "ran").exists())

    def test_limits_come_back_after_a_failure_and_a_kill(self) -> None:
        before = self.settings()
        for ending in "false", "kill -INT 0", "kill -KILL 0":
            self.assertNotEqual(self.jouletap(*QUICK, "--limit=cpu=60W", ending).returncode, 0)
            self.await_guardians()
            self.assert_back(before)

    def test_recordings_keep_their_limits(self) -> None:
        for watts in 60, 90, 90:
            self.jouletap(
                "run", "--source=estimate", "-o", "runs", f"--limit=cpu/0={watts}W", "sleep", "0.05"
            )
        (each,) = self.with_json("compare", "runs")[1]["results"]
        self.assertEqual((each["runs"], self.in_force(each)), (2, {"cpu/0": 90}))
