"""Pods, jobs and users: the manual's examples and the dashboard, on the machine `tenants`.

It draws 200 W, of which 40 W are given as idle, so each of its eight busy CPUs has 20 W. It is
served twice, as n1 with users' names and as n2 without.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.error
from contextlib import ExitStack
from pathlib import Path

from verify import (
    DASHBOARD,
    PROJECT,
    WINDOW,
    check,
    check_series,
    failures,
    get,
    promtool,
    query,
    server,
    shorten,
)

MANUAL = (PROJECT / "docs/kubernetes.md").read_text()
WATTS = 20  # of a CPU
WATT_HOURS = WATTS * WINDOW / 3600
TOLERANCE = 0.12  # a lap of the cgroups' counters more or less is a twelfth of the window

PODS = ("namespace pod", {"shop web-0": 2 * 4 * WATT_HOURS, "lab train": 2 * WATT_HOURS})
JOBS = {"7 root": 2, "8 54321": 1, "7 ": 2, "8 ": 1}
EXPECTED = {
    "Energy by job (model)": ("slurm_job user", {j: cpus * WATT_HOURS for j, cpus in JOBS.items()}),
    "Energy by pod (model)": PODS,
    "# Watt-hours of each pod in a day": PODS,
    "# Watts of each container in a namespace": (
        "pod container",
        {"web-0 app": 2 * 3 * WATTS, "web-0 proxy": 2 * WATTS},
    ),
    "# Watt-hours of each user in a week": ("user", {"root": 2 * WATT_HOURS, "54321": WATT_HOURS}),
    "a pod's cgroup": ("", {"": 4 * WATTS}),
}
CGROUP = '{instance="n1",cgroup=~".*-pod5e1f_77a0.slice"}'


def await_pods(prometheus: str) -> None:
    for _ in range(300):
        time.sleep(0.2)
        try:
            if len(query(prometheus, 'jouletap_cgroup_energy_joules_total{pod="train"} > 1')) == 2:
                return
        except urllib.error.HTTPError:  # still starting
            continue
    sys.exit("Prometheus never saw both hosts' pods")


def check_command(jouletap: Path) -> None:
    [words] = re.findall(r"^jouletap run (.*) -- sleep", MANUAL, re.MULTILINE)
    command = [jouletap, "run", *words.split(), "--json", "-", "--", "sleep", "3"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    watts = result["share"]["joules"] / result["seconds"]
    check(f"run {words}", abs(watts - 3 * WATTS) < TOLERANCE * 3 * WATTS, f"{watts:.1f} W")


def check_queries(prometheus: str) -> None:
    panels = json.loads(DASHBOARD.read_text())["panels"]
    [examples] = re.findall(r"```promql\n(.*?)```", MANUAL, re.DOTALL)
    queries = {panel["title"]: panel["targets"][0]["expr"] for panel in panels}
    queries |= {example.splitlines()[0]: example for example in examples.split("\n\n")}
    queries["a pod's cgroup"] = f"sum(rate(jouletap_cgroup_energy_joules_total{CGROUP}[1m]))"
    for name, (labels, expected) in EXPECTED.items():
        # The smallest figure here is thirty times as much: these are crumbs of rounded CPU time.
        least = min(expected.values()) / 30
        series = query(prometheus, shorten(queries[name]))
        series = [({"user": "", **names}, value) for names, value in series if value > least]
        check_series(name, series, labels, expected, TOLERANCE)


def main(build: Path) -> None:
    os.environ["JOULETAP_IDLE"] = "40W"
    serve = [build / "jouletap", "serve", "--listen", "127.0.0.1:0"]
    second = [build / "tests/sim/simulate", "tenants", *serve]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jouletap-")))
        hosts = {
            "n1": stack.enter_context(server([*serve, "--label-users"], folder / "n1")),
            "n2": stack.enter_context(server(second, folder / "n2")),
        }
        targets = [{"targets": [hosts[name]], "labels": {"instance": name}} for name in hosts]
        job = {"job_name": "jouletap", "scrape_interval": "250ms", "static_configs": targets}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        command: list[object] = [
            "prometheus",
            "--web.listen-address=127.0.0.1:0",
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
        ]
        prometheus = stack.enter_context(server(command, folder / "prometheus"))

        await_pods(prometheus)
        full = time.monotonic() + WINDOW
        promtool("check", "metrics", text=get(hosts["n1"], "/metrics"))
        check_command(build / "jouletap")
        time.sleep(max(full - time.monotonic(), 0))
        check_queries(prometheus)
    sys.exit(f"failed: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
