"""How often the gate is right on this machine's estimate. Takes the build folder, and TRIALS."""

import json
import multiprocessing
import os
import random
import subprocess
import sys
import time
from collections import Counter

STEPS = 100_000
GATE = ["compare", "--fail-above=5%", "--share", "--source=estimate", "--budget=20s", "--json=-"]


def be_noisy(seed: int) -> None:
    """Copies memory and sleeps in turn, each for a second on average."""
    chance, memory = random.Random(seed), bytearray(32 << 20)
    while True:
        until = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < until:
            memory = memory[:]
        time.sleep(chance.expovariate(1))


def outcome(*steps: int) -> str:
    commands = [f"i=0; while [ $i -lt {count} ]; do i=$((i + 1)); done" for count in steps]
    result = subprocess.run(
        [f"{sys.argv[1]}/jouletap", *GATE, *commands], stdout=subprocess.PIPE, check=False
    )
    return str(json.loads(result.stdout)["outcome"])


def main() -> None:
    trials = int(os.environ.get("TRIALS", "20"))
    for seed in range(len(os.sched_getaffinity(0))):
        multiprocessing.Process(target=be_noisy, args=[seed], daemon=True).start()
    worse = Counter(outcome(STEPS, STEPS * 5 // 4) for _ in range(trials))
    print("25 % more work:", dict(worse), flush=True)
    same = Counter(outcome(STEPS, STEPS) for _ in range(trials))
    print("the same work:", dict(same))
    assert worse["regression"] >= 0.95 * trials
    assert same["regression"] <= 0.05 * trials


if __name__ == "__main__":
    main()
