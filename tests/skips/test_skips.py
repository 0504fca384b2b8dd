"""tools/check-skips, on a small project that skips in every way, with the real ctest and cmocka."""

from __future__ import annotations

import sys
from pathlib import Path

from support import CommandTest, Result

TOOL = Path(__file__).resolve().parents[2] / "tools/check-skips"
PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.16)
        project(small C)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        set(JOULETAP_SHARED_DATA ${PROJECT_SOURCE_DIR}/data CACHE PATH "")
        enable_testing()
        add_subdirectory(tests/some)
        """,
    "tests/some/CMakeLists.txt": f"""
        add_executable(test_cases cases.c)
        target_link_libraries(test_cases cmocka)
        add_test(NAME cmocka COMMAND test_cases)
        add_test(NAME named COMMAND {sys.executable} -B -m unittest -v test_cases
                 WORKING_DIRECTORY ${{CMAKE_CURRENT_SOURCE_DIR}})
        add_test(NAME quiet COMMAND {sys.executable} -B -m unittest test_cases
                 WORKING_DIRECTORY ${{CMAKE_CURRENT_SOURCE_DIR}})
        add_test(NAME status COMMAND sh -c "echo no ${{JOULETAP_SHARED_DATA}}/log; exit 77")
        set_tests_properties(status PROPERTIES SKIP_RETURN_CODE 77)
        add_test(NAME passes COMMAND true)
        """,
    "tests/some/cases.c": """
        #include <setjmp.h>
        #include <stdarg.h>
        #include <stddef.h>
        #include <stdint.h>
        #include <cmocka.h>
        static void runs(void **state) {}
        static void balks(void **state) { print_message("needs root\\n"); skip(); }
        int main(void) {
            const struct CMUnitTest tests[] = {cmocka_unit_test(runs), cmocka_unit_test(balks)};
            return cmocka_run_group_tests(tests, NULL, NULL);
        }
        """,
    "tests/some/test_cases.py": """import unittest
class Cases(unittest.TestCase):
    def test_runs(self): pass
    def test_balks(self):
        '''A docstring moves the verdict to another line.'''
        self.skipTest("needs FUSE")
""",
    "tests/some/forgotten.c": "cmocka_run_group_tests",
    "tests/some/test_forgotten.py": "",
    "tests/skips.txt": "",
}
SKIPS = [
    "always | cmocka/balks | needs root",
    "always | named/Cases.test_balks | needs FUSE",
    "always | quiet/? | unittest skipped cases, and names them only with -v",
    "always | status | no the shared data/log",
    "always | tests/some/forgotten.c | not registered",
    "always | tests/some/test_forgotten.py | not registered",
]


def unlisted(result: Result) -> list[str]:
    return result.stdout.partition("add to tests/skips.txt:\n")[2].splitlines()


class Skips(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        for path, text in PROJECT.items():
            self.write(path, text)
        result = self.execute(["cmake", "-S", "root", "-B", "build"])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.environment["CI"] = "true"

    def check(self, *command: str, listed: str = "") -> Result:
        self.write("tests/skips.txt", listed)
        return self.execute([sys.executable, TOOL, "build", *command])

    def test_each_kind_of_skip_fails_until_its_line_is_added(self) -> None:
        self.assertEqual(self.execute(["cmake", "--build", "build"]).returncode, 0)
        result = self.check("ctest")
        self.assertIn("100% tests passed", result.stdout)
        self.assertEqual((result.returncode, unlisted(result)), (1, SKIPS))
        self.assertEqual(self.check("ctest", listed="\n".join(SKIPS)).returncode, 0)

        elsewhere = "\n".join([SKIPS[0].replace("always", "tsan cross"), *SKIPS[1:]])
        result = self.check("ctest", listed=elsewhere)
        self.assertEqual((result.returncode, unlisted(result)), (1, SKIPS[:1]))

        result = self.check("ctest", "-R", "misspelt", listed="\n".join(SKIPS))
        self.assertEqual(unlisted(result), ["always | ctest | it ran nothing"])

        del self.environment["CI"]
        result = self.check("ctest")
        self.assertEqual((result.returncode, unlisted(result)), (0, SKIPS))

    def test_a_rig_keeps_its_status_unless_it_skips_without_leave(self) -> None:
        for status in 0, 3:
            self.assertEqual(self.check("sh", "-c", f"exit {status}").returncode, status)
        rig = ["sh", "-c", f"echo needs {self.sysroot}/data/log; exit 77"]
        result = self.check(*rig)
        self.assertEqual(result.returncode, 1)
        self.assertEqual(unlisted(result), ["always | rigs/sh | needs the shared data/log"])

        without_data = "no-data | *the shared data* | it is not ours"
        self.assertEqual(self.check(*rig, listed=without_data).returncode, 77)
        self.write("data/other", "")
        self.assertEqual(self.check(*rig, listed=without_data).returncode, 1)

    def test_a_line_needs_its_reason(self) -> None:
        result = self.check("true", listed="always | status |\n")
        self.assertEqual(result.returncode, 1)
        self.assertIn("skips.txt:1: expected WHEN | TEST | REASON", result.stderr)
