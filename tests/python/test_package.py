"""The Python package, in programs that run on simulated machines."""

import sys
import textwrap

from support import BUILD, CommandTest, by_name, parse_json
from truth import live_cap

PRELUDE = """
import json, multiprocessing, os, sys, threading, time, types
import jouletap

def truth():
    parts = "cpu0", "cpu1", "mem0", "mem1"
    return sum(float(open(f"{os.environ['JOULETAP_SYSROOT']}/truth/{p}").read()) for p in parts)

def show(**values):
    print(json.dumps(values, default=sorted))
"""


class PackageTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()
        self.environment["PYTHONPATH"] = str(BUILD / "python")

    def program_of(self, code):
        file = self.folder / "program.py"
        file.write_text(PRELUDE + textwrap.dedent(code))
        return [sys.executable, "-B", "-S", "-W", "ignore::DeprecationWarning", file]

    def shown_by(self, code, machine=None):
        command = self.program_of(code)
        result = self.simulate(machine, *command) if machine else self.execute(command)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return parse_json(result.stdout)


class Measuring(PackageTest):
    def test_total_and_regions_hold_the_truth_and_are_those_of_the_recording(self):
        shown = self.shown_by(
            """
            before = truth()
            with jouletap.measure("train", output="run.jtap") as m:
                inside = -truth()
                with jouletap.region("epoch"):
                    time.sleep(0.3)
                    jouletap.work(10, "token")
                inside += truth()
            outside = truth() - before
            loaded = jouletap.load("run.jtap")
            show(inside=inside, outside=outside, total=vars(m.total), basis=m.basis, text=str(m),
                 epoch={**vars(m.regions["epoch"]), "domains": None}, domains=list(m.domains),
                 recorded=loaded.total.joules, report=str(loaded), page=loaded._repr_html_())
            """,
            "two_sockets",
        )
        total, epoch = shown["total"], shown["epoch"]
        slack = min(total["plus_minus"], shown["inside"] / 20)
        self.assertGreater(total["joules"] + slack, shown["inside"])
        self.assertLess(total["joules"] - slack, shown["outside"])
        truth = 220 * epoch["seconds"]
        slack = min(epoch["plus_minus"] + truth / 20, live_cap(220, epoch["seconds"]))
        self.assertAlmostEqual(epoch["joules"], truth, delta=slack)
        self.assertAlmostEqual(epoch["joules_per_unit"], epoch["joules"] / 10)
        self.assertEqual((shown["basis"], shown["recorded"]), ("components", total["joules"]))
        self.assertIn("cpu/1/cores", shown["domains"])
        for text in shown["text"], shown["report"]:
            self.assertRegex(text, r"(?s)^train ran for .*\n  epoch +1 ")
        self.assertRegex(shown["page"], r'^<iframe [^<]*srcdoc="&lt;[^<"]*"></iframe>$')

    def test_a_variable_adds_the_smaller_parts_to_the_table(self):
        shown = self.shown_by(
            """
            brief = str(jouletap.measure().start().stop())
            os.environ["JOULETAP_ALL"] = "1"
            show(brief=brief, whole=str(jouletap.measure().start().stop()))
            """,
            "two_sockets",
        )
        self.assertNotIn("cpu/1/cores", shown["brief"])
        self.assertIn("cpu/1/cores", shown["whole"])

    def test_blocks_nest_follow_each_other_and_survive_exceptions(self):
        shown = self.shown_by("""
            @jouletap.region
            def step(fail=False):
                if fail:
                    raise KeyError
                return 7

            step()
            with jouletap.measure() as outer:
                step()
                try:
                    with jouletap.measure() as inner, jouletap.region("<b>"):
                        step(fail=True)
                except KeyError:
                    pass
            with jouletap.measure() as later:
                value = step() + step()
            calls = [{name: one.calls for name, one in m.regions.items()}
                     for m in (outer, inner, later)]
            show(calls=calls, value=value, warnings=outer.warnings + later.warnings,
                 ends=[later.total.low, later.total.joules, later.total.high],
                 flags=later.total.flags, html=inner._repr_html_(), variables=list(os.environ))
            """)
        inner = {"<b>": 1, "<b>/step": 1}
        self.assertEqual(shown["calls"], [{"step": 1, **inner}, inner, {"step": 2}])
        self.assertEqual((shown["value"], shown["warnings"]), (14, []))
        self.assertIn("estimated", shown["flags"])
        self.assertIn("&lt;b&gt;/step", shown["html"])
        self.assertRegex(shown["html"], r"total</td><td[^>]*>~[^<]*</td><td[^>]*>\(\S+ to \S+\)")
        self.assertEqual(sorted([0, *shown["ends"]]), [0, *shown["ends"]])
        self.assertNotIn("<b>", shown["html"])
        self.assertNotIn("JOULETAP_SEGMENT", shown["variables"])

    def test_threads_and_processes_mark_and_measure(self):
        shown = self.shown_by("""
            @jouletap.region("task")
            def task(_=None):
                with jouletap.measure() as own:
                    pass
                return own.total.joules

            if __name__ == "__main__":
                with jouletap.measure() as m:
                    threads = [threading.Thread(target=task) for _ in range(4)]
                    [thread.start() for thread in threads]
                    [thread.join() for thread in threads]
                    for method in "fork", "spawn":
                        with multiprocessing.get_context(method).Pool(2) as pool:
                            joules = pool.map(task, range(3))
                show(calls=m.regions["task"].calls, joules=joules, warnings=m.warnings)
            """)
        self.assertEqual((shown["calls"], shown["warnings"]), (10, []))
        self.assertGreater(min(shown["joules"]), 0)

    def test_a_region_can_be_sent_to_a_worker(self):
        shown = self.shown_by("""
            import pickle

            sections = jouletap.region("a"), jouletap.region("b", sync=True)
            copies = pickle.loads(pickle.dumps(sections))
            with jouletap.measure() as m, copies[0], copies[1]:
                pass
            show(names=list(m.regions), alike=list(map(type, copies)) == list(map(type, sections)))
            """)
        self.assertEqual(shown, {"names": ["a", "a/b"], "alike": True})

    def test_forked_child_leaves_the_block_and_the_parent_keeps_its_recording(self):
        shown = self.shown_by("""
            with jouletap.measure(output="run.jtap") as m:
                if os.fork() == 0:
                    sys.exit(5)
                status = os.waitstatus_to_exitcode(os.wait()[1])
            show(status=status, flags=jouletap.load("run.jtap").total.flags)
            """)
        self.assertEqual(shown["status"], 5)
        self.assertNotIn("truncated", shown["flags"])

    def test_a_recording_in_use_is_refused_and_force_replaces_a_file(self):
        (self.folder / "run.jtap").write_text("notes")
        shown = self.shown_by("""
            with jouletap.measure("outer", output="run.jtap", force=True):
                try:
                    with jouletap.measure("inner", output="run.jtap"):
                        pass
                except FileExistsError as error:
                    refusal = str(error)
            show(refusal=refusal, flags=jouletap.load("run.jtap").total.flags)
            """)
        self.assertIn("in use", shown["refusal"])
        self.assertNotIn("truncated", shown["flags"])

    def test_wrapper_sees_the_same_regions(self):
        program = self.program_of("""
            with jouletap.region("before"):
                pass
            with jouletap.measure() as m, jouletap.region("within"):
                pass
            show(names=list(m.regions))
            """)
        result, document = self.with_json("run", *program)
        self.assertEqual(parse_json(result.stdout)["names"], ["within"])
        self.assertEqual(list(by_name(document["regions"])), ["before", "within"])

    def test_mistakes_are_named(self):
        shown = self.shown_by("""
            def failure(action):
                try:
                    action()
                except Exception as error:
                    return f"{type(error).__name__}: {error}"

            def measuring(**options):
                with jouletap.measure(**options):
                    pass

            async def fetch():
                pass

            show(early=failure(lambda: jouletap.measure().total),
                 unstarted=failure(jouletap.measure().stop),
                 stopped=failure(jouletap.measure().start().stop().stop),
                 late=failure(jouletap.measure().start().stop().lap),
                 restarted=failure(jouletap.measure().start().start),
                 work=failure(lambda: jouletap.measure().start().lap(work=-1)),
                 price=failure(lambda: measuring(price="0,25")),
                 pue=failure(lambda: measuring(pue=0.5)),
                 column=failure(lambda: measuring(grid=350, grid_column="CO2")),
                 series=failure(lambda: measuring(grid="none.csv")),
                 idle=failure(lambda: measuring(idle="much")),
                 source=failure(lambda: measuring(sources=["powrcap"])),
                 unmeasured=failure(lambda: measuring(measured_only=True)),
                 output=failure(lambda: measuring(output="/proc/run.jtap")),
                 taken=failure(lambda: measuring(output="program.py")),
                 trace=failure(lambda: measuring(trace=True)),
                 name=failure(lambda: jouletap.region(3)),
                 coroutine=failure(lambda: jouletap.region(fetch)),
                 missing=failure(lambda: jouletap.load("none.jtap")),
                 foreign=failure(lambda: jouletap.load("program.py")))
            """)
        expected = {
            "early": r"RuntimeError: a reading .*never started: call start\(\)",
            "unstarted": r"RuntimeError: stop\(\) .*never started: call start\(\)",
            "stopped": r"RuntimeError: stop\(\) .*has been stopped",
            "late": r"RuntimeError: lap\(\) .*has been stopped",
            "restarted": "RuntimeError: .*started before",
            "work": "ValueError: work is -1",
            "price": "ValueError: `price` '0,25' .*no comma",
            "pue": "ValueError: `pue` '0.5' is not a factor from 1",
            "column": "ValueError: `grid_column` needs a series",
            "series": "FileNotFoundError: .*none.csv",
            "idle": "Error: .*'much'",
            "source": "Error: .*did you mean 'powercap'",
            "unmeasured": r"OSError: \[Errno 19\]",
            "output": "Error: .*/proc/run.jtap",
            "taken": "FileExistsError: .*program.py.*force=True",
            "trace": "ValueError: .*`output`",
            "name": "TypeError: .*must be str",
            "coroutine": r"TypeError: fetch\(\) returns before",
            "missing": "FileNotFoundError: .*none.jtap",
            "foreign": "ValueError: .*program.py",
        }
        for case, pattern in expected.items():
            self.assertRegex(shown[case] or "", pattern)


