"""Runs examples/training on hosts of known power, and reads what the frameworks' loggers wrote."""

import csv
import json
import os
import shlex
from pathlib import Path

from hosts import Hosts
from support import BUILD, CommandTest

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[2] / "examples/training"
BIN = Path(os.environ["FRAMEWORKS"]) / "bin"
WATTS = 220, 420  # of n1 and n2
PATIENCE = 600


class FrameworkTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment.update(
            PYTHONPATH=str(BUILD / "python"),
            HOME=str(self.folder),
            HF_HUB_OFFLINE="1",
            GLOO_SOCKET_IFNAME="lo",
            OMP_NUM_THREADS="1",
        )
        self.hosts = Hosts(self, "two_sockets", "two_sockets")
        self.hosts[1].set_watts("cpu0", 300)

    def run_on_hosts(self, *commands):
        """Returns the output of the first."""
        start = f"exec env -C {self.folder}"  # as the host's own mounts have it, for rename()
        jobs = [
            self.start([self.hosts.agent, host.name, start, shlex.join(map(str, command))])
            for host, command in zip(self.hosts, commands)
        ]
        outputs = [job.communicate(timeout=PATIENCE) for job in jobs]
        for job, (_, errors) in zip(jobs, outputs):
            self.assertEqual(job.returncode, 0, errors)
        return outputs[0][0]

    def assert_watts(self, watts, joules, bound, truth):
        """A lap may be only some milliseconds long, and a busy machine may hold up its reading."""
        self.assertAlmostEqual(watts, truth, delta=truth / 4)
        self.assertLessEqual(watts - watts * bound / joules, truth)
        # A job's watts are over the longest of its nodes' laps, which do not end at one moment.
        if truth != sum(WATTS):
            self.assertGreaterEqual(watts + watts * bound / joules, truth)

    def check_loop(self, output, watts, ranks):
        laps = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        self.assertEqual([lap["total/work"] for lap in laps], [ranks * 50 * 8 * 32] * 3)
        for lap in laps:
            self.assert_watts(
                *(lap[f"total/{key}"] for key in ("watts", "joules", "plus_minus")), watts
            )
            self.assertAlmostEqual(lap["cost/gco2e"] * 3.6e6 / 350, lap["total/joules"])
            self.assertNotIn("total/shared", lap)

    def check_rows(self, rows, watts, steps, tokens):
        """Each row is of so many steps, with so many tokens each."""
        self.assertEqual(len(rows), 3)
        used = 0
        for row in rows:
            per_step, bound = row["energy/joules_per_step"], row["energy/per_step_plus_minus"]
            self.assert_watts(row["energy/watts"], per_step, bound, watts)
            self.assertAlmostEqual(per_step / row["energy/joules_per_token"], tokens)
            self.assertAlmostEqual(row["energy/money"] * 4 * 3.6e6, row["energy/joules"])
            used += steps * per_step
        # The job's total so far is read just after the last lap.
        self.assertAlmostEqual(rows[-1]["energy/joules"], used, delta=used / 4)

    def check_huggingface(self, watts, ranks):
        state = json.loads((self.folder / "out/checkpoint-30/trainer_state.json").read_text())
        self.assertTrue(all("loss" in row for row in state["log_history"]))
        self.check_rows(state["log_history"], watts, 10, ranks * 8 * 24)
        [events] = self.folder.glob("**/events.out.tfevents.*")
        self.assertEqual(events.read_bytes().count(b"train/energy/joules_per_token"), 3)

    def check_lightning(self, watts, ranks):
        [table] = self.folder.glob("out/*/*/metrics.csv")
        with table.open() as file:
            rows = [
                {key: float(cell) for key, cell in row.items() if cell}
                for row in csv.DictReader(file)
            ]
        ours = [row for row in rows if "energy/joules_per_step" in row]
        self.check_rows(ours, watts, 50, ranks * 8 * 32)
        self.assertEqual(
            [row["step"] for row in ours], [row["step"] for row in rows if "loss" in row]
        )
        self.assertGreaterEqual(rows[-1]["energy/joules"], ours[-1]["energy/joules"])


class Alone(FrameworkTest):
    def test_loop(self):
        output = self.run_on_hosts([BIN / "python", EXAMPLES / "pytorch_loop.py"])
        self.check_loop(output, WATTS[0], 1)
        self.assertRegex(output, r"\n  backward +150 ")

    def test_huggingface(self):
        output = self.run_on_hosts([BIN / "python", EXAMPLES / "huggingface_trainer.py"])
        self.check_huggingface(WATTS[0], 1)
        self.assertIn("training ran for", output)

    def test_lightning(self):
        self.run_on_hosts([BIN / "python", EXAMPLES / "lightning_trainer.py"])
        self.check_lightning(WATTS[0], 1)

    def test_lightning_with_its_own_launcher(self):
        self.run_on_hosts([BIN / "python", EXAMPLES / "lightning_trainer.py", 2])
        self.check_lightning(WATTS[0], 2)

    def test_evaluation_resuming_failures_and_mistakes(self):
        self.run_on_hosts([BIN / "python", "-B", HERE / "callbacks.py"])


class Distributed(FrameworkTest):
    def torchrun(self, example):
        """Two ranks on n1, and one on n2."""
        place = "--nnodes 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1"
        return self.run_on_hosts(
            *(
                [
                    BIN / "torchrun",
                    *place.split(),
                    f"--node-rank={node}",
                    f"--nproc-per-node={ranks}",
                    EXAMPLES / example,
                ]
                for node, ranks in enumerate((2, 1))
            )
        )

    def test_loop(self):
        output = self.torchrun("pytorch_loop.py")
        self.check_loop(output, sum(WATTS), 3)
        self.assertRegex(output, "training ran for .* on 2 nodes")

    def test_huggingface(self):
        output = self.torchrun("huggingface_trainer.py")
        self.check_huggingface(sum(WATTS), 3)
        self.assertIn("on 2 nodes (3 ranks)", output)
