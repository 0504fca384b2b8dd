"""Joules from `run`, against the truth of a live simulated machine."""

import json
import re

from support import CommandTest, by_name, python
from truth import assert_draws

# Runs its arguments between two readings of the truth, which it leaves in a file. With no
# arguments, it waits until each part has used the given joules.
BRACKET = """
import json, os, pathlib, subprocess, sys, time
output, joules, *command = sys.argv[1:]
folder = pathlib.Path(os.environ["JOULETAP_SYSROOT"], "truth")
parts = list(folder.iterdir())
before = {part.name: float(part.read_text()) for part in parts}
def used():
    return {part.name: float(part.read_text()) - before[part.name] for part in parts}
if command:
    subprocess.run(command, check=True)
while max(used().values()) < float(joules):
    time.sleep(0.02)
pathlib.Path(output).write_text(json.dumps(used()))
"""


class Energy(CommandTest):
    def measure(self, machine, joules, *options):
        """Runs until some part has used that much. The truth is read inside and outside `run`."""
        inner = [*python(BRACKET), "inner.json", str(joules)]
        run = [self.program, "run", "--json", "result.json", *options, "--", *inner]
        result = self.simulate(machine, *python(BRACKET), "outer.json", "0", *run)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result, self.load()

    def assert_true_joules(self, figure, parts, watts, seconds):
        """Loads are steady, so the truth is also the parts' power times the time."""
        least, most = (
            sum(self.load(name)[part] for part in parts) for name in ("inner.json", "outer.json")
        )
        slack = min(figure["plus_minus"], least / 20)
        self.assertLessEqual(least, figure["joules"] + slack)
        self.assertGreaterEqual(most, figure["joules"] - slack)
        assert_draws(figure, watts, seconds)
        self.assertAlmostEqual(figure["watts"], figure["joules"] / seconds)

    def test_a_plain_run_takes_ten_lines_at_most(self):
        for machine, rows in (
            ("two_sockets", ["total", "cpu", "mem"]),
            ("vm", ["total", "this command", "estimated", "busy"]),
        ):
            shown = self.simulate(machine, self.program, "run", "sleep", "1").stderr
            self.assertEqual(re.findall(r"(?m)^  (\S.*?)  ", shown), rows)
            self.assertLessEqual(len(shown.splitlines()), 10)
            self.assertLessEqual(max(map(len, shown.splitlines())), 80)

    def test_two_sockets(self):
        result, document = self.measure("two_sockets", 50, "--all", "-e", "powercap:intel-rapl:1")
        total, domains = document["total"], by_name(document["domains"])
        seconds = document["seconds"]
        self.assertEqual((total["basis"], total["covers"]), ("components", ["cpu", "mem"]))
        self.assertEqual((total["estimated_joules"], document["model"]), (0, None))
        self.assert_true_joules(total, ["cpu0", "cpu1", "mem0", "mem1"], 220, seconds)
        self.assert_true_joules(domains["cpu/0"], ["cpu0"], 100, seconds)
        self.assert_true_joules(domains["mem"], ["mem0", "mem1"], 20, seconds)
        (channel,) = document["channels"]
        self.assert_true_joules(channel, ["cpu1"], 100, channel["seconds"])
        self.assertEqual(domains["cpu/0"]["channel"], "powercap:intel-rapl:0")
        self.assertEqual((domains["cpu/0"]["method"], domains["cpu"]["method"]), ("counter", "sum"))
        self.assertRegex(result.stderr, r"total +[\d.]+ +± +[\d.]+ +J .*cpu \+ mem\n")
        self.assertRegex(result.stderr, r"(?s)├─ cpu/0 .*│  └─ cpu/0/cores .*└─ cpu/1 ")
        self.assertIn("whole machine", result.stderr)
        self.assertNotIn("estimate", result.stderr)

    def test_counters_that_wrap_between_the_readings_asked_for(self):
        _, document = self.measure("quick_wrap", 300, "--interval", "1h")
        self.assertGreater(document["total"]["joules"], 2 * 256)
        self.assert_true_joules(document["total"], ["cpu0", "cpu1"], 200, document["seconds"])

    def test_the_platform_is_beside_the_total(self):
        result, document = self.measure("psys_laptop", 3)
        platform = by_name(document["domains"])["platform"]
        self.assert_true_joules(document["total"], ["cpu0"], 3.78, document["seconds"])
        self.assert_true_joules(platform, ["platform"], 9.61, document["seconds"])
        self.assertRegex(result.stderr, r"platform .*not in the total")

    def test_a_chosen_total(self):
        result, document = self.measure("psys_laptop", 3, "--total", "platform")
        self.assertEqual(document["total"]["basis"], "platform")
        self.assert_true_joules(document["total"], ["platform"], 9.61, document["seconds"])
        self.assertNotIn("not in the total", result.stderr)

    def test_nested_runs_are_both_right(self):
        nested = ["--", self.program, "run", "--json", "nested.json"]
        _, outer = self.measure("two_sockets", 30, *nested)
        inner = self.load("nested.json")
        self.assertLess(inner["seconds"], outer["seconds"])
        for document in (inner, outer):
            parts = ["cpu0", "cpu1", "mem0", "mem1"]
            self.assert_true_joules(document["total"], parts, 220, document["seconds"])

    def test_a_virtual_machine_gets_a_labelled_estimate(self):
        result, document = self.measure("vm", 0.3, "--all")
        total = document["total"]
        self.assertEqual((total["basis"], total["method"]), ("estimate", "model"))
        self.assertGreater(total["joules"], 0)
        self.assertEqual(total["estimated_joules"], total["joules"])
        for figure in (total, *document["domains"], document["nodes"][0]["total"]):
            self.assertIn("estimated", figure["flags"], json.dumps(figure))
        self.assertRegex(result.stderr, r"total +~[\d.]+ .*estimated")
        self.assertIn("NOT MEASURED", result.stderr)
        self.assertIn(document["model"], result.stderr)