class Tables(PackageTest):
    def test_each_table_has_the_types_and_cells_of_the_sqlite_export(self):
        if not (BUILD / "export-sqlite.so").exists():
            self.skipTest("needs the export to SQLite")
        self.add_zone()
        shown = self.shown_by(
            """
            import sqlite3, subprocess
            os.mkdir("job")
            for path in "job/a.jtap", "job/b.jtap":
                with jouletap.measure(output=path, trace=True, interval=0.01):
                    for name in "1e3", "=1+1", "'=1", "a;-b":
                        with jouletap.region(name):
                            time.sleep(0.02)
            tables = {}
            for path in "job/a.jtap", "job":
                command = jouletap._command.PROGRAM, "export", "--force", "-o", "all.sqlite", path
                subprocess.run(command, check=True, capture_output=True)
                base = sqlite3.connect("all.sqlite")
                for (name,) in base.execute("select name from sqlite_master where type = 'table'"):
                    rows = base.execute(f"select * from {name}").fetchall()
                    declared = base.execute(f"pragma table_info({name})").fetchall()
                    theirs = {
                        column: [row[i] or "" if kind == "TEXT" else row[i] for row in rows]
                        for i, column, kind, *_ in declared
                    }
                    ours = {
                        column: [list(texts)[int(v)] if texts is not None else v if v == v else None
                                 for v in memoryview(values).cast("d")]
                        for column, (values, texts)
                        in jouletap._session.table(path.encode(), name, 0).items()
                    }
                    tables[f"{path} {name}"] = ours, theirs
                base.close()
            show(**tables)
            """
        )
        for name, (ours, theirs) in shown.items():
            self.assertEqual(ours, theirs, name)
        self.assertEqual(shown["job/a.jtap calls"][0]["region"], ["1e3", "=1+1", "'=1", "a;-b"])
        self.assertIn("host", shown["job power"][0])


