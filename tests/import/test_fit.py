"""Short regions are fitted alike live, from a recording and under a log; and real GPUs' logs."""

from __future__ import annotations

import csv
import itertools
import json
import os
import random
import subprocess
from datetime import datetime
from pathlib import Path

from support import BUILD, CommandTest, Json, by_name

TRACES = Path(os.environ.get("JOULETAP_SHARED_DATA", "")) / "traces"
WATTS = {"cool": 100, "hot": 300}

Call = tuple[str, float, float]


class FitTest(CommandTest):
    def play(self, calls: list[Call]) -> Json:
        process = self.start([BUILD / "tests/regions/played_run"], stdin=subprocess.PIPE)
        result = self.finish(process, "".join(f"{n} {s:.9f} {w}\n" for n, s, w in calls))
        self.assertEqual(result.returncode, 0, result.stderr)
        live: Json = json.loads(result.stdout)
        return live

    def report(self, *words: str) -> Json:
        return self.with_json("report", "run.jtap", *words)[1]

    def take_log(self, *words: str | Path) -> None:
        result = self.jouletap("import", *words, "-o", "log.jtap")
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_adds_up(self, parts: list[Json], whole: Json) -> None:
        self.assertAlmostEqual(sum(part["self_joules"] for part in parts), whole["joules"], 3)


def logged(report: Json) -> dict[str, Json]:
    """The regions' parts of the log's first domain."""
    first = next(d["name"] for d in report["domains"] if d["name"].startswith(("sensor", "outlet")))
    regions = {**by_name(report["regions"]), "outside": report["outside_regions"]}
    return {name: by_name(region["domains"])[first] for name, region in regions.items()}


def began(report: Json) -> float:
    return datetime.fromisoformat(report["began"][:26] + "+00:00").timestamp()


