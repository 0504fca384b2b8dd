"""Holds figures against the truth. A bound alone would let any figure pass if it grew."""

from __future__ import annotations

from support import Json

# How long a busy machine may keep a process between reading a sensor and reading the clock.
HELD_UP_SECONDS = 0.2


def assert_inside(figure: Json, truth: float, cap: float) -> None:
    """The figure is off by no more than its own bound, and no more than `cap` joules."""
    if not abs(figure["joules"] - truth) <= min(figure["plus_minus"], cap):
        raise AssertionError(f"the truth is {truth}, and the cap {cap}, but found {figure}")


def live_cap(watts: float, seconds: float) -> float:
    """The cap for a steady load that was measured in real time."""
    return watts * (0.02 * seconds + HELD_UP_SECONDS)


def assert_draws(figure: Json, watts: float, seconds: float) -> None:
    assert_inside(figure, watts * seconds, live_cap(watts, seconds))
