"""jouletap profile as a rank."""

import csv
import io
import os
import resource
import signal
import struct
import time
from pathlib import Path

from hosts import Hosts
from ranks import SOCKETS, RankTest, quieten
from support import BUILD, by_name, wait_for

PROGRAM = BUILD / "tests/profile/profiled_program"
CPUS = SOCKETS[:2]


def working(*arguments):
    """Waits for a line before its work, and for another after it."""
    script = 'echo; read line; "$0" "$@"; echo; read status; exit $status'
    return ["sh", "-c", script, PROGRAM, *arguments]


class ProfileTest(RankTest):
    verb = "profile"

    def setUp(self):
        super().setUp()
        refusal = self.jouletap("profile", "true")
        if refusal.returncode:
            self.skipTest(refusal.stderr)

    def join(self, variables, *arguments, **options):
        rank = self.launch(variables, *arguments, **options)
        self.await_command(rank)
        return rank

    def work(self, *ranks):
        for rank in ranks:
            print(file=rank.stdin, flush=True)
        for rank in ranks:
            self.await_command(rank)

    def assert_adds_up(self, document, truth):
        profile = document["profile"]
        sampled = sum(function["joules"] for function in document["functions"])
        self.assertAlmostEqual(profile["joules"], truth, delta=truth / 100)
        self.assertAlmostEqual(sampled + profile["unsampled_joules"], profile["joules"], 4)

    def assert_draws(self, function, watts):
        self.assertAlmostEqual(function["cpu_seconds"], 0.5, delta=0.2)
        # A busy machine stretches the ticks in which the power changes.
        found = function["joules"] / function["cpu_seconds"]
        self.assertAlmostEqual(found, watts, delta=watts / 20 + 5)


