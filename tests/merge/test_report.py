"""jouletap report FOLDER."""

from __future__ import annotations

import csv
import re
import shutil
from pathlib import Path

import jtap
from folders import JobTest, true_joules
from support import Json, by_name

MANUAL = Path(__file__).resolve().parents[2] / "docs/command.md"
STEP = "job=7 step=0 list=n[01-04] nodes=4 ranks=8 local=2"


def by_host(document: Json) -> dict[str, Json]:
    return {node["host"]: node for node in document["nodes"]}


class Whole(JobTest):
    def assert_adds_up(self, job: Json) -> None:
        regions = [*job["regions"], job["outside_regions"]]
        for terms in (
            [node["total"]["joules"] for node in job["nodes"]],
            [step["total"]["joules"] for step in job["steps"]],
            [region["self_joules"] for region in regions],
        ):
            self.assertAlmostEqual(sum(terms), job["total"]["joules"], places=4)

    def test_nodes_regions_and_imbalance(self) -> None:
        self.make(f"{STEP} hosts=n[01-03]", f"{STEP} hosts=n04 watts=200")
        text, job = self.report()
        usual, high = true_joules(0, 4), true_joules(0, 4, 200)
        solve = by_name(job["regions"])["solve"]
        self.assert_true_to(job["total"], 3 * usual + high)
        self.assert_true_to(by_host(job)["n04"]["total"], high)
        self.assert_true_to(by_name(job["domains"])["mem"], 4 * 80)
        self.assert_adds_up(job)
        self.assertEqual((job["total"]["flags"], job["warnings"]), ([], []))
        self.assertEqual((job["total"]["basis"], job["seconds"]), ("components", 4))
        self.assertEqual([node["ranks"] for node in job["nodes"]], [2] * 4)
        self.assertEqual((solve["calls"], solve["seconds"], solve["thread_seconds"]), (8, 2, 8))
        self.assertAlmostEqual(solve["joules"], 3 * 440 + 840, places=2)
        self.assertAlmostEqual(job["imbalance"], 4 * high / (3 * usual + high) - 1, places=3)
        self.assertRegex(text, r"ran for 4.000 s on 4 nodes \(8 ranks\)")
        self.assertRegex(text, r"imbalance +n04 is 54\.\d % above the mean")

    def test_a_folder_of_one_run_is_that_run(self) -> None:
        self.make("hosts=n1 step=0 nodes=1 ranks=3 local=3")
        _, job = self.report()
        self.assertEqual(job, self.with_json("report", "job/0-0.jtap")[1])
        self.assertEqual(job["nodes"][0]["ranks"], 3)

    def test_successive_steps_are_kept_apart_and_summed(self) -> None:
        self.make("job=7 step=0 hosts=n[1-2]", "job=7 step=1 hosts=n[2-3] at=10 seconds=2 status=3")
        text, job = self.report()
        first, second = job["steps"]
        self.assert_true_to(first["total"], 2 * true_joules(0, 4))
        self.assert_true_to(second["total"], 2 * true_joules(10, 12))
        self.assert_adds_up(job)
        self.assertEqual((second["job"], second["step"], second["from_seconds"]), ("7", "1", 10))
        self.assertEqual((job["seconds"], job["exit_status"], first["exit_status"]), (6, 3, 0))
        self.assertEqual([node["seconds"] for node in job["nodes"]], [4, 6, 2])
        self.assertEqual(job["regions"][0]["seconds"], 3)
        self.assertRegex(text, r"7\.1 .* on 2 nodes: ./solver --fast \(status 3\)")

    def test_steps_without_ids_or_with_the_same_are_told_apart_by_time(self) -> None:
        for ids, kinds in ("origin=a", []), ("", ["jobs"]), ("job=7 step=0 ranks=2 nodes=2", []):
            self.make(f"{ids} hosts=n[1-2]", f"{ids} hosts=n[1-2] at=5")
            _, job = self.report()
            self.assertEqual([step["node_count"] for step in job["steps"]], [2, 2])
            self.assertEqual([warning["kind"] for warning in job["warnings"]], kinds)

    def test_outside_a_batch_system_each_launch_is_a_job(self) -> None:
        """The nodes of one launch have origins of their own, and the second ran two commands."""
        self.make(
            *("origin=a hosts=n1", "origin=b hosts=n2"),
            *("origin=c hosts=n1 at=10", "origin=d hosts=n2 at=10", "origin=d hosts=n2 at=20"),
        )
        text, job = self.report()
        self.assert_true_to(job["total"], 3 * true_joules(0, 4))
        self.assertRegex(text, r"earlier +run1: 13(59|60)\.\d ")
        self.assert_true_to(self.report("--job", "all")[1]["total"], 5 * true_joules(0, 4))

    def test_the_time_before_a_recording_takes_over_is_in_the_bound(self) -> None:
        self.make("origin=a step=0", "origin=a step=0 at=4.1 seconds=3.9 takeover=1")
        total = self.report()[1]["total"]
        self.assertAlmostEqual(total["joules"], true_joules(0, 8) - true_joules(4, 4.1), delta=2)
        self.assertLess(true_joules(0, 8) - total["joules"], total["plus_minus"])
        self.assertLess(total["plus_minus"], true_joules(0, 8) / 4)
        self.assertEqual(total["flags"], ["gap"])

    def test_ranks_that_missed_each_other_are_one_step(self) -> None:
        ids = "step=0 ranks=3 nodes=2 seconds=1"
        self.make(f"{ids} hosts=n[1-2]", f"{ids} hosts=n2 at=2")
        _, job = self.report()
        self.assertEqual((len(job["steps"]), job["total"]["flags"]), (1, []))
        self.assertEqual([node["ranks"] for node in job["nodes"]], [1, 2])

    def test_steps_or_jobs_side_by_side_count_their_node_once(self) -> None:
        for second in ("job=7 step=1", "job=8 step=0"):
            self.make(
                "job=7 step=0 seconds=6 machine=node",
                f"{second} at=3.25 seconds=5 machine=node region=other",
                "job=7 step=2 at=4.55 seconds=0.9 machine=node",
            )
            text, job = self.report()
            self.assert_true_to(job["total"], true_joules(0, 8.25, steady=50))
            self.assertAlmostEqual(by_name(job["domains"])["other"]["joules"], 30 * 8.25, delta=2)
            self.assert_adds_up(job)
            self.assertEqual((job["seconds"], job["total"]["flags"]), (8.25, ["shared"]))
            self.assertRegex(text, r"overlap +n1: ")

    def test_steps_side_by_side_keep_their_own_gpus(self) -> None:
        self.make("step=0 gpu=0", "step=1 gpu=1")
        _, job = self.report()
        self.assert_true_to(job["total"], true_joules(0, 4, steady=320))
        self.assert_true_to(job["steps"][1]["total"], true_joules(0, 4) / 2 + 800)

    def test_a_copy_of_a_recording_adds_nothing(self) -> None:
        self.make("hosts=n[1-2]")
        shutil.copy(self.folder / "job/0-0.jtap", self.folder / "job/copy.jtap")
        self.assert_true_to(self.report()[1]["total"], 2 * true_joules(0, 4))

    def test_a_meter_that_several_nodes_read_counts_once(self) -> None:
        self.make("step=0 hosts=n[1-3] machine=chassis", "step=0 hosts=n4 machine=chassis at=1")
        text, job = self.report()
        self.assert_true_to(job["total"], 5000)
        self.assert_true_to(by_host(job)["n4"]["total"], 3 * 250 + 1000)
        self.assert_true_to(by_name(job["domains"])["mem"], 4 * 80)
        self.assert_adds_up(job)
        self.assertRegex(text, r"shared +n\[1-4\]: ")

    def test_from_and_to_count_from_the_start_of_the_job(self) -> None:
        self.make("step=0 hosts=n[1-2]", "step=1 hosts=n2 at=10", "step=2 hosts=n3 at=20 nodes=2")
        _, job = self.report("--from", "3", "--to", "12")
        self.assert_true_to(job["total"], 2 * true_joules(3, 4) + true_joules(10, 12))
        self.assertEqual((list(by_host(job)), len(job["steps"])), (["n1", "n2"], 2))
        self.assertEqual((job["excerpt"]["from_seconds"], job["excerpt"]["to_seconds"]), (3, 12))
        self.assertEqual((job["seconds"], job["total"]["flags"]), (3, []))
        for window in (["--from", "5", "--to", "9"], ["--from", "30"]):
            self.assert_refused(self.jouletap("report", "job", *window), 1, "no readings", "24.000")

    def test_a_window_between_readings_is_the_time_given(self) -> None:
        self.make("hosts=n[1-2] seconds=2")
        window = ["--from", "0.51s", "--to", "0.59s"]
        for source, nodes in ("job", 2), ("job/0-0.jtap", 1):
            _, report = self.with_json("report", source, *window)
            excerpt, truth = report["excerpt"], nodes * true_joules(0.51, 0.59)
            self.assertEqual((excerpt["from_seconds"], excerpt["to_seconds"]), (0.51, 0.59))
            self.assertAlmostEqual(report["total"]["joules"], truth, delta=truth / 100)
            # The 100 ms between two readings could have had all their energy outside the window.
            self.assertGreaterEqual(report["total"]["plus_minus"], 0.9 * truth)
            self.assertLess(report["total"]["plus_minus"], 3 * truth)

            table = self.jouletap("export", source, *window, "--format", "csv", "-o", "-").stdout
            rows = [row for row in csv.DictReader(table.splitlines()) if row["role"] == "total"]
            self.assertEqual({(row["start_s"], row["end_s"]) for row in rows}, {("0.51", "0.59")})
            self.assertAlmostEqual(
                sum(float(row["energy_j"]) for row in rows), truth, delta=truth / 100
            )

    def test_text_stays_short_however_many_nodes(self) -> None:
        ids = "step=0 list=n[001-300] nodes=300 seconds=1"
        evens = ",".join(f"{number:03}" for number in range(2, 300, 2))
        self.make(f"{ids} hosts=n[{evens}]", f"{ids} hosts=n123 watts=150")
        text, job = self.report()
        self.assertLess(len(text.splitlines()), 40)
        self.assertLess(max(map(len, text.splitlines())), 130)
        self.assertRegex(text, r"nodes\n +n123 (.*\n){5} +140 more between these")
        self.assertRegex(text, r"150 of 300 nodes: n\[001,003,.*,023\] and 138 more")
        self.assertEqual(len(job["missing_nodes"]), 150)
        self.assertEqual(len(re.findall(r"(?m)^ +n\d+ .* J ", self.report("--all")[0])), 150)

    def test_the_manual_has_every_key(self) -> None:
        self.make("hosts=n[1-2]")
        _, job = self.report()
        manual = MANUAL.read_text(encoding="utf-8")
        for key in {*job, *job["nodes"][0], *job["steps"][0]}:
            self.assertIn(f"`{key}`", manual)