class SimulatedTest(FitTest):
    def turns(self, seed: int, cool: float, hot: float) -> Json:
        chance = random.Random(seed)
        calls: list[Call] = [("-", 0.05, 60)]
        for _ in range(round(4 / (cool + hot))):
            for name, seconds in ("cool", cool), ("hot", hot):
                calls.append((name, seconds * chance.uniform(0.8, 1.2), WATTS[name]))
        return self.play([*calls, ("-", 0.05, 60)])

    def assert_told_apart(self, report: Json, parts: dict[str, Json]) -> None:
        for name, watts in WATTS.items():
            truth = watts * by_name(report["regions"])[name]["seconds"]
            self.assertEqual(parts[name]["divided_by"], "fitted")
            self.assertLess(parts[name]["plus_minus"], parts[name]["joules"] / 3)
            self.assertAlmostEqual(
                parts[name]["joules"], truth, delta=min(parts[name]["plus_minus"], 0.05 * truth)
            )

    def test_live_recorded_and_overlaid_answers_agree(self) -> None:
        for seed, lengths in enumerate([(0.0002, 0.0006), (0.001, 0.003), (0.0031, 0.0007)]):
            with self.subTest(lengths):
                live, recorded = self.turns(seed, *lengths), self.report()
                self.assert_told_apart(live, by_name(live["regions"]))
                self.assert_adds_up([*live["regions"], live["outside_regions"]], live["total"])
                for key in "regions", "outside_regions":
                    self.assertEqual(recorded[key], live[key])
                self.take_log("log.csv")
                report = self.report("--with", "log.jtap", "--offset", "0s")
                self.assert_told_apart(report, logged(report))
                self.assertAlmostEqual(
                    sum(part["self_joules"] for part in logged(report).values()),
                    live["total"]["joules"],
                    delta=0.5,
                )

    def test_a_window_and_a_truncated_recording_are_fitted_anew(self) -> None:
        self.turns(1, 0.001, 0.003)
        window = self.report("--from", "1s", "--to", "3s")
        self.assert_told_apart(window, by_name(window["regions"]))
        self.assert_adds_up([*window["regions"], window["outside_regions"]], window["total"])
        data = (self.folder / "run.jtap").read_bytes()
        (self.folder / "run.jtap").write_bytes(data[: len(data) * 4 // 5])
        rest = self.report()
        self.assertIn("truncated", rest["total"]["flags"])
        self.assert_told_apart(rest, by_name(rest["regions"]))

    def test_an_export_over_time_adds_up_to_the_fitted_joules(self) -> None:
        regions = by_name(self.turns(1, 0.001, 0.003)["regions"])
        result = self.jouletap("export", "run.jtap", "--table", "region_power", "-o", "out.csv")
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = list(csv.DictReader((self.folder / "out.csv").read_text().splitlines()))
        for name, region in regions.items():
            own = [row for row in rows if (row["region"], row["domain"]) == (name, "total")]
            joules = sum(float(row["self_energy_j"]) for row in own)
            self.assertAlmostEqual(joules, region["self_joules"], delta=0.01)

    def test_a_lockstep_loop_says_what_would_help(self) -> None:
        live = self.play([("cool", 0.00025, 100), ("hot", 0.00075, 300)] * 2000)
        for result in live, self.report():
            for region in result["regions"]:
                self.assertEqual(region["divided_by"], "time")
                self.assertEqual(region["flags"], ["coarse", "unseparated"])
                self.assertAlmostEqual(region["watts"], 250, delta=1)
            (warning,) = result["warnings"]
            self.assertEqual(warning["kind"], "unseparated")
            self.assertIn("vary their lengths or order", warning["text"])


class SquareWaveTest(FitTest):
    """nvidia-smi's logs of a load that is busy and idle in turn, against a shunt on the card."""

    def divide(self, gpu: str) -> tuple[Json, dict[str, float]]:
        stem = f"nvidia-smi-{gpu}-square-wave"
        if not (TRACES / f"{stem}.csv").exists():
            self.skipTest(f"the recording {TRACES / stem}.csv is not here")
        stamps = (TRACES / f"{stem}.load-times.csv").read_text().split()[1:]
        edges = sorted({int(stamp) / 1e6 for stamp in stamps})
        phases = list(zip(itertools.cycle(["busy", "idle"]), edges, edges[1:]))
        self.take_log(TRACES / f"{stem}.csv")
        log = self.with_json("report", "log.jtap")[1]
        before = min(edges[0] - (began(log) - 3600), 1)  # the logs' zone is UTC+1
        run = self.play([("-", before, 1), *((n, b - a, 1) for n, a, b in phases), ("-", 0.5, 1)])
        with (TRACES / f"{stem}.shunt.csv").open() as file:
            shunt = [(float(at), float(watts)) for at, watts in list(csv.reader(file))[1:]]
        truth = dict.fromkeys(["busy", "idle"], 0.0)
        for name, begin, end in phases:
            watts = [watts for at, watts in shunt if begin <= at < end]
            truth[name] += sum(watts) / len(watts) * (end - begin)
        offset = began(run) + before - edges[0] - 3600
        return self.report("--with", "log.jtap", "--offset", f"{offset:.6f}s"), truth

    def test_an_a100_is_within_15_percent_of_the_shunt(self) -> None:
        report, truth = self.divide("a100")
        for name, joules in truth.items():
            part = logged(report)[name]
            print(
                f"{name}: {part['joules']:.0f} +- {part['plus_minus']:.0f} J of {joules:.0f},",
                f"{part['watts']:.1f} W",
            )
            self.assertEqual(part["divided_by"], "fitted")
            self.assertAlmostEqual(
                part["joules"], joules, delta=min(0.15 * joules, part["plus_minus"])
            )

    def test_an_rtx_3090_smooths_the_load_away(self) -> None:
        report, truth = self.divide("rtx3090")
        parts = logged(report)
        self.assertAlmostEqual(parts["busy"]["watts"], parts["idle"]["watts"], delta=10)
        self.assertIn("unseparated", [warning["kind"] for warning in report["warnings"]])
        for name, joules in truth.items():
            self.assertEqual(parts[name]["divided_by"], "time")
            self.assertAlmostEqual(parts[name]["joules"], joules, delta=parts[name]["plus_minus"])
