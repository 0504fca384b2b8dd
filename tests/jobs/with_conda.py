"""The real launchers of Open MPI 5 and PyTorch, on simulated hosts."""

import os
import shlex

from hosts import Hosts
from ranks import SOCKETS, RankTest, quieten

# The first rank of each node has it draw 300 W for a while.
WORK = """#!/bin/sh
rank=${LOCAL_RANK:-$OMPI_COMM_WORLD_LOCAL_RANK}
draw() {
    [ "$rank" != 0 ] || echo "$1" 1<>"$JOULETAP_SYSROOT/watts/cpu0"
}
draw 300.0
sleep 1
draw 0.010
sleep 0.01
"""


class RealLauncher(RankTest):
    def setUp(self):
        super().setUp()
        self.hosts = Hosts(self, "two_sockets", "two_sockets")
        self.script("work", WORK)
        self.wrapped = [self.program, "run", "-o", "job", "--", "./work"]

    def script(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def joules(self):
        return sum(host.joules(*SOCKETS) for host in self.hosts)

    def check_twice(self, *commands):
        """They run side by side, each with two ranks on a host of its own."""
        for again in False, True:
            for host in self.hosts:
                quieten(host)
            truth = -self.joules()
            results = [self.finish(job) for job in [self.start(command) for command in commands]]
            truth += self.joules()

            for result in results:
                self.assertEqual(result.returncode, 0, result.stderr)
            document = self.report()
            self.assertGreater(truth, 300 * len(commands))
            self.assert_true_total(document, truth)
            self.assertNotIn("partial", document["total"]["flags"])
            ranks = {node["host"]: node["ranks"] for node in document["nodes"]}
            self.assertEqual(ranks, {host.name: 2 for host in self.hosts[: len(commands)]})
            self.assertEqual("has earlier results" in results[0].stderr, again)
            self.assertEqual("earlier" in [each["kind"] for each in document["warnings"]], again)

    def is_partial_in_a_script(self, command):
        self.script("job.sh", f"#!/bin/sh\n{shlex.join(map(str, command))} &\nwait $!\n")
        self.jouletap("run", "--json", "result.json", "./job.sh")
        return "partial" in self.load()["total"]["flags"]

    def on_host(self, number, words):
        return [self.hosts.agent, self.hosts[number].name, "exec", shlex.join(words)]


class OpenMpi(RealLauncher):
    """Its daemons will not use loopback, so no second host can be reached."""

    def mpirun(self, *variables):
        options = "--allow-run-as-root --oversubscribe --bind-to none -n 2"
        program = f"{os.environ['OPENMPI_PREFIX']}/bin/mpirun"
        return ["env", f"HOME={self.folder}", *variables, program, *options.split()]

    def test_wrappers_around_its_ranks(self):
        self.check_twice(self.on_host(0, [*self.mpirun(), *self.wrapped]))

    def test_the_wrapper_around_it(self):
        self.script("agent", "#!/bin/sh\nsleep 1; exit 1\n")
        (self.folder / "hosts").write_text("n2 slots=2\n")
        agent = f"PRTE_MCA_plm_ssh_agent={self.folder}/agent"
        self.assertFalse(self.is_partial_in_a_script([*self.mpirun(agent), "sleep", "1"]))
        self.assertEqual(self.load()["exit_status"], 0)
        by_variable = self.mpirun(agent, "PRTE_MCA_prte_default_hostfile=hosts")
        self.assertTrue(self.is_partial_in_a_script([*by_variable, "true"]))
        (self.folder / ".prte").mkdir()
        (self.folder / ".prte/mca-params.conf").write_text("prte_default_hostfile = hosts\n")
        self.assertTrue(self.is_partial_in_a_script([*self.mpirun(agent), "true"]))


class Torchrun(RealLauncher):
    def torchrun(self, options):
        program = f"{os.environ['PYTORCH_PREFIX']}/bin/torchrun"
        return [
            program,
            *f"--local-addr 127.0.0.1 --nproc-per-node 2 {options} --no-python".split(),
        ]

    def as_node(self, rank, *command):
        words = self.torchrun(f"--nnodes 2 --node-rank {rank} --master-addr 127.0.0.1")
        return self.on_host(rank, [*words, *command])

    def test_wrappers_around_its_ranks(self):
        self.check_twice(*(self.as_node(rank, *self.wrapped) for rank in (0, 1)))

    def test_the_wrapper_around_it(self):
        self.assertFalse(self.is_partial_in_a_script([*self.torchrun("--nnodes 1"), "true"]))
        other = self.start(self.as_node(1, "true"))
        self.assertTrue(self.is_partial_in_a_script(self.as_node(0, "true")))
        self.finish(other)
