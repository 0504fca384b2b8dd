"""The bounds that a page works out itself, against a truth that it does not know."""

from __future__ import annotations

import json
import random
import re

from pages import SOLVER, PageTest
from support import BUILD
from test_green500 import BEGIN

FUNCTIONS, FRAMES = 40, 120


def true_joules(seconds: float) -> float:
    """Of one node of make_job so far: 120 W in the even seconds, and 220 W in the odd ones."""
    pairs, rest = divmod(seconds, 2)
    return 340 * pairs + 120 * rest + 100 * max(rest - 1, 0)


class WindowTest(PageTest):
    def make_job(self, hosts: str) -> None:
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", f"{hosts} watts=100 seconds=60"])

    def assert_windows(self, nodes: int) -> None:
        dice = random.Random(1)
        for _ in range(60):
            begin = dice.uniform(0, 55)
            self.browser.evaluate(f"setView({begin}, {begin + 30 ** dice.random()})")
            begin, end = self.view()
            truth = nodes * (true_joules(end) - true_joules(begin))
            self.assert_within("#in-view", truth, widest=0.02 + nodes * 220 * 1.2 / truth)

    def test_one_node(self) -> None:
        self.make_job("hosts=a")
        self.show()
        self.assert_windows(1)

    def test_a_job(self) -> None:
        self.make_job("hosts=a,b,c")
        self.show()
        self.assert_windows(3)

    def test_a_slow_log_is_drawn_at_once(self) -> None:
        self.environment["TZ"] = "UTC"
        self.make_job("hosts=a")
        readings = "".join(f"{BEGIN + at},{true_joules(at + 10)}\n" for at in range(-10, 70, 5))
        (self.folder / "rack.csv").write_text("time,rack (J)\n" + readings)
        self.jouletap("import", "rack.csv", "-o", "rack.jtap")
        self.show("--with", "rack.jtap")
        self.assertEqual(self.each(".line-label"), ["outlet/rack"])
        for begin, end in ((11, 12), (20, 21), (7.3, 52.1)):
            self.browser.evaluate(f"setView({begin}, {end})")
            truth = true_joules(self.view()[1]) - true_joules(self.view()[0])
            self.assert_within("#in-view", truth, widest=220 * 25 / truth, index=1)

    def test_an_estimate_keeps_its_range(self) -> None:
        self.record("vm", "--interval", "10ms", "--", SOLVER, "--steps", "2")
        whole = self.show()["total"]
        self.browser.press("+")
        self.assertRegex(self.text("#in-view data"), "^~")
        joules = float(self.each("#in-view data", "e.value")[0])
        low, high = self.interval("#in-view")
        self.assertLessEqual(low / joules, whole["low"] / whole["joules"])
        self.assertGreaterEqual(high / joules, whole["high"] / whole["joules"])
        self.assertLess(high, whole["high"])


class FrameTest(PageTest):
    """A page gets made-up stacks, whose functions' bounds only just hold the truth."""

    def make_stacks(self, dice: random.Random, shown: int) -> None:
        self.chains: list[list[int]] = [[]]  # of each frame: those from the top down to itself
        self.callees = [0]
        for frame in range(1, FRAMES):
            self.chains.append([*dice.choice(self.chains), frame])
            self.callees.append(dice.randint(1, FUNCTIONS))
        self.truths = [0.0] + [10 ** dice.uniform(-1, 2) for _ in range(1, FRAMES)]
        found = [truth * dice.uniform(0.8, 1.2) for truth in self.truths]

        def figure(frames: list[int]) -> dict[str, float]:
            joules = sum(found[i] for i in frames)
            bound = 1.001 * abs(joules - sum(self.truths[i] for i in frames))
            return {"joules": joules, "low": joules - bound, "high": joules + bound}

        functions = [
            [
                figure(self.under_any({one})),
                figure([i for i in range(FRAMES) if self.callees[i] == one]),
            ]
            for one in range(1, FUNCTIONS + 1)
        ]
        stacks = [
            [
                [0, *self.chains[i]][-2],
                self.callees[i],
                sum(found[j] for j in self.under(i)),
                found[i],
                1,
                1,
                0,
            ]
            for i in range(1, shown)
        ]
        data = {
            "joules": sum(found),
            "whole": shown == FRAMES,
            "sampled": figure(list(range(FRAMES))),
        }
        text = json.dumps({**data, "functions": functions, "stacks": stacks})
        page = self.folder / "run.html"
        page.write_text(re.sub(r'(id="stacks"[^>]*>)[^<]*', rf"\g<1>{text}", page.read_text()))
        self.browser.open(page)
        self.assert_quiet()

    def under(self, frame: int) -> list[int]:
        return [i for i, chain in enumerate(self.chains) if frame in chain]

    def under_any(self, callees: set[int]) -> list[int]:
        chains = enumerate(self.chains)
        return [i for i, chain in chains if callees & {self.callees[frame] for frame in chain}]

    def test_frames_and_matches(self) -> None:
        self.profile_templates()
        self.show()
        for seed in range(10):
            dice = random.Random(seed)
            self.make_stacks(dice, FRAMES if seed % 2 else FRAMES - 30)
            frames = self.browser.evaluate(
                "boundFlames(growFlames()).map(({energy, self}) => [energy, self])"
            )
            for frame, (energy, own) in list(enumerate(frames))[1:]:
                truth = sum(self.truths[i] for i in self.under(frame))
                self.assertTrue(energy["low"] <= truth <= energy["high"], (seed, energy, truth))
                self.assertTrue(own["low"] <= self.truths[frame] <= own["high"], (seed, own))
                if self.callees.count(self.callees[frame]) == 1:
                    self.assertLess(
                        energy["high"] - energy["low"], 2.01 * abs(energy["joules"] - truth)
                    )
            for count in (1, 2, 8) if seed % 2 else ():
                matches = dice.sample(sorted(set(self.callees[1:])), count)
                energy = self.browser.evaluate(
                    f"functions.forEach((one, row) => one.found = {matches}.includes(row + 1));"
                    "foundEnergy()"
                )
                truth = sum(self.truths[i] for i in self.under_any(set(matches)))
                self.assertTrue(energy["low"] <= truth <= energy["high"], (seed, energy, truth))
                if count == 1:
                    self.assertLess(energy["high"] - energy["low"], 0.41 * truth)