class OneNode(ProfileTest):
    def test_ranks_that_take_turns_get_their_own_power_in_one_result(self):
        host = self.on_machine("two_sockets")
        quieten(host)
        truth = -host.joules(*CPUS)
        files = ["-o", "job", "--json", "result.json", "--html", "page.html", "--folded", "stacks"]
        ranks = [
            self.join(self.slurm(i), *files, *working(name))
            for i, name in enumerate(["cool", "hot"])
        ]
        self.work(ranks[0])
        self.assertEqual(self.end(ranks[0]), "")
        self.work(ranks[1])
        quieten(host)
        table = self.end(ranks[1])
        truth += host.joules(*CPUS)

        document, (_,) = self.load(), self.recordings()
        self.assert_adds_up(document, truth)
        self.assertEqual(document["total"]["flags"], [])
        for name, watts in ("cool", 50), ("hot", 150):
            self.assert_draws(by_name(document["functions"])[name], watts)
            self.assertRegex(table, rf" {name} +profiled_program( +fitted)?\n")
            self.assertIn(f"</i>{name}</div>", (self.folder / "page.html").read_text())
            self.assertIn(f";main;{name} ", (self.folder / "stacks").read_text())
        self.assertEqual(self.report()["functions"], document["functions"])

    def test_ranks_that_run_at_once_share_that_time(self):
        host = self.on_machine("two_sockets")
        ranks = [self.join(self.slurm(i), "--json", "r.json", *working("hot")) for i in (0, 1)]
        truth = -host.joules(*CPUS)
        self.work(*ranks)
        truth += host.joules(*CPUS)
        time.sleep(0.5)  # energy that neither is to get
        for rank in ranks:
            self.end(rank)
        hot = by_name(self.load("r.json")["functions"])["hot"]
        self.assertAlmostEqual(hot["cpu_seconds"], 1, delta=0.3)
        self.assertTrue(65 * hot["cpu_seconds"] < hot["joules"] < 1.05 * truth, (hot, truth))

    def test_a_killed_rank_keeps_its_energy_without_names(self):
        host = self.on_machine("two_sockets")
        ranks = [self.join(self.slurm(i), "--json", "r.json", *working("hot")) for i in (0, 1)]
        for rank in ranks:
            self.work(rank)
        quieten(host)
        os.killpg(ranks[0].pid, signal.SIGKILL)
        self.assertIn("1 of 2 on n1 vanished", self.end(ranks[1]))
        for name in "hot", "[unnamed]":
            self.assert_draws(by_name(self.load("r.json")["functions"])[name], 150)

    def test_ranks_that_cannot_be_sampled_run_on(self):
        def little_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        arguments = ["-o", "job", *working("spin", "0.5")]
        sampled = self.join(self.slurm(0, "3"), *arguments)
        limited = self.join(self.slurm(1, "3"), *arguments, preexec_fn=little_room)
        self.enter = [PROGRAM, "forbid"]
        forbidden = self.join(self.slurm(2, "3"), *arguments)
        self.work(sampled, limited, forbidden)
        self.assertIn("ulimit -f", self.end(limited))
        self.assertIn("kernel.perf_event_paranoid", self.end(forbidden))
        self.assertIn("it is partial", self.end(sampled))
        document = self.report()
        self.assertIn("partial", document["profile"]["flags"])
        self.assertIn("it is partial", str(document["warnings"]))
        self.assertAlmostEqual(document["profile"]["samples"], 50, delta=20)

    def test_a_queue_that_was_written_over_costs_only_its_samples(self):
        self.on_machine("two_sockets")
        ranks = [self.join(self.slurm(i), "--json", "r.json", *working("hot")) for i in (0, 1)]
        files = Path(f"/proc/{ranks[0].pid}/fd").iterdir()
        (path,) = (file for file in files if "jouletap-samples" in str(file.readlink()))
        os.kill(ranks[0].pid, signal.SIGSTOP)
        with path.open("r+b", buffering=0) as queue:
            self.assertRaises(PermissionError, queue.truncate, 0)
            samples = [(0, 2**32 - 1), (-(2**63), 0)] * (1 << 14)
            queue.seek(24)
            queue.write(b"".join(struct.pack("qI4x", *sample) for sample in samples))
            queue.seek(0)
            queue.write(struct.pack("QqQ", 1000, 2**63 - 1, 2**62))
        self.work(ranks[1])
        os.killpg(ranks[0].pid, signal.SIGKILL)
        self.end(ranks[1])
        document = self.load("r.json")
        self.assertGreaterEqual(document["profile"]["lost_samples"], 900)
        self.assertAlmostEqual(by_name(document["functions"])["hot"]["cpu_seconds"], 0.5, delta=0.2)

    def test_a_second_keeper_goes_on_with_the_samples(self):
        host = self.on_machine("two_sockets")
        ranks = [self.join(self.slurm(i), "-o", "job", *working("hot")) for i in (0, 1)]
        self.work(ranks[0])
        signal.pidfd_send_signal(self.keeper_of(ranks[0]), signal.SIGKILL)
        wait_for(lambda: len(self.recordings()) == 2)
        time.sleep(0.2)  # for the other rank to find that keeper too
        self.work(ranks[1])
        quieten(host)
        for rank in ranks:
            print(0, file=rank.stdin, flush=True)
        for rank in ranks:
            self.assertEqual(self.finish(rank).returncode, 0)
        document = self.report()
        self.assert_draws(by_name(document["functions"])["hot"], 150)
        self.assertIn("partial", document["profile"]["flags"])

    def test_ranks_that_cannot_meet_count_the_machine_once(self):
        """Here for their rates, as it would be for their containers."""
        host = self.on_machine("two_sockets")
        quieten(host)
        truth = -host.joules(*CPUS)
        ranks = [
            self.join(self.slurm(i), "-o", "job", "--rate", rate, *working("hot"))
            for i, rate in enumerate(["99", "299"])
        ]
        self.work(*ranks)
        quieten(host)
        for rank in ranks:
            print(0, file=rank.stdin, flush=True)
        for rank in ranks:
            self.finish(rank)
        document = self.report()
        self.assertEqual(len(self.recordings()), 2)
        counted = by_name(document["domains"])["cpu"]["joules"]
        self.assert_adds_up(document, counted)
        self.assertAlmostEqual(counted / (truth + host.joules(*CPUS)), 1, delta=0.1)
        self.assertAlmostEqual(by_name(document["functions"])["hot"]["cpu_seconds"], 1, delta=0.3)

    def test_a_bound_covers_what_an_idle_rank_under_run_is_given(self):
        self.on_machine("two_sockets")
        self.verb = "run"
        idle = self.begin(self.slurm(0), "-o", "job")
        self.verb = "profile"
        busy = self.join(self.slurm(1), "-o", "job", *working("spin", "1.5"))
        self.work(busy)
        print(0, file=busy.stdin, flush=True)
        self.end(idle)
        self.finish(busy)
        document = self.report()
        main = by_name(document["functions"])["main"]
        truth = main["watts"] * main["cpu_seconds"]
        self.assertLess(main["joules"], 0.6 * truth)
        self.assertGreater(main["joules"] + main["plus_minus"], truth)
        self.assertLess(main["plus_minus"], 2 * by_name(document["domains"])["cpu"]["joules"])


