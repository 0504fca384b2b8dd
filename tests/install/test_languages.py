"""The C++ header and the Fortran module, from the installed package."""

import json
import os
import re
import shutil
import unittest

from installed import EXAMPLES, HERE, InstalledTest, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


class Language(InstalledTest):
    def regions_of(self, *command):
        """The program's output under `run`, and the regions that it marked."""
        file = self.folder / "result.json"
        result = run(self.jouletap, "run", "--source", "estimate", "--json", file, *command)
        document = json.loads(file.read_text())
        self.assertEqual(document["warnings"], [])
        return result.stdout, {region["name"]: region for region in document["regions"]}

    def assert_says_why_it_failed(self, program):
        result = run(program, check=False, JOULETAP_SOURCES="powrcap")
        self.assertEqual(result.returncode, 1)
        self.assertIn("did you mean 'powercap'", result.stderr)


class Cxx(Language):
    def test_example(self):
        program = self.cmake_build(EXAMPLES / "cpp") / "primes"
        output, regions = self.regions_of(program)
        self.assertGreater(float(output.split()[0]), 0)
        self.assertEqual(list(regions), ["below 1000000", "below 1000000/sieve"])
        self.assertEqual(regions["below 1000000"]["work"], 78498)
        self.assert_says_why_it_failed(program)

    def compile(self, statement, *options):
        source = self.folder / "use.cpp"
        source.write_text(f"#include <jouletap/jouletap.hpp>\nvoid use() {{ {statement}; }}\n")
        flags = [*STRICT, *options, *self.pkg_config("--cflags")]
        return run("c++", "-fsyntax-only", *flags, source, check=False)

    def test_regions_need_neither_exceptions_nor_a_new_standard(self):
        result = self.compile('jouletap::region guard("a")', "-std=c++11", "-fno-exceptions")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_guard_without_a_name_is_a_warning(self):
        self.assertIn("nodiscard", self.compile('jouletap::region("a")', "-std=c++20").stderr)


@unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
class Fortran(Language):
    def test_example(self):
        program = self.cmake_build(EXAMPLES / "fortran") / "relax"
        output, regions = self.regions_of(program)
        joules, low, high = map(float, re.match(r"(\S+) J, from (\S+) to (\S+)", output).groups())
        self.assertTrue(0 <= low < joules < high, output)
        self.assertEqual((regions["sweep"]["calls"], regions["sweep"]["work"]), (50, 50 * 400**2))
        self.assert_says_why_it_failed(program)

    def test_every_call_as_standard_fortran(self):
        zone = self.folder / "sys/class/powercap/intel-rapl:0"
        zone.mkdir(parents=True)
        files = {"name": "package-0", "max_energy_range_uj": 2**38, "energy_uj": 11_000_000}
        for name, content in files.items():
            (zone / name).write_text(f"{content}\n")
        program = self.folder / "calls"
        sources = [*self.pkg_config("--variable=fortran_source"), HERE / "languages/calls.f90"]
        flags = [*self.pkg_config("--libs"), f"-Wl,-rpath,{self.libdir}", f"-J{self.folder}"]
        run("gfortran", "-std=f2008", "-fcheck=all", *STRICT, *sources, "-o", program, *flags)

        output, regions = self.regions_of(program, self.folder)
        figures, flags, failure = output.splitlines()
        self.assertEqual(figures, f"{os.environ['VERSION']} 0 cpu/0 20.000 31.000")
        self.assertEqual(flags, "F 0")
        self.assertRegex(failure, "^NaN .*'gpu'")
        self.assertEqual((regions["outer"]["work"], regions["outer"]["unit"]), (3.75, "item"))

    def test_constants_are_those_of_the_header(self):
        folder = self.prefix / "include/jouletap"
        name = r"(JTAP_(?:FLAG|OPEN)_\w+) = "
        shifts = re.findall(name + r"1 << (\d+)", (folder / "jouletap.h").read_text())
        values = re.findall(name + r"(\d+)", (folder / "jouletap.f90").read_text())
        self.assertTrue(shifts)
        self.assertEqual(dict(values), {name: str(1 << int(shift)) for name, shift in shifts})


if __name__ == "__main__":
    unittest.main()
