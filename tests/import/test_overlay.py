"""`report --with`, against wall meters that are made up from a known load."""

from __future__ import annotations

import json
import random
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

from logs import LogTest
from support import BUILD, Json, by_name
from truth import assert_inside

MAKE_RECORDING = BUILD / "tests/export/make_recording"
ROUNDS = 20
EPOCH = 1710410400
# At the wall, in each round of make_recording: 10 ms at 200 W, 30 ms at 400 W, 10 ms at 150 W.
TRUTH = {"solve": ROUNDS * 14, "solve/halo": ROUNDS * 2, "outside": ROUNDS * 1.5}
WALL = "outlet/wall"


def wall_watts(tenth_ms: int) -> int:
    return 200 if tenth_ms % 500 < 100 else 400 if tenth_ms % 500 < 400 else 150


def wall_log(period: int, begin: int = -1000, end: int = 11_000) -> str:
    """Each row has the mean since the one before. Times are in tenths of a millisecond."""
    return "time (ms),wall (W)\n" + "".join(
        f"{t / 10},{sum(map(wall_watts, range(t - period, t))) / period:.2f}\n"
        for t in range(begin, end + 1, period)
    )


def at_the_wall(report: Json) -> dict[str, Json]:
    regions = {**by_name(report["regions"]), "outside": report["outside_regions"]}
    return {name: by_name(region["domains"])[WALL] for name, region in regions.items()}


class Regions(LogTest):
    def setUp(self) -> None:
        super().setUp()
        made = self.execute([MAKE_RECORDING, "run.jtap", str(ROUNDS)])
        self.assertEqual(made.returncode, 0, made.stderr)

    def overlay(self, log: str, *options: str, offset: str = "-100ms") -> Json:
        self.imported(log)
        return self.report("run.jtap", "--with", "log.jtap", "--offset", offset, *options)

    def assert_bounded(self, report: Json) -> None:
        """Even a meter that resolves no region leaves 7/8 of the joules in the right one."""
        parts, truth = at_the_wall(report), ROUNDS * 15.5
        for name, joules in TRUTH.items():
            assert_inside(parts[name], joules, truth / 8)
        whole = by_name(report["domains"])[WALL]
        assert_inside(whole, truth, truth / 50)
        own = sum(part["self_joules"] for part in parts.values())
        self.assertAlmostEqual(own, whole["joules"], places=2)

    def test_a_quick_meter_gives_each_region_its_joules(self) -> None:
        report = self.overlay(wall_log(1))
        self.assert_bounded(report)
        for name, part in at_the_wall(report).items():
            self.assertLess(part["plus_minus"], 0.25 * TRUTH[name])
            self.assertAlmostEqual(part["joules"], TRUTH[name], delta=0.01 * TRUTH[name])
            self.assertEqual(part["flags"], [])
        self.assertEqual(report["total"], self.report("run.jtap")["total"])
        self.assertEqual((report["log"]["domain"], report["log"]["offset_seconds"]), (WALL, -0.1))

    def test_the_logs_witnesses_and_warnings_carry_over(self) -> None:
        log = "time,wall (W),wall (J)\n" + "".join(f"{t},300,{t}\n" for t in range(60))
        report = self.overlay(log, offset="-1s")
        wall = by_name(report["domains"])[WALL]
        self.assertAlmostEqual(wall["watts"], 300)
        self.assertIn("contradicted", wall["flags"])
        for words in "import:outlet/wall gave 1 W", "times without a unit":
            self.assertIn(f"in log.jtap, {words}", str(report["warnings"]))

        log = "Date,Time,Total System Power [W],CPU Package Power [W]\n" + "".join(
            f",10:0:{t / 100:.2f},2,80\n" for t in range(200)
        )
        self.imported(log)
        report = self.report("run.jtap", "--with", "log.jtap", "--offset", "-0.1s")
        self.assertAlmostEqual(by_name(report["domains"])["sensor/log/node"]["watts"], 80)

    def test_a_slow_meter_says_that_it_is(self) -> None:
        for period in (30, 170, 1000):
            with self.subTest(period):
                report = self.overlay(wall_log(period))
                self.assert_bounded(report)
                self.assertIn("coarse", at_the_wall(report)["solve/halo"]["flags"])

    def test_two_readings_of_a_counter(self) -> None:
        report = self.overlay("t (ms),wall (J)\n0,1000\n1200,1372\n")
        self.assert_bounded(report)
        self.assertIn("coarse", by_name(report["domains"])[WALL]["flags"])

    def test_a_log_that_ends_early(self) -> None:
        report = self.overlay(wall_log(1, end=6000))
        self.assert_bounded(report)
        whole = by_name(report["domains"])[WALL]
        self.assertAlmostEqual(whole["coverage"], 0.6, places=2)
        self.assertEqual(
            (whole["flags"], at_the_wall(report)["solve"]["flags"]), (["gap"], ["gap"])
        )
        self.assertRegex(str(report["warnings"]), "covers only (59|60) %")

    def test_a_region_that_the_log_misses_is_unknown(self) -> None:
        parts = at_the_wall(self.overlay(wall_log(1, 150, 350), offset="15ms"))
        self.assertEqual(
            (parts["solve/halo"]["joules"], parts["solve/halo"]["flags"]), (None, ["gap"])
        )
        self.assertIsNotNone(parts["solve"]["joules"])

    def test_a_window(self) -> None:
        solve = at_the_wall(self.overlay(wall_log(1), "--from", "0.25", "--to", "0.75"))["solve"]
        assert_inside(solve, TRUTH["solve"] / 2, TRUTH["solve"] / 50)
        self.assertLess(solve["plus_minus"], TRUTH["solve"] / 10)

    def test_text_and_page(self) -> None:
        report = self.overlay(wall_log(1))
        options = ["--with", "log.jtap", "--offset=-0.1", "--html", "page.html"]
        text = self.jouletap("report", "run.jtap", *options).stdout
        self.assertRegex(text, rf"{WALL} +310.* not in the total")
        self.assertRegex(text, rf"regions in {WALL}.*\n +solve .* 2(79|80)")
        page = (self.folder / "page.html").read_text()
        self.assertIn(f"<th>{WALL} (J)</th>", page)
        self.assertIn(f'"name":"{WALL}"', page)
        self.assertIsNone(report["log"]["correlation"])

    def test_a_load_that_repeats_has_no_one_offset(self) -> None:
        self.imported(wall_log(10))
        result = self.jouletap("report", "run.jtap", "--with", "log.jtap", "--offset", "auto")
        self.assert_refused(result, 1, "confidence", "several places")
        result = self.jouletap("report", "run.jtap", "--with", "log.jtap")
        self.assert_refused(result, 1, "no date", "--offset")