class Gpus(PackageTest):
    def test_edges_wait_for_the_gpus_in_use_and_other_regions_are_flagged(self):
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("needs a build with dlopen")
        self.environment["LD_LIBRARY_PATH"] = str(fakes)
        shown = self.shown_by(
            """
            Fake, waits = types.SimpleNamespace, []
            sys.modules["torch"] = Fake(cuda=Fake(
                is_initialized=lambda: True, device_count=lambda: 3,
                memory_reserved=lambda device: device % 2, synchronize=waits.append))
            sys.modules["cupy"] = Fake(cuda=Fake(
                driver=Fake(ctxGetCurrent=lambda: 1),
                runtime=Fake(deviceSynchronize=lambda: waits.append("cupy"))))
            with jouletap.measure(sync=False):
                pass
            with jouletap.measure(output="run.jtap") as m:
                with jouletap.region("a/b", sync=True), jouletap.region("queued"):
                    pass
            def flagged(result):
                return {name: ["unsynchronised" in figure.flags
                               for figure in (one, one.domains["gpu/0"], one.domains["cpu"])]
                        for name, one in result.regions.items()}
            loaded = jouletap.load("run.jtap")
            os.mkdir("job")
            os.link("run.jtap", "job/run.jtap")
            with open("run.jtap", "rb") as whole, open("cut.jtap", "wb") as cut:
                cut.write(whole.read()[:-1])
            show(waits=waits, text=str(m), warnings=[m.warnings, loaded.warnings],
                 flagged=[flagged(one) for one in (m, loaded, jouletap.load("job"))],
                 cut=flagged(jouletap.load("cut.jtap")),
                 exported=list(jouletap._session.table(b"run.jtap", "regions", 0)["flags"][1]))
            """,
            "eight_gpus",
        )
        self.assertEqual(shown["waits"], [1, "cupy"] * 4)
        right = {"a/b": [False] * 3, "a/b/queued": [True, True, False]}
        self.assertEqual(shown["flagged"], [right] * 3)
        self.assertRegex(shown["text"], r"─ queued .*unsynchronised\n")
        self.assertIn("sync=True", " ".join(shown["warnings"][0]))
        self.assertEqual(*shown["warnings"])
        self.assertIn("unsynchronised", " ".join(shown["exported"]))
        # Without its closing, a recording cannot tell which regions waited.
        self.assertEqual(shown["cut"], {name: [True, True, False] for name in right})
