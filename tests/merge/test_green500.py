"""Clock times, PDUs' logs over a job, and HPL's efficiency, against loads that are known."""

import shutil
import time

from folders import JobTest, true_joules
from support import by_name

BEGIN = 1_800_000_000  # of every made job: 2027-01-15 08:00:00 UTC
CORE = 31, 152  # seconds into the job
TABLE = """T/V                N    NB     P     Q               Time                 Gflops
--------------------------------------------------------------------------------
WR11C2R4      100000   384     2     4             {seconds:.2f}             5.0000e+04
HPL_pdgesv() start time {start}

HPL_pdgesv() end time   {end}

||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   7.42202870e-04 ...... PASSED
"""


def hpl_text(core=CORE):
    start, end = (time.asctime(time.gmtime(BEGIN + at)) for at in core)
    return TABLE.format(seconds=core[1] - core[0], start=start, end=end)


def rack_watts(second):
    """Far more in the seconds at the core phase's edges, so that a straddling reading shows."""
    return 10_000 if 35 <= second < 150 else 30_000 if 30 <= second < 155 else 4_000


class SiteTest(JobTest):
    def setUp(self):
        super().setUp()
        self.environment["TZ"] = "UTC"
        self.make("hosts=a,b seconds=180")
        (self.folder / "HPL.out").write_text(hpl_text())

    def make(self, *runs):
        shutil.rmtree(self.folder / "job", ignore_errors=True)
        super().make(*runs)

    def log(self, name, counter=True, every=5, times=(-20, 200), title="rack", watts=rack_watts):
        def joules(until):
            return sum(map(watts, range(times[0] - every, until)))

        rows = [
            f"{BEGIN + t},{joules(t) if counter else (joules(t) - joules(t - every)) / every}\n"
            for t in range(times[0], times[1] + 1, every)
        ]
        (self.folder / f"{name}.csv").write_text(
            f"time,{title} ({'J' if counter else 'W'})\n" + "".join(rows)
        )
        result = self.jouletap("import", f"{name}.csv", "-o", f"{name}.jtap")
        self.assertEqual(result.returncode, 0, result.stderr)
        return ["--with", f"{name}.jtap"]


class ClockTimes(SiteTest):
    def test_a_result_says_when_it_began(self):
        text, document = self.report("--from", "10s")
        self.assertEqual(document["began"], "2027-01-15T08:00:10.000000000Z")
        self.assertIn("2027-01-15 08:00:10 UTC", text)

    def test_a_clock_time_is_the_same_as_the_time_since_the_start(self):
        self.environment["TZ"] = "Europe/Berlin"
        for operand in "job", "job/0-0.jtap":
            wanted = self.with_json("report", operand, "--from", "60s", "--to", "90.5s")[1]
            for first, last in (
                ("09:01", "09:01:30.5"),
                ("2027-01-15 09:01:00", "90.5"),
                ("2027-01-15 08:01:00 UTC", "2027-01-15T08:01:30.5Z"),
            ):
                found = self.with_json("report", operand, "--from", first, "--to", last)[1]
                self.assertEqual(found, wanted)

    def test_a_time_of_day_can_be_past_midnight(self):
        self.environment["TZ"] = "<-0801>8:01"
        self.assert_true_to(
            self.report("--from", "00:00", "--to", "00:01")[1]["total"], 2 * true_joules(60, 120)
        )

    def test_late_in_a_log_of_a_whole_day(self):
        rows = (f"{BEGIN + t},300\n" for t in range(-8 * 3600, 16 * 3600, 60))
        (self.folder / "day.csv").write_text("time,rack (W)\n" + "".join(rows))
        self.jouletap("import", "day.csv", "-o", "day.jtap")
        found = self.with_json("report", "day.jtap", "--from", "23:10", "--to", "23:20")[1]
        self.assertEqual(found["began"], "2027-01-15T23:10:00.000000000Z")
        self.assertAlmostEqual(found["total"]["joules"], 600 * 300, delta=1)

    def test_times_outside_the_run(self):
        self.assertEqual(self.report("--from", "07:59")[1], self.report()[1])
        self.assert_refused(self.jouletap("report", "job", "--to", "07:59"), 2, "08:00:00 UTC")
        self.assert_refused(
            self.jouletap("report", "job", "--from", "2027-01-16"), 1, "after the end"
        )