class SameAnswers(LogTest):
    """A log of what the run's own sensor saw gives each region what the run gave it."""

    def test_live_recorded_and_overlaid_agree_and_add_up(self) -> None:
        for seed in range(1, 21):
            with self.subTest(seed):
                made = self.execute([BUILD / "tests/regions/random_run", str(seed)])
                self.assertEqual(made.returncode, 0, made.stderr)
                live, recorded = json.loads(made.stdout), self.report("run.jtap")
                for key in "regions", "outside_regions":
                    self.assertEqual(recorded[key], live[key])
                self.imported((self.folder / "log.csv").read_text())
                report = self.report("run.jtap", "--with", "log.jtap", "--offset", "-100ms")
                own = {**by_name(live["regions"]), "outside": live["outside_regions"]}
                wall, total = at_the_wall(report), live["total"]["joules"]
                for parts, whole in (own, live["total"]), (wall, by_name(report["domains"])[WALL]):
                    joules = sum(part["self_joules"] for part in parts.values())
                    self.assertAlmostEqual(joules, whole["joules"], places=3)
                for name, part in own.items():
                    cap = min(part["plus_minus"] + wall[name]["plus_minus"], total / 500)
                    self.assertAlmostEqual(wall[name]["joules"], part["joules"], delta=cap)

    def test_one_of_three_busy_processes(self) -> None:
        words = ["detach", "+a", "-a", "*1500", "."] * 2 + ["+io", "*1500", "-io", "wait", "wait"]
        program = str(BUILD / "tests/regions/marking_program")
        live = self.with_json("run", "-o", "run.jtap", program, *words, machine="two_sockets")[1]
        self.imported("time (ms),wall (W)\n" + "".join(f"{10 * t},220\n" for t in range(2000)))
        report = self.report("run.jtap", "--with", "log.jtap", "--offset", "-1s")
        joules = by_name(live["regions"])["io"]["joules"]
        self.assertAlmostEqual(at_the_wall(report)["io"]["joules"], joules, delta=0.05 * joules)
        self.assertLess(joules, 0.6 * live["total"]["joules"])
        self.hide_weights()
        report = self.report("run.jtap", "--with", "log.jtap", "--offset", "-1s")
        self.assertAlmostEqual(at_the_wall(report)["io"]["joules"], joules, delta=0.15 * joules)

    def hide_weights(self) -> None:
        """Leaves run.jtap with charges alone, as release 1.0 wrote it."""
        data, at = bytearray((self.folder / "run.jtap").read_bytes()), 12
        self.assertIn(b"WGHT", data)
        while at < len(data):
            if data[at + 4 : at + 8] == b"WGHT":
                data[at + 4 : at + 8] = b"none"
                struct.pack_into("<I", data, at + 20, zlib.crc32(data[at : at + 20]))
            at += 24 + struct.unpack_from("<I", data, at + 12)[0]
        (self.folder / "run.jtap").write_bytes(data)

    def test_a_recording_of_release_1_0(self) -> None:
        stored = str(Path(__file__).parents[1] / "compat/1.0/regions.jtap")
        self.imported("time (ms),wall (W)\n" + "".join(f"{10 * t},100\n" for t in range(2000)))
        report = self.report(stored, "--with", "log.jtap", "--offset", "-1s")
        first = report["regions"][0]
        self.assertAlmostEqual(at_the_wall(report)[first["name"]]["watts"], 100, delta=2)


