"""Compares what Prometheus makes of the metrics with the simulator's truth.

Runs on the simulated machine `services`, which is scraped twice, as the hosts n1 and n2. The host
vm has only an estimate, and demands TLS and a token.
Every shipped query is run as it is, but for a range of seconds.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
RULES = PROJECT / "packaging/prometheus/jouletap-rules.yml"
DASHBOARD = PROJECT / "packaging/prometheus/jouletap-dashboard.json"
SYSROOT = Path(os.environ["JOULETAP_SYSROOT"])
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

WINDOW = 12  # seconds
WRAP = 256  # joules
IDLE = 50  # watts, of the 200
DATABASE = "/system.slice/db.service"
ODD = '/odd "\\\\x0a\\xff'

Series = list[tuple[dict[str, str], float]]
failures: list[str] = []


def check(what: str, good: bool, found: object) -> None:
    print(f"  {'ok' if good else 'FAILED':6} {what}: {found}")
    if not good:
        failures.append(what)


@contextmanager
def server(command: list[object], log: Path, **settings: str) -> Iterator[str]:
    """Starts one that picks its own port, and gives the address that it reports."""
    with log.open("w") as file:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=file,
            stderr=file,
            env={**os.environ, **settings},
            start_new_session=True,
        )
    try:
        for _ in range(600):
            if found := re.search(r"127\.0\.0\.1:[1-9]\d*", log.read_text()):
                break
            time.sleep(0.1)
        else:
            sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
        yield found[0]
    finally:
        os.killpg(process.pid, signal.SIGINT)  # which `simulate` leaves to its command
        process.wait()


def get(address: str, path: str) -> bytes:
    with DIRECT.open(f"http://{address}{path}", timeout=60) as response:
        return response.read()


def lock_up(folder: Path) -> list[object]:
    """Makes a certificate and a token as the manual does, and returns the options that use them."""
    manual = (PROJECT / "docs/prometheus.md").read_text()
    [script] = re.findall(r"```sh\n(umask.*?)\nsudo", manual, re.DOTALL)
    script = script.replace("DNS:n01.example.org", "IP:127.0.0.1")
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    files = {"--tls-cert": "cert.pem", "--tls-key": "key.pem", "--token-file": "token"}
    return [word for option, name in files.items() for word in (option, folder / name)]


def shorten(text: str) -> str:
    return re.sub(r"\[(\d+[mhd]|\$__\w+)\]", f"[{WINDOW}s]", text).replace("$instance", ".*")


def configure(folder: Path, hosts: dict[str, str]) -> Path:
    def job(name: str, *instances: str, **settings: object) -> dict[str, object]:
        labels = {"job": name.removesuffix("-tls")}
        targets = [{"targets": [hosts[i]], "labels": {"instance": i, **labels}} for i in instances]
        return {"job_name": name, "static_configs": targets, **settings}

    tls = {"scheme": "https", "tls_config": {"ca_file": "cert.pem"}}
    settings = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [
            job("jouletap", "n1", "n2"),
            job("jouletap-tls", "vm", **tls, authorization={"credentials_file": "token"}),
            job("wrong-token", "vm", **tls, authorization={"credentials": "0" * 64}),
            job("plain-http", "vm", authorization={"credentials_file": "token"}),
        ],
    }
    (folder / "rules.yml").write_text(shorten(RULES.read_text()))
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    return folder / "prometheus.yml"


def query(prometheus: str, expression: str, at: float | None = None) -> Series:
    form = urllib.parse.urlencode({"query": expression, "time": at or time.time()})
    results = json.loads(get(prometheus, f"/api/v1/query?{form}"))["data"]["result"]
    return [(result["metric"], float(result["value"][1])) for result in results]


def await_cgroups(prometheus: str) -> None:
    for _ in range(300):
        time.sleep(0.2)
        try:
            if len(query(prometheus, 'jouletap_cgroup_energy_joules_total{cgroup="(rest)"}')) == 3:
                return
        except urllib.error.HTTPError:  # still starting
            continue
    sys.exit("Prometheus never saw all three hosts")


def promtool(*arguments: object, text: bytes = b"") -> None:
    words = [str(word) for word in arguments]
    result = subprocess.run(["promtool", *words], input=text, capture_output=True, check=False)
    complaints = result.stderr.decode().strip()
    check(f"promtool {words[0]} {words[1]}", result.returncode == 0, complaints or "clean")


def truth(part: str) -> float:
    return float((SYSROOT / "truth" / part).read_text())


def check_increase(prometheus: str) -> None:
    """Over a changing load, which no extrapolation could get right."""
    start, before = time.time(), [truth("cpu0"), truth("cpu1")]
    for step, watts in enumerate((100, 190, 20, 160, 100, 100), 1):
        (SYSROOT / "watts/cpu0").write_text(str(watts))
        time.sleep(max(start + step * WINDOW / 6 - time.time(), 0))
    end, used = time.time(), [truth("cpu0") - before[0], truth("cpu1") - before[1]]
    time.sleep(0.5)
    for selector, joules in (
        ('jouletap_energy_joules_total{instance="n1",domain="cpu/0"}', used[0]),
        ('jouletap_energy_joules_total{instance="n1",domain="cpu"}', sum(used)),
        ('jouletap_host_energy_joules_total{estimated="false"}', 2 * sum(used)),
    ):
        window = round((end - start) * 1000)
        [(_, found)] = query(prometheus, f"sum(increase({selector}[{window}ms]))", end)
        what = f"increase({selector}), truly {joules:.0f} J or {joules // WRAP:.0f} wraps"
        check(what, abs(found - joules) < 0.03 * joules, f"{found:.0f} J")


def expectations(guess: float) -> dict[str, tuple[str, dict[str, float], float]]:
    """For each panel and rule: the labels that name its series, their values, and a tolerance."""
    fleet = {"components false": 400, "estimate true": guess}
    hosts = {"n1 false": 200, "n2 false": 200, "vm true": guess}
    domains = {"cpu false": 200, "cpu/0 false": 100, "cpu/1 false": 100}
    cgroups = {"(idle)": 2 * IDLE, DATABASE: 2 * 100, ODD: 2 * 50, "(rest)": 0}
    # A lap of the cgroups' counters more or less is a twelfth of the window.
    fine, coarse = 0.03, 0.12

    def times(factor: float, values: dict[str, float]) -> dict[str, float]:
        return {name: factor * value for name, value in values.items()}

    def each_domain(value: float, *more: str) -> dict[str, float]:
        return dict.fromkeys(("cpu/0", "cpu/1", "estimate", *more), value)

    by_domain = {f"{host} {name}": domains[name] for host in ("n1", "n2") for name in domains}
    by_cgroup = ("cgroup estimated", {f"{name} false": cgroups[name] for name in cgroups}, coarse)
    return {
        "Power": ("basis estimated", fleet, fine),
        "Energy": ("basis estimated", times(WINDOW / 3600, fleet), fine),
        "Partial totals": ("", {"": 0}, 0),
        "Sources down": ("", {"": 0}, 0),
        "Power by host": ("instance estimated", hosts, fine),
        "Power by domain": (
            "domain estimated",
            {**times(2, domains), "estimate true": guess},
            fine,
        ),
        "Power by cgroup (model)": by_cgroup,
        "Energy by job (model)": ("slurm_job", {}, 0),  # tenants.py has some
        "Energy by pod (model)": ("pod", {}, 0),
        "Domains up": ("domain", each_domain(1, "cpu"), 0),
        "Unmeasured time": ("domain", each_domain(0), 0),
        "instance_domain:jouletap_energy_joules:rate5m": (
            "instance domain estimated",
            {**by_domain, "vm estimate true": guess},
            fine,
        ),
        "instance:jouletap_host_energy_joules:rate5m": ("instance estimated", hosts, fine),
        "instance:jouletap_host_energy_joules:increase1h": (
            "instance estimated",
            times(WINDOW, hosts),
            fine,
        ),
        "job:jouletap_host_energy_joules:rate5m": ("basis estimated", fleet, fine),
        "job_cgroup:jouletap_cgroup_energy_joules:rate5m": by_cgroup,
        "job:jouletap_host_partial:sum": ("basis", {"components": 0, "estimate": 0}, 0),
    }


def check_series(
    what: str, series: Series, labels: str, expected: dict[str, float], tolerance: float
) -> None:
    found = {" ".join(names[label] for label in labels.split()): value for names, value in series}
    good = len(found) == len(series)
    if labels.startswith("cgroup"):  # the vm's shares, and crumbs from rounded CPU time
        found = {
            name: value
            for name, value in found.items()
            if name in expected or (name.endswith("false") and value > 10)
        }
    slack = {name: tolerance * (value or 100) for name, value in expected.items()}
    good &= found.keys() == expected.keys()
    good = good and all(abs(found[name] - expected[name]) <= slack[name] for name in expected)
    check(what, good, {name: round(value, 2) for name, value in found.items()})


def check_queries(prometheus: str) -> None:
    [(_, guess)] = query(
        prometheus, shorten('rate(jouletap_energy_joules_total{domain="estimate"}[1m])')
    )
    expected = expectations(guess)
    dashboard = json.loads(DASHBOARD.read_text())
    shipped = [(p["title"], target["expr"]) for p in dashboard["panels"] for target in p["targets"]]
    shipped += [(name, name) for name in re.findall(r"record: (\S+)", RULES.read_text())]

    check("the estimate", guess > 0, f"{guess:.1f} W")
    check("panels and rules", {name for name, _ in shipped} == expected.keys(), len(shipped))
    for name, expression in shipped:
        series = query(prometheus, shorten(expression))
        check_series(name, series, *expected[name])
        if name != expression and any(
            (labels.get("estimated") == "true") != ("note" in labels) for labels, _ in series
        ):
            check(f"{name} marks estimates", False, series)

    variable = dashboard["templating"]["list"][1]["query"]
    metric, label = re.findall(r"label_values\((\w+), (\w+)\)", variable)[0]
    check_series(variable, query(prometheus, metric), label, {"n1": 1, "n2": 1, "vm": 1}, 0)

    manual = (PROJECT / "docs/prometheus.md").read_text()
    [examples] = re.findall(r"```promql\n(.*?)```", manual, re.DOTALL)
    for example in examples.split("\n\n"):
        count = len(query(prometheus, shorten(example)))
        check(f"the manual's {example.splitlines()[0]}", count > 0, f"{count} series")
    resets = query(prometheus, "resets(jouletap_energy_joules_total[1h]) > 0")
    resets += query(prometheus, "resets(jouletap_cgroup_energy_joules_total[1h]) > 0")
    check("counters that fell", not resets, resets)


def main(build: Path) -> None:
    serve = [build / "jouletap", "serve", "--listen", "127.0.0.1:0"]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jouletap-")))
        node = stack.enter_context(server(serve, folder / "node", JOULETAP_IDLE=f"{IDLE}W"))
        vm = stack.enter_context(
            server([build / "tests/sim/simulate", "vm", *serve, *lock_up(folder)], folder / "vm")
        )
        command: list[object] = [
            "prometheus",
            "--web.listen-address=127.0.0.1:0",
            f"--config.file={configure(folder, {'n1': node, 'n2': node, 'vm': vm})}",
            f"--storage.tsdb.path={folder}/data",
        ]
        prometheus = stack.enter_context(server(command, folder / "prometheus"))

        await_cgroups(prometheus)
        promtool("check", "rules", RULES)
        promtool("check", "metrics", text=get(node, "/metrics"))
        curl = ["curl", "--noproxy", "*", "--cacert", "cert.pem", "-sf", f"https://{vm}/metrics"]
        bearer = ["--oauth2-bearer", (folder / "token").read_text().strip()]
        promtool("check", "metrics", text=subprocess.check_output(curl + bearer, cwd=folder))
        check_increase(prometheus)
        time.sleep(WINDOW - 2)  # until the window holds only the steady load
        check_queries(prometheus)
        admitted = {"jouletap": 1, "wrong-token": 0, "plain-http": 0}
        ever_up = query(prometheus, 'max_over_time(up{instance="vm"}[1h])')
        check_series("scrapes with TLS and a token", ever_up, "job", admitted, 0)
    sys.exit(f"failed: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
