"""Fails each allocation and each system call in turn, on the simulated machine two_sockets.

The result must be right, or say why it is not, or be a clean error. See inject.c for the faults and
tests/rigs/faults.sh for the settings.
"""

from __future__ import annotations

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from support import BUILD, JOULETAP, PATIENCE, SKIPPED, Json, parse_json

COMMAND = str(BUILD / "faulty_jouletap")
USER = str(BUILD / "tests/faults/faulty_user")
CAUSES = re.compile(
    "out of memory|cannot allocate|too many open|input/output|no space|temporarily|no buffer",
    re.IGNORECASE,
)
WATTS = {"cpu": 200, "cpu/0": 100, "cpu/1": 100, "mem": 20, "mem/0": 10, "mem/1": 10}
WORK_SECONDS = 0.015  # user.c sleeps that long
UPDATE_SECONDS = 0.001


class WrongError(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise WrongError(complaint)


@dataclass
class Outcome:
    status: int
    output: str
    errors: str
    files: dict[str, bytes]
    lifetime: float
    attempts: int = 0
    blocks: int = 0
    descriptors: int = 0
    struck: str = "?"

    def names_a_cause(self) -> bool:
        texts = [self.output, self.errors, self.files.get("out.json", b"").decode()]
        return any(CAUSES.search(text) for text in texts)


@dataclass
class Scenario:
    name: str
    words: list[str]
    check: Callable[[Outcome, Outcome], None]
    environment: dict[str, str] = field(default_factory=dict)
    is_silent: bool = False  # the library prints nothing, so a file that it cannot begin is absent

    def perform(self, fault: str) -> Outcome:
        with tempfile.TemporaryDirectory(dir=".") as name:
            folder, report = Path(name), Path(f"{name}.report").resolve()
            settings = {"FAULT": fault, "FAULT_REPORT": str(report), **self.environment}
            start = time.monotonic()
            with subprocess.Popen(
                self.words,
                cwd=folder,
                env={**ENVIRONMENT, **settings},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                errors="replace",
                start_new_session=True,
            ) as process:
                try:
                    output, errors = process.communicate(timeout=PATIENCE / 4)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    output, errors = "", "it hung"
            lifetime = time.monotonic() - start
            for elsewhere in folder.glob("jouletap-recordings/*"):  # as after a full disk
                elsewhere.rename(folder / "out.jtap")
            paths = (path for path in folder.rglob("*") if path.is_file())
            files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
            outcome = Outcome(process.returncode, output, errors, files, lifetime)
            if report.exists():
                *counts, outcome.struck = report.read_text().split()
                outcome.attempts, outcome.blocks, outcome.descriptors = map(int, counts)
                report.unlink()
            return outcome


# ---- What is right ----


def check_any(scenario: Scenario, got: Outcome, sound: Outcome) -> None:
    if "cannot allocate memory for thread-local data" in got.errors:
        return  # glibc's own way out, in a module
    require(got.status >= 0 and got.struck != "?", "crashed or hung")
    require(got.status == 0 or "jouletap: " in got.errors, "failed without a word")
    require(got.files.keys() <= sound.files.keys(), f"left files: {list(got.files)}")
    whole = got.files.keys() == sound.files.keys()
    require(whole or got.status or scenario.is_silent, "lacks a file")
    # Inside a program, a recording whose descriptor cannot be shown to be ours is left as it is.
    if scenario.is_silent and "stat" in got.struck:
        return
    # dlopen() itself loses a library's path if it cannot read the header, in any program.
    leaked = got.blocks - sound.blocks - (got.struck == "loader:read")
    require(leaked <= 0, f"leaked {leaked} blocks")
    # A process that cannot map the segment opens it to say so. Closing that would drop its locks.
    kept = scenario.is_silent and got.struck == "mmap"
    require(got.descriptors <= sound.descriptors + kept, "leaked a descriptor")


def same(got: Outcome, sound: Outcome) -> None:
    if got.status == 0 and not got.names_a_cause():
        require(got.output == sound.output, "printed something else")
        require(got.files == sound.files, "wrote something else")


def check_figure(name: str, figure: Json, watts: float, seconds: float, got: Outcome) -> None:
    if figure["joules"] is None or {"partial", "estimated"} & set(figure["flags"]):
        return
    complaint = f"{name} should be {watts * seconds} J: {figure}"
    require(abs(figure["joules"] - watts * seconds) <= figure["plus_minus"], complaint)
    # Whatever the bound, the readings were taken around the work, and while the process lived.
    work = 0 if "truncated" in figure["flags"] else min(seconds, WORK_SECONDS)
    least, most = work - 2 * UPDATE_SECONDS, got.lifetime + 2 * UPDATE_SECONDS
    require(watts * least <= figure["joules"] <= watts * most, complaint)


def check_figures(result: Json, got: Outcome) -> None:
    seconds = result.get("seconds", 0)
    check_figure("the total", result["total"], WATTS["cpu"] + WATTS["mem"], seconds, got)
    for domain in result.get("domains", []):
        if domain["name"] in WATTS:
            check_figure(domain["name"], domain, WATTS[domain["name"]], seconds, got)


def library_is_right(got: Outcome, _: Outcome) -> None:
    if got.status == 0:
        check_figures(parse_json(got.output), got)


def check_regions(result: Json, got: Outcome) -> None:
    calls = {region["name"]: region["calls"] for region in result.get("regions", [])}
    excused = result.get("warnings") or got.names_a_cause()
    require(calls == {"outer": 1, "outer/inner": 1} or excused, f"lost regions: {calls}")


def read_recording(got: Outcome) -> Json:
    with tempfile.NamedTemporaryFile(dir=".") as file:
        file.write(got.files["out.jtap"])
        file.flush()
        report = subprocess.run(
            [JOULETAP, "report", "--json", "-", file.name], capture_output=True, check=False
        )
    require(report.returncode == 0, f"spoilt the recording: {report.stderr!r}")
    return parse_json(report.stdout.decode())


def log_is_right(got: Outcome, sound: Outcome) -> None:
    if got.status == 0:
        require(read_recording(got)["domains"] == read_recording(sound)["domains"], "differs")


def check_recording(got: Outcome) -> None:
    result = read_recording(got)
    check_figures(result, got)
    if "truncated" not in result["total"]["flags"]:
        check_regions(result, got)


def run_is_right(got: Outcome, _: Outcome) -> None:
    # 1 is from before the arguments were understood.
    require(got.status in (0, 125) or (got.status, got.output) == (1, ""), "has a strange status")
    require(got.output == "done\n" or (got.status and not got.output), "harmed the command")
    if "out.json" in got.files:
        result = parse_json(got.files["out.json"].decode())
        check_figures(result, got)
        check_regions(result, got)
    if got.status == 0 and "out.jtap" in got.files:
        check_recording(got)


def program_is_unharmed(got: Outcome, _: Outcome) -> None:
    require(got.status == 0 and (got.output == "done\n" or got.struck == "write"), "was harmed")
    if "out.jtap" in got.files:
        check_recording(got)


def meter_is_right(got: Outcome, _: Outcome) -> None:
    if got.status == 0:
        result = parse_json(got.files["out.json"].decode())
        plug = [domain for domain in result["domains"] if domain["name"] == "outlet/plug"]
        require(plug or "exec: " in got.errors, "lost the meter without a word")
        for domain in plug:
            check_figure("the plug", domain, 50, result["seconds"], got)


def comparison_is_right(got: Outcome, _: Outcome) -> None:
    if got.status == 0:
        results = parse_json(got.files["out.json"].decode())["results"]
        require([result["command"] for result in results] == ["true", ":"], "lost a command")


def inventory_is_right(got: Outcome, sound: Outcome) -> None:
    def domains(outcome: Outcome) -> list[Json]:
        return list(parse_json(outcome.files["out.json"].decode())["domains"])

    if got.status == 0 and not got.names_a_cause():
        require(domains(got) == domains(sound), f"lost a domain without a word: {domains(got)}")


def scenarios() -> list[Scenario]:
    def command(name: str, line: str, check: Callable[[Outcome, Outcome], None]) -> Scenario:
        return Scenario(name, [COMMAND, *line.replace("USER", USER).split()], check)

    page = "--json out.json --html out.html"
    listed = [
        Scenario("library", [USER], library_is_right),
        Scenario(
            "markers",
            [USER, "mark"],
            program_is_unharmed,
            {"JOULETAP_OUTPUT": "out.jtap"},
            is_silent=True,
        ),
        command("run", "run --json out.json -o out.jtap --trace USER mark", run_is_right),
        command("list", "list --json out.json", inventory_is_right),
        command("doctor", "doctor --json out.json", inventory_is_right),
        command("report", f"report ../run.jtap {page}", same),
        command("job", f"report ../job {page}", same),
        command("csv", "export ../job -o out.csv", same),
        command("perfetto", "export ../run.jtap -o out.pftrace", same),
        command("import", "import ../log.csv -o out.jtap", log_is_right),
        command("paraver", "export ../run.jtap -o out.prv", same),
        command(
            "compare", "compare --runs 2 --budget 1ms --json out.json true :", comparison_is_right
        ),
    ]
    optional = {
        "export-sqlite": command("sqlite", "export ../run.jtap -o out.sqlite", same),
        "profile-dwarf": command("profile", "profile --json out.json USER mark", run_is_right),
        "exec": command(
            "exec", "run --json out.json --source exec:../plug?timeout=60s true", meter_is_right
        ),
    }
    for part, one in optional.items():
        if (BUILD / f"{part}.so").exists():
            listed.append(one)
        else:
            print(f"all ({one.name}) ... skipped '{part}.so was not built'")
    return listed


# ---- Sweeping ----

QUICK = "library markers list report job csv perfetto paraver sqlite import"
LAST_TRIED = 6
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "JOULETAP_SYSROOT")}


