"""Ranks that a test starts and ends one by one, with a launcher's variables."""

from __future__ import annotations

import os
import select
import subprocess
import time
from pathlib import Path
from typing import Any

from hosts import Host
from support import BUILD, PATIENCE, CommandTest, Json, Word, parse_json

MARKING = str(BUILD / "tests/regions/marking_program")
HELD = ["sh", "-c", "echo; read status; exit $status"]
SOCKETS = ("cpu0", "cpu1", "mem0", "mem1")
Rank = subprocess.Popen[str]


def quieten(host: Host) -> None:
    """Next to no power, so that the truth hardly depends on how long a launch takes."""
    for part in ("cores0", "cores1", *SOCKETS):
        host.set_watts(part, 0.01)
    time.sleep(0.003)  # for the counters to catch up


class RankTest(CommandTest):
    verb = "run"

    def setUp(self) -> None:
        super().setUp()
        self.add_host()
        self.enter: list[str] = []

    def on_machine(self, machine: str) -> Host:
        host = Host(self, "n1", machine)
        self.enter = host.enter
        return host

    def slurm(self, rank: int, tasks: str = "2", step: int = 0, node: int = 0) -> dict[str, str]:
        counts = [int(count) for count in tasks.split(",")]
        variables = {
            "JOB_ID": self.folder.name,
            "STEP_ID": step,
            "PROCID": rank,
            "NODEID": node,
            "STEP_NUM_TASKS": sum(counts),
            "STEP_NUM_NODES": len(counts),
            "STEP_TASKS_PER_NODE": tasks,
            "STEP_NODELIST": f"n[1-{len(counts)}]",
        }
        named = {f"SLURM_{name}": str(value) for name, value in variables.items()}
        return {**named, "SLURMD_NODENAME": f"n{node + 1}"}

    def launch(self, variables: dict[str, str], *arguments: Word, **options: Any) -> Rank:
        command = [*self.enter, self.program, self.verb, *arguments]
        environment = {**self.environment, **variables}
        return self.start(command, env=environment, stdin=subprocess.PIPE, **options)

    def begin(self, variables: dict[str, str], *arguments: Word) -> Rank:
        """Returns once its command runs."""
        rank = self.launch(variables, *arguments, *HELD)
        self.await_command(rank)
        return rank

    def await_command(self, rank: Rank) -> None:
        if not rank.stdout.readline():
            self.fail(rank.stderr.read())

    def end(self, rank: Rank, status: int = 0) -> str:
        """Returns what it printed, once nothing holds its pipes open."""
        result = self.finish(rank, f"{status}\n")
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def keeper_of(self, founder: Rank) -> int:
        """A descriptor for its process."""
        children = Path(f"/proc/{founder.pid}/task/{founder.pid}/children")
        if not children.exists():
            self.skipTest("this kernel does not list a process's children")
        pids = children.read_text().split()
        (pid,) = (pid for pid in pids if "keeper" in Path(f"/proc/{pid}/comm").read_text())
        keeper = os.pidfd_open(int(pid))
        self.addCleanup(os.close, keeper)
        return keeper

    def await_end(self, keeper: int) -> None:
        self.assertTrue(select.select([keeper], [], [], PATIENCE)[0])

    def recordings(self) -> list[Path]:
        return sorted((self.folder / "job").iterdir())

    def report(self, path: Word = "job") -> Json:
        result = self.jouletap("report", path, "--json", "-")
        self.assertEqual(result.returncode, 0, result.stderr)
        return parse_json(result.stdout)

    def assert_true_total(self, document: Json, truth: float) -> None:
        self.assertAlmostEqual(document["total"]["joules"], truth, delta=truth / 100)
