"""A folder that is used again."""

import re

from ranks import MARKING, RankTest

NOTICE = "The folder has earlier results"
JOB_IDS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_ENCLOSING_ID", "COBALT_JOBID", "JOB_ID")


def digit(whole, decimals):
    """The value of a figure's last significant digit."""
    return 10 ** (-len(decimals) if decimals else len(whole) - len(whole.rstrip("0")))


class Submissions(RankTest):
    def submit(self, variables, seconds="0.1"):
        """Returns whether it told of earlier results, and its joules."""
        rank = self.launch(variables, "-o", "job", "--json", "result.json", "sleep", seconds)
        return NOTICE in self.finish(rank).stderr, self.load()["total"]["joules"]

    def mpirun(self, number):
        """Two ranks, with the same ids each time, as in a container."""
        variables = {
            "OMPI_COMM_WORLD_SIZE": "2",
            "OMPI_COMM_WORLD_LOCAL_SIZE": "2",
            "PMIX_NAMESPACE": "prterun-n1-7@1",
            "PMIX_SERVER_URI2": f"{self.folder.name};tcp4://127.0.0.1:{40000 + number}",
        }
        options = ("-o", "job", "--json", "result.json")
        ranks = [self.begin({**variables, "OMPI_COMM_WORLD_RANK": i}, *options) for i in "01"]
        printed = "".join(self.end(rank) for rank in ranks)
        return NOTICE in printed, self.load()["total"]["joules"]

    def test_containers_on_one_machine_count_once(self):
        self.write("sys/class/hwmon/hwmon0/name", "power_meter\n")
        self.write("sys/class/hwmon/hwmon0/power1_average", f"{220 * 10**6}\n")
        for step, (second_boot, machines) in enumerate((("first", 1), ("second", 2))):
            ranks = []
            for node, boot in enumerate(("first", second_boot)):
                self.write("proc/sys/kernel/random/boot_id", f"{boot}\n")
                ranks.append(self.begin(self.slurm(node, "1,1", step, node), "-o", f"job{step}"))
            for rank in ranks:
                self.end(rank)
            job = self.report(f"job{step}")
            each = [node["seconds"] for node in job["nodes"]]
            seconds = job["seconds"] if machines == 1 else sum(each)
            self.assertEqual(len(each), 2)
            self.assert_true_total(job, 220 * seconds)

    def check(self, runs, earlier_id):
        told, joules = zip(*runs)
        document = self.report()
        texts = {warning["kind"]: warning["text"] for warning in document["warnings"]}
        self.assertEqual(told, (False, True))
        self.assertAlmostEqual(document["total"]["joules"], joules[1], 4)
        self.assertIn(f"earlier job {earlier_id}; --job", texts["omitted"])
        whole, decimals, milli = re.search(r": (\d+)\.?(\d*) .*? (m?)J", texts["earlier"]).groups()
        shown = float(f"{whole}.{decimals}")
        self.assertAlmostEqual(
            shown, joules[0] * (1000 if milli else 1), delta=digit(whole, decimals)
        )
        for wanted, truth in (earlier_id, joules[0]), ("all", sum(joules)):
            _, document = self.with_json("report", "job", "--job", wanted)
            self.assertAlmostEqual(document["total"]["joules"], truth, 4)
        for file in self.recordings():
            file.unlink()

    def test_batch_jobs_without_a_launcher(self):
        for name in JOB_IDS:
            with self.subTest(name):
                others = {"SGE_ROOT": "/opt/sge"}
                self.check([self.submit({name: id, **others}) for id in ("4711", "4712")], "4711")

    def test_runs_outside_a_batch_system(self):
        self.check([self.submit({"JOB_ID": "7"}, seconds) for seconds in ("0.3", "0.1")], "run1")

    def test_launches_outside_a_batch_system(self):
        self.check([self.mpirun(0), self.mpirun(1)], "run1")

    def test_steps_of_one_job_or_launch_are_added(self):
        for steps in (
            lambda: self.submit({"SLURM_JOB_ID": "4711"}),
            lambda: self.mpirun(0),
        ):
            told, joules = zip(steps(), steps())
            document = self.report()
            self.assertEqual((told, len(document["steps"])), ((False, False), 2))
            self.assertAlmostEqual(document["total"]["joules"], sum(joules), 4)
            self.assertNotIn("omitted", [warning["kind"] for warning in document["warnings"]])
            for file in self.recordings():
                file.unlink()

    def test_jobs_side_by_side_are_named(self):
        for rank in [self.begin({"PBS_JOBID": id}, "-o", "job") for id in ("7", "9")]:
            self.end(rank)
        texts = {warning["kind"]: warning["text"] for warning in self.report()["warnings"]}
        self.assertRegex(texts["jobs"], "sum of .*7.*9")

    def test_a_program_and_its_forks_are_one_job(self):
        for _ in range(2):
            environment = {**self.environment, "JOULETAP_OUTPUT": "job"}
            self.execute([MARKING, "fork", "+a", "-a", ".", "+b", "-b"], env=environment)
        self.assertEqual(len(self.recordings()), 4)
        calls = {region["name"]: region["calls"] for region in self.report()["regions"]}
        self.assertEqual(calls["b"], 1)
        self.assertEqual([step["job"] for step in self.report()["steps"]], ["run2"] * 2)
