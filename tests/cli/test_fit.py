"""Two regions that take quick turns on the live simulated machine, beside other load."""

from __future__ import annotations

import os

from support import BUILD, SIMULATE, SKIPPED, CommandTest, by_name, python

PROGRAM = [BUILD / "tests/regions/taking_turns", "6", "1", "3"]


class TurnsTest(CommandTest):
    def test_regions_are_told_apart_while_every_cpu_is_wanted(self) -> None:
        for _ in range(min(len(os.sched_getaffinity(0)), 4)):
            self.start(python("while True: pass"))
        command = [self.program, "--json", "result.json", "run", "--", *PROGRAM]
        run = self.execute([SIMULATE, "two_sockets", "hot:cpu0=200", "--", *command])
        if run.returncode == SKIPPED:
            self.skipTest(run.stderr)
        self.assertEqual(run.returncode, 0, run.stderr)

        # The CPUs draw 200 W, and 200 W more in "hot".
        regions, extra_joules = by_name(self.load()["regions"]), 200 * float(run.stdout)
        seconds = {name: regions[name]["seconds"] for name in ("cool", "hot")}
        parts = {name: by_name(regions[name]["domains"])["cpu"] for name in seconds}
        # The load decides how sharp the fit is here. regions_separation holds it to figures.
        error_by_time = extra_joules * seconds["cool"] / sum(seconds.values())
        self.assertEqual(parts["hot"]["divided_by"], "fitted")
        for name, extra in ("cool", 0), ("hot", extra_joules):
            self.assertAlmostEqual(
                parts[name]["joules"],
                200 * seconds[name] + extra,
                delta=min(parts[name]["plus_minus"], error_by_time / 3),
            )
