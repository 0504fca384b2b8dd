"""Whole jobs under the real launchers of Open MPI and MPICH, on simulated hosts."""

import itertools
import shlex
import shutil
import signal
from pathlib import Path

from hosts import LAUNCHERS, Hosts
from ranks import HELD, SOCKETS, RankTest, quieten
from support import BUILD, by_name
from test_profiles import CPUS, PROGRAM, ProfileTest

HERE = Path(__file__).resolve().parent


class Jobs(RankTest):
    def build(self, library):
        if not shutil.which(f"mpicc.{library}"):
            self.skipTest(f"needs mpicc.{library}")
        flags = [f"-I{HERE}/../../include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ljouletap"]
        result = self.execute([f"mpicc.{library}", HERE / "app.c", "-o", library, *flags])
        self.assertEqual(result.returncode, 0, result.stderr)
        return f"./{library}"

    def wrap(self, folder, *command):
        return [self.program, "run", "-o", folder, "--", *command]


class Totals(Jobs):
    def test_totals(self):
        apps = {library: self.build(library) for library in LAUNCHERS}
        for count, sizes in ((1, (1, 4, 16)), (4, (4, 16))):
            hosts = Hosts(self, *["two_sockets"] * count)
            for library, ranks in itertools.product(LAUNCHERS, sizes):
                with self.subTest(library=library, ranks=ranks, hosts=count):
                    self.check_total(hosts, library, ranks, apps[library])

    def check_total(self, hosts, library, ranks, app):
        folder = f"{library}-{len(hosts)}-{ranks}"
        for host in hosts:
            quieten(host)
        before = [host.joules(*SOCKETS) for host in hosts]
        result = self.execute([*hosts.mpirun(library, ranks), *self.wrap(folder, app)])
        truths = [host.joules(*SOCKETS) - joules for host, joules in zip(hosts, before)]

        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr.count("  total "), len(hosts) == 1, result.stderr)
        self.assertEqual(len(list((self.folder / folder).iterdir())), len(hosts))
        document = self.report(folder)
        self.assert_true_total(document, sum(truths))
        self.assertEqual(document["warnings"], [])
        self.assertEqual(by_name(document["regions"])["work"]["calls"], ranks)
        nodes = {node["host"]: node for node in document["nodes"]}
        for host, truth in zip(hosts, truths):
            self.assert_true_total(nodes[host.name], truth)
            self.assertEqual(nodes[host.name]["ranks"], ranks // len(hosts))


class Comparisons(Jobs):
    def test_jobs_on_one_and_two_hosts(self):
        hosts = Hosts(self, "two_sockets", "two_sockets")
        for library, own_folder in zip(LAUNCHERS, ([], ["-o", "kept"])):
            with self.subTest(library):
                *launcher, _ = hosts.mpirun(library, 4)
                wrapped = [self.program, "run", *own_folder, "--", self.build(library)]
                line = f"{shlex.join(launcher)} {{ranks}} {shlex.join(wrapped)}"
                for host in hosts:
                    quieten(host)
                truth = -sum(host.joules(*SOCKETS) for host in hosts)
                _, document = self.with_json("compare", "-r2", "-w0", "--scan=ranks", "2,4", line)
                truth += sum(host.joules(*SOCKETS) for host in hosts)

                one, two = (each["total"]["joules"] for each in document["results"])
                self.assertAlmostEqual(2 * (one + two), truth, delta=truth / 50)
                self.assertEqual(document["subject"], "job")


class Profiles(ProfileTest):
    def test_two_ranks_give_one_profile_with_the_node_once(self):
        hosts = Hosts(self, "two_sockets")
        (host,) = hosts
        for library in LAUNCHERS:
            with self.subTest(library):
                quieten(host)
                truth = -host.joules(*CPUS)
                # The ranks wait for the test to turn the power down again.
                script = f"{PROGRAM} hot; echo; until [ -e {library}.over ]; do sleep 0.05; done"
                words = ["profile", "-o", library, "--json", "result.json", "sh", "-c", script]
                job = self.start([*hosts.mpirun(library, 2), self.program, *words])
                self.await_command(job)
                self.await_command(job)
                quieten(host)
                (self.folder / f"{library}.over").touch()
                self.assertEqual(self.finish(job).stderr.count("stack samples at"), 1)
                truth += host.joules(*CPUS)

                for document in self.load(), self.report(library):
                    self.assert_adds_up(document, truth)
                    hot = by_name(document["functions"])["hot"]
                    self.assertAlmostEqual(hot["cpu_seconds"], 1, delta=0.3)
                    # Half of 150 W each while both have a CPU, and all of it while one has.
                    self.assertTrue(65 < hot["joules"] / hot["cpu_seconds"] < 160, hot)


class Mishaps(Jobs):
    def test_an_abort_ends_the_job_and_keeps_its_recordings(self):
        hosts = Hosts(self, "two_sockets", "two_sockets")
        for library in LAUNCHERS:
            with self.subTest(library):
                command = self.wrap(f"{library}-job", self.build(library), "abort")
                self.assertNotEqual(
                    self.execute([*hosts.mpirun(library, 4), *command]).returncode, 0
                )
                document = self.report(f"{library}-job")
                self.assertEqual([node["host"] for node in document["nodes"]], ["n1", "n2"])
                self.assertNotEqual(document["exit_status"], 0)

    def test_launches_at_the_same_time_do_not_mix(self):
        hosts = Hosts(self, "two_sockets")
        script = "echo; until [ -e over ]; do sleep 0.02; done"
        command = self.wrap("job", "sh", "-c", script)
        jobs = [self.start([*hosts.mpirun(name, 2), *command]) for name in [*LAUNCHERS] * 2]
        for job in jobs * 2:
            self.await_command(job)
        (self.folder / "over").touch()
        for job in jobs:
            self.assertEqual(self.finish(job).stderr.count("  total "), 1)
        ranks = [self.report(file)["nodes"][0]["ranks"] for file in self.recordings()]
        self.assertEqual(ranks, [2] * 4)

    def test_a_stopped_keeper_does_not_hold_a_rank(self):
        rank = self.launch(self.slurm(0, "1,1"), "-o", "job", *HELD)
        self.await_command(rank)
        keeper = self.keeper_of(rank)
        signal.pidfd_send_signal(keeper, signal.SIGSTOP)
        try:
            print(0, file=rank.stdin, flush=True)
            self.assertIn("does not answer", self.finish(rank).stderr)
            self.assertEqual(rank.returncode, 0)
        finally:
            signal.pidfd_send_signal(keeper, signal.SIGCONT)
        self.await_end(keeper)
