"""Three users' jobs share a node, under Slurm's cgroup plug-ins. Then the manual's report is run.

Slurm's cgroups are all under one that is made here and removed again, which it takes for the root.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cluster import PROJECT, isolate, skip, wait_for
from verify import PARTS, Site, check, check_joules, failures

CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = ("cpuacct", "freezer", "memory")
IDLE, BUSY = 200, 280  # watts
ACCOUNTS = {"daemon": "physics", "bin": "physics", "nobody": "biology"}

WAIT = "touch begin.$SLURM_JOB_ID; until [ -e go ]; do sleep 0.2; done"
SPIN = "until [ -e go ]; do :; done"
# An orphan's work is the job's only by its cgroup.
WORK = f"({SPIN} &); {WAIT}" if sys.argv[-1] == "cgroup" else f"{SPIN} & {WAIT}"


def own_cgroups() -> list[Path]:
    """Where this process is in each of the controllers, if all are of version 1."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    paths = {name: path.lstrip("/") for _, names, path in lines for name in names.split(",")}
    found = [CGROUPS / name / paths[name] for name in CONTROLLERS if name in paths]
    usable = len(found) == len(CONTROLLERS) and all(os.access(f, os.W_OK) for f in found)
    return found if usable else []


@contextmanager
def child_cgroup(parent: Path) -> Iterator[Path]:
    def remove() -> bool:
        command = ["find", str(child), "-depth", "-type", "d", "-delete"]
        subprocess.run(command, capture_output=True, check=False)
        return not child.exists()

    child = parent / f"jouletap-rig-{os.getpid()}"
    child.mkdir()
    try:
        yield child
    finally:
        wait_for(f"the removal of {child}", remove)


def run_in_cgroups(parents: list[Path]) -> int:
    """Starts this script again, where those cgroups' new children are all that it sees."""
    with ExitStack() as stack:
        children = [stack.enter_context(child_cgroup(parent)) for parent in parents]
        script = [f"echo $$ >{child}/cgroup.procs" for child in children]
        script += ["mount -t tmpfs tmpfs /run"]
        for name, child in zip(CONTROLLERS, children):
            script += [f"mkdir /run/{name}", f"mount --bind {child} /run/{name}"]
        script += [f"mount --rbind /run {CGROUPS}", 'exec unshare --cgroup "$@"']
        command = ["unshare", "--mount", "sh", "-ec", "\n".join(script), "sh"]
        again = [sys.executable, "-B", *sys.argv, "cgroup"]
        return subprocess.run([*command, *again], check=False).returncode


def has_steps() -> bool:
    return subprocess.run(["pgrep", "slurmstepd"], capture_output=True, check=False).returncode == 0


class SharedSite(Site):
    """The node n2 has four GPUs, whose users nothing tells."""

    resources = "CPUs=4 Gres=gpu:model:2"

    def __init__(self, build: str, cgroups: bool) -> None:
        if cgroups:
            self.proctrack = "cgroup"
        super().__init__(build, "mi250x", "cgroup" if cgroups else "linux")
        if cgroups:
            self.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        self.write("gres.conf", "Name=gpu Type=model File=/dev/zero,/dev/full\n")
        self.environment["JOULETAP_IDLE"] = f"cpu={IDLE}W"
        self.begin_hour()

    def begin_hour(self) -> None:
        """Moves what starts from now on to a time zone in which an hour has just begun."""
        self.environment["TZ"] = time.strftime("RIG0:%M:%S", time.gmtime())

    def start_basics(self) -> None:
        super().start_basics()
        for account in set(ACCOUNTS.values()):
            self.run("sacctmgr", "--immediate", "add", "account", account)
        for user, account in ACCOUNTS.items():
            self.run("sacctmgr", "--immediate", "add", "user", user, f"account={account}")

    def share(self, *jobs: tuple[str, str, str]) -> tuple[list[float], float, float, float]:
        """Runs jobs of a user, options and a script, with five seconds in which all are there.

        Gives their joules, the length of that time, and the joules of n1 in it and in all.
        """
        ids = []
        for user, wants, script in jobs:
            options = ["--parsable", "--hold", "--output=/dev/null", *wants.split()]
            options += [f"--uid={user}", f"--account={ACCOUNTS[user]}"]
            ids.append(self.run("sbatch", *options, "--wrap", script).stdout.strip())
        before = self.truth("n1", *PARTS)
        self.run("scontrol", "release", ",".join(ids))
        while (joules := self.truth("n1", *PARTS)) and not has_steps():
            before = joules
        wait_for("the jobs", lambda: len(list(self.folder.glob("begin.*"))) == len(jobs))
        first, start = self.truth("n1", *PARTS), time.monotonic()
        self.set_watts("n1", BUSY if any(script == WORK for *_, script in jobs) else IDLE)
        if self.proctrack == "cgroup":
            found = list(CGROUPS.glob("cpuacct/slurm*/uid_*/job_*"))
            check("Slurm has made the jobs' cgroups", len(found) >= len(jobs), len(found))
        time.sleep(5)
        self.set_watts("n1", IDLE)
        seconds, inner = time.monotonic() - start, self.truth("n1", *PARTS) - first
        self.write("go", "")
        wait_for("the end of all steps", lambda: not has_steps())
        outer = self.truth("n1", *PARTS) - before
        self.forget_tasks()
        return [float(self.accounted(int(job))[job]) for job in ids], seconds, inner, outer


