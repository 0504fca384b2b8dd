"""Cost and carbon. Recordings on the virtual clock give known energy at known times."""

import time
from pathlib import Path

from folders import JobTest, true_joules

BEGIN = 1_800_000_000  # of every made job: 2027-01-15 08:00:00 UTC
KWH = 3.6e6
GIVEN = ["--price", "0.25EUR", "--grid", "350", "--pue", "1.4"]
INPUTS = "0.25 EUR/kWh, 350 gCO2e/kWh, PUE 1.4"
MANUAL = Path(__file__).resolve().parents[2] / "docs/command.md"


class CostTest(JobTest):
    def series(self, text, encoding="utf-8"):
        (self.folder / "grid.csv").write_text(text, encoding=encoding)
        return ["--grid", "grid.csv"]

    def by_second(self, values, first=0):
        return self.series("".join(f"{BEGIN + first + i},{v}\n" for i, v in enumerate(values)))

    def carbon(self, *options):
        return self.report(*options)[1]["cost"]["carbon"]

    def assert_grams(self, carbon, truth):
        self.assertAlmostEqual(carbon["grams"], truth, delta=min(carbon["plus_minus"], truth / 50))


class Constants(CostTest):
    def assert_priced(self, result):
        """By GIVEN."""
        total, cost = result["total"], result["cost"]
        self.assertGreater(total["joules"], 0)
        for part, key, rate in (
            ("electricity", "kwh", 1),
            ("money", "amount", 0.25),
            ("carbon", "grams", 350),
        ):
            for ours, theirs in (key, "joules"), ("plus_minus", "plus_minus"):
                self.assertAlmostEqual(cost[part][ours] * KWH / total[theirs] / rate, 1.4, places=4)
        self.assertEqual(cost["flags"], total["flags"])

    def test_a_recording_and_a_job(self):
        for hosts in "a", "a,b":
            self.make(f"hosts={hosts} seconds=10")
            text, document = self.report(*GIVEN, "--html", "page.html")
            self.assert_priced(document)
            for output in text, (self.folder / "page.html").read_text():
                self.assertRegex(output, r"\d kWh, [\d.]+ ± [\d.]+ EUR, [\d.]+ ± [\d.]+ gCO2e")
                self.assertIn(INPUTS, output)
                self.assertIn("cpu + mem only", output)
        for part in "electricity", "money", "carbon":
            for key in part, *document["cost"][part]:
                self.assertIn(f"`{key}`", MANUAL.read_text())

    def test_an_estimate_stays_one_in_every_command(self):
        self.add_host()
        result, document = self.with_json("run", *GIVEN, "sleep", "0.05")
        self.assert_priced(document)
        self.assertRegex(
            result.stderr, r"~\S+ \(\S+ to \S+\) kWh, ~.* EUR, ~.* gCO2e \(.*estimated"
        )

        files = ["--html", "page.html", "--markdown", "page.md"]
        result, document = self.with_json(
            "compare", *GIVEN, *files, "--runs", "2", "--repeat", "1", "sleep 0.02", "sleep 0.04"
        )
        for entry in document["results"]:
            self.assert_priced(entry)
        for output in result.stdout, *((self.folder / name).read_text() for name in files[1::2]):
            self.assertRegex(output, r"a run of B.*~.* gCO2e \(.*estimated")
            self.assertIn(INPUTS, output)

        slurm = {"JOB_ID": "1", "STEP_ID": "0", "PROCID": "0", "LOCALID": "0", "NODEID": "0"}
        slurm.update(NTASKS="2", STEP_NUM_TASKS="2", STEP_NUM_NODES="2", STEP_TASKS_PER_NODE="1,1")
        rank = {f"SLURM_{name}": value for name, value in slurm.items()}
        rank.update(self.environment, SLURMD_NODENAME=self.folder.name)
        self.assertIn(f", given {INPUTS}", self.jouletap("run", *GIVEN, "true", env=rank).stderr)

        if self.jouletap("profile", "true").returncode == 0:
            _, document = self.with_json("profile", *GIVEN, *files[:2], "sleep", "0.05")
            self.assert_priced(document)
            self.assertIn(INPUTS, (self.folder / "page.html").read_text())

    def test_nothing_is_assumed(self):
        self.make("hosts=a seconds=2")
        text, document = self.report()
        self.assertNotIn("cost", document)
        self.assertNotIn("kWh", text)
        text, document = self.report("--price", "<b>80/MWh", "--html", "page.html")
        cost = document["cost"]
        self.assertAlmostEqual(cost["electricity"]["kwh"] * KWH, document["total"]["joules"], 3)
        self.assertEqual((cost["money"]["currency"], cost["money"]["price_per_kwh"]), ("<b>", 0.08))
        self.assertEqual((cost["electricity"]["pue"], cost["carbon"]["grams"]), (None, None))
        self.assertIn("no PUE", text)
        self.assertNotIn("gCO2e", text)
        self.assertNotIn("<b>/kWh", (self.folder / "page.html").read_text())
        self.assertEqual(self.carbon("--grid", "0.35 kg/kWh")["grams_per_kwh"], 350)

    def test_unknown_energy_has_an_unknown_cost(self):
        result, document = self.with_json("run", *GIVEN, "true")
        self.assertIsNone(document["cost"]["money"]["amount"])
        self.assertIn("unknown EUR", result.stderr)

    def test_a_bad_input_stops_the_run_before_it_starts(self):
        for *options, words in (
            ["--price", "0,25EUR", "no comma"],
            ["--price", "cheap", "0.25EUR"],
            ["--price", "1EUR/Wh", "0.25EUR"],
            ["--price", "Rs.8", "0.25EUR"],
            ["--price", "2024.csv", "No such file"],
            ["--price", "0.25", "--price-unit", "EUR/MWh", "--price FILE"],
            ["--pue", "0.7", "from 1 to 10"],
            ["--grid", "-3", "from 0 to"],
            ["--grid", "0,35kg/kWh", "0.35kg/kWh"],
            ["--grid", "2024.csv", "No such file"],
            ["--grid-column", "x", "--grid FILE"],
            [*self.by_second([1, 2]), "--json", "./grid.csv", "will not write over"],
        ):
            with self.subTest(options):
                self.assert_refused(self.jouletap("run", *options, "echo", "ran"), 125, words)