class Logs(SiteTest):
    TRUTH = sum(map(rack_watts, range(180)))

    def test_several_are_added_over_a_job(self):
        logs = self.log("one") + self.log("two", watts=lambda _: 500)
        text, document = self.report(*logs, "--html", "page.html")
        domains = by_name(document["domains"])
        self.assertAlmostEqual(domains["outlet/one"]["joules"], self.TRUTH, delta=1)
        self.assertAlmostEqual(domains["outlet/total"]["joules"], self.TRUTH + 90_000, delta=1)
        self.assertEqual(document["total"], self.report()[1]["total"])
        self.assertEqual(document["log"]["domain"], "outlet/total")
        self.assertIsNone(by_name(document["regions"][0]["domains"])["outlet/total"]["joules"])
        for output in text, (self.folder / "page.html").read_text():
            self.assertIn("outlet/total", output)

    def test_a_region_of_one_run_gets_their_sum(self):
        logs = self.log("one", watts=lambda _: 300) + self.log("two", watts=lambda _: 500)
        solve = self.with_json("report", "job/0-0.jtap", *logs)[1]["regions"][0]
        self.assertAlmostEqual(
            by_name(solve["domains"])["outlet/total"]["joules"], 72_000, delta=100
        )

    def test_the_time_between_steps_is_left_out(self):
        self.make("hosts=a seconds=30", "hosts=a at=155 seconds=25 step=1")
        rack = by_name(self.report(*self.log("one"))[1]["domains"])["outlet/rack"]
        self.assertAlmostEqual(rack["joules"], 55 * 4_000, delta=1)

    def test_the_offset_is_found_for_a_job(self):
        self.make("hosts=a,b seconds=40", "hosts=a,b at=40 seconds=140 step=1 watts=300")
        wall = self.log("late", every=1, watts=lambda t: 400 if t < 47 else 1000)
        log = self.report(*wall, "--offset", "auto")[1]["log"]
        self.assertAlmostEqual(log["offset_seconds"], -7, delta=log["offset_plus_minus"])

    def test_nothing_counts_twice(self):
        one = self.log("one")
        self.assert_refused(self.jouletap("report", "job", *one, *one), 1, "the same log")
        halves = self.log("early", times=(-20, 90)) + self.log("late", times=(90, 200))
        self.assert_refused(self.jouletap("report", "job", *halves), 1, "different parts")
        (self.folder / "gpu.csv").write_text(
            "timestamp, power.draw [W]\n" + "".join(f"{BEGIN + t}, 70 W\n" for t in range(200))
        )
        self.jouletap("import", "gpu.csv", "-o", "gpu.jtap")
        text, document = self.report(*one, "--with", "gpu.jtap")
        self.assertIn("not added", text)
        self.assertEqual(document["log"]["domain"], "outlet/one")


