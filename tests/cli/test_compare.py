"""jouletap compare, end to end. Its statistics are tested on the virtual clock, in ../compare."""

import base64
import csv
import hashlib
import os
import re
import signal
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from support import CommandTest, by_name, parse_json
from test_reports import MANUAL, keys_in

GUIDE = MANUAL.with_name("compare.md")
QUICK = ["compare", "--budget", "1ms", "--warmup", "0", "--runs", "2"]
IDLE_WATTS = 10
ODD = "true '<b>|*_[x]&\x1b[31m'"


def kinds(document):
    return {warning["kind"] for warning in document["warnings"]}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))

    def handle_data(self, data):
        self.text += data


class Estimated(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def test_scans_hooks_and_every_output(self):
        self.environment["JOULETAP_IPMI_PASSWORD"] = "secret"
        result, document = self.with_json(
            *(
                "--scan",
                "n",
                "1,2",
                *QUICK,
                "--scan=m",
                "x",
                "--html",
                "p.html",
                "--markdown",
                "p.md",
            ),
            *("--prepare", "printf '({n}' >>log", "--cleanup", "printf ')' >>log"),
            "echo noise; printf {m}{n}$JOULETAP_IPMI_PASSWORD${none} >>log",
            ODD,
        )
        self.assertEqual(
            sorted(re.findall(r"\(.*?\)", self.read("log"))),
            sorted(["(1x1)", "(2x2)", "(1)", "(2)"] * 2),
        )
        last = document["results"][-1]
        self.assertEqual((last["command"], last["name"]), (ODD, "B n=2 m=x"))
        self.assertEqual(last.pop("parameters"), {"n": "2", "m": "x"})
        self.assertEqual((last["runs"], last["repeat"], last["total"]["basis"]), (2, 1, "estimate"))
        self.assertEqual(len(document["verdicts"]), 3)
        self.assertIn("NOT MEASURED", result.stdout)
        self.assertNotRegex(result.stdout + result.stderr, r"(?m)^noise|\x1b")
        self.assertIn(r"| true '\<b\>\|\*\_\[x\]\&\\x1b\[31m' |", self.read("p.md"))

        page = Page(self.read("p.html"))
        self.assertIn("<b>|*_[x]&", page.text)
        self.assertEqual(page.tags.count(("path", "mean")), 2 * 4)
        self.assertEqual(page.tags.count(("circle", "dot")), 2 * 8)
        style = re.search("<style>(.*)</style>", self.read("p.html"), re.DOTALL)[1]
        self.assertIn(
            base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(), self.read("p.html")
        )

        options = re.findall(r"--[a-z-]+", self.jouletap("compare", "--help").stdout)
        pages = MANUAL.read_text(encoding="utf-8") + GUIDE.read_text(encoding="utf-8")
        words = [*(keys_in(document) - {"n", "m"}), *options]
        self.assertEqual([word for word in words if f"`{word}" not in pages], [])

    def test_the_table_and_the_plot_have_the_figures(self):
        scan = ("--scan", "n", "-4,8,2", "--name", "=1+1", "--name", ODD)
        _, document = self.with_json(*QUICK, *scan, "--csv", "t", "--svg", "p", ": {n}", ODD)
        rows = list(csv.DictReader(self.read("t").splitlines()))
        self.assertEqual([row["parameter_n"] for row in rows], ["-4", "8", "2"] * 2)
        self.assertEqual(rows[0]["name"], "'=1+1 n=-4")
        for row, each in zip(rows, document["results"]):
            self.assertAlmostEqual(float(row["energy_j"]), each["total"]["joules"])
            self.assertAlmostEqual(float(row["time_high_s"]), each["time"]["high"])
        for column in rows[0].keys() - {"parameter_n"}:
            self.assertIn(f"`{re.sub('_(low|high)', '', column)}`", GUIDE.read_text("utf-8"))

        plot = ElementTree.fromstring(self.read("p"))
        self.assertIn("<b>|*_[x]&", "".join(plot.itertext()))
        means = (path.get("d") for path in plot.iterfind(".//*[@class='mean']"))
        places = [[float(n) for n in re.match(r"M(\S+) ([\d.]+)", d).groups()] for d in means]
        (left, _), (middle, _), (right, _) = places[:3]
        self.assertAlmostEqual(middle - left, right - middle, delta=0.2)
        joules = [document["results"][i]["total"]["joules"] for i in (0, 2, 1, 3, 5, 4)]
        heights = [y for _, (_, y) in sorted(zip(joules, places))]
        self.assertEqual(heights, sorted(heights, reverse=True))

    def test_the_gate_of_two_commands_has_three_exit_statuses(self):
        spin = "i=0; while [ $i -lt {} ]; do i=$((i + 1)); done".format
        gate = ("compare", "--fail-above", "50%", "--share", "--json", "result.json")
        for arguments, status, outcome in (
            ([spin(3000), spin(30000)], 1, "regression"),
            ([spin(30000), spin(3000)], 0, "pass"),
            (["--runs=1", spin(3000), spin(30000)], 3, "inconclusive"),
        ):
            with self.subTest(outcome):
                result = self.jouletap(*gate, "--repeat=1", *arguments)
                self.assertEqual(result.returncode, status, result.stdout + result.stderr)
                self.assertIn(f"\n{outcome.title()}: ", result.stdout)
                document = self.load()
                old, new = (each["gate"] for each in document["results"])
                self.assertEqual((old, new["outcome"], new["against"]), (None, outcome, 0))
                self.assertEqual((document["outcome"], document["subject"]), (outcome, "share"))
                self.assertEqual(document["stopped"], "runs" if status == 3 else "decided")

    def test_a_gate_turns_to_the_share_beside_other_work_unless_told_not_to(self):
        # The counters say that three CPUs are busy. They are overwritten in place, never emptied.
        crowded = """i=0; while [ $i -lt 80000 ]; do i=$((i + 1)); done
            ticks=$(($(date +%s%N) / 10000000))
            printf "cpu%s %s 0 10 80 0 0 0 0 0 0\\n" " " $((3 * ticks)) \\
                0 $ticks 1 $ticks 2 $ticks 1<>"$JOULETAP_SYSROOT/proc/stat"
        """
        gate = ("compare", "--fail-above=5%", "--runs=2", "--budget=1ms", "--json=-")
        for options, subject in (
            ([], "share"),
            (["--total=estimate"], "machine"),
            (["--save-baseline=kept"], "machine"),
        ):
            with self.subTest(options):
                document = parse_json(self.jouletap(*gate, *options, crowded, crowded + ":").stdout)
                self.assertEqual(document["subject"], subject)
                self.assertIn("load", kinds(document))
                self.assertEqual([each["repeat"] for each in document["results"]], [1, 1])

    def test_a_failing_command_stops_it_with_its_output(self):
        failing = r"seq 100000; printf 'no\033[0m luck\n' >&2; exit 3"
        result = self.jouletap(*QUICK, "--cleanup", "touch clean", "--save-baseline", "b", failing)
        self.assertEqual(result.returncode, 1)
        self.assertIn("exited with status 3", result.stderr)
        self.assertTrue(result.stderr.endswith("  100000\n  no\\x1b[0m luck\n"), result.stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["clean", "root"])

        _, document = self.with_json(*QUICK, "-i", "--repeat", "2", "false", "true")
        self.assertEqual([each["failures"] for each in document["results"]], [4, 0])
        self.assertIn("failures", kinds(document))

    def test_an_interruption_reports_what_was_gathered(self):
        # The third run signals the group, as a terminal does, or else jouletap alone.
        for number, kill in (signal.SIGINT, "-INT 0"), (signal.SIGTERM, "-TERM $PPID"):
            log = f"log{number}"
            command = (
                f"echo >>{log}; [ $(wc -l <{log}) != 3 ] || {{ kill {kill}; exec sleep 600; }}"
            )
            result = self.jouletap(
                *(*QUICK, "--runs", "9", "--json", "-", "--save-baseline", "kept"),
                *("--cleanup", f"printf . >>clean{number}", command),
            )
            self.assertEqual(result.returncode, -number, result.stderr)
            document = parse_json(result.stdout)
            self.assertEqual((document["stopped"], document["rounds"]), ("interrupted", 2))
            self.assertEqual(self.read(f"clean{number}"), "...")
            self.assertFalse((self.folder / "kept").exists())

    def test_one_run_gives_no_interval_and_no_verdict(self):
        result, document = self.with_json(*QUICK, "--runs", "1", "--repeat", "1", "true", ":")
        self.assertIsNone(document["results"][0]["total"]["plus_minus"])
        self.assertIn("too little was measured to tell", result.stdout)

    def test_mistakes_are_refused_before_anything_runs(self):
        for arguments, status, words in (
            ("--runs 0", 2, "from 1 to 1000"),
            ("--precision 0.05", 2, "such as '5%'"),
            ("--budget 0s", 2, "no time"),
            ("--fail-above 5%", 2, "add --baseline"),
            ("--share --region x", 2, "a region has no share"),
            ("--idle 3W", 2, "is for --share"),
            ("--all-nodes --source x", 2, "does not reach"),
            ("--all-nodes --this-node", 2, "cannot go with"),
            ("absent.jtap", 2, "either commands or recordings"),
            ("--scan n 1,2", 2, "has {n}"),
            ("--scan m 1,,2", 2, "empty value"),
            ("--scan m 1 --scan m 2", 2, "twice"),
            ("--scan m --runs 2", 2, "NAME VALUES"),
            ("--name a --name b", 2, "once for each"),
            ("--json - --html -", 2, "cannot both go to '-'"),
            ("--json absent/file", 1, "cannot write"),
            ("--baseline absent", 1, "No such file"),
            ("--measured-only", 1, "no energy sensor"),
        ):
            with self.subTest(arguments):
                result = self.jouletap("compare", *arguments.split(), "touch ran {m}")
                self.assert_refused(result, status, words)
        self.assert_refused(self.jouletap("compare"), 2, "needs commands")
        self.assertFalse((self.folder / "ran").exists())

    def test_baselines_that_cannot_be_used_are_named(self):
        self.with_json(*QUICK, "--save-baseline", "kept", "true\n")
        kept = self.read("kept")
        _, document = self.with_json(*QUICK, "--baseline", "kept", "true\n")
        self.assertNotIn("baseline", kinds(document))
        for key in document["results"][0]["baseline"]:
            self.assertIn(f"`{key}`", MANUAL.read_text(encoding="utf-8"))
        for text, words in (
            (self.read("result.json"), "is not a baseline"),
            (kept.replace("baseline 1", "baseline 2"), "later version"),
            (kept.removesuffix("end\n"), "cut short"),
            (kept.replace("sample ", "sample x"), "damaged at line 10"),
            (kept.replace("basis estimate", "basis node"), "another basis (node, not estimate)"),
            (kept.replace("cpu 1 x", "cpu 64 x"), "another kind of machine"),
            (kept.replace("command true", "command other"), "no such command"),
        ):
            with self.subTest(words):
                (self.folder / "bad").write_text(text)
                result = self.jouletap(*QUICK, "--baseline", "bad", "--fail-above", "5%", "true\n")
                self.assert_refused(result, 1, words)


class Simulated(CommandTest):
    def test_a_hook_that_sets_the_power_cap(self):
        zone = '"$JOULETAP_SYSROOT"/sys/class/powercap/intel-rapl:0'
        # A solver that draws all that its cap allows, and notes its true joules: by cat, since the
        # shell reads a byte at a time, and would mix the digits of several moments.
        Path(self.folder, "solver").write_text(f"""#!/bin/sh
            read -r cap <{zone}/constraint_0_power_limit_uw
            cd "$JOULETAP_SYSROOT" && from=$(cat truth/cpu0)
            echo $((cap / 1000000)) >watts/cpu0; sleep 0.02; echo {IDLE_WATTS} >watts/cpu0
            echo "$cap $from $(cat truth/cpu0)" >>"$OLDPWD/log"
        """)
        Path(self.folder, "solver").chmod(0o755)
        script = f"""set -e
            jouletap() {{
                '{self.program}' "$@" --runs 3 --budget 1ms --total cpu/0 --json result.json
            }}
            echo 1 >"$JOULETAP_SYSROOT/watts/cores0"
            echo {IDLE_WATTS} >"$JOULETAP_SYSROOT/watts/cpu0"
            echo long_term >{zone}/constraint_0_name
            echo 150000000 >{zone}/constraint_0_power_limit_uw
            cap={zone}/constraint_0_power_limit_uw
            jouletap compare --scan watts 60,90,120 ./solver \\
                --prepare "echo {{watts}}000000 >'$cap'" --cleanup "echo 150000000 >'$cap'"
            cp {zone}/constraint_0_power_limit_uw left
        """
        result = self.simulate("two_sockets", "sh", "-c", script)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(Path(self.folder, "left").read_text(), "150000000\n")

        document = self.load()
        log = [line.split() for line in Path(self.folder, "log").read_text().splitlines()]
        self.assertNotIn("conditions", kinds(document))
        self.assertEqual(len(document["results"]), 3)
        for each in document["results"]:
            cap = each["parameters"]["watts"] + "000000"
            truths = [float(end) - float(start) for seen, start, end in log if seen == cap]
            self.assertEqual(len(truths), 4)
            for truth, sample in zip(truths[1:], each["measurements"]):
                # The shell starts and ends outside the solver's own readings, at the idle power.
                slack = min(sample["plus_minus"], truth / 5) + IDLE_WATTS * sample["seconds"]
                self.assertAlmostEqual(sample["joules"], truth, delta=slack)

    def test_the_gate_sets_the_exit_status(self):
        gate = (*QUICK, "--name", "job", "--runs", "12", "--repeat", "1")
        script = """set -e
            "$@" --runs 2 --save-baseline kept 'sleep 0.05' >/dev/null
            sed '/^sample/c sample 0.000001 0 1' kept >thrifty
            sed '/^sample/c sample 1000000 0 1' kept >wasteful
            "$@" --runs 2 --baseline wasteful --fail-above 5% 'sleep 0.05'
            "$@" --baseline thrifty --fail-above 5% --json result.json 'sleep 0.05'
        """
        result = self.simulate("two_sockets", "sh", "-c", script, "-", self.program, *gate)
        self.assertIn("less energy than the baseline", result.stdout)
        # Only a machine that stalls for long makes the runs scatter too much for a verdict.
        regressed = self.load()["results"][0]["baseline"]["regressed"]
        self.assertEqual(result.returncode, int(regressed), result.stderr)
        self.assertEqual("is above the limit of 5 %" in result.stdout, regressed)


# Draws 220 W throughout, on the machine `two_sockets`.
PHASES = """#!/bin/sh
"$JOULETAP" mark setup; sleep 0.1
"$JOULETAP" mark solve; sleep 0.2; "$JOULETAP" mark work "$1" "${2:-sweep}"
"""


class Parts(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment["JOULETAP"] = self.program
        (self.folder / "phases").write_text(PHASES)
        (self.folder / "phases").chmod(0o755)

    def record(self, *lines, machine="two_sockets"):
        script = "\n".join(f'"$JOULETAP" run -o {line}' for line in lines)
        self.simulate(machine, "sh", "-c", script)

    def report(self, *arguments):
        return self.with_json("report", *arguments)[1]

    def test_joules_per_unit_of_a_running_command(self):
        commands = ["./phases 1e6", "jouletap run ./phases 2e6"]
        self.environment["PATH"] += f":{Path(self.program).parent}"
        result, document = self.with_json(*QUICK, "--per-unit", *commands, machine="two_sockets")
        self.assertEqual((document["region"], document["unit"]), ("solve", "sweep"))
        self.assertIn("(µJ)", result.stdout)
        for each, work in zip(document["results"], (1e6, 2e6)):
            seconds = each["time"]["seconds"] * work
            self.assertGreater(seconds, 0.2)
            self.assertAlmostEqual(each["total"]["joules"] * work / seconds, 220, delta=22)
        self.assertFalse(list(self.folder.glob(".jouletap-*")))

    def test_recordings_give_the_figures_of_their_reports(self):
        self.record("1.jtap ./phases 10", "2.jtap ./phases 20")
        reports = [self.report(name) for name in ("1.jtap", "2.jtap")]
        solves = [report["regions"][1] for report in reports]
        for options, expected in (
            ([], [report["total"]["joules"] for report in reports]),
            (["--total=cpu/0"], [by_name(each["domains"])["cpu/0"]["joules"] for each in reports]),
            (["--region=solve"], [solve["joules"] for solve in solves]),
            (["--per-unit"], [solve["joules_per_unit"] for solve in solves]),
        ):
            with self.subTest(options):
                _, document = self.with_json("compare", *options, "--scan", "n", "1,2", "{n}.jtap")
                for each, joules in zip(document["results"], expected):
                    self.assertAlmostEqual(each["total"]["joules"], joules)
                self.assertIn("single", kinds(document))

    def test_a_folder_gives_a_measurement_for_each_like_job(self):
        self.record("old sleep 0.3", *["old sleep 0.05"] * 3, "old false", "new.jtap sleep 0.05")
        _, document = self.with_json("compare", "old", "new.jtap")
        found = [each["joules"] for each in document["results"][0]["measurements"]]
        jobs = [self.report("old", "--job", f"run{n}")["total"]["joules"] for n in (4, 3, 2)]
        self.assertEqual(found, jobs)
        self.assertIn("omitted", kinds(document))
        self.assertEqual(document["results"][1]["runs"], 1)

    def test_recordings_that_do_not_compare_are_refused(self):
        self.record("a.jtap ./phases 1", "b.jtap ./phases 1 row", "failed.jtap false")
        self.add_host()
        self.jouletap("run", "-o", "vm.jtap", "true")
        for arguments, words in (
            ("a.jtap vm.jtap", "has the basis 'estimate'"),
            ("--measured-only vm.jtap", "was estimated"),
            ("--per-unit a.jtap b.jtap", "in 'row', and another run in 'sweep'"),
            ("--per-unit --region setup a.jtap", "counts no work"),
            ("--region slove a.jtap", "one of setup, solve"),
            ("--region solve vm.jtap", "marked no region"),
            ("--total gpu a.jtap", "no domain 'gpu'"),
            ("a.jtap failed.jtap", "--ignore-failure"),
            ("a.jtap absent.jtap", "No such file"),
            ("root/", "holds no recording"),
        ):
            with self.subTest(arguments):
                self.assert_refused(self.jouletap("compare", *arguments.split()), 1, words)

    def test_a_part_is_not_held_to_the_baseline_of_a_whole(self):
        self.record(*["old ./phases 1"] * 2)
        self.with_json("compare", "--save-baseline", "kept", "old")
        gate = ["compare", "--baseline", "kept", "--fail-above", "5%", "old"]
        self.assertEqual(self.jouletap(*gate).returncode, 0)
        self.assert_refused(self.jouletap(*gate, "--region", "solve"), 1, "another basis")

    def test_a_folder_with_the_name_of_a_program_is_not_taken_for_it(self):
        self.add_host()
        self.jouletap("run", "-o", "true", "true")
        self.assertEqual(self.with_json(*QUICK, "true")[1]["subject"], "machine")
        self.assertEqual(self.with_json("compare", "--share", "true/")[1]["subject"], "share")

    def test_the_error_of_a_recorded_model_is_in_the_figures_and_not_in_their_ratio(self):
        self.add_host()
        for seconds in "0.5", "1":
            self.jouletap("run", "-o", f"{seconds}.jtap", "sleep", seconds)
        _, document = self.with_json("compare", "0.5.jtap", "1.jtap")
        total = self.report("1.jtap")["total"]
        found = document["results"][1]["total"]
        self.assertAlmostEqual(found["joules"], total["joules"], places=4)
        # A slow start makes the run's own bound of timing one-sided, and compare's is not.
        for key in "low", "high":
            self.assertAlmostEqual(found[key], total[key], delta=total["joules"] / 10)
        self.assertGreater(total["plus_minus"], total["joules"] / 2)
        self.assertLess(document["verdicts"][0]["plus_minus"], 0.3)
