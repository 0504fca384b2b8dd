"""libjouletap-mpi under the real Open MPI and MPICH, and the OMPT tool under LLVM's runtime."""

from __future__ import annotations

import errno
import functools
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from hosts import Hosts
from ranks import quieten
from support import BUILD, JOULETAP, CommandTest, by_name, parse_json
from truth import assert_draws, assert_inside, live_cap

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PARTS = ["cpu0", "cpu1", "mem0", "mem1"]  # of two_sockets, which draws 220 W
WATTS = 220
ROUNDS = 5
PARTIAL = 1 << 5
LINK = (f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}")
PROGRAMS = tempfile.TemporaryDirectory(prefix="jouletap-")
unittest.addModuleCleanup(PROGRAMS.cleanup)


@functools.cache
def build(compiler, source, *options):
    if not shutil.which(compiler):
        raise unittest.SkipTest(f"needs {compiler}")
    program = Path(tempfile.mkdtemp(dir=PROGRAMS.name)) / "program"
    subprocess.run([compiler, "-o", program, HERE / source, *LINK, *options], check=True)
    return str(program)


def library(name):
    path = BUILD / f"libjouletap-{name}.so"
    if not path.exists():
        raise unittest.SkipTest(f"{path.name} was not built")
    return str(path)


def troubles(result):
    """Whether a program's short calls can be told apart depends on its timing."""
    return [warning for warning in result["warnings"] if warning["kind"] != "unseparated"]


