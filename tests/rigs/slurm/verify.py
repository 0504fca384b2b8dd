"""Compares what Slurm's commands and --energy say with the simulator's truth.

Slurm's edges of a step lie between those that its tasks see and those that this script sees. So
each figure is held to 2 % around the truth between those two, however slow the machine is.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import SYSROOT, Cluster, isolate, skip, wait_for

NODES = ("n1", "n2")
PARTS = ("cpu0", "cpu1")  # at 100 W each, on counters that wrap at 256 J
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")

SETTINGS = """
PluginDir={slurm_plugins}:/run/plugins
AcctGatherEnergyType=acct_gather_energy/jouletap
AcctGatherNodeFreq=1
JobAcctGatherType=jobacct_gather/{gather}
PrologFlags=Contain
AccountingStorageType=accounting_storage/slurmdbd
SrunPortRange=60001-60100
GresTypes=gpu
"""
DATABASE = """
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
"""
# Notes the node's truth, waits for the file "go", and notes it again. Odd tasks leave at once.
TASK = f"""
[ $((SLURM_LOCALID % 2)) = 1 ] && exit
cat {SYSROOT}/truth/cpu0 {SYSROOT}/truth/cpu1 > begin.$$ && mv begin.$$ begin.$SLURMD_NODENAME
until [ -e go ]; do sleep 0.05; done
cat {SYSROOT}/truth/cpu0 {SYSROOT}/truth/cpu1 > end.$SLURMD_NODENAME
"""

failures: list[str] = []


def check(what: str, good: object, found: object) -> None:
    print(f"  {'ok' if good else 'FAILED':6} {what}: {found}", flush=True)
    if not good:
        failures.append(what)


def check_joules(what: str, joules: float, inner: float, outer: float) -> None:
    found = f"{joules:.0f} J, where the truth is {inner:.0f} to {outer:.0f} J"
    check(what, 0.98 * inner <= joules <= 1.02 * outer, found)


def figure(text: str, before: str, unit: str) -> float:
    """The first number in this unit that follows the pattern."""
    found = re.search(rf"{before}~?([\d.]+)(?: \+/- [\d.]+)? ([km]?){unit}", text)
    if not found:
        raise AssertionError(f"no {before!r} in {text!r}")
    return float(found[1]) * {"k": 1e3, "m": 1e-3, "": 1}[found[2]]


class Site(Cluster):
    """With accounting, and both plug-ins where any user can load them."""

    def __init__(self, build: str, second: str = "services", gather: str = "linux") -> None:
        prefix = os.environ.get("SLURM_PREFIX")
        plugins = f"{prefix}/lib/slurm" if prefix else next(Path("/usr/lib").glob("*/slurm-wlm"))
        settings = SETTINGS.format(slurm_plugins=plugins, gather=gather)
        super().__init__(build, ["services", second], settings, "optional spank_jouletap.so\n")

    def start_basics(self) -> None:
        super().start_basics()
        self.run("mkdir", "/run/plugins", "/run/database")
        for file in [*self.build.glob("*_jouletap.so"), self.program("srun")]:
            shutil.copy(file, "/run/plugins")
        database = ["--no-defaults", "--user=root", "--datadir=/run/database"]
        database += ["--innodb-log-file-size=8M"]
        # Slurm's accounts need stored procedures, and those need the system's tables.
        self.run("mariadb-install-db", *database, "--force", "--skip-test-db")
        self.start(
            "mariadbd",
            *("mariadbd", *database, "--skip-grant-tables"),
            *("--socket=/run/database/socket", "--bind-address=127.0.0.1"),
        )
        self.await_port(3306)
        self.write("slurmdbd.conf", DATABASE).chmod(0o600)
        self.start("slurmdbd", self.program("slurmdbd"), "-D")
        self.await_port(6819)
        self.run("sacctmgr", "--immediate", "add", "cluster", "rig")

    def serve(self, node: str, *options: str) -> None:
        """Starts the node's service, after stopping the one that it has."""
        if old := self.daemons.pop(f"serve-{node}", None):
            old.terminate()
            old.wait()
        self.start(f"serve-{node}", *self.on(node), self.build / "jouletap", "serve", *options)
        table = ["test", "-e", "/run/jouletap/live"]
        wait_for("serve", lambda: self.run(*self.on(node), *table, check=False).returncode == 0)

    def set_watts(self, node: str, watts: int) -> None:
        self.run(*self.on(node), "sh", "-c", f"echo {watts - 100} > {SYSROOT}/watts/cpu0")

    def all_truth(self) -> float:
        return sum(self.truth(node, *PARTS) for node in NODES)

    def noted(self, edge: str) -> float:
        """The truth as the tasks saw it."""
        texts = [(self.folder / f"{edge}.{node}").read_text() for node in NODES]
        return sum(map(float, " ".join(texts).split()))

    def await_tasks(self) -> None:
        wait_for("tasks", lambda: all((self.folder / f"begin.{n}").exists() for n in NODES))

    def await_end(self) -> None:
        wait_for("the end of all jobs", lambda: not self.run("squeue", "-h").stdout)

    def forget_tasks(self) -> None:
        for file in [*self.folder.glob("begin.*"), self.folder / "go"]:
            file.unlink()

    def srun(self, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        command = (*AS_NOBODY, "/run/plugins/srun", "--energy", *arguments)
        return self.run(*command, check=False, **variables)

    def watts(self, node: str, name: str = "CurrentWatts") -> str:
        return self.run("scontrol", "show", "node", node).stdout.split(f"{name}=")[1].split()[0]

    def await_watts(self, node: str, truth: int | None) -> None:
        """The controller asks its nodes once a second or so."""
        good = [str(truth + error) for error in range(-4, 5)] if truth else ["n/s", "n/a"]
        wait_for(f"CurrentWatts={truth}", lambda: self.watts(node) in good)
        print(f"  ok     CurrentWatts of {node}: {self.watts(node)}")

    def accounted(self, job: int) -> dict[str, str]:
        """sacct's energy for the job and each of its steps, once all have ended."""

        def rows() -> list[list[str]]:
            fields = "JobID,State,ConsumedEnergyRaw"
            lines = self.run("sacct", "-nP", "-j", job, "-o", fields).stdout.splitlines()
            return [line.split("|") for line in lines]

        wait_for("sacct", lambda: [row[1] in ("COMPLETED", "FAILED") for row in rows()] == [1] * 3)
        return {row[0]: row[2] for row in rows()}


def long_job(site: Site, pool: ThreadPoolExecutor) -> None:
    """Job 1: four wraps of each counter, a restart of the service, and a rise to 260 W on n1."""
    before = site.all_truth()
    job = pool.submit(site.srun, "-N2", "-n4", "--exclusive", "sh", "-c", TASK)
    site.await_tasks()
    time.sleep(3)
    site.serve("n1")
    time.sleep(3)

    inner = site.all_truth() - site.noted("begin")
    so_far = site.run("sstat", "-nP", "-j", "1.0", "-o", "ConsumedEnergyRaw").stdout
    check_joules("sstat", float(so_far), inner, site.all_truth() - before)

    mean_before = site.watts("n1", "AveWatts")
    site.set_watts("n1", 260)
    time.sleep(4)
    site.await_watts("n1", 260)
    mean = site.watts("n1", "AveWatts")
    check("AveWatts before", abs(int(mean_before) - 200) <= 4, f"{mean_before} W of 200 W")
    check("AveWatts moves", 205 < int(mean) < 255, f"{mean} W")

    site.write("go", "")
    text = job.result().stderr
    site.await_end()
    inner, outer = site.noted("end") - site.noted("begin"), site.all_truth() - before
    site.set_watts("n1", 200)
    site.forget_tasks()
    for name, joules in site.accounted(1).items():
        check_joules(f"sacct {name}", float(joules), inner, outer)
    check("one line for the step", text.count("step 1.0") == 1 and "gap)" in text, text.strip())
    check_joules("srun --energy", figure(text, "on 2 nodes: ", "J"), inner, outer)
    check("its peak", abs(figure(text, "peak ", "W on n1") - 260) <= 13, "260 W on n1")


def batch_job(site: Site) -> None:
    """Job 2: two steps at once on both nodes, then a second with none. Each joule counts once."""
    site.write("task", TASK)
    script = "srun --overlap sleep 2 & srun --overlap sh task; wait; sleep 1"
    options = ["--energy", "-N2", "--hold", "--output=batch.out"]
    site.run("sbatch", *options, "--wrap", script)
    # A cgroup of the job's on n1, as Slurm would make it if the rig could let it.
    cgroup = "mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir -p slurm/job_2"
    cgroup += (
        "; echo cpu > cgroup.controllers; echo usage_usec 0 | tee cpu.stat slurm/job_2/cpu.stat"
    )
    site.run(*site.on("n1"), "sh", "-ec", cgroup)
    before = site.all_truth()
    site.run("scontrol", "release", 2)
    site.await_tasks()
    time.sleep(2)
    site.write("go", "")
    site.await_end()

    text = (site.folder / "batch.out").read_text()
    inner, outer = site.noted("end") - site.noted("begin") + 400, site.all_truth() - before
    site.forget_tasks()
    subjects = sorted(re.findall(r"^jouletap: +(step \S+|job 2|on n1 alone)", text, re.MULTILINE))
    check("sbatch", subjects == ["job 2", "on n1 alone", "step 2.0", "step 2.1"], f"\n{text}")
    check_joules("the job", figure(text, "2 nodes, steps included: ", "J"), inner, outer)
    # Its joules end at the digit where their bound does, which may be the hundreds.
    alone = figure(text, "alone: .* in ", "s") * figure(text, "alone: .* mean ", "W")
    check_joules("its first node", alone, inner / 2, outer / 2)
    check("its share is its cgroup's", "job's share: ~" in text, "on one CPU of four")


def shared_node(site: Site, pool: ThreadPoolExecutor) -> None:
    """Jobs 3 and 4 share n1, without cgroups, and the second works."""
    before = site.truth("n1", *PARTS)
    wait = "touch begin.n1; until [ -e go ]; do sleep 0.2; done"
    idler = pool.submit(site.srun, "-w", "n1", "sh", "-c", wait)
    wait_for("the idler", (site.folder / "begin.n1").exists)
    spin = "timeout 2 sh -c 'while :; do :; done'; exit 3"
    site.set_watts("n1", 280)
    worker = site.srun("-w", "n1", "--export=NONE", "/bin/sh", "-c", spin)
    site.set_watts("n1", 200)
    site.write("go", "")
    shares = [figure(job.stderr, "step's share: ", "J") for job in (worker, idler.result())]
    site.forget_tasks()
    total = figure(worker.stderr, "on n1: ", "J")
    check("shares", 3 * shares[1] < shares[0] <= total, f"{shares} J of {total} J")
    check("a failed task's status", worker.returncode == 3, worker.returncode)
    site.await_end()
    node = site.truth("n1", *PARTS) - before
    billed = [float(site.accounted(job)[str(job)]) for job in (3, 4)]
    check("sacct has each joule once", sum(billed) <= node, f"{billed} J of {node:.0f} J")
    check("the worker has half the idle power, and more", billed[1] > 2 * 100 + 10, billed[1])


def bad_input(site: Site) -> None:
    """Job 5 finds only an estimate on n2, job 6 loses the service there, and job 7 finds none."""
    site.serve("n2", "--source", "estimate")
    result = site.srun("-N2", "sleep", 1, JOULETAP_SOURCES="powercap,estimate")
    good = "on n2: no value" in result.stderr and "on 1 of 2 nodes" in result.stderr
    check("an estimate", result.returncode == 0 and good, f"\n{result.stderr}")
    site.await_watts("n2", None)

    site.serve("n2")
    site.await_watts("n2", 200)
    service = site.daemons.pop("serve-n2")
    # Killed, it leaves its table behind.
    kill = f"kill -KILL -{service.pid}; sleep 1.5"
    for command in (kill, "true"):
        result = site.run("srun", "--energy", "-w", "n2", "sh", "-c", command)
        check("no service", "no value" in result.stderr, result.stderr.strip())
    site.await_watts("n2", None)
    for job in (5, 6, 7):
        joules = site.accounted(job)[f"{job}.0"]
        check(f"sacct {job}.0 has no value", joules == "", repr(joules))
    check("no node is drained", site.is_idle(), site.run("sinfo", "-ho", "%N %t").stdout.strip())


def main() -> None:
    if not shutil.which("mariadbd", path="/usr/sbin"):
        skip("needs the packages in tools/packages/rigs/slurm.txt")
    isolate()
    with ThreadPoolExecutor() as pool, Site(sys.argv[1]) as site:
        print(f"  {site.run('sinfo', '--version').stdout.strip()}")
        for node in NODES:
            site.serve(node)
        long_job(site, pool)
        batch_job(site)
        shared_node(site, pool)
        bad_input(site)
        if failures:
            raise AssertionError(failures)


if __name__ == "__main__":
    main()
