"""The estimate's interval in every output. This CPU is unlike the data: a fifth to five times."""

from __future__ import annotations

import csv

from support import CommandTest, Json, by_name, parse_json, wait_for

RANGE = r"\([\d.]+ to [\d.]+\)"


class IntervalTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_host()

    def assert_ends(self, value: float, low: float, high: float) -> None:
        """The error of measuring can only add to the model's."""
        self.assertTrue(
            0 < low / value <= 0.2001 and 4.999 <= high / value < 5.8, (value, low, high)
        )

    def assert_figure(self, figure: Json, key: str = "joules") -> None:
        self.assert_ends(figure[key], figure["low"], figure["high"])
        self.assertAlmostEqual(
            figure[key] + figure["plus_minus"], figure["high"], delta=figure[key] / 1e4
        )

    def test_a_run_its_recording_its_page_and_its_export(self) -> None:
        script = '"$0" mark begin solve; sleep 0.8; "$0" mark end solve; sleep 0.8'
        options = ["-o", "run.jtap", "-e", "estimate:host", "--price", "0.3EUR", "--grid", "400"]
        result, live = self.with_json("run", *options, "sh", "-c", script, self.program)
        for row in "total", "solve", "outside regions", "estimate:host", "cost":
            self.assertRegex(result.stderr, rf"(?m)^  {row} .*~[\d.]+ +{RANGE}")
        self.assertNotIn("±", result.stderr)
        self.assert_figure(live["cost"]["money"], "amount")
        self.assert_figure(live["cost"]["carbon"], "grams")
        for document in live, self.with_json("report", "run.jtap", "--html", "run.html")[1]:
            self.assert_figure(document["total"])
            self.assert_figure(by_name(document["channels"])["estimate:host"])
            (solve,) = document["regions"]
            self.assert_figure(solve)
            self.assert_ends(solve["self_joules"], solve["self_low"], solve["self_high"])
            # The error of the region's estimate does not land on the time outside it.
            outside = document["outside_regions"]
            self.assertLess(outside["high"], 6 * outside["joules"])
        self.assertRegex((self.folder / "run.html").read_text(), rf'class="bound">{RANGE}<')

        self.assertEqual(
            self.jouletap("export", "run.jtap", "-o", "job.csv", "--table", "job").returncode, 0
        )
        with (self.folder / "job.csv").open() as file:
            (job,) = csv.DictReader(file)
        self.assert_ends(*(float(job[key]) for key in ("energy_j", "low_j", "high_j")))

    def test_a_jobs_sum(self) -> None:
        (self.folder / "job").mkdir()
        self.environment["SLURM_JOB_ID"] = "4711"
        steps = [
            self.with_json("run", "-o", f"job/{name}.jtap", "sleep", "0.7")[1] for name in "ab"
        ]
        total = self.with_json("report", "job")[1]["total"]
        for end in "low", "high":
            self.assertAlmostEqual(total[end] / sum(step["total"][end] for step in steps), 1, 3)

    def test_compare_and_top(self) -> None:
        result, document = self.with_json("compare", "-r3", "--repeat=1", "sleep 0.1", "sleep 0.2")
        self.assertRegex(result.stdout + result.stderr, rf"(?m)^  A +~[\d.]+ {RANGE}")
        for figure in document["idle"], document["results"][0]["power"]:
            self.assertTrue(
                0 <= figure["low"] <= figure["watts"] / 5 <= figure["high"] / 24.9, figure
            )
        top = self.jouletap("top", "--batch", "--count", "1", "--interval", "1s")
        self.assert_figure(parse_json(top.stdout)["total"])

    def test_through_the_service(self) -> None:
        self.start([self.program, "serve"])
        wait_for((self.sysroot / "run/jouletap/live").exists)
        total = self.with_json("run", "--source", "live", "sleep", "0.3")[1]["total"]
        longer, shorter = total["high"] - total["joules"], total["joules"] - total["low"]
        self.assertTrue(longer >= 4 * total["joules"] and shorter <= total["joules"], total)