class Job(CommandTest):
    mpi = ""

    def setUp(self):
        super().setUp()
        self.library = library(f"mpi-{self.mpi}")
        self.preload = ["env", f"LD_PRELOAD={self.library}"]
        self.c_program = build(f"mpicc.{self.mpi}", "program.c", "-ljouletap")

    def launch(self, hosts, ranks, *command, **variables):
        variables = {"JOULETAP_MPI_JSON": self.folder / "result.json", **variables}
        settings = [f"{name}={value}" for name, value in variables.items()]
        return self.execute([*hosts.mpirun(self.mpi, ranks), "env", *settings, *command])

    def ranks_of(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        lines = [line for line in result.stdout.splitlines() if line.startswith("{")]
        return sorted(map(parse_json, lines), key=lambda rank: rank["rank"])

    def on_some(self, first, *command):
        """Puts the words `first` before the command of odd ranks only."""
        test = "[ $((${PMI_RANK:-$OMPI_COMM_WORLD_RANK} % 2)) = 1 ]"
        return ["sh", "-c", f'{test} && exec {" ".join(first)} "$@"; exec "$@"', "-", *command]

    def assert_true(self, joules, bound, ranks, end):
        """Between the truths that the ranks read on each side of the two edges."""
        least = most = 0
        for host in {rank["host"] for rank in ranks}:
            here = [rank for rank in ranks if rank["host"] == host]
            least += max(r[f"before_{end}"] for r in here) - min(r["after_init"] for r in here)
            most += max(r[f"after_{end}"] for r in here) - min(r["before_init"] for r in here)
        self.assertGreater(least, 0)
        slack = min(bound, least / 10)
        self.assertGreaterEqual(joules + slack, least)
        self.assertLessEqual(joules - slack, most)

    def assert_job(self, result, nodes, count):
        ranks, job = self.ranks_of(result), self.load()
        total, regions = job["total"], by_name(job["regions"])
        self.assert_true(total["joules"], total["plus_minus"], ranks, "finalize")
        self.assertEqual(total["flags"], [])
        self.assertEqual([node["ranks"] for node in job["nodes"]], [count // nodes] * nodes)
        seconds = sum(node["seconds"] for node in job["nodes"])
        assert_inside(total, WATTS * seconds, live_cap(nodes * WATTS, seconds / nodes))
        self.assertIsNone(job["exit_status"])
        self.assertEqual(regions["MPI_Init"]["calls"], count)
        self.assertEqual(regions["step/MPI_Allreduce"]["calls"], ROUNDS * count)
        self.assertEqual(troubles(job), [])
        return ranks, job

    def check_pulse(self, hosts, count, *command):
        """The machines are all but off at both edges, so the truth does not depend on those."""
        for host in hosts:
            quieten(host)
        before = [host.joules(*PARTS) for host in hosts]
        self.ranks_of(self.launch(hosts, count, *command, "pulse", "0.1"))
        truths = [host.joules(*PARTS) - joules for host, joules in zip(hosts, before)]
        job = self.load()
        for found, truth in zip([job, *job["nodes"]], [sum(truths), *truths]):
            self.assertAlmostEqual(found["total"]["joules"], truth, delta=truth / 100)
        self.assertEqual({node["ranks"] for node in job["nodes"]}, {count // len(hosts)})
        self.assertEqual(by_name(job["regions"])["step/MPI_Allreduce"]["calls"], ROUNDS * count)
        self.assertEqual(troubles(job), [])


class Cases:
    """For each MPI."""

    def test_each_node_counts_once_and_mpi_gets_its_share(self):
        hosts = Hosts(self, "two_sockets", "two_sockets")
        command = [*self.preload, self.c_program, "total", "0.5", *PARTS]
        result = self.launch(hosts, 6, *command, JOULETAP_ALL="1")
        ranks, job = self.assert_job(result, nodes=2, count=6)
        self.assertIn("cpu/1/cores", result.stderr)
        self.assertEqual(len(re.findall(r"^ +total ", result.stderr, re.MULTILINE)), 1)

        # Each of a node's three ranks has a third of its power.
        regions = by_name(job["regions"])
        inside = regions["step/MPI_Allreduce"]
        self.assertTrue(0 < inside["thread_seconds"] <= sum(r["inside"] for r in ranks) + 1e-3)
        for region in regions["step"], inside:
            assert_draws(region, WATTS, region["thread_seconds"] / 3)

        self.assertEqual({rank["too_early"] for rank in ranks}, {errno.EINVAL})
        self.assertEqual(len({(rank["total"], rank["flags"]) for rank in ranks}), 1)
        self.assert_true(ranks[0]["total"], ranks[0]["bound"], ranks, "total")

    def test_sixteen_ranks_on_four_hosts(self):
        program = build(
            f"mpicc.{self.mpi}", "program.c", f"-ljouletap-mpi-{self.mpi}", "-ljouletap"
        )
        self.check_pulse(Hosts(self, *["two_sockets"] * 4), 16, program)

    def test_a_tenth_of_the_time_gets_a_tenth_under_the_wrapper(self):
        """The sensor gives a constant power, so it does not matter how late it is read."""
        for file, text in ("name", "power_meter"), ("power1_average", WATTS * 10**6):
            self.write(f"sys/class/hwmon/hwmon0/{file}", f"{text}\n")
        self.write("sys/firmware/opal/powercap/system-powercap/powercap-current", "2000\n")
        command = [JOULETAP, "run", "-o", "job", "--", *self.preload, self.c_program, "tenth", "0"]
        result = self.launch(Hosts(self, "vm"), 3, *command, JOULETAP_SYSROOT=self.sysroot)
        ranks, printed = self.ranks_of(result), self.load()
        least, most = (sum(rank[key] for rank in ranks) / 3 for key in ("within", "without"))
        for job in printed, self.with_json("report", "job")[1]:
            self.assertEqual(by_name(job["limits"])["node"]["value"], 2000)
            waiting = by_name(job["regions"])["MPI_Wait"]
            seconds = waiting["joules"] / WATTS
            self.assertTrue(0.99 * least <= seconds <= 1.01 * most, (least, seconds, most))
            self.assertEqual(waiting["calls"], 3 * ROUNDS)

    def test_a_scripts_phase_has_the_ranks_calls_and_all_the_energy(self):
        for file, text in ("name", "power_meter"), ("power1_average", WATTS * 10**6):
            self.write(f"sys/class/hwmon/hwmon0/{file}", f"{text}\n")
        openmpi = (
            "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo "
            "--mca btl self,vader --mca pml ob1"
        )
        launcher = "mpiexec.mpich" if self.mpi == "mpich" else openmpi
        script = f'{JOULETAP} mark solve; {launcher} -n 2 "$@"'
        command = ["sh", "-c", script, "-", *self.preload, self.c_program, "tenth", "0"]
        regions = by_name(self.with_json("run", "--", *command)[1]["regions"])
        self.assertEqual(regions["solve/MPI_Wait"]["calls"], 2 * ROUNDS)
        self.assertEqual([name for name in regions if not name.startswith("solve")], [])
        assert_draws(regions["solve"], WATTS, regions["solve"]["seconds"])

    def test_fortran_calls_count_once(self):
        hosts = Hosts(self, "two_sockets")
        linked = ["-Wl,--as-needed", f"-ljouletap-mpi-{self.mpi}"]
        calls = {"MPI_Allreduce": 6}
        for name in ["Init", "File_open", "File_close", "Barrier", "Finalize"]:
            calls[f"MPI_{name}"] = 2
        for binding, options in [("MPIF_H", []), ("USE_MPI", linked), ("USE_MPI_F08", [])]:
            with self.subTest(binding=binding):
                program = build(f"mpif90.{self.mpi}", "program.F90", f"-D{binding}", *options)
                result = self.launch(hosts, 2, *([] if options else self.preload), program)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual({r["name"]: r["calls"] for r in self.load()["regions"]}, calls)
                (self.folder / "made-by-fortran").unlink()
                (self.folder / "result.json").unlink()

    def test_ranks_without_the_library_hang_nothing(self):
        command = self.on_some(self.preload, self.c_program, "", "0.1")
        result = self.launch(Hosts(self, "two_sockets"), 4, *command, JOULETAP_MPI_WAIT="100ms")
        self.assertEqual(len(self.ranks_of(result)), 4)
        self.assertRegex(result.stderr, r"some ranks lack libjouletap-mpi.* n1 has used [\d.]+ k?J")
        self.assertFalse((self.folder / "result.json").exists())

    def test_the_other_library_does_no_harm(self):
        other = library("mpi-mpich" if self.mpi == "openmpi" else "mpi-openmpi")
        command = ["env", f"LD_PRELOAD={other}", self.c_program, "window", "0"]
        result = self.launch(Hosts(self, "two_sockets"), 1, *command)
        self.assertEqual(self.ranks_of(result)[0]["cell"], [10, 15])
        self.assertIn(f"needs libjouletap-mpi-{self.mpi}", result.stderr)


class OpenMpi(Cases, Job):
    mpi = "openmpi"

    def test_abort_gives_the_nodes_energy(self):
        command = [*self.preload, self.c_program, "abort", "0.1"]
        result = self.launch(Hosts(self, "two_sockets"), 3, *command)
        self.assertEqual(result.returncode, 3)
        self.assertRegex(result.stderr, r"rank 2 called MPI_Abort. Its node n1 has used [\d.]+ k?J")

    def test_real_performance_variables(self):
        name = "mpit:coll_monitoring_a2a_count.counter"
        result = self.launch(
            Hosts(self, "two_sockets"),
            2,
            *[*self.preload, self.c_program, "pvar", "0"],
            OMPI_MCA_pml="ob1,monitoring",
            OMPI_MCA_pml_monitoring_enable=1,
            JOULETAP_MPI_CHANNELS="mpit:*",
            PVAR=name,
        )
        for rank in self.ranks_of(result):
            self.assertEqual(rank["second"] - rank["first"], 7)
            self.assertEqual(rank["too_late"], -errno.ENOTCONN)
            self.assertTrue(rank["level_kept"])
        self.assertEqual(by_name(self.load()["channels"])[name]["value"], 2 * (ROUNDS + 7))


class Mpich(Cases, Job):
    """Also has the cases in which the MPI makes no difference, as it starts sooner."""

    mpi = "mpich"

    def test_a_job_that_records_itself(self):
        command = [*self.preload, self.c_program, "", "0.1", *PARTS]
        result = self.launch(Hosts(self, "two_sockets"), 2, *command, JOULETAP_OUTPUT="job/")
        self.assert_job(result, nodes=1, count=2)
        _, recorded = self.with_json("report", "job")
        self.assertEqual(by_name(recorded["regions"])["MPI_Init"]["calls"], 2)

    def test_static_markers_join_ours(self):
        program = build("mpicc.mpich", "program.c", str(BUILD / "libjouletap.a"), "-lm")
        command = [*self.preload, program, "", "0.1", *PARTS]
        self.assert_job(self.launch(Hosts(self, "two_sockets"), 2, *command), nodes=1, count=2)

    def test_only_some_ranks_are_wrapped(self):
        command = self.on_some([JOULETAP, "run", "--"], *self.preload, self.c_program, "", "0.1")
        ranks = self.ranks_of(self.launch(Hosts(self, "two_sockets"), 4, *command, *PARTS))
        total = self.load()["total"]
        self.assert_true(total["joules"], total["plus_minus"], ranks, "finalize")

    def test_a_gpu_counts_if_any_rank_sees_it(self):
        own_gpu = ["sh", "-c", 'CUDA_VISIBLE_DEVICES=$((2 * PMI_RANK)) exec "$@"', "-"]
        command = [*own_gpu, *self.preload, self.c_program, "", "0.1"]
        fakes = BUILD / "tests/gpu/fakes"
        self.ranks_of(self.launch(Hosts(self, "eight_gpus"), 3, *command, LD_LIBRARY_PATH=fakes))
        gpus = {name for name in by_name(self.load()["domains"]) if name.startswith("gpu/")}
        self.assertEqual(gpus, {"gpu/0", "gpu/2", "gpu/4"})

    def test_the_gpu_of_a_late_rank_is_not_left_out_silently(self):
        script = 'sleep $((5 * PMI_RANK)); CUDA_VISIBLE_DEVICES=$PMI_RANK exec "$@"'
        command = ["sh", "-c", script, "-", *self.preload, self.c_program, "total", "0"]
        fakes = BUILD / "tests/gpu/fakes"
        result = self.launch(Hosts(self, "eight_gpus"), 2, *command, LD_LIBRARY_PATH=fakes)
        self.assertEqual({rank["flags"] & PARTIAL for rank in self.ranks_of(result)}, {PARTIAL})
        self.assertIn("partial", self.load()["total"]["flags"])
        self.assertIn("a rank came late", result.stderr)

    def test_programs_without_a_launcher_do_not_meet(self):
        (host,) = Hosts(self, "two_sockets")
        command = [*self.preload, self.c_program, "", "0.1", *PARTS]
        names = ["result.json", "other.json"]
        jobs = [self.start([*host.enter, f"JOULETAP_MPI_JSON={name}", *command]) for name in names]
        results = [self.finish(job) for job in jobs]
        self.assert_job(results[0], nodes=1, count=1)
        (self.folder / names[1]).rename(self.folder / names[0])
        self.assert_job(results[1], nodes=1, count=1)

    def test_a_node_without_sensors_is_named(self):
        hosts = Hosts(self, "two_sockets", "vm")
        command = [*self.preload, self.c_program, "total", "0.1", *PARTS]
        ranks = self.ranks_of(self.launch(hosts, 4, *command, JOULETAP_SOURCES="powercap"))
        job = self.load()
        self.assert_true(job["total"]["joules"], job["total"]["plus_minus"], ranks[:2], "finalize")
        self.assertIn("partial", job["total"]["flags"])
        self.assertEqual(job["missing_nodes"], ["n2"])
        self.assertEqual({rank["flags"] & PARTIAL for rank in ranks}, {PARTIAL})

    def test_a_meter_is_not_left_out_silently(self):
        command = [*self.preload, self.c_program, "", "0"]
        result = self.launch(Hosts(self, "vm"), 2, *command, JOULETAP_SOURCES="exec:true")
        self.assertIn("names by URL were not read", result.stderr)
        self.assertIn("omitted", [warning["kind"] for warning in self.load()["warnings"]])

    def test_bad_settings_are_named(self):
        result = self.launch(
            Hosts(self, "two_sockets"),
            2,
            *[*self.preload, self.c_program, "", "0"],
            JOULETAP_SOURCES="powercab",
            JOULETAP_MPI_WAIT="soon",
            JOULETAP_MPI_CHANNELS="mpit:none",
            JOULETAP_MPI_JSON="no/such/folder",
        )
        self.assertEqual(len(self.ranks_of(result)), 2)
        for words in ["'powercab'", "'soon'", "no rank has 'mpit:none'", "no/such/folder"]:
            self.assertEqual(result.stderr.count(words), 1, result.stderr)
        self.assertNotRegex(result.stderr, "CPU time|nodes\n")

    def test_variables_that_differ_between_ranks(self):
        fake = build("mpicc.mpich", "fake_pvars.c", "-shared", "-fPIC", "-ljouletap")
        hosts = Hosts(self, "two_sockets")
        command = ["env", f"LD_PRELOAD={self.library}:{fake}", self.c_program]
        self.assertNotIn("MPI_T was started", self.launch(hosts, 1, *command, "", "0").stderr)

        asked = "mpit:queue.*,mpit:wait.timer,mpit:loop.state,mpit:rare.*"
        result = self.launch(
            hosts, 2, *command, "pvar", "0", JOULETAP_MPI_CHANNELS=asked, PVAR="mpit:loop.state"
        )
        self.assertEqual([rank["first"] for rank in self.ranks_of(result)], [1, 1])
        channels = by_name(self.load()["channels"])
        self.assertEqual(
            {name: (channel["value"], channel["label"]) for name, channel in channels.items()},
            {
                "mpit:queue.counter": (220, "2 of 2 ranks"),
                "mpit:queue.level": (1, "2 of 2 ranks"),
                "mpit:wait.timer": (0.5, "2 of 2 ranks"),
                "mpit:loop.state": (1, "2 of 2 ranks"),
                "mpit:rare.highwatermark": (30, "1 of 2 ranks"),
            },
        )
        level = channels["mpit:queue.level"]
        self.assertEqual((level["min"], level["max"]), (-1, 3))

    def test_argument_counts_are_those_of_the_header(self):
        header = subprocess.check_output(
            ["mpicc.mpich", "-E", "-P", "-include", "mpi.h", "-xc", "/dev/null"], text=True
        )
        declared = dict(re.findall(r"\bint MPI_(\w+) ?\(([^)]*)\)", header))
        table = (ROOT / "integrations/mpi/calls.def").read_text()
        rows = [row.split(", ") for row in re.findall(r"^[A-Z]+\((.*)\)$", table, re.MULTILINE)]
        self.assertGreater(len(rows), 100)
        for name, *rest in rows:
            count, strings = declared[name].count(",") + 1, declared[name].count("char")
            self.assertEqual(
                rest, [name.lower(), name.upper(), str(count), str(count + 1 + strings)]
            )


class OpenMp(CommandTest):
    def measure(self, *options):
        program = build("clang", "openmp.c", "-g", "-fopenmp", "-ljouletap", *options)
        tool = f"OMP_TOOL_LIBRARIES={library('ompt')}"
        result, run = self.with_json("run", "--", "env", tool, program, machine="two_sockets")
        self.assertEqual(troubles(run), [])
        return program, float(result.stdout), run["regions"]

    def test_constructs_are_regions(self):
        program, seconds, (sweep, last, own) = self.measure("-rdynamic")
        self.assertRegex(sweep["name"], r"\Aomp sweep\+0x[0-9a-f]+\Z")
        self.assertEqual([sweep["calls"], last["calls"], own["calls"]], [3, 1, 3])
        self.assertEqual(own["name"], last["name"] + "/own")
        self.assertTrue(0.15 <= sweep["seconds"] <= seconds + 1e-3, (sweep["seconds"], seconds))
        assert_draws(sweep, WATTS, sweep["seconds"])

        program, _, (_, last, _) = self.measure()
        address = last["name"].removeprefix("omp program+")
        line = subprocess.check_output(["addr2line", "-e", program, address], text=True)
        source = (HERE / "openmp.c").read_text().splitlines()
        self.assertIn("the last construct", source[int(line.split(":")[1].split()[0]) - 1])
