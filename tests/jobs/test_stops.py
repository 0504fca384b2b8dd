"""The process that measures is stopped while the command begins or ends."""

import os
import signal
import time
from pathlib import Path

from ranks import RankTest
from support import python, wait_for

WATTS = 220  # of the machine two_sockets
STOP_SECONDS = 1.5
TIMED = python(
    "import os, sys, time\n"
    "print(flush=True); sys.stdin.readline(); print(time.monotonic(), flush=True); os._exit(0)"
)


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[-1].startswith("T")


class Stops(RankTest):
    def setUp(self):
        super().setUp()
        self.host = self.on_machine("two_sockets")

    def start_timed(self, variables):
        """Sets the times between which the command began."""
        before = time.monotonic()
        rank = self.launch(variables, "-o", "job", "--json", "result.json", *TIMED)
        self.await_command(rank)
        self.began = (before, time.monotonic())
        time.sleep(0.5)
        return rank

    def end_unseen(self, rank, send):
        """Returns the least and the most seconds that the command ran."""
        send(signal.SIGSTOP)
        try:
            time.sleep(0.05)
            print(file=rank.stdin, flush=True)
            ended = float(rank.stdout.readline())
            time.sleep(STOP_SECONDS)
        finally:
            send(signal.SIGCONT)
        self.assertEqual(self.finish(rank).returncode, 0)
        return ended - self.began[1], ended - self.began[0]

    def check(self, name, seconds):
        document = self.load(name)
        total = document["total"]
        self.assertLess(abs(total["joules"] - WATTS * seconds[0]), total["plus_minus"])
        self.assertLess(total["plus_minus"], WATTS * (seconds[1] + STOP_SECONDS + 1))
        self.assertIn("gap", total["flags"])
        self.assertIn("stopped", [warning["kind"] for warning in document["warnings"]])
        self.assertEqual(self.report(*self.recordings()), document)
        self.assertAlmostEqual(self.report()["seconds"], document["seconds"], 5)
        return document

    def test_the_wrapper(self):
        wrapper = self.start_timed({})
        self.check("result.json", self.end_unseen(wrapper, wrapper.send_signal))

    def test_the_wrapper_of_a_rank(self):
        rank = self.start_timed(self.slurm(0, "1,1"))
        self.check("result.n1.json", self.end_unseen(rank, rank.send_signal))

    def test_the_keeper_learns_the_time_from_its_rank(self):
        rank = self.start_timed(self.slurm(0, "1,1"))
        keeper = self.keeper_of(rank)
        seconds = self.end_unseen(rank, lambda number: signal.pidfd_send_signal(keeper, number))
        joules = self.check("result.n1.json", seconds)["total"]["joules"]
        self.assertTrue(WATTS * seconds[0] * 0.98 < joules < WATTS * (seconds[1] + 0.3), joules)

    def test_by_the_command_as_it_ends(self):
        before = time.monotonic()
        command = ["sh", "-c", "echo $PPID; kill -STOP $PPID"]
        wrapper = self.launch({}, "-o", "job", "--json", "result.json", *command)
        pid = int(wrapper.stdout.readline())
        wait_for(lambda: is_stopped(pid))
        most_seconds = time.monotonic() - before
        time.sleep(0.5)
        os.kill(pid, signal.SIGCONT)
        self.finish(wrapper)
        self.check("result.json", (most_seconds, most_seconds))

    def test_a_stop_that_ends_before_the_command_costs_nothing(self):
        wrapper = self.start_timed({})
        wrapper.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        wrapper.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        wrapper.send_signal(signal.SIGCONT)  # as scancel does, just before SIGTERM
        ended = float(self.finish(wrapper, "\n").stdout)
        document = self.load()
        self.assertEqual(document["warnings"], [])
        self.assertGreater(document["total"]["joules"], WATTS * (ended - self.began[1]) * 0.98)

    def test_one_that_follows_another_process(self):
        Path(self.host.files, "proc/stat").write_bytes((self.sysroot / "proc/stat").read_bytes())
        target = self.start(["sleep", "100"])
        wrapper = self.launch({}, "-o", "job", "--json", "result.json", "--pid", str(target.pid))
        wait_for(lambda: (self.folder / "job").exists() and self.recordings())
        began = time.monotonic()
        time.sleep(0.3)
        wrapper.send_signal(signal.SIGSTOP)
        wait_for(lambda: is_stopped(wrapper.pid))
        target.kill()
        target.wait()
        seconds = time.monotonic() - began
        time.sleep(STOP_SECONDS)
        wrapper.send_signal(signal.SIGCONT)
        self.finish(wrapper)
        self.check("result.json", (seconds, seconds))

    def test_compare_measures_again(self):
        line = "echo >>runs; [ -e stopped ] || { touch stopped; kill -STOP $PPID; }"
        options = ["--runs=2", "--repeat=1", "--warmup=0", "--json", "result.json", line]
        compare = self.start([*self.enter, self.program, "compare", *options])
        wait_for(lambda: (self.folder / "stopped").exists() and is_stopped(compare.pid))
        time.sleep(STOP_SECONDS)
        compare.send_signal(signal.SIGCONT)
        self.assertEqual(self.finish(compare).returncode, 0)
        (result,) = self.load()["results"]
        self.assertEqual(len((self.folder / "runs").read_text()), 3)
        self.assertLess(max(each["seconds"] for each in result["measurements"]), STOP_SECONDS)