class SeveralNodes(ProfileTest):
    def test_nodes_are_merged_by_function_in_every_output(self):
        hosts = Hosts(self, "two_sockets", "two_sockets")
        truth = 0
        for node, (host, mode) in enumerate(zip(hosts, ["phases", "hot"])):
            self.enter = host.enter
            quieten(host)
            truth -= host.joules(*CPUS)
            options = ["-o", "job", "--json", "r.json", "--html", "p.html", *working(mode)]
            rank = self.join(self.slurm(node, "1,1", node=node), *options)
            self.work(rank)
            quieten(host)
            self.end(rank)
            truth += host.joules(*CPUS)

        document = self.report()
        functions = by_name(document["functions"])
        self.assert_adds_up(document, truth)
        keys = [(function["name"], function["module"]) for function in document["functions"]]
        self.assertEqual(len(keys), len(set(keys)))
        self.assert_draws(functions["cool"], 50)
        own = [by_name(self.load(f"r.{host.name}.json")["functions"])["hot"] for host in hosts]
        for function in own:
            self.assert_draws(function, 150)
        for key in "joules", "cpu_seconds", "samples":
            self.assertAlmostEqual(functions["hot"][key], sum(one[key] for one in own), 3)
        self.assertNotIn("</i>cool</div>", (self.folder / "p.n2.html").read_text())

        self.assertRegex(
            self.jouletap("report", "job").stdout, r" hot +profiled_program( +fitted)?\n"
        )
        self.assertIn("</i>cool</div>", self.jouletap("report", "job", "--html", "-").stdout)
        stacks = self.jouletap("report", "job", "--folded", "-").stdout.splitlines()
        (hot,) = (line for line in stacks if ";main;hot " in line)
        self.assertAlmostEqual(int(hot.split()[-1]) / 1e6, functions["hot"]["joules"], 3)
        for table in "functions", "lines":
            text = self.jouletap("export", "job", "--format", "csv", "--table", table, "-o", "-")
            rows = list(csv.DictReader(io.StringIO(text.stdout)))
            joules = sum(float(row["self_energy_j"]) for row in rows if row["function"] == "hot")
            self.assertAlmostEqual(joules, functions["hot"]["joules"], 3)

    def test_a_step_without_a_profile_is_named(self):
        for step, self.verb in enumerate(["run", "profile"]):
            self.end(self.begin(self.slurm(0, "1", step), "-o", "job/"))
            if not step:
                refusal = self.jouletap("report", "job", "--folded", "-")
                self.assert_refused(refusal, 1, "jouletap profile")
        document = self.report()
        self.assertIn("partial", document["profile"]["flags"])
        self.assertIn("n1: a recording has none", str(document["warnings"]))

    def test_without_a_folder_each_node_prints_its_functions(self):
        rank = self.launch(self.slurm(0, "1,1"), PROGRAM, "method", "twice")
        self.assertRegex(self.finish(rank).stderr, r"\An1: .*\n(.*\n)+.* solver::Grid::relax")
        rank = self.launch(self.slurm(0, "1,1"), "--folded", "-", "true")
        self.assert_refused(self.finish(rank), 125, "jouletap report FOLDER --folded -")
