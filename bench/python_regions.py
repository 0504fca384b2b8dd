"""Prints the figures of the part that its argument names."""

import contextlib
import statistics
import sys
import time
import timeit

import jouletap

CALLS, ROUNDS, STEPS = 5000, 101, 11
STATEMENTS = ['with jouletap.region("step"): pass', "marked()", "with nothing: pass", "bare()"]
READINGS = ["m.total", "m.domains", "m.regions", "m.to_dict()", "m.lap(keep=False).total"]


def bare() -> None:
    pass


def regions() -> None:
    """The nanoseconds that a region adds, in each form, and those of a do-nothing `with`."""
    names = {
        "jouletap": jouletap,
        "marked": jouletap.region(bare),
        "nothing": contextlib.nullcontext(),
        "bare": bare,
    }
    timers = [timeit.Timer(statement, globals=names) for statement in STATEMENTS]
    with jouletap.measure() as m:
        rounds = [[timer.timeit(CALLS) / CALLS * 1e9 for timer in timers] for _ in range(ROUNDS)]
    if m.regions["step"].calls != CALLS * ROUNDS:
        raise SystemExit("the regions were not counted")
    block, marked, nothing, unmarked = (float(statistics.median(times)) for times in zip(*rounds))
    print(block, marked - unmarked, nothing)


def readings() -> None:
    """The microseconds of each kind of reading in mid-run, with a training step's regions."""
    with jouletap.measure(price=0.25, grid=350) as m:
        with jouletap.region("step"):
            for name in "forward", "backward":
                with jouletap.region(name):
                    jouletap.work(1, "token")
        for statement in READINGS:
            times = timeit.repeat(statement, globals={"m": m}, number=1, repeat=20 * ROUNDS)
            print(statistics.median(times) * 1e6)
    if not m.total.joules > 0:
        raise SystemExit("the counters stood still")


def steps() -> None:
    """The same after steps so long that a GPU's counter would rest, and without the GPU."""
    for sources in None, "powercap":
        with jouletap.measure(sources=sources) as m:
            timer = timeit.Timer("m.total", lambda: time.sleep(1), globals={"m": m})
            print(statistics.median(timer.repeat(STEPS, 1)) * 1e6)
        if ("gpu/0" in m.domains) == bool(sources):
            raise SystemExit("the GPU was read in both runs, or in neither")


if sys.argv[1] == "steps":
    steps()
else:
    regions()
    readings()
