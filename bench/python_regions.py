"""Prints the nanoseconds that a region adds, in each form, and those of a do-nothing `with`.
Then the microseconds of each kind of reading in mid-run."""

import contextlib
import statistics
import timeit

import jouletap

CALLS, ROUNDS = 5000, 101


def bare() -> None:
    pass


STATEMENTS = ['with jouletap.region("step"): pass', "marked()", "with nothing: pass", "bare()"]
NAMES = {
    "jouletap": jouletap,
    "marked": jouletap.region(bare),
    "nothing": contextlib.nullcontext(),
    "bare": bare,
}

timers = [timeit.Timer(statement, globals=NAMES) for statement in STATEMENTS]
with jouletap.measure() as measurement:
    rounds = [[timer.timeit(CALLS) / CALLS * 1e9 for timer in timers] for _ in range(ROUNDS)]
if measurement.regions["step"].calls != CALLS * ROUNDS:
    raise SystemExit("the regions were not counted")
block, marked, nothing, unmarked = (float(statistics.median(times)) for times in zip(*rounds))
print(block, marked - unmarked, nothing)

# A training step's regions, on six zones.
READINGS = ["m.total", "m.domains", "m.regions", "m.to_dict()", "m.lap(keep=False).total"]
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
