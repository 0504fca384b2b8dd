"""One node's energy never passes for a job's. The launchers here are stand-ins that only wait."""

import shlex

from ranks import RankTest

WRAP = "jouletap run -o job --"
LAUNCHERS = "srun mpirun mpiexec.hydra prterun prun aprun jsrun flux torchrun sbatch"
ONE_NODE = {"SLURM_JOB_ID": "1", "SLURMD_NODENAME": "n1", "SLURM_JOB_NUM_NODES": "1"}
# Long enough for dozens of looks at the command's processes.
WAITING = "#!/bin/sh\nsleep 0.6\n"


def kinds(document):
    return [warning["kind"] for warning in document["warnings"]]


class Launchers(RankTest):
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        self.environment["PATH"] = f"{self.folder}/bin:{self.environment['PATH']}"
        for name in (*LAUNCHERS.split(), "app", "numactl", "python"):
            self.script(f"bin/{name}", "#!/bin/sh\n")
        (self.folder / "here").write_text("# mine\n\nlocalhost slots=4\n")
        (self.folder / "two").write_text("localhost:4\nn2:4\n")

    def script(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def advice(self, line, variables=None):
        """What `run` advises, if it takes the total for a part."""
        options = ("--json", "result.json", "-o", "r.jtap", "--")
        result = self.finish(self.launch(variables or {}, *options, *shlex.split(line)))
        self.assertEqual(result.returncode, 0, result.stderr)
        document = self.load()
        self.assertEqual(self.report("r.jtap"), document)
        texts = [each["text"] for each in document["warnings"] if each["kind"] == "launcher"]
        self.assertEqual("partial" in document["total"]["flags"], bool(texts))
        return texts[0].split("its nodes: ")[1] if texts else None


class Named(Launchers):
    def test_those_that_may_leave(self):
        for launcher, variables in (
            ("srun -J true -N 2", {}),
            ("srun", {**ONE_NODE, "SLURMD_NODENAME": "", "SLURM_JOB_NODELIST": "n9"}),
            ("aprun -n 4", {}),
            ("jsrun -n 4 -g1", {}),
            ("flux run -N4 --exclusive", {}),
            ("prun -n 2", {}),
            ("torchrun --nnodes 2 --no-python", {}),
            ("torchrun --nnodes=1:4 --no-python", {}),
            ("torchrun --no-python", {"PET_NNODES": "2"}),
            ("mpirun -n 4", {**ONE_NODE, "SLURM_JOB_NUM_NODES": "2"}),
            ("mpirun -n 4", {"PBS_NODEFILE": "two"}),
            ("mpirun -n 4", {"LSB_MCPU_HOSTS": "localhost 4 n2 4"}),
            ("mpirun -n 4", {"FLUX_URI": "local:///run/flux/local"}),
            ("mpirun -n 4", {"PRTE_MCA_prte_default_hostfile": "two"}),
            ("mpirun -n 4", {"PRTE_MCA_prte_default_dash_host": "n1,n2"}),
            ("mpirun -n 4", {"OMPI_MCA_orte_default_hostfile": "two"}),
            ("mpirun --prtemca prte_default_hostfile two", {}),
            ("mpirun --mca agent sh --host=localhost:4,n2", {}),
            ("prterun --map-by rankfile:file=ranks", {}),
            ("mpirun --dvm system", {}),
            ("mpiexec.hydra -f absent", {}),
        ):
            with self.subTest(launcher, **variables):
                advice = self.advice(f"{launcher} app --host x", variables)
                self.assertEqual(advice, f"{launcher} {WRAP} app --host x")

    def test_those_that_stay(self):
        for line, variables in (
            ("srun app", ONE_NODE),
            ("srun --version", {}),
            ("flux jobs", {}),
            ("torchrun --nproc-per-node 4 train.py --nnodes 2", {}),
            ("torchrun --nnodes 1:1 train.py", {}),
            ("mpirun -n 4 ./elsewhere -f two", {}),
            ("mpirun --oversubscribe app --host n2", ONE_NODE),
            ("mpirun --host localhost:4,127.0.0.1 app", {}),
            ("mpirun --hostfile here --map-by core app", {"PBS_NODEFILE": "here"}),
            ("mpirun app", {"PRTE_MCA_prte_default_hostfile": "none"}),
            ("mpirun app", {"LSB_MCPU_HOSTS": "localhost 4"}),
            ("echo srun app", {}),
            ("env A=b app srun", {}),
            ("python train.py srun", {}),
            ("python prun.py", {}),
            ("sh -c 'sleep 0.3; echo src/qsub.c'", {}),
            ("sh -c \"echo 'a; srun b' # ; srun c\"", {}),
        ):
            with self.subTest(line, **variables):
                self.assertIsNone(self.advice(line, variables))

    def test_behind_other_words(self):
        for line, advice in (
            ("env A=b nice -n 1 numactl -N 0 srun -N2 app", f"srun -N2 {WRAP} app"),
            ("timeout 100 flux run app", f"flux run {WRAP} app"),
            ("env PRTE_MCA_prte_default_hostfile=two mpirun app", f"mpirun {WRAP} app"),
            ("sh -ec 'cd . && srun app \"a b\" | cat'", f"srun {WRAP} app 'a b'"),
            ("sh -c 'for i in 1; do sh -c \"jsrun app\"; done'", f"jsrun {WRAP} app"),
            (
                "sh -c 'export PET_NNODES=2; torchrun t.py'",
                f"torchrun --no-python {WRAP} python t.py",
            ),
            (
                "python -m torch.distributed.run --nnodes 2 t.py",
                f"python -m torch.distributed.run --nnodes 2 --no-python {WRAP} python t.py",
            ),
            ("mpirun -n 1 app : -host n2 app", f"mpirun -n 1 {WRAP} app : -host n2 app"),
            ("sbatch --wait job.sh", f"LAUNCHER {WRAP} PROGRAM, inside the job"),
        ):
            with self.subTest(line):
                self.assertEqual(self.advice(line), advice)


class InScripts(Launchers):
    def test_what_a_script_starts_counts_and_not_what_it_says(self):
        for name in "srun", "mpirun":
            self.script(f"bin/{name}", WAITING)
        for body, advice in (
            ("run=srun; $run -N2 app", f"srun -N2 {WRAP} app"),
            ("cd bin; PRTE_MCA_prte_default_hostfile=../two mpirun app", f"mpirun {WRAP} app"),
            ("if false; then srun app; fi; cd bin; mpirun --hostfile ../here app", None),
        ):
            with self.subTest(body):
                self.script("job.sh", f"#!/bin/sh\n{body}\n")
                self.assertEqual(self.advice("./job.sh"), advice and f"{self.folder}/bin/{advice}")

    def test_hosts_that_only_the_launcher_knows_of(self):
        self.script("bin/agent", WAITING)
        advice = f"{self.folder}/bin/mpirun {WRAP} app"
        for child, expected in (
            ("agent n2 'export A=b;/opt/bin/prted --tree-spawn'", advice),
            ("OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=2 agent", advice),
            ("OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4 agent", None),
        ):
            with self.subTest(child):
                self.script("bin/mpirun", f"#!/bin/sh\n{child}\n")
                self.assertEqual(self.advice("mpirun app"), expected)


class Compare(Launchers):
    def compare(self, *arguments, **variables):
        options = ["--runs=2", "--repeat=1", "--json", "result.json"]
        return self.jouletap("compare", *options, *arguments, env={**self.environment, **variables})

    def test_a_job_on_other_nodes_is_refused_before_anything_runs(self):
        result = self.compare("--scan", "N", "1,2", "touch ran; srun -N{N} app")
        self.assert_refused(result, 1, f"srun -N1 {WRAP} app", "--this-node")
        self.assertFalse((self.folder / "ran").exists())

    def test_one_in_a_script_leaves_no_verdict(self):
        self.script("bin/srun", WAITING)
        self.script("job.sh", "#!/bin/sh\nsrun app\n")
        result = self.compare("--warmup=0", "--cleanup", "touch cleaned", "true", "./job.sh")
        self.assert_refused(result, 1, "'./job.sh' may run on other nodes", "--all-nodes")
        self.assertFalse((self.folder / "result.json").exists())
        self.assertTrue((self.folder / "cleaned").exists())

    def test_a_job_is_judged_by_its_recordings(self):
        self.script("bin/srun", '#!/bin/sh\nexec "$@"\n')
        self.script("job.sh", f"#!/bin/sh\nsrun {self.program} run -o kept -- app\n")
        self.assertEqual(self.compare("app", f"srun {self.program} run -- app").returncode, 0)
        self.assertEqual(self.load()["subject"], "job")
        self.assertNotIn("partial", kinds(self.load()))

        self.assertEqual(self.compare("--warmup=0", "--all-nodes", "./job.sh").returncode, 0)
        last = self.load()["results"][0]["measurements"][-1]
        self.assertEqual(last["joules"], self.report("kept")["total"]["joules"])
        self.assertFalse(list(self.folder.glob(".jouletap-*")))

    def test_a_job_that_lacks_nodes_gives_no_figure(self):
        variables = " ".join(f"{name}={value}" for name, value in self.slurm(0, "1,1").items())
        for line, words in (
            (f"{variables} {self.program} run app", "no recording of some nodes"),
            ("app", "JOULETAP_COMPARE"),
            (f"{self.program} run srun app", "measures one node only"),
        ):
            self.assert_refused(self.compare("--all-nodes", line), 1, words)

    def test_this_node_alone_on_request(self):
        self.assertEqual(self.compare("--this-node", "app", "srun app").returncode, 0)
        flags = [result["total"]["flags"] for result in self.load()["results"]]
        self.assertEqual(["partial" in each for each in flags], [False, True])
        self.assertIn("launcher", kinds(self.load()))

    def test_launchers_that_stay_and_those_in_hooks(self):
        result = self.compare("--prepare", "flux run app", "srun app", "mpirun app", **ONE_NODE)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("partial", kinds(self.load()))

    def test_as_a_rank(self):
        self.assert_refused(self.compare("app", **self.slurm(1)), 1, "as rank 1")
        self.assertEqual(self.compare("app", **self.slurm(0, "1")).returncode, 0)


class Ranks(RankTest):
    def test_the_node_counts_once(self):
        step = self.folder.name
        torch = {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        torch["TORCHELASTIC_ERROR_FILE"] = f"{self.folder}/attempt_0/RANK/error.json"
        jsm = {"JSM_NAMESPACE_SIZE": "4", "JSM_NAMESPACE_LOCAL_SIZE": "2", "PMIX_NAMESPACE": step}
        flux = {"FLUX_JOB_ID": step, "FLUX_JOB_SIZE": "2", "FLUX_JOB_NNODES": "1"}
        for name, others, whole in (
            ("RANK", torch, True),
            ("RANK", {**torch, "WORLD_SIZE": "4", **self.slurm(0, "1,1")}, False),
            ("FLUX_TASK_RANK", flux, True),
            ("FLUX_TASK_RANK", {**flux, "FLUX_JOB_SIZE": "4", "FLUX_JOB_NNODES": "2"}, False),
            ("JSM_NAMESPACE_RANK", jsm, False),
            ("PMIX_RANK", {"PRTE_LAUNCHED": "1", "PMIX_NAMESPACE": step}, None),
            ("PALS_RANKID", {"PALS_APID": step, "PALS_LOCAL_SIZE": "2", "PMI_SIZE": "4"}, False),
            ("ALPS_APP_PE", {"ALPS_APP_ID": step}, None),
        ):
            with self.subTest(name, whole=whole):
                folder = f"{name}-{whole}"
                ranks = [
                    self.begin(
                        {name: i, **{key: text.replace("RANK", i) for key, text in others.items()}},
                        *("-o", folder),
                    )
                    for i in "01"
                ]
                self.assertEqual(self.end(ranks[0]), "")
                self.assertEqual("  total " in self.end(ranks[1]), bool(whole))
                self.assertEqual(len(list((self.folder / folder).iterdir())), 1)
                document = self.report(folder)
                self.assertEqual(document["nodes"][0]["ranks"], 2)
                self.assertEqual("partial" in document["total"]["flags"], whole is False)

    def test_common_names_alone_make_no_rank(self):
        variables = {"RANK": "0", "WORLD_SIZE": "2", "PMIX_RANK": "0", "PMI_RANK": "0"}
        self.assertIn("  total ", self.end(self.begin(variables)))

    def test_a_rank_that_is_measured_alone_says_so(self):
        for tasks, flags in ("2", {"shared"}), ("1,1", {"partial"}), ("1", set()):
            with self.subTest(tasks=tasks):
                words = ["run", "--pid", "1", "--json", "result.json", "--", "true"]
                result = self.jouletap(*words, env={**self.environment, **self.slurm(0, tasks)})
                self.assertEqual(result.returncode, 0, result.stderr)
                document = self.load()
                self.assertEqual({"shared", "partial"} & set(document["total"]["flags"]), flags)
                self.assertEqual("launcher" in kinds(document), bool(flags))