class Series(CostTest):
    def test_it_is_weighed_by_the_power(self):
        """The odd seconds draw 220 W and the even ones 120 W: a mean over time is 19 % too low."""
        grid = self.by_second([100, 900] * 6)
        self.make("hosts=a seconds=10")
        self.assert_grams(self.carbon(*grid), 5 * (120 * 100 + 220 * 900) / KWH)
        self.assert_grams(self.carbon(*grid, "--from", "3", "--to", "4"), 220 * 900 / KWH)
        self.make("hosts=a,b seconds=10")
        self.assert_grams(self.carbon(*grid), 10 * (120 * 100 + 220 * 900) / KWH)

    def test_the_time_between_a_jobs_steps_does_not_count(self):
        self.make("hosts=a step=0 seconds=1", "hosts=a step=1 at=7 seconds=1")
        for between in 1000, "n/a":
            carbon = self.carbon(*self.by_second([100, *[between] * 6, 100]))
            self.assert_grams(carbon, (120 + 220) * 100 / KWH)
            self.assertAlmostEqual(carbon["grams_per_kwh"], 100, delta=2)
            self.assertAlmostEqual(carbon["coverage"], 1, delta=0.01)

    def test_what_it_does_not_cover_is_said_and_left_out(self):
        self.make("hosts=a seconds=10")
        text, document = self.report(*self.by_second([400, 400, "n/a", "", 400, 400], first=2))
        carbon = document["cost"]["carbon"]
        self.assert_grams(carbon, 400 * (true_joules(2, 4) + true_joules(6, 8)) / KWH)
        self.assertAlmostEqual(carbon["coverage"], 0.4, delta=0.01)
        self.assertRegex(text, r"uncovered +the series covers 40.\d %")

        missing_rows = self.series("".join(f"{BEGIN + i},400\n" for i in (0, 1, 2, 8, 9)))
        self.assertAlmostEqual(self.carbon(*missing_rows)["coverage"], 0.5, delta=0.01)

        text, document = self.report(*self.by_second([400, 400], first=-3600))
        self.assertIsNone(document["cost"]["carbon"]["grams"])
        self.assertIn("from 2027-01-15 07:00:00 to 2027-01-15 07:00:02 UTC", text)

    def test_a_live_run_takes_the_present_value(self):
        self.add_host()
        now = int(time.time())
        grid = self.series(f"{now - 5400},100\n{now - 1800},200\n{now + 1800},300\n")
        carbon = self.with_json("run", *grid, "true")[1]["cost"]["carbon"]
        self.assertEqual((carbon["grams_per_kwh"], carbon["coverage"]), (200, 1))

    def test_a_live_run_is_weighed_like_its_recording(self):
        """220 W at 100 g/kWh, then 520 W at 900. A mean over time is a quarter too low."""
        as_rank = {"SLURM_JOB_ID": self.folder.name, "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
        for output, variables in (
            ("run.jtap", {}),
            ("job", {**as_rank, "SLURM_STEP_NUM_TASKS": "1"}),
        ):
            self.environment.update(variables)
            change = int(time.time()) + 3
            grid = self.series(f"{change - 100},100\n{change},900\n")
            script = (
                f"while [ $(date +%s) -lt {change} ]; do sleep 0.02; done; "
                "echo 400 > $JOULETAP_SYSROOT/watts/cpu0; sleep 1"
            )
            command = ["run", "-o", output, *grid, "sh", "-c", script]
            live = self.with_json(*command, machine="two_sockets")[1]
            recorded = self.with_json("report", output, *grid)[1]
            late = (live["total"]["joules"] - 220 * live["seconds"]) / 300 * 520
            truth = (100 * live["total"]["joules"] + 800 * late) / KWH
            for carbon in live["cost"]["carbon"], recorded["cost"]["carbon"]:
                self.assertGreaterEqual(carbon["grams"] + carbon["plus_minus"], truth)
                self.assertAlmostEqual(carbon["grams"], truth, delta=truth / 8)
            self.assertAlmostEqual(
                live["cost"]["carbon"]["grams"] / recorded["cost"]["carbon"]["grams"], 1, delta=0.02
            )

    def test_the_wait_for_a_last_update_is_no_part_of_a_live_run(self):
        """The load is steady, and the rate rises by 0.1 g/kWh in each millisecond."""
        now = int(time.time()) - 2
        grid = self.series("".join(f"{now + i},{100 * i}\n" for i in range(1, 30)))
        command = ["run", "-o", "run.jtap", *grid, "sleep", "1.3"]
        live = self.with_json(*command, machine="power9")[1]["cost"]["carbon"]
        recorded = self.with_json("report", "run.jtap", *grid)[1]["cost"]["carbon"]
        self.assertAlmostEqual(live["grams_per_kwh"], recorded["grams_per_kwh"], delta=0.4)

    def test_tables_as_they_come(self):
        self.make("hosts=a seconds=2")
        self.environment["TZ"] = "CET-1"
        day, wide = "2027-01-15", "Datetime (UTC),Zone,gCO₂eq/kWh (direct),gCO₂eq/kWh (LCA)\n"
        wide += f"{day} 08:00:00,DE,1,310.5\n{day} 09:00:00,DE,1,2\n"
        for text, *options in (
            [f"time,x\n{day}T08:30Z,2\n{day}T08:00Z,310.5\n{day}T08:00Z,310.5\n"],
            [f"Made {day}\n\nDatum;Zeit;Wert\n15.01.2027;09:00;310,5\n15.01.2027;10:00;2,0\n"],
            [f"from,to,MW,kg CO2/kWh\n{day}T08:00Z,{day}T09:00Z,5,.3105\n{day}T09:00Z,,5,.2\n"],
            [wide, "--grid-column", "lca"],
            [f"time,G Co2E/K Wh\n{day}T08:00Z,310.5\n{day}T09:00Z,#DIV/0!\nTotal,310.5\n"],
            [f"time (UTC+2),g/Wh\n{day} 08:00,1\n{day} 10:00,0.3105\n{day} 12:00,2\n"],
            [f"day,time GMT-05:00,gCO2e/MJ\n{day},03:00,86.25\n{day},04:00,2\n"],
        ):
            with self.subTest(text):
                carbon = self.carbon(*self.series(text, "utf-16"), *options)
                self.assertAlmostEqual(carbon["grams_per_kwh"], 310.5)
        for text, *words in (
            [wide, "2 columns", "(LCA)", "--grid-column"],
            ["", "grid.csv"],
            ["0,300\n1,300\n", "no rows with a date"],
            [f"time,x\n{day}T08:00Z,300\n", "only one time"],
            [f"{BEGIN},300\n{BEGIN},301\n", "lines", "two values"],
            [f"{BEGIN},300\n{BEGIN + 1},-1\n", "'-1'"],
            [f"t,x\n{BEGIN},300\n{BEGIN + 1},about 300\n", "line 3", "'about 300'"],
            [f"{BEGIN},300\nlater,300\n", "'later'"],
            [f"t,CO2 kg/kWh\n{BEGIN},0,35\n{BEGIN + 1},0,35\n", "line 2", "with a point"],
            [f"t,CO2 per MWh\n{BEGIN},300\n{BEGIN + 1},300\n", "unit"],
        ):
            with self.subTest(text):
                self.assert_refused(self.jouletap("report", "job", *self.series(text)), 1, *words)


class Prices(CostTest):
    def prices(self, heading, values):
        rows = "".join(f"{BEGIN + i},{value}\n" for i, value in enumerate(values))
        (self.folder / "prices.csv").write_text(f"time,{heading}\n{rows}")
        return ["--price", "prices.csv"]

    def test_they_are_weighed_by_the_power_and_may_be_negative(self):
        self.make("hosts=a seconds=10")
        for low in 100, -900:
            options = self.prices("Day-ahead Price [EUR/MWh]", [low, 300] * 6)
            text, document = self.report(*options, *self.by_second([400] * 12))
            money, truth = document["cost"]["money"], 5 * (120 * low + 220 * 300) / 1000 / KWH
            self.assertAlmostEqual(
                money["amount"], truth, delta=min(money["plus_minus"], abs(truth) / 20)
            )
            self.assertEqual(
                (money["currency"], money["file"], money["coverage"]), ("EUR", "prices.csv", 1)
            )
            self.assertRegex(text, r"a mean of \S+ EUR/kWh from 'Day-ahead")
            self.assertAlmostEqual(document["cost"]["carbon"]["grams_per_kwh"], 400)

    def test_time_without_a_price_is_said_and_left_out(self):
        self.make("hosts=a seconds=10")
        text, document = self.report(*self.prices("ct/kWh", [30, "€30", "30 €", 30]))
        money = document["cost"]["money"]
        self.assertAlmostEqual(money["amount"] * KWH / 30 / true_joules(0, 4), 1, delta=0.02)
        self.assertRegex(text, r"ct for a part of the time(.|\n)*covers 40.\d %.* no price")

    def test_doubt_is_refused_and_the_named_option_settles_it(self):
        self.make("hosts=a seconds=2")
        for heading, row, words, *options in (
            ["price", "80", "--price-unit EUR/MWh", "--price-unit", "EUR/MWh"],
            ["DE [€/MWh],FR [€/MWh]", "50,80", "--price-column", "--price-column", "FR"],
        ):
            given = self.prices(heading, [row] * 3)
            self.assert_refused(self.jouletap("report", "job", *given), 1, words)
            money = self.report(*given, *options)[1]["cost"]["money"]
            self.assertAlmostEqual(money["price_per_kwh"], 0.08)
        result = self.jouletap("report", "job", *given, *options, "--json", "prices.csv")
        self.assert_refused(result, 2, "will not write over")