def four_alike(site: SharedSite) -> dict[str, float]:
    users = ("daemon", "daemon", "bin", "nobody")
    joules, _, inner, outer = site.share(*((user, "-w n1", WAIT) for user in users))
    check_joules(f"four jobs of one CPU, {joules}", sum(joules), inner, outer)
    check("they have no more than the node", sum(joules) <= outer, f"{outer:.0f} J")
    check("each has its quarter", min(joules) >= 0.98 * inner / 4, f"of {inner:.0f} J")
    return {user: sum(j for u, j in zip(users, joules) if u == user) for user in ACCOUNTS}


def large_and_busy(site: SharedSite) -> dict[str, float]:
    jobs = ("bin", "-w n1 -c3", WAIT), ("nobody", "-w n1", WORK)
    (large, busy), seconds, inner, outer = site.share(*jobs)
    idle, edges = IDLE * seconds, outer - inner
    check_joules("three CPUs of four that wait", large, 0.75 * idle, 0.75 * idle + edges)
    # Other work on the real machine takes a part of the power above idle.
    check_joules("one that works", busy, 0.25 * idle + 20, outer - 0.75 * idle)
    check("they have no more than the node", large + busy <= outer, f"{outer:.0f} J")
    return {"bin": large, "nobody": busy}


def two_nodes_with_gpus(site: SharedSite) -> dict[str, float]:
    """One job has n1, and a CPU and a GPU of n2. The other has the rest of n2's CPUs."""
    jobs = ("daemon", "-N2 -n5 -m block --gres=gpu:1", WAIT), ("bin", "-w n2 -c3", WAIT)
    (wide, plain), seconds, inner, outer = site.share(*jobs)
    edges, cpu, gpus = (outer - inner) / IDLE, 150, 860
    least, most = 0.75 * cpu * seconds, (cpu + gpus) * edges
    check_joules("a job without a GPU", plain, least, least + most)
    least = (IDLE + 0.25 * cpu + gpus) * seconds
    check_joules("a job with one, on two nodes", wide, least, least + most + IDLE * edges)
    return {"daemon": wide, "bin": plain}


def report(site: SharedSite, billed: dict[str, float]) -> None:
    """slurmdbd adds up each hour when it is over."""
    [command] = re.findall(r"^sreport .*", (PROJECT / "docs/slurm.md").read_text(), re.MULTILINE)
    database = site.daemons.pop("slurmdbd")
    database.terminate()
    database.wait()
    time.sleep(1)
    site.begin_hour()
    site.start("slurmdbd", site.program("slurmdbd"), "-D")
    site.await_port(6819)
    wait_for("the hour's sums", lambda: "physics" in site.run(*command.split()).stdout)
    text = site.run(*command.split()).stdout
    print(text)
    rows = [line.split() for line in text.splitlines() if re.match(r" +\S+ .* \d+ *$", line)]
    found = {" ".join(row[:-1]): float(row[-1]) for row in rows}
    expected = {f"{account} {user}": billed[user] for user, account in ACCOUNTS.items()}
    expected |= {"physics": billed["daemon"] + billed["bin"], "biology": billed["nobody"]}
    check("sreport", found == {**expected, "root": sum(billed.values())}, found)


def main() -> None:
    if not shutil.which("mariadbd", path="/usr/sbin"):
        skip("needs the packages in tools/packages/rigs/slurm.txt")
    cgroups = sys.argv[-1] == "cgroup"
    if not cgroups and "SLURM_PREFIX" not in os.environ and (parents := own_cgroups()):
        sys.exit(run_in_cgroups(parents))
    isolate()
    with SharedSite(sys.argv[1], cgroups) as site:
        print(f"  with proctrack/{site.proctrack}")
        for node in site.machines:
            site.serve(node)
        bills = [four_alike(site), large_and_busy(site), two_nodes_with_gpus(site)]
        report(site, {user: sum(bill.get(user, 0) for bill in bills) for user in ACCOUNTS})
        if failures:
            raise AssertionError(failures)


if __name__ == "__main__":
    main()
