"""Two functions that take quick turns on the live simulated machine, beside other load."""

from __future__ import annotations

import os

from support import BUILD, SIMULATE, SKIPPED, CommandTest, Json, by_name, python

PROGRAM = BUILD / "tests/regions/taking_turns"


class TurnsTest(CommandTest):
    def take_turns(self, words: list[str], *lengths: str) -> tuple[Json, dict[str, float]]:
        """The CPUs draw 200 W, and 200 W more in hot(). Also gives the seconds in each."""
        command = [self.program, "--json", "result.json", *words, "--", PROGRAM, *lengths]
        result = self.execute([SIMULATE, "two_sockets", "hot:cpu0=200", "--", *command])
        if result.returncode == SKIPPED or ("perf_event" in result.stderr and result.returncode):
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.load(), dict(zip(("cool", "hot"), map(float, result.stdout.split())))

    def test_regions_are_told_apart_while_every_cpu_is_wanted(self) -> None:
        for _ in range(min(len(os.sched_getaffinity(0)), 4)):
            self.start(python("while True: pass"))
        result, seconds = self.take_turns(["run"], "6", "1", "3")
        for name, watts in ("cool", 200), ("hot", 400):
            part = by_name(by_name(result["regions"])[name]["domains"])["cpu"]
            truth = watts * seconds[name]
            self.assertEqual(part["divided_by"], "fitted")
            self.assertAlmostEqual(
                part["joules"], truth, delta=min(part["plus_minus"], 0.12 * truth)
            )