class BadInput(JobTest):
    def test_missing_nodes_are_named(self) -> None:
        ids = "step=0 list=r[1-2]n[08-10],login nodes=7"
        self.make(f"{ids} hosts=r1n08.example,r2n[08,10]")
        text, job = self.report()
        self.assertEqual(job["missing_nodes"], ["login", "r1n09", "r1n10", "r2n09"])
        self.assertRegex(text, r"missing +no recording of 4 of 7 nodes: login, r1n\[09-10\], r2n09")
        self.assert_true_to(job["total"], 3 * true_joules(0, 4))
        for figure in (job["total"], job["steps"][0]["total"], *job["domains"], *job["regions"]):
            self.assertIn("partial", figure["flags"])
        self.assertEqual(job["nodes"][0]["total"]["flags"], [])

    def test_missing_nodes_that_cannot_be_named_are_counted(self) -> None:
        for ids, words, count in (
            ("nodes=3", "2 of 3 nodes\n", 2),
            ("nodes=3 list=alias[1-3]", "2 of 3 nodes\n", 2),
            ("nodes=3 list=n[3-1", "2 of 3 nodes\n", 2),
            ("ranks=6 local=2", "the nodes of 4 of 6 ranks", None),
        ):
            self.make(f"step=0 hosts=n1 {ids}")
            text, job = self.report()
            self.assertIn(words, text)
            self.assertEqual((job["total"]["flags"], job["missing_nodes"]), (["partial"], []))
            self.assertEqual(job["steps"][0]["missing_node_count"], count)

    def test_a_killed_node_keeps_what_it_wrote(self) -> None:
        self.make(f"{STEP} hosts=n[01-03]", f"{STEP} hosts=n04 lost=1")
        self.truncate("0-1.jtap")
        text, job = self.report()
        killed = by_host(job)["n02"]
        self.assertTrue(0 < killed["seconds"] < 4)
        truth = 3 * true_joules(0, 4) + true_joules(0, killed["seconds"])
        self.assert_true_to(job["total"], truth)
        self.assertEqual(job["total"]["flags"], ["partial", "truncated"])
        self.assertIsNone(job["exit_status"])
        self.assertLess(job["imbalance"], 0.001)
        self.assertRegex(text, r"cut short +n02: ")
        self.assertRegex(text, r"killed +n04: a rank")

    def test_damaged_and_foreign_files_cost_only_themselves(self) -> None:
        self.make(f"{STEP} hosts=n[01-04]")
        folder = self.folder / "job"
        content = bytearray((folder / "0-0.jtap").read_bytes())
        content[len(content) * 2 // 3] ^= 0xFF
        (folder / "0-0.jtap").write_bytes(content)
        (folder / "0-1.jtap").write_bytes(b"")
        (folder / "0-2.jtap").write_bytes(content[:100])
        (folder / "notes.txt").write_text("no recording")
        (folder / "folder.jtap").mkdir()
        text, job = self.report()
        self.assert_true_to(job["total"], 2 * true_joules(0, 4))
        self.assertEqual(job["missing_nodes"], ["n02", "n03"])
        self.assertRegex(text, r"damaged +n01: ")
        self.assertRegex(text, r"unreadable +job/0-1.jtap .* it is empty")
        self.assertNotIn("notes.txt", text)
        for name in ("0-0.jtap", "0-3.jtap"):
            (folder / name).unlink()
        self.assert_refused(self.jouletap("report", "job"), 1, "0-1.jtap", "empty")

    def test_a_file_that_breaks_the_format_costs_only_itself(self) -> None:
        self.make("hosts=n[1-2]")
        file = self.folder / "job/0-0.jtap"
        chunks = list(jtap.chunks(file.read_bytes()))
        next(chunk for chunk in chunks if chunk.kind == b"MARK").payload = b"\x7f"
        file.write_bytes(file.read_bytes()[:12] + b"".join(chunk.encode() for chunk in chunks))
        text, job = self.report()
        self.assert_true_to(job["total"], true_joules(0, 4))
        self.assertEqual(job["total"]["flags"], ["partial"])
        self.assertRegex(text, r"unreadable +job/0-0.jtap is malformed")

    def test_an_earlier_job_is_left_out_unless_asked_for(self) -> None:
        self.make("job=9 step=0 hosts=n[1-3] nodes=4", "job=5 step=0 hosts=n[1-2] at=100")
        text, job = self.report()
        self.assert_true_to(job["total"], 2 * true_joules(0, 4))
        self.assertEqual((job["total"]["flags"], job["steps"][0]["from_seconds"]), ([], 0))
        self.assertRegex(text, r"omitted +3 recordings of the earlier job 9; --job ID")
        self.assertRegex(text, r"earlier +9: 2040 \+/- \d J")
        self.assert_true_to(self.report("--job", "9")[1]["total"], 3 * true_joules(0, 4))
        self.assert_true_to(self.report("--job", "all")[1]["total"], 5 * true_joules(0, 4))
        self.assert_refused(self.jouletap("report", "job", "--job", "6"), 1, "'6'", "5,9")
        self.assert_refused(self.jouletap("report", "job/0-0.jtap", "--job", "9"), 2, "folder")

    def test_clocks_that_differ_are_aligned_but_a_late_start_is_not(self) -> None:
        self.make(
            "step=0 seconds=8 hosts=n[1-3]",
            "step=0 seconds=8 hosts=n4 ahead=-3600",
            "step=0 seconds=4 hosts=n5 at=4",
            "step=1 seconds=2 hosts=n4 at=10 ahead=500",
        )
        text, job = self.report("--from", "2")
        truth = 4 * true_joules(2, 8) + true_joules(4, 8) + true_joules(10, 12)
        self.assert_true_to(job["total"], truth)
        self.assertEqual(job["seconds"], 8)
        self.assertRegex(text, r"clocks +n4: up to 3600 s off")

    def test_unlike_bases_are_never_added_without_a_warning(self) -> None:
        self.make("hosts=n[1-2]", "hosts=n3 machine=node", "hosts=n4 machine=vm")
        text, job = self.report()
        self.assertEqual((job["total"]["basis"], job["total"]["flags"]), ("mixed", ["estimated"]))
        self.assertRegex(
            job["warnings"][0]["text"], "2 of components .*; 1 of node.*; 1 of estimate"
        )
        self.assertIn(job["warnings"][0]["text"], text)
        self.assertEqual(job["total"]["estimated_joules"], by_host(job)["n4"]["total"]["joules"])
        for name in ("node", "cpu", "mem"):
            self.assertIn("partial", by_name(job["domains"])[name]["flags"])

    def test_a_node_without_a_sensor_is_unknown_and_never_zero(self) -> None:
        self.make("hosts=n1 machine=none", "hosts=n2")
        text, job = self.report()
        self.assertIsNone(by_host(job)["n1"]["total"]["joules"])
        self.assert_true_to(job["total"], true_joules(0, 4))
        self.assertEqual(
            (job["total"]["basis"], job["total"]["flags"]), ("components", ["partial"])
        )
        self.assertRegex(text, r"no total +n1: ")
        self.make("hosts=n1 machine=none", "hosts=n2 machine=none")
        self.assertIsNone(self.report()[1]["total"]["joules"])
