"""What the tests of jobs share. make_job.c describes the recorded runs."""

from __future__ import annotations

from support import BUILD, CommandTest, Json
from truth import assert_inside

MEMORY = 20  # watts


def true_joules(begin: float, end: float, watts: float = 100, steady: float = MEMORY) -> float:
    """Of a node whose CPU draws `watts`, and twice that in odd seconds."""

    def odd_seconds(until: float) -> float:
        return until // 2 + max(until % 2 - 1, 0)

    return (watts + steady) * (end - begin) + watts * (odd_seconds(end) - odd_seconds(begin))


class JobTest(CommandTest):
    def make(self, *runs: str) -> None:
        """Makes the folder job. Run R on its host H is the file R-H.jtap."""
        result = self.execute([BUILD / "tests/merge/make_job", "job", *runs])
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def truncate(self, name: str) -> None:
        file = self.folder / "job" / name
        content = file.read_bytes()
        file.write_bytes(content[: len(content) * 3 // 4])

    def report(self, *options: str) -> tuple[str, Json]:
        result, document = self.with_json("report", "job", *options)
        return result.stdout, document

    def assert_true_to(self, figure: Json, truth: float) -> None:
        """The truth lies within the bound, and that is worth having."""
        assert_inside(figure, truth, 0.01 * truth)
        self.assertLess(figure["plus_minus"], 0.05 * truth)
