"""Each library in programs of each MPI. MPICH_5 names a prefix that has MPI 5's standard ABI."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

import hosts
import test_library
from hosts import Hosts
from support import CommandTest, python
from test_library import PROGRAMS, ROOT, build, library

MPICH_5 = Path(os.environ["MPICH_5"])
# Each MPI, and the library that it needs.
MPIS = {"openmpi": "openmpi", "mpich": "mpich", "mpich5": "mpich", "abi": "abi"}
# As Python loads mpi4py: for itself alone, and after the preloaded library.
OPENER = python(
    "import ctypes, sys; words = [word.encode() for word in sys.argv[1:]]; "
    "argv = (ctypes.c_char_p * (len(words) + 1))(*words); "
    "sys.exit(ctypes.CDLL(sys.argv[1]).main(len(words), argv))"
)


def setUpModule():
    """Gives MPICH 5 names like those of Debian's MPIs."""
    for mpi, wrapper in ("mpich5", "mpicc"), ("abi", "mpicc_abi"):
        script = Path(PROGRAMS.name, f"mpicc.{mpi}")
        script.write_text(
            f'#!/bin/sh\nMPICH_CC=cc exec {MPICH_5}/bin/{wrapper} -Wl,-rpath,{MPICH_5}/lib "$@"\n'
        )
        script.chmod(0o755)
        hosts.LAUNCHERS[mpi] = str(MPICH_5 / "bin/mpiexec")
    os.environ["PATH"] += f":{PROGRAMS.name}"


class StandardAbi(test_library.Job):
    mpi = "abi"
    test_shares = test_library.Cases.test_each_node_counts_once_and_mpi_gets_its_share
    test_sixteen_ranks = test_library.Cases.test_sixteen_ranks_on_four_hosts

    def test_performance_variables_are_asked_for(self):
        command = [*self.preload, self.c_program, "", "0"]
        result = self.launch(Hosts(self, "vm"), 2, *command, JOULETAP_MPI_CHANNELS="mpit:none")
        self.assertEqual(len(self.ranks_of(result)), 2)
        self.assertIn("no rank has 'mpit:none'", result.stderr)

    def test_containers_on_one_machine_count_once(self):
        self.write("proc/sys/kernel/random/boot_id", "one boot\n")
        for file, text in ("name", "power_meter"), ("power1_average", 220 * 10**6):
            self.write(f"sys/class/hwmon/hwmon0/{file}", f"{text}\n")
        command = [*self.preload, self.c_program, "", "0.2"]
        result = self.launch(Hosts(self, "vm", "vm"), 4, *command, JOULETAP_SYSROOT=self.sysroot)
        self.assertEqual({rank["host"] for rank in self.ranks_of(result)}, {"n1", "n2"})
        job = self.load()
        self.assertEqual([node["ranks"] for node in job["nodes"]], [4])
        self.assertAlmostEqual(job["total"]["watts"], 220, delta=1)


class AnyPair(test_library.Job):
    mpi = "abi"

    def check(self, machines, flavour, *command):
        preload = ["env", f"LD_PRELOAD={library(f'mpi-{flavour}')}"]
        result = self.launch(machines, 2, *preload, *command, "window", "0")
        self.assertEqual([rank["cell"] for rank in self.ranks_of(result)], [[10, 15]] * 2)
        ours = re.findall(r"^jouletap: .*", result.stderr, re.MULTILINE)
        if flavour == MPIS[self.mpi]:
            self.assertEqual((ours, self.load()["nodes"][0]["ranks"]), ([], 2))
            (self.folder / "result.json").unlink()
        else:
            self.assertEqual(len(ours), 1, result.stderr)
            self.assertIn(f"needs libjouletap-mpi-{MPIS[self.mpi]},", ours[0])

    def test_the_program_runs_and_is_measured_or_told_the_right_library(self):
        machines = Hosts(self, "two_sockets")
        for mpi in MPIS:
            self.mpi = mpi
            linked = build(f"mpicc.{mpi}", "program.c", "-ljouletap")
            opened = build(f"mpicc.{mpi}", "program.c", "-shared", "-fPIC", "-ljouletap")
            for flavour in sorted(set(MPIS.values())):
                for way, command in ("linked", [linked]), ("opened", [*OPENER, opened]):
                    with self.subTest(mpi=mpi, library=flavour, way=way):
                        self.check(machines, flavour, *command)

    def test_an_mpi_that_the_linker_has_dropped_is_loaded(self):
        machines = Hosts(self, "two_sockets")
        for mpi in "openmpi", "mpich", "abi":
            with self.subTest(mpi):
                self.mpi = mpi
                program = build(
                    f"mpicc.{mpi}", "bare.c", "-Wl,--as-needed", f"-ljouletap-mpi-{mpi}"
                )
                self.assertNotIn(b"[libmpi", subprocess.check_output(["readelf", "-d", program]))
                self.ranks_of(self.launch(machines, 2, program))
                self.assertEqual(self.load()["nodes"][0]["ranks"], 2)
                (self.folder / "result.json").unlink()

    def test_an_mpi_of_no_known_kind_is_left_alone(self):
        program = build("cc", "bare.c", build("cc", "bare.c", "-DSTUB", "-shared", "-fPIC"))
        for flavour in set(MPIS.values()):
            result = self.execute(["env", f"LD_PRELOAD={library(f'mpi-{flavour}')}", program])
            self.assert_refused(result, 0, "no libjouletap-mpi fits", "jouletap run")

    def test_a_file_of_the_users_is_kept_beside_the_result(self):
        (self.folder / "result.json").write_text("mine")
        result = self.launch(Hosts(self, "vm"), 2, *self.preload, self.c_program, "", "0")
        self.assertEqual(len(self.ranks_of(result)), 2)
        self.assertIn("result-2.json", result.stderr)
        self.assertEqual((self.folder / "result.json").read_text(), "mine")
        self.assertEqual(self.load("result-2.json")["nodes"][0]["ranks"], 2)


class Configuring(CommandTest):
    def test_the_first_wrapper_of_each_kind_in_the_path_is_taken(self):
        self.environment["PATH"] = f"{MPICH_5}/bin:{self.environment['PATH']}"
        result = self.execute(["cmake", "-S", ROOT, "-B", "build"])
        self.assertEqual(result.returncode, 0, result.stderr)
        found = dict(re.findall(r"The library for (.*): yes, with (.*)", result.stdout))
        self.assertEqual(found["MPICH"], f"{MPICH_5}/lib/libmpi.so")
        self.assertEqual(found["MPI's standard ABI"], f"{MPICH_5}/lib/libmpi_abi.so")
        self.assertRegex(found["Open MPI"], r"\A/usr/.*openmpi")