class Efficiency(SiteTest):
    def green(self, *options):
        text, document = self.report("--hpl", "HPL.out", *options)
        found = document["green500"]
        return text, found, {aspect["name"]: aspect["level"] for aspect in found["aspects"]}

    def test_readings_that_straddle_an_edge_are_dropped(self):
        for counter in True, False:
            text, found, levels = self.green(*self.log("pdu", counter))
            self.assertAlmostEqual(found["core"]["watts"], 10_000, places=3)
            self.assertAlmostEqual(found["gflops_per_watt"], 5, places=6)
            self.assertAlmostEqual(found["core"]["covered_seconds"], 115)
            self.assertAlmostEqual(found["run"]["watts"], Logs.TRUTH / 180, places=2)
            self.assertEqual((levels["meter"], levels["timing"]), (3, 3) if counter else (None, 2))
            self.assertIsNone(levels["accuracy"])
            self.assertRegex(text, r"efficiency +5\.0.* GFLOPS/W")

    def test_the_timing_decides_the_level(self):
        for options, level in (
            ({"every": 10}, 2),
            ({"every": 20}, 0),
            ({"times": (25, 160)}, 1),
            ({"times": (60, 200)}, 0),
            ({"times": (-20, 142), "every": 1}, 0),
            ({"times": (10, 200), "every": 1}, 1),
            ({"times": (-18, 200), "every": 10}, 2),
        ):
            self.assertEqual(self.green(*self.log("pdu", **options))[2]["timing"], level, options)
        (self.folder / "HPL.out").write_text(hpl_text((40, 90)))
        self.assertIn("must last 60 s", self.green(*self.log("pdu"))[0])

    def test_a_part_of_the_machine_is_scaled_up(self):
        pdu = self.log("pdu")
        for fraction in "1/8", "12.5%", "0.125":
            _, found, levels = self.green(*pdu, "--fraction", fraction)
            self.assertAlmostEqual(found["core"]["watts"], 80_000, places=2)
            self.assertEqual(levels["fraction"], 0)  # two nodes are too few
        self.assertEqual(self.green(*pdu, "--fraction", "1")[2]["fraction"], 3)

    def test_the_nodes_own_sensors(self):
        text, found, levels = self.green()
        self.assertAlmostEqual(found["core"]["watts"], 2 * true_joules(*CORE) / 121, delta=1)
        self.assertEqual((found["level"], levels["subsystems"]), (0, 0))
        self.assertIn("does not qualify", text)

        self.make("hosts=a,b seconds=180 machine=chassis")
        self.assertAlmostEqual(self.green()[1]["core"]["watts"], 1000, delta=1)

    def test_an_estimate_does_not_qualify(self):
        self.make("hosts=a,b seconds=180 machine=vm")
        text, found, levels = self.green()
        self.assertEqual((found["level"], levels["meter"], found["flags"]), (0, 0, ["estimated"]))
        self.assertRegex(text, "efficiency +~")

    def test_a_job_that_lacks_a_node_has_no_efficiency(self):
        never = ["hosts=a,b seconds=180 nodes=3"]
        briefly = [
            f"{run} nodes=3 origin=x" for run in ("hosts=a,b seconds=180", "hosts=c seconds=60")
        ]
        for runs in never, briefly:
            self.make(*runs)
            self.assertIsNone(self.green()[1]["gflops_per_watt"])
            _, found, levels = self.green("--fraction", "1")
            self.assertEqual(
                (found["gflops_per_watt"], found["flags"], levels["fraction"]),
                (None, ["partial"], 0),
            )
            found = self.green("--fraction", "2/3")[1]
            self.assertAlmostEqual(found["core"]["watts"], 3 * true_joules(*CORE) / 121, delta=1)

    def test_a_node_counts_once_beside_another_step(self):
        self.make("hosts=a seconds=180", "hosts=a at=20 seconds=100 step=1")
        found = self.green()[1]
        for time_of in "core", "run":
            self.assertAlmostEqual(found[time_of]["watts"], true_joules(0, 180) / 180, delta=1)

    def test_a_slow_counter_does_not_slow_a_meter_of_power(self):
        logs = self.log("slow") + self.log("quick", counter=False, every=1)
        self.assertEqual(self.green(*logs)[2]["meter"], 2)

    def test_a_log_alone(self):
        self.log("pdu")
        for window, level in ([], 1), (["--from", "08:00", "--to", "08:03"], 3):
            found = self.with_json("report", "pdu.jtap", "--hpl", "HPL.out", *window)[1]["green500"]
            self.assertAlmostEqual(found["gflops_per_watt"], 5, places=6)
            self.assertEqual(by_name(found["aspects"])["timing"]["level"], level)

    def test_hpls_output_as_it_is_saved(self):
        wanted = self.green()[1]
        labelled = "".join(f" 0: {line}\n" for line in hpl_text().splitlines())
        per_gpu = hpl_text().replace("e+04\n", "e+04 ( 6.250e+03)\n")
        noisy = '"a warning\nof two lines"\n"another\n' + hpl_text()
        for text, encoding in (
            (labelled, "utf-8"),
            (noisy, "utf-8"),
            (per_gpu.replace("\n", "\r\n"), "utf-16"),
        ):
            (self.folder / "HPL.out").write_bytes(text.encode(encoding))
            self.assertEqual(self.green()[1], wanted)

    def test_hpccs_core_phase_lies_within_the_run(self):
        self.make("hosts=a seconds=10.5")
        row = "T/V N NB P Q Time Gflops\nWR11C2R4 1000 80 1 1 0.40 2.0e+00\n"
        clock = f"Current time ({BEGIN + 10}) is Fri Jan 15 08:00:10 2027\n"
        (self.folder / "HPL.out").write_text(clock + row + clock)
        _, found, levels = self.green()
        self.assertEqual(found["core_began"], "2027-01-15T08:00:10.050000000Z")
        self.assertAlmostEqual(found["core"]["watts"], 120, delta=2)
        self.assertEqual(levels["timing"], 0)

    def test_bad_input_names_its_cause(self):
        for text, cause in (
            ("Segmentation fault\n", "no result of HPL"),
            (hpl_text() * 3, "has 3 runs"),
            (hpl_text().replace("PASSED", "FAILED"), "residual check"),
            (hpl_text().replace("HPL_pdgesv", "other"), "from version 2.1"),
            (hpl_text().replace("121.00", "900.00"), "121 s apart"),
            (hpl_text((7231, 7352)), "ends 7172 s after the run does"),
        ):
            (self.folder / "HPL.out").write_text(text)
            self.assert_refused(self.jouletap("report", "job", "--hpl", "HPL.out"), 1, cause)
        self.assert_refused(self.jouletap("report", "job", "--fraction", "1"), 2, "--hpl")
