"""The installed command, libraries, headers and package files."""

import json
import os
import re
import unittest

from installed import CC, EXAMPLES, HERE, InstalledTest, dynamic_entries, dynamic_symbols, run

# Before glibc 2.34, threads and dlopen() were in files of their own.
LIBC = re.compile(r"lib(c|m|pthread|dl|rt)\.so|ld(-linux|64)")


class Package(InstalledTest):
    def assert_prints_joules(self, program):
        joules = float(run(program, JOULETAP_SOURCES="estimate").stdout.split()[0])
        self.assertGreater(joules, 0)

    def test_command_measures_a_program(self):
        result = run(self.jouletap, "run", "--source", "estimate", "--json", "-", "sleep", "0.1")
        self.assertGreater(json.loads(result.stdout)["total"]["joules"], 0)

    def test_exports_are_those_of_the_header_and_versioned(self):
        header = (self.prefix / "include/jouletap/jouletap.h").read_text()
        declared = set(re.findall(r"^JTAP_API [^(]*?(\w+)\(", header, re.MULTILINE))
        exported = dynamic_symbols(self.libdir / "libjouletap.so", "defined")
        exported = {symbol for symbol in exported if not symbol.endswith("@JOULETAP_PRIVATE")}
        self.assertIn("jtap_meter_open", declared)
        self.assertEqual({symbol.split("@")[0] for symbol in exported}, declared)
        self.assertEqual([symbol for symbol in exported if "@@JOULETAP_" not in symbol], [])

    def test_static_library_keeps_to_its_prefixes(self):
        lines = run("nm", "-gP", "--defined-only", self.libdir / "libjouletap.a").stdout
        names = [line.split()[0] for line in lines.splitlines() if not line.endswith(":")]
        self.assertIn("jtap_meter_open", names)
        self.assertEqual([name for name in names if not name.startswith(("jt_", "jtap_"))], [])

    def test_library_has_a_soname(self):
        library = self.libdir / "libjouletap.so"
        self.assertEqual(dynamic_entries(library, "SONAME"), ["libjouletap.so.1"])
        self.assertTrue((self.libdir / "libjouletap.so.1").samefile(library))

    def test_library_needs_libc_alone(self):
        needed = dynamic_entries(self.libdir / "libjouletap.so", "NEEDED")
        self.assertTrue(needed)
        self.assertEqual([name for name in needed if not LIBC.match(name)], [])

    def test_library_neither_prints_nor_exits_nor_handles_signals(self):
        imports = dynamic_symbols(self.libdir / "libjouletap.so", "undefined")
        names = {symbol.split("@")[0] for symbol in imports}
        printing = {"stdout", "stderr", "printf", "__printf_chk", "puts", "perror"}
        self.assertIn("snprintf", {name.strip("_").removesuffix("_chk") for name in names})
        self.assertEqual(
            names & {*printing, "exit", "_exit", "abort", "signal", "sigaction"}, set()
        )

    def test_each_header_compiles_alone_as_c99_and_cxx(self):
        strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        for header in ["jouletap.h", "source.h", "mpi.h"]:
            source = self.folder / "include.c"
            source.write_text(f"#include <jouletap/{header}>\n")
            for compiler in [CC, "-std=c99"], ["c++", "-xc++", "-std=c++11"]:
                with self.subTest(header=header, compiler=compiler):
                    run(*compiler, *strict, *self.pkg_config("--cflags"), source)

    def test_cxx_program_links(self):
        program = self.folder / "measure"
        flags = [*self.pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{self.libdir}"]
        run("c++", "-xc++", EXAMPLES / "measure.c", "-o", program, *flags)
        self.assert_prints_joules(program)

    def test_pkg_config_follows_the_move(self):
        self.assertEqual(self.pkg_config("--modversion"), [os.environ["VERSION"]])
        self.assertTrue(self.prefix.samefile(*self.pkg_config("--variable=prefix")))
        self.assertTrue(
            (self.libdir / "jouletap").samefile(*self.pkg_config("--variable=moduledir"))
        )
        self.assert_prints_joules(self.build_example())

    def test_pkg_config_links_statically(self):
        program = self.folder / "measure"
        flags = self.pkg_config("--static", "--cflags", "--libs")
        flags[flags.index("-ljouletap")] = "-l:libjouletap.a"
        run(CC, EXAMPLES / "measure.c", "-o", program, *flags)
        self.assert_prints_joules(program)

    def test_cmake_package_has_both_libraries(self):
        build = self.cmake_build(HERE / "consumer")
        self.assertIn("libjouletap.so.1", dynamic_entries(build / "shared", "NEEDED"))
        self.assertNotIn("libjouletap.so.1", dynamic_entries(build / "static", "NEEDED"))
        self.assert_prints_joules(build / "shared")
        self.assert_prints_joules(build / "static")

    def test_example_says_why_it_failed(self):
        result = run(self.build_example(), check=False, JOULETAP_SOURCES="powrcap")
        self.assertEqual(result.returncode, 1)
        self.assertIn("did you mean 'powercap'", result.stderr)


if __name__ == "__main__":
    unittest.main()
