"""Low resource limits, and the largest machine. docs/limits.md says what to expect."""

from __future__ import annotations

import resource
import unittest

from support import (
    BUILD,
    CommandTest,
    Json,
    Result,
    after_default_signals,
    by_name,
    parse_json,
)
from truth import assert_draws

MARKING = BUILD / "tests/regions/marking_program"
FAKES = BUILD / "tests/gpu/fakes"
MIB = 1 << 20
UNFOLLOWED = "markers could not be followed"
unsanitized = unittest.skipIf(
    "-fsanitize" in (BUILD / "compile_commands.json").read_text(),
    "a sanitizer needs address space, descriptors, files and threads of its own",
)


class LowLimits(CommandTest):
    def setUp(self):
        super().setUp()
        for socket in range(4):
            self.add_zone(f"intel-rapl:{socket}", f"package-{socket}")

    def run_under(self, kind: int, limit: int, *options: str) -> Result:
        lower = after_default_signals(lambda: resource.setrlimit(kind, (limit, limit)))
        command = ["run", "--json", "-", *options, "--", self.marking, "+a", "-a"]
        return self.jouletap(*command, preexec_fn=lower)

    marking = MARKING

    def verdict(self, result: Result) -> str:
        """Fails unless the result is whole, says what it lacks, or is a refusal."""
        if result.returncode == 127 and "error while loading shared libraries" in result.stderr:
            return "unstarted"
        if result.returncode:
            self.assertEqual(result.returncode, 125, result.stderr)
            self.assertRegex(result.stderr, "(?i)jouletap: .*(memory|open files|temporarily)")
            return "refused"
        document = parse_json(result.stdout)
        self.assertLessEqual({f"cpu/{n}" for n in range(4)}, by_name(document["domains"]).keys())
        if "a" in by_name(document["regions"]):
            return "whole"
        self.assertIn(UNFOLLOWED, str(document["warnings"]))
        return "unmarked"

    @unsanitized
    def test_descriptors(self):
        verdicts = [
            self.verdict(self.run_under(resource.RLIMIT_NOFILE, n, "-o", f"{n}.jtap"))
            for n in (*range(4, 24), 32)
        ]
        self.assertEqual((verdicts[0], verdicts[-1]), ("refused", "whole"))

    @unsanitized
    def test_address_space(self):
        verdicts = [
            self.verdict(self.run_under(resource.RLIMIT_AS, size * MIB))
            for size in (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)
        ]
        self.assertIn("unmarked", verdicts)
        self.assertEqual(verdicts[-1], "whole")

    @unsanitized
    def test_address_space_of_the_command_alone(self):
        script = 'ulimit -v 20000; exec "$0" +a -a'
        result = self.jouletap("run", "--json", "-", "--", "sh", "-c", script, MARKING)
        self.assertEqual(self.verdict(result), "unmarked")

    @unsanitized
    def test_processes(self):
        self.become_ordinary_user()
        self.marking = "true"
        result = self.run_under(resource.RLIMIT_NPROC, 1)
        self.assert_refused(result, 125, "cannot start a process")

    @unsanitized
    def test_file_size(self):
        for limit, expected in ((0, "unmarked"), (178, "unmarked"), (179, "whole")):
            result = self.run_under(resource.RLIMIT_FSIZE, limit * MIB)
            self.assertEqual(self.verdict(result), expected)
        self.run_under(resource.RLIMIT_FSIZE, MIB, "-o", "run.jtap")
        self.assertIn(UNFOLLOWED, self.jouletap("report", "run.jtap").stdout)


GPU_WATTS = {f"gpu/{n}": 300 + 10 * n for n in range(16)}
WATTS = {
    **{f"cpu/{n}": 300 for n in range(8)},
    **{f"mem/{n}": 40 for n in range(8)},
    **GPU_WATTS,
    "cpu": 2400,
    "mem": 320,
    "gpu": sum(GPU_WATTS.values()),
}
TOUR = """
set -e
"$0" run -o run.jtap --json run.json -e 'procstat:cpu1023.*' -- sleep 1.2 2>run.txt &
run=$!
"$0" list --json list.json >list.txt
"$0" top -b -n 1 --interval 1s >top.json
wait $run
"$0" report run.jtap --json report.json --html run.html >report.txt
"$0" serve &
trap "kill $!; wait" EXIT
until [ -e "$JOULETAP_SYSROOT/run/jouletap/live" ]; do kill -0 $!; sleep 0.05; done
"$0" run --source live --json served.json -- sleep 0.5
"""


@unittest.skipUnless(FAKES.exists(), "needs dlopen")
class LargestMachine(CommandTest):
    def assert_true_to_the_machine(self, document: Json) -> None:
        domains = by_name(document["domains"])
        self.assertEqual(domains.keys(), WATTS.keys())
        domains["total"] = document["total"]
        for name, watts in {**WATTS, "total": 8720}.items():
            assert_draws(domains[name], watts, document["seconds"])

    def test_every_command_sees_all_of_it(self):
        self.environment["LD_LIBRARY_PATH"] = str(FAKES)
        result = self.simulate("largest", "sh", "-c", TOUR, self.program)
        self.assertEqual(result.returncode, 0, result.stderr)
        for name in ("run", "report", "served"):
            self.assert_true_to_the_machine(self.load(f"{name}.json"))
        self.assertEqual(by_name(self.load("list.json")["domains"]).keys(), WATTS.keys())
        self.assertEqual(by_name(self.load("top.json")["domains"]).keys(), WATTS.keys())
        page = (self.folder / "run.html").read_text(encoding="utf-8")
        self.assertEqual([name for name in WATTS if name not in page], [])
        for name in ("run", "list", "report"):
            self.assertLess(len((self.folder / f"{name}.txt").read_text().splitlines()), 100)
