"""The same demands on every trace format: Perfetto through protoc, OTF2 through otf2-print."""

from __future__ import annotations

import ast
import math
import re
import shutil
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple, Union

from exports import AWKWARD, ROUNDS, ExportTest, has_plugin
from support import BUILD, JOULETAP, by_name

MS = 1_000_000


Thread = Union[int, str]  # in a job, as in "n1, step 7.0: 100"


def titled(title: str, name: Thread) -> Any:
    return f"{title}: {name}" if title else name


class Call(NamedTuple):
    tid: Thread
    name: str
    begin_ns: int
    end_ns: int


class Trace:
    """What a viewer would show. It refuses calls that do not nest and time that runs backwards."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.counters: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self.calls: list[Call] = []
        self.open: dict[Thread, list[tuple[str, int]]] = defaultdict(list)
        self.latest: dict[Thread, int] = defaultdict(int)

    def edge(self, tid: Thread, at_ns: int, name: str | None) -> None:
        assert at_ns >= self.latest[tid]
        self.latest[tid] = at_ns
        if name is None:
            self.calls.append(Call(tid, *self.open[tid].pop(), at_ns))
        else:
            self.open[tid].append((name, at_ns))

    def joules(self, counter: str) -> float:
        points = self.counters[counter]
        assert points, f"no {counter} among {list(self.counters)}"
        stretches = [(b[0] - a[0], a[1]) for a, b in zip(points, points[1:])]
        assert all(length >= 0 for length, _ in stretches)
        return sum(length * watts for length, watts in stretches if not math.isnan(watts)) / 1e9


class Demands(ExportTest):
    out: str

    def parse(self) -> Trace:
        raise NotImplementedError

    def trace(self, *options: str) -> Trace:
        self.errors = self.export(self.out, *options).stderr
        trace = self.parse()
        self.assertFalse(any(trace.open.values()))
        return trace

    def output_of(self, *command: str | Path, **options: Any) -> str:
        result = self.execute(command, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_power_integrates_to_the_truth_and_to_the_report(self) -> None:
        truth = self.record()
        trace = self.trace()
        for name, joules in truth.items():
            self.assert_close(trace.joules(name), joules, 0.002)
        for name, domain in by_name(self.report()["domains"]).items():
            self.assert_close(trace.joules(name), domain["joules"], 1e-4)
        self.assert_close(trace.counters["sim:mem/0"][-1][1], 20)

    def test_regions_have_power_without_a_trace(self) -> None:
        self.record()
        trace = self.trace()
        self.assert_close(trace.joules("solve/halo"), ROUNDS * 0.01 * 150)
        self.assert_close(trace.joules("solve"), ROUNDS * 0.03 * 350)
        self.assertEqual(trace.calls, [])
        self.assertIn("--trace", self.errors)

    def test_calls_of_many_threads(self) -> None:
        self.record("trace", "threads", rounds=2)
        expected = []
        for start in 0, 50 * MS:
            expected += [(100, "solve", start, start + 40 * MS)]
            expected += [(100, "halo", start, start + 10 * MS)]
            expected += [(1000 + i, "halo", start + i, start + i + 5 * MS) for i in range(300)]
        self.assertEqual(sorted(self.trace().calls), sorted(expected))
        self.assertEqual(self.errors, "")

    def test_a_window_within_a_call(self) -> None:
        self.record("trace")
        trace = self.trace("--from", "115ms", "--to", "135ms")
        self.assertEqual(trace.calls, [(100, "solve", 115 * MS, 135 * MS)])
        self.assert_close(trace.joules("total"), 0.02 * 350, 1e-4)
        self.assert_close(trace.joules("solve"), 0.02 * 350, 1e-4)

    def test_lost_events_cost_only_their_calls(self) -> None:
        self.record("trace", "lossy", rounds=7)
        calls = self.trace().calls
        lengths = {
            name: [(call.end_ns - call.begin_ns) // MS for call in calls if call.name == name]
            for name in ("solve", "halo")
        }
        self.assertEqual(lengths, {"solve": [40] * 6 + [50], "halo": [10, 10, 10, 40, 10, 10]})

    def test_damage_and_truncation(self) -> None:
        self.record("trace", rounds=60)
        self.damage()
        self.truncate()
        trace = self.trace()
        self.assertIn("damaged", trace.text)
        self.assertIn("damaged", self.errors)
        self.assertIn("truncated", self.errors)
        self.assert_close(trace.joules("total (truncated)"), self.report()["total"]["joules"], 1e-3)

    def test_estimates_say_so(self) -> None:
        self.record("estimate")
        trace = self.trace()
        self.assert_close(trace.joules("total (estimated)"), self.report()["total"]["joules"], 1e-3)
        self.assertIn("solve (estimated)", trace.counters)
        self.assertIn("NOT MEASURED", trace.text)
        self.assertEqual(trace.counters["meminfo:MemTotal"][-1][1] // 2**30, 16)

    def test_unknown_is_not_zero(self) -> None:
        self.record("faults")
        counters = self.trace().counters
        self.assertTrue(counters["gpu/0"])
        self.assertTrue(all(math.isnan(watts) for _, watts in counters["gpu/0"]))
        self.assertEqual({str(round(watts, 3)) for _, watts in counters["mem/0"]}, {"20.0", "nan"})

    def test_names_stay_text(self) -> None:
        self.record("names", "trace", rounds=0)
        names = [call.name.strip() for call in self.trace().calls]
        self.assertEqual(names, [name.strip() for name in AWKWARD])

    def test_a_job_has_each_node_once_on_one_clock(self) -> None:
        step = "job=7 step=0 list=n[1-4] nodes=4 trace=1"
        runs = [
            f"{step} hosts=n[1-2]",
            f"{step} hosts=n3 watts=200 ahead=3600 region=other",
            "job=7 step=1 hosts=n1 at=2 trace=1",
        ]
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", *runs])
        trace = self.trace()
        # n1 is shared from 2 s to 4 s. A CPU draws twice its watts in odd seconds.
        truth = {"n1, step 7.0": 510, "n1, step 7.1": 510, "n2, step 7.0": 680}
        for title, joules in {**truth, "n3, step 7.0": 1280}.items():
            self.assert_close(trace.joules(f"{title}: total"), joules, 0.002)
        self.assert_close(trace.joules("n1, step 7.1: solve"), 110 + 220)
        self.assertIn(("n3, step 7.0: 100", "other", 1000 * MS, 2000 * MS), trace.calls)
        self.assertIn(("n1, step 7.1: 100", "solve", 5000 * MS, 6000 * MS), trace.calls)
        self.assertEqual(len(trace.calls), 8)
        for text in trace.text, self.errors:
            self.assertIn("1 of 4 nodes: n4", text)
        late = self.trace("--from", "4.5")
        self.assertEqual({name.split(":")[0] for name in late.counters}, {"n1, step 7.1"})

    def test_a_real_run_with_marks(self) -> None:
        self.add_host()
        script = '"$0" mark one; sleep 0.05; "$0" mark two; sleep 0.05'
        result = self.jouletap("run", "--trace", "-o", "run.jtap", "sh", "-c", script, JOULETAP)
        self.assertEqual(result.returncode, 0, result.stderr)
        one, two = self.trace().calls
        self.assertEqual((one.name, two.name), ("one", "two"))
        self.assertGreaterEqual(two.begin_ns - one.begin_ns, 50 * MS)


@unittest.skipUnless(shutil.which("protoc"), "needs protoc")
class PerfettoTest(Demands):
    out = "run.pftrace"

    def parse(self) -> Trace:
        here = Path(__file__).parent
        with (self.folder / self.out).open("rb") as file:
            command = "protoc", f"-I{here}", "--decode=perfetto.protos.Trace", "trace.proto"
            trace = Trace(self.output_of(*command, stdin=file))
        self.assertNotRegex(trace.text, r"(?m)^ *\d+[: ]")  # a field that the schema lacks
        tracks: dict[str, dict[str, str]] = {}
        for packet in trace.text.split("packet {\n")[1:]:
            fields = {
                key: ast.literal_eval("b" + value).decode() if value[0] == '"' else value
                for key, value in re.findall(r"(\w+): (.*)", packet)
            }
            self.assertEqual(fields["trusted_packet_sequence_id"], "1")
            if "uuid" in fields:
                self.assertNotIn(fields["uuid"], tracks)
                self.assertTrue("parent_uuid" not in fields or fields["parent_uuid"] in tracks)
                above = tracks.get(fields.get("parent_uuid", ""), {}).get("title", "")
                own = fields.get("name", "")
                tracks[fields["uuid"]] = {**fields, "title": own if ", step " in own else above}
                continue
            track, at_ns = tracks[fields["track_uuid"]], int(fields["timestamp"])
            name = titled(track["title"], track.get("name", ""))
            if "unit_name" in track:
                trace.counters[name].append((at_ns, float(fields["double_counter_value"])))
            elif "tid" in track:
                trace.edge(int(track["tid"]), at_ns, fields.get("name"))
            elif ", thread " in name:
                trace.edge(titled(track["title"], name.split()[-1]), at_ns, fields.get("name"))
            elif " stream " in name:
                trace.edge(name.split(", process")[0], at_ns, fields.get("name"))
            elif fields.get("name") == "not measured":
                trace.counters[name.removesuffix(": gaps")].append((at_ns, math.nan))
        return trace


@unittest.skipUnless(has_plugin("otf2") and shutil.which("otf2-print"), "needs OTF2")
class Otf2Test(Demands):
    out = "trace.otf2"

    def parse(self) -> Trace:
        trace = Trace(self.output_of("otf2-print", "--warnings-as-errors", "--show-all", self.out))
        self.assertNotIn("INVALID", trace.text)
        tids = dict(re.findall(r'(?m)^LOCATION +(\d+) +Name: "thread (\d+)"', trace.text))
        titles = dict(
            re.findall(r'(?m)^LOCATION +(\d+) .*Group: "process \d+ on (.*)"', trace.text)
        )
        regions: dict[str, list[str]] = defaultdict(list)
        pattern = r"(?m)^(ENTER|LEAVE|METRIC) +(\d+) +(\d+) +(.*)"
        for kind, location, at_ns, rest in re.findall(pattern, trace.text):
            title = titles.get(location, "")
            thread = titled(title, int(tids.get(location, 0)))
            if kind == "METRIC":
                [(name, value)] = re.findall(r'\("(?:region )?(.*)" <\d+>; DOUBLE; (.*)\)', rest)
                trace.counters[titled(title, name)].append((int(at_ns), float(value)))
            elif kind == "ENTER":
                regions[location].append(rest)
                trace.edge(thread, int(at_ns), rest[9 : rest.rindex('"')])
            else:
                self.assertEqual(regions[location].pop(), rest)
                trace.edge(thread, int(at_ns), None)
        return trace


class ParaverTest(Demands):
    out = "run.prv"

    def lines(self, suffix: str) -> str:
        return (self.folder / self.out).with_suffix(suffix).read_text(encoding="utf-8")

    def rows(self, header: str) -> dict[tuple[int, ...], str]:
        """Each thread's name, by application, task and thread."""
        applications = [tasks.split(",") for tasks in re.findall(r":\d+\(([\d:,]+:\d+)\)", header)]
        threads = [
            (application, task, thread + 1)
            for application, tasks in enumerate(applications, 1)
            for task, size in enumerate(tasks, 1)
            for thread in range(int(size.split(":")[0]))
        ]
        sizes = {"APPL": len(applications), "TASK": sum(map(len, applications))}
        levels = {}
        for block in self.lines(".row").split("\n\n"):
            title, *names = block.splitlines()
            _, level, _, size = title.split()
            self.assertEqual({len(names), sizes.get(level, len(names))}, {int(size)})
            levels[level] = names
        self.assertEqual(len(threads), len(levels["THREAD"]))
        return dict(zip(threads, levels["THREAD"]))

    def parse(self) -> Trace:
        trace = Trace(self.lines(".pcf"))
        header, *records = self.lines(".prv").splitlines()
        [end_ns] = re.findall(
            r"^#Paraver \(\d\d/\d\d/\d{4} at \d\d:\d\d\):(\d+)_ns:\d+\([1,]+\):", header
        )
        rows = self.rows(header)
        labels = {}
        for block in trace.text.split("\nEVENT_TYPE\n")[1:]:
            title, _, *values = block.splitlines()
            labels[int(title.split()[1])] = dict(line.split(" ", 1) for line in values)
        latest_ns = 0
        for record in records:
            kind, _, *thread, at_ns, event, value = map(int, record.split(":"))
            self.assertTrue(kind == 2 and latest_ns <= at_ns <= int(end_ns), record)
            latest_ns, row, label = at_ns, rows[tuple(thread)], labels[event].get(str(value))
            if thread[0] == 1:
                unknown = label == "not measured"
                trace.counters[row].append((at_ns, math.nan if unknown else value / 1000))
            else:
                assert label
                title, _, name = row.rpartition(": ")
                tid = titled(title, int(name.split()[1]))
                trace.edge(tid, at_ns, label.split("/")[-1] if value else None)
        return trace

    def test_more_records_than_are_held_at_once_stay_in_order(self) -> None:
        self.record("trace", rounds=1400)
        self.export(self.out)
        times = [int(line.split(":")[5]) for line in self.lines(".prv").splitlines()[1:]]
        self.assertGreater(len(times), 2**19)
        self.assertTrue(times == sorted(times))


del Demands