class Clocks(LogTest):
    """The run is a GPU's log, of 60 s."""

    def setUp(self) -> None:
        super().setUp()
        self.random = random.Random(1)
        self.levels = [self.random.choice((50, 120, 300)) for _ in range(20)]
        rows = [f"{EPOCH + t / 10},{self.load_at(t / 10)}\n" for t in range(601)]
        self.imported("timestamp,power.draw [W]\n" + "".join(rows), to="run.jtap")

    def load_at(self, seconds: float) -> float:
        return self.levels[int(seconds / 3)] if 0 <= seconds < 60 else 50

    def meter(self, ahead: float, watts: Callable[[float], float] | None = None) -> None:
        load = watts or self.load_at
        rows = [
            f"{EPOCH + ahead + t / 2},{80 + 1.1 * load(t / 2) + self.random.gauss(0, 3):.1f}\n"
            for t in range(-200, 400)
        ]
        self.imported("timestamp,wall (W)\n" + "".join(rows))

    def assert_true_joules(self, report: Json) -> None:
        wall, truth = by_name(report["domains"])[WALL], 60 * 80 + 1.1 * 3 * sum(self.levels)
        self.assertAlmostEqual(wall["joules"], truth, delta=min(wall["plus_minus"], truth / 50))

    def test_by_the_wall_clock(self) -> None:
        self.meter(0)
        self.assert_true_joules(self.report("run.jtap", "--with", "log.jtap"))

    def test_a_clock_in_another_zone(self) -> None:
        self.meter(7203.2)
        command = ["run.jtap", "--with", "log.jtap"]
        self.assert_refused(self.jouletap("report", *command), 1, "7103 s after", "--offset")
        self.assert_true_joules(self.report(*command, "--offset", "-7203.2"))
        report = self.report(*command, "--offset", "auto")
        self.assert_true_joules(report)
        found = report["log"]
        self.assertAlmostEqual(found["offset_seconds"], -7203.2, delta=found["offset_plus_minus"])
        self.assertLess(found["offset_plus_minus"], 1)

    def test_another_machine_s_log_has_no_offset(self) -> None:
        self.meter(0, lambda _: 100)
        result = self.jouletap("report", "run.jtap", "--with", "log.jtap", "--offset", "auto")
        self.assert_refused(result, 1, "confidence", "flat or unlike")

    def test_a_part_that_the_run_has_too_stands_apart(self) -> None:
        report = self.report("run.jtap", "--with", "run.jtap")
        again = by_name(report["domains"])["sensor/log/gpu"]
        self.assertAlmostEqual(again["joules"], report["total"]["joules"])

    def test_mistakes(self) -> None:
        result = self.jouletap("report", "run.jtap", "--with", "log.csv")
        self.assert_refused(result, 2, "jouletap import log.csv")
        self.assert_refused(self.jouletap("report", "run.jtap", "--offset", "1"), 2, "--with")
