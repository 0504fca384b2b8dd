"""A sensor of unknown reach as the total: the line that is offered, and serve --total."""

from __future__ import annotations

import re
import subprocess

from support import BUILD, CommandTest, Json, wait_for


class UnplacedTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_host()
        self.write("sys/class/hwmon/hwmon0/name", "board\n")
        for number, (label, watts) in enumerate((("fan", 2), ("Bob's in", 37)), 1):
            self.write(f"sys/class/hwmon/hwmon0/power{number}_label", f"{label}\n")
            self.write(f"sys/class/hwmon/hwmon0/power{number}_input", f"{watts * 10**6}\n")


class AdviceTest(UnplacedTest):
    def paste(self, output: str) -> tuple[str, str]:
        """Runs the line that was offered. Returns it, and what it wrote to standard output."""
        [line] = re.findall(r"make it the total:\n  (.*)\n", output)
        result = self.execute(["sh", "-c", line])
        self.assertRegex(result.stderr, r"(?m)^  total +(< )?\d.* sensor/board\S+Bob_s_in$")
        self.assertNotIn("make it the total", result.stderr)
        return line, result.stdout

    def test_run_offers_itself_again_with_the_largest_sensor(self) -> None:
        del self.environment["JOULETAP_SYSROOT"]
        self.sysroot = self.sysroot.rename(self.folder / "it's $HOME")
        command = ["sh", "-c", 'sleep 0.3; echo "$0"', "a 'b' $c"]
        result = self.jouletap("--sysroot", self.sysroot, "run", "--all", *command)
        self.assertIn("one of 2 such sensors", result.stderr)
        self.assertEqual(self.paste(result.stderr)[1], "a 'b' $c\n")

    def test_a_command_that_cannot_be_shown_as_it_is_gives_way_to_a_trial(self) -> None:
        result = self.jouletap("run", "sh", "-c", "sleep 0.3\ntrue")
        self.assertRegex(result.stderr, r"--total \S.* -- sleep 3\n")

    def test_doctor_offers_a_trial_with_the_same_sources(self) -> None:
        result = self.jouletap("doctor", "--source", "hwmon", "--source", "estimate")
        self.assertIn(" --source hwmon --source estimate ", self.paste(result.stdout)[0])

    def test_nothing_is_offered_where_the_total_is_measured_or_chosen(self) -> None:
        self.assertNotIn("--total", self.jouletap("doctor", "--total", "estimate").stdout)
        self.add_zone()
        self.assertNotIn("--total", self.jouletap("doctor").stdout)
        self.assertNotIn("--total", self.jouletap("run", "true").stderr)


class ServedTest(UnplacedTest):
    WHOLE = "sensor/board-virtual-0.Bob_s_in"

    def serve(self, *options: str) -> subprocess.Popen[str]:
        service = self.start([self.program, "serve", *options])
        wait_for(lambda: (self.sysroot / "run/jouletap/live").exists() or service.poll())
        return service

    def total(self, *options: str) -> Json:
        return self.with_json("run", *options, "sleep", "1.2")[1]["total"]

    def test_readers_get_the_services_total_unless_they_choose(self) -> None:
        self.serve("--total", self.WHOLE)
        for options in (), ("--source", "live"):
            total = self.total(*options)
            self.assertEqual(total["basis"], self.WHOLE)
            self.assertAlmostEqual(total["watts"], 37, delta=2)
        for options in ("--total", "estimate"), ("--source", "estimate"):
            self.assertEqual(
                self.with_json("run", *options, "true")[1]["total"]["basis"], "estimate"
            )

    def test_prometheus_gets_it(self) -> None:
        if not (BUILD / "serve-http.so").exists():
            self.skipTest("built without libmicrohttpd")
        service = self.serve("--total", self.WHOLE, "--listen", "127.0.0.1:0")
        url = service.stderr.readline().split()[-1]
        page = self.execute(["curl", "-s", "--noproxy", "*", url]).stdout
        parts = re.findall(
            r'(?m)^jouletap_host_energy_joules_total{basis="(.*?)",domain="(.*?)"', page
        )
        self.assertEqual(parts, [(self.WHOLE, self.WHOLE)])

    def test_no_other_total_stands_in_for_one_that_is_missing(self) -> None:
        service = self.serve("--total", self.WHOLE + "n")
        self.assertRegex(service.stderr.readline(), f"no total until .*{self.WHOLE}'")
        result, summary = self.with_json("run", "true")
        self.assertEqual((summary["total"]["basis"], summary["total"]["joules"]), ("none", None))
        self.assertIn(self.WHOLE + "n", result.stderr)
        self.assert_refused(self.jouletap("serve", "--total", ""), 2, "--total")

    def test_a_reader_before_the_second_reading_of_a_counter_gets_unknown(self) -> None:
        self.add_zone()
        self.serve("--interval", "30s")
        total = self.with_json("run", "--source", "live", "sleep", "0.2")[1]["total"]
        self.assertEqual(
            (total["basis"], total["joules"], total["high"]), ("components", None, None)
        )
