"""Markers in real processes. tests/regions/program.c explains the program's words."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import signal

from support import BUILD, JOULETAP, CommandTest, Json, by_name, python
from truth import assert_draws, live_cap

PROGRAM = str(BUILD / "tests/regions/marking_program")


def program(words: str) -> list[str]:
    return [PROGRAM, *words.split()]


def script(text: str) -> list[str]:
    return ["sh", "-ec", f'mark() {{ {shlex.quote(JOULETAP)} mark "$@"; }}; {text}']


def calls(document: Json) -> dict[str, int]:
    return {region["name"]: region["calls"] for region in document["regions"]}


class Markers(CommandTest):
    def measure(self, command: list[str], *options: str) -> Json:
        return self.with_json("run", *options, "--", *command)[1]

    def test_nothing_happens_outside_a_run(self) -> None:
        for command in program("+a =item null threads +b . -c"), script("mark a; mark end b"):
            result = self.execute(command)
            self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        self.assertEqual(list(self.folder.iterdir()), [self.sysroot])

    def test_a_run_without_markers_shows_no_regions(self) -> None:
        result, document = self.with_json("run", "true")
        self.assertNotIn("regions", result.stderr)
        self.assertEqual((document["regions"], document["outside_regions"]), ([], None))

    def test_threads_children_and_exec(self) -> None:
        words = "+a threads +t spin -t . fork +c -c -a +d -d . -a exec +e -e fork fork +g -g"
        document = self.measure(program(words))
        self.assertEqual(
            calls(document),
            {"a": 1, "a/t": 4, "a/t/spin": 400000, "a/c": 1, "d": 1, "e": 1, "g": 1},
        )
        self.assertEqual(document["warnings"], [])

    def test_regions_end_with_their_thread_or_process(self) -> None:
        for words in "threads +open 20 .", "fork +open 20 crash .", "+open 20 exec":
            with self.subTest(words):
                document = self.measure(program(f"{words} +later 400 -later"))
                regions = by_name(document["regions"])
                self.assertGreater(regions["open"]["seconds"], 0.005)
                self.assertLess(regions["open"]["seconds"], document["seconds"] - 0.2)
                self.assertRegex(document["warnings"][0]["text"], "had no end.*'open'")

    def test_a_child_does_not_keep_its_parents_regions_open(self) -> None:
        command = shlex.join(program("+parent detach 500 . crash"))
        document = self.measure(script(f"{command} | cat"))
        self.assertLess(document["regions"][0]["seconds"], document["seconds"] - 0.2)

    def test_a_crash_keeps_the_regions(self) -> None:
        result = self.jouletap("run", "--json", "result.json", *program("+a -a +b 50 crash"))
        self.assertEqual(result.returncode, -signal.SIGKILL)
        self.assertEqual(calls(self.load()), {"a": 1, "b": 1})
        # A tick may find it dead before the wrapper does, and dates that halfway to its last mark.
        self.assertGreaterEqual(self.load()["regions"][1]["seconds"], 0.05 / 2)

    def test_mistakes_are_warnings(self) -> None:
        result, document = self.with_json("run", *program("null -never"))
        self.assertEqual([warning["kind"] for warning in document["warnings"]], ["markers"] * 2)
        self.assertIn("was not open: 'never'", result.stderr)

    def test_names_stay_text(self) -> None:
        name = '\x1b[2J"\n%s'
        result, document = self.with_json("run", PROGRAM, f"+{name}", f"={name}", f"-{name}!")
        self.assertEqual([document["regions"][0][key] for key in ("name", "unit")], [name, name])
        self.assertNotIn("\x1b", result.stderr)

    def test_many_regions_are_cut_short_unless_all_are_asked_for(self) -> None:
        command = script(shlex.join(program(" ".join(f"+r{i} -r{i}" for i in range(50)))))
        self.assertIn("and 20 smaller", self.jouletap("run", *command).stderr)
        self.assertEqual(self.jouletap("run", "--all", *command).stderr.count("\n  r"), 51)

    def test_both_of_two_nested_runs_see_the_regions(self) -> None:
        inner = shlex.join([JOULETAP, "run", "--json", "inner.json", *program("+b -b")])
        outer = self.measure(script(f"{shlex.join(program('+a -a -b'))}; {inner}"))
        self.assertEqual(calls(outer), {"a": 1, "b": 1})
        self.assertEqual(calls(self.load("inner.json")), {"b": 1})
        self.assertEqual(self.load("inner.json")["warnings"], [])

    def test_a_script_marks_phases(self) -> None:
        inner = shlex.join(program("+step -step"))
        document = self.measure(
            script(
                f"mark load; sleep 0.05; mark solve; {inner}; mark work 1e3 cell\n"
                "mark begin output; mark plot; mark save; mark end output"
            )
        )
        self.assertEqual(
            " ".join(calls(document)),
            "load solve solve/step solve/output solve/output/plot solve/output/save",
        )
        self.assertGreaterEqual(document["regions"][0]["seconds"], 0.05)
        self.assertEqual([document["regions"][1][key] for key in ("work", "unit")], [1000, "cell"])
        self.assertEqual(document["warnings"], [])

    def test_markers_are_counted_without_the_environment(self) -> None:
        cleared = f"env -i {shlex.quote(JOULETAP)} mark phase; env -i {PROGRAM} +a -a"
        self.assertEqual(calls(self.measure(["env", "-i", *program("+a -a")])), {"a": 1})
        self.assertEqual(calls(self.measure(script(cleared))), {"phase": 1, "phase/a": 1})
        self.assertEqual(calls(self.measure(["env", "JOULETAP_SEGMENT=", *program("+a -a")])), {})

    def test_a_privileged_program_joins_no_run(self) -> None:
        if os.geteuid():
            self.skipTest("needs root")
        copy, identify = (shutil.copy(file, self.sysroot) for file in (PROGRAM, "/usr/bin/id"))
        for file in copy, identify:
            os.chown(file, 0, 65534)
            os.chmod(file, 0o2750)
        if self.execute([identify, "-g"]).stdout.strip() != "65534":
            self.skipTest("needs set-group-ID programs")
        for launcher in [], ["env", "-i"]:
            self.assertEqual(calls(self.measure([*launcher, copy, "+a", "-a"])), {})

    def test_markers_are_counted_after_setuid(self) -> None:
        if os.geteuid():
            self.skipTest("needs root")
        document = self.measure(program("setuid +a fork +b 20 crash . 400 -a"))
        self.assertEqual(calls(document), {"a": 1, "a/b": 1})
        self.assertLess(document["regions"][1]["seconds"], document["seconds"] - 0.2)
        self.assertEqual(calls(self.measure(["env", "-i", *program("setuid +a -a")])), {"a": 1})

    def test_shells_that_follow_each_other_pass_one_stack_on(self) -> None:
        steps = "(mark begin a; :); (mark one; :); (mark two; :); (mark end a; :); mark last"
        document = self.measure(script(steps))
        self.assertEqual(" ".join(calls(document)), "a a/one a/two last")
        self.assertEqual(document["warnings"], [])

    def test_mark_refuses_what_it_cannot_mean(self) -> None:
        self.assert_refused(self.jouletap("mark"), 2, "PHASE")
        self.assert_refused(self.jouletap("mark", "end"), 2, "end NAME")
        self.assert_refused(self.jouletap("mark", "work", "many", "items"), 2, "'many'")

    def test_a_program_records_itself(self) -> None:
        self.environment["JOULETAP_OUTPUT"] = "self.jtap"
        result = self.execute(program("+a fork +b -b . threads +c -c . -a"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(
            calls(self.with_json("report", "self.jtap")[1]), {"a": 1, "a/b": 1, "a/c": 4}
        )

    def test_overwriting_the_tables_does_not_stop_the_wrapper(self) -> None:
        code = (
            "import os, random, time\n"
            "segment = os.open(os.environ['JOULETAP_SEGMENT'], os.O_RDWR)\n"
            "os.pwrite(segment, random.Random(1).randbytes(2 << 20), 1 << 20)\n"
            "time.sleep(0.15)"
        )
        document = self.measure(python(code), "-o", "run.jtap", "--trace")
        self.assertIn("overwrote", " ".join(warning["text"] for warning in document["warnings"]))
        self.assertEqual(self.jouletap("report", "run.jtap").returncode, 0)


class Energy(CommandTest):
    WORDS = "+solve +sweep 150 =cell -sweep +halo 50 -halo -solve 20"

    def test_own_joules_and_outside_add_up_in_every_domain(self) -> None:
        result, document = self.with_json(
            "run", "--domain", "mem", *program(self.WORDS), machine="two_sockets"
        )
        parts = [*document["regions"], document["outside_regions"]]
        total = document["total"]
        self.assertAlmostEqual(sum(part["self_joules"] for part in parts), total["joules"], 4)
        for name, domain in by_name(document["domains"]).items():
            joules = sum(by_name(part["domains"])[name]["self_joules"] for part in parts)
            self.assertAlmostEqual(joules, domain["joules"], 4)
        sweep = by_name(document["regions"])["solve/sweep"]
        slack = min(sweep["plus_minus"] + total["plus_minus"], live_cap(220, sweep["seconds"]))
        self.assertAlmostEqual(sweep["joules"], total["watts"] * sweep["seconds"], delta=slack)
        self.assertAlmostEqual(sweep["joules_per_unit"], sweep["joules"] / 10, 4)
        for key in "plus_minus", "low", "high":
            self.assertAlmostEqual(sweep[f"per_unit_{key}"], sweep[key] / 10, 4)
        self.assertEqual(sweep["basis"], "components")
        self.assertRegex(
            result.stderr, r"├─ sweep +1 .* J +[\d.]+ W +[\d.]+ % +[\d.]+ ± [\d.]+ J/cell"
        )
        self.assertRegex(result.stderr, r"(?s)outside regions.*regions in mem.*outside regions")

    def test_a_recording_gives_the_same_regions_and_their_part_of_a_window(self) -> None:
        options = "-o", "run.jtap", "--trace", "--interval", "10ms"
        live = self.with_json(
            "run", *options, *program(f"{self.WORDS} null"), machine="two_sockets"
        )[1]
        recorded = self.with_json("report", "run.jtap")[1]
        for key in "regions", "outside_regions", "warnings":
            self.assertEqual(json.dumps(recorded[key]), json.dumps(live[key]))
        window = self.with_json("report", "run.jtap", "--from", str(live["seconds"] - 0.1))[1]
        self.assertLess(window["regions"][0]["seconds"], 0.1)
        parts = [*window["regions"], window["outside_regions"]]
        self.assertAlmostEqual(sum(p["self_joules"] for p in parts), window["total"]["joules"], 4)

    def regions_at_220_watts(self, command: list[str]) -> dict[str, Json]:
        document = self.with_json("run", "--", *command, machine="two_sockets")[1]
        self.assertEqual(document["warnings"], [])
        return by_name(document["regions"])

    def assert_sleeping_children_take_nothing(self, *launcher: str) -> None:
        words = "detach +load -load 1500 . " * 4 + "100 +step *1000 -step"
        step = self.regions_at_220_watts([*launcher, *program(words)])["step"]
        assert_draws(step, 220, step["seconds"])

    def test_sleeping_children_take_nothing(self) -> None:
        self.assert_sleeping_children_take_nothing()

    def test_nor_do_they_in_a_pid_namespace(self) -> None:
        unshare = ["unshare", "--pid", "--fork"]
        if not shutil.which("unshare") or self.execute([*unshare, "true"]).returncode:
            self.skipTest("needs the right to make a PID namespace")
        self.assert_sleeping_children_take_nothing(*unshare)
        self.assertIn("a", self.regions_at_220_watts([*unshare, "env", "-i", *program("+a -a")]))

    def test_a_sleeping_thread_takes_nothing_from_one_that_runs(self) -> None:
        words = "+setup beside +idle 900 -idle . *100 -setup +solve *900 -solve"
        document = self.with_json("run", "--", *program(words), machine="two_sockets")[1]
        regions = by_name(document["regions"])
        self.assertLess(regions["setup/idle"]["joules"], 0.15 * document["total"]["joules"])
        self.assertLess(regions["setup"]["seconds"], 0.3 * document["seconds"])

    def test_a_busy_process_counts_though_it_never_marks(self) -> None:
        busy, sleeper = f"{PROGRAM} '*1500'", f"{PROGRAM} +sleep 1500 -sleep"
        regions = self.regions_at_220_watts(script(f"{busy} & {sleeper}; wait"))
        self.assertLess(regions["sleep"]["joules"], 330 * 0.4)

        # A child's work is its parent's.
        regions = self.regions_at_220_watts(
            script(f"{sleeper} & {PROGRAM} +build fork '*1500' . -build; wait")
        )
        self.assertLess(regions["sleep"]["joules"], 330 * 0.25)
        self.assertGreater(regions["build"]["joules"], 330 * 0.7)

    def test_parallel_phases_have_half_each(self) -> None:
        job = f"{shlex.quote(JOULETAP)} mark $0; sleep 1; :"
        for text in (
            "(mark a; sleep 1; :) & (mark b; sleep 1; :) & wait",
            "(mark a; sleep 1; :) & sleep 0.02; mark b; wait",
            f"echo a b | xargs -n1 -P2 sh -c {shlex.quote(job)}",
            f"(mark a; {PROGRAM} +x '*1000' -x; :) & (mark b; sleep 1; :) & wait",
        ):
            with self.subTest(text):
                regions = self.regions_at_220_watts(
                    script(f"mark begin all; {text}; mark end all; sleep 0.3")
                )
                for name in "all/a", "all/b":
                    self.assertAlmostEqual(regions[name]["seconds"], 1, delta=0.3)
                    if "+x" not in text:
                        self.assertAlmostEqual(regions[name]["joules"], 110, delta=30)
                self.assertEqual("all/a/x" in regions, "+x" in text)
                assert_draws(regions["all"], 220, regions["all"]["seconds"])

    def test_an_estimate_stays_labelled(self) -> None:
        result, document = self.with_json("run", *program(self.WORDS), machine="vm")
        solve = document["regions"][0]
        self.assertEqual(solve["basis"], "estimate")
        self.assertIn("estimated", solve["flags"])
        self.assertAlmostEqual(solve["estimated_joules"], solve["joules"])
        self.assertRegex(result.stderr, r"sweep .*~[\d.]+ \(.* to .*\) .* ~[\d.]+ m?J/cell\n")

    def test_an_unknown_domain_is_refused_before_the_command_runs(self) -> None:
        self.add_zone()
        self.assert_refused(self.jouletap("run", "--domain", "cpu/O", "echo", "ran"), 125, "cpu/0")