def make_inputs() -> None:
    step = "job=7 step=0 nodes=3 list=n[1-3] seconds=1"
    for words in (
        [BUILD / "tests/export/make_recording", "run.jtap", "4", "trace"],
        [BUILD / "tests/merge/make_job", "job", f"{step} hosts=n[1-2]", "job=7 hosts=n2 seconds=1"],
    ):
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    rows = (f"{1800000000 + second},100\n" for second in range(11))
    Path("log.csv").write_text("time,power (W)\n" + "".join(rows))
    Path("plug").write_text("#!/bin/sh\necho 50\n")
    Path("plug").chmod(0o755)


def sweep(scenario: Scenario, manner: str, sample: int | None, pool: ThreadPoolExecutor) -> int:
    """Returns how many faults had a wrong outcome."""

    def complaint(number: int) -> str:
        got = scenario.perform(f"{manner}:{number}")
        try:
            check_any(scenario, got, sound)
            scenario.check(got, sound)
        except (WrongError, ValueError) as wrong:
            fault = f"{manner}:{number} ({got.struck}, exit {got.status})"
            return f"  {fault} {wrong} {got.errors[-200:]!r}"
        return ""

    sound = scenario.perform(f"{manner}:0")
    if sound.status == SKIPPED or "perf_event" in sound.errors:
        print(f"{manner} ({scenario.name}) ... skipped 'the kernel does not allow it'")
        return 0
    require(
        sound.status == 0 and sound.attempts, f"{scenario.name} fails by itself: {sound.errors}"
    )
    scenario.check(sound, sound)
    numbers = list(range(1, sound.attempts + 1))
    if sample and sample < len(numbers):
        # The last ones write the output, where a loss is easiest to overlook.
        numbers = sorted({*random.Random(1).sample(numbers, sample), *numbers[-LAST_TRIED:]})
    complaints = [line for line in pool.map(complaint, numbers) if line]
    counts = f"{len(numbers)} of {sound.attempts}, {len(complaints)} wrong"
    print(f"{scenario.name}, {manner}: {counts}", *complaints, sep="\n", flush=True)
    return len(complaints)


def main() -> int:
    sample = os.environ.get("FAULT_SAMPLE", "10")
    usual = "" if "FAULT_SAMPLE" in os.environ else QUICK
    names = os.environ.get("FAULT_SCENARIOS", usual).split()
    manners = os.environ.get("FAULT_MANNERS", "allocation memory call").split()
    folder = tempfile.mkdtemp(prefix="jouletap-")
    os.chdir(folder)
    try:
        make_inputs()
        with ThreadPoolExecutor(6) as pool:
            wrong = sum(
                sweep(scenario, manner, None if sample == "all" else int(sample), pool)
                for scenario in scenarios()
                if scenario.name in names or not names
                for manner in manners
            )
    finally:
        shutil.rmtree(folder)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
