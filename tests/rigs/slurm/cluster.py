"""A real Slurm cluster whose nodes are simulated machines, for rigs. It needs root.

    isolate()
    with Cluster(build, ["quick_wrap", "two_sockets"]) as cluster:
        print(cluster.run("srun", "-N2", "hostname").stdout)

The nodes n1, n2... have four CPUs each, and their own host name, boot id, /dev/shm, folders in
/run and machine. JOULETAP_SYSROOT names that machine in every job. All share cluster.folder.

Slurm is Debian's, unless SLURM_PREFIX names one that was configured with --enable-multiple-slurmd.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
PACKAGES = ("munge", "slurm-client", "slurmctld", "slurmd", "slurmdbd")
SYSROOT = Path("/run/machine")
PATIENCE = 120  # seconds; only a failing rig waits this long
SKIPPED = 77

CONFIGURATION = """
ClusterName=rig
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation={self.folder}/state
SlurmdSpoolDir={self.folder}/spool-%n
SlurmdPidFile={self.folder}/%n.pid
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MailProg=/bin/true
ProctrackType=proctrack/{self.proctrack}
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=n[1-{count}] Port=[17001-1700{count}] {self.resources}
PartitionName=all Nodes=ALL Default=YES
"""

# These wrap a command, before and after the simulator does. The first takes the node's name.
BECOME_HOST = """
hostname "$0"
mount --bind "$0.boot_id" /proc/sys/kernel/random/boot_id
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o mode=700 tmpfs /run/jouletap-slurm
exec "$@"
"""
MOUNT_MACHINE = f"""
mkdir -p "$JOULETAP_SYSROOT/run/jouletap"
mount --bind "$JOULETAP_SYSROOT/run/jouletap" /run/jouletap
mount --rbind "$JOULETAP_SYSROOT" {SYSROOT}
exec "$@"
"""


def skip(reason: str) -> None:
    print(reason)
    sys.exit(SKIPPED)


def isolate() -> None:
    """Starts this script again with a network, mounts and processes of its own.

    So nothing listens beyond a private loopback, and nothing outlives the script.
    """
    if os.getppid() == 1 and "SLURM_RIG_PATH" in os.environ:
        return
    unshare = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", "--uts"]
    if os.geteuid() != 0 or subprocess.run([*unshare, "true"], check=False).returncode:
        skip("needs root, and the right to make namespaces")
    roots = [os.environ["SLURM_PREFIX"]] if "SLURM_PREFIX" in os.environ else []
    for package in PACKAGES:
        unpack = [PROJECT / "tools/debian-package", package]
        result = subprocess.run(unpack, stdout=subprocess.PIPE, text=True, check=False)
        if result.returncode:
            sys.exit(result.returncode)
        roots.append(f"{result.stdout.strip()}/usr")
    folders = [f"{root}/{folder}" for root in [*roots, "/usr"] for folder in ("bin", "sbin")]
    os.environ["SLURM_RIG_PATH"] = ":".join([*folders, os.environ["PATH"]])
    reaper = ["sh", "-c", '"$@"; exit $?', "sh"]
    os.execvp("unshare", [*unshare, *reaper, sys.executable, "-B", *sys.argv])


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.05)


class Cluster:
    """`settings` are further lines of slurm.conf, and `plugstack` is plugstack.conf."""

    proctrack = "linuxproc"
    resources = "CPUs=4"

    def __init__(
        self, build: Path | str, machines: Sequence[str], settings: str = "", plugstack: str = ""
    ) -> None:
        self.build = Path(build).resolve()
        self.machines = {f"n{i}": machine for i, machine in enumerate(machines, 1)}
        self.folder = Path(tempfile.mkdtemp(prefix="jouletap-slurm-"))
        self.folder.chmod(0o1777)
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        self.environment = {
            "PATH": os.environ["SLURM_RIG_PATH"],
            "LC_ALL": "C.UTF-8",
            "TMPDIR": str(self.folder),
            "SLURM_CONF": str(self.folder / "slurm.conf"),
            "JOULETAP_SYSROOT": str(SYSROOT),
        }
        self.write("slurm.conf", CONFIGURATION.format(self=self, count=len(machines)) + settings)
        self.write("plugstack.conf", plugstack)
        if "SLURM_PREFIX" in os.environ:
            self.write("cgroup.conf", "CgroupPlugin=disabled\n")

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def program(self, name: str) -> str:
        """Debian's daemons have a suffix until they are installed, and misbehave under it."""
        path = self.environment["PATH"]
        found = [shutil.which(candidate, path=path) for candidate in (name, f"{name}-wlm")]
        link = self.folder / name
        if not link.exists():
            link.symlink_to(next(filter(None, found)))
        return str(link)

    def run(
        self, *command: object, check: bool = True, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command in the shared folder, as on a login node."""
        result = subprocess.run(
            [str(word) for word in command],
            env={**self.environment, **variables},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        if check and result.returncode:
            raise RuntimeError(f"{command} ended with {result.returncode}: {result.stderr}")
        return result

    def start(self, name: str, *command: object) -> subprocess.Popen[bytes]:
        """Starts a daemon, which writes to NAME.log."""
        with (self.folder / f"{name}.log").open("a") as log:
            self.daemons[name] = subprocess.Popen(
                [str(word) for word in command],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.daemons[name]

    def on(self, node: str) -> list[str]:
        """Put before a command, runs it on a node and outside Slurm."""
        pid = (self.folder / f"{node}.pid").read_text().strip()
        return ["nsenter", "--target", pid, "--mount", "--uts", f"--wdns={self.folder}"]

    def truth(self, node: str, *parts: str) -> float:
        """The true joules of these parts of a node's machine, so far."""
        files = [SYSROOT / "truth" / part for part in parts]
        return sum(map(float, self.run(*self.on(node), "cat", *files).stdout.split()))

    def start_basics(self) -> None:
        hosts = self.write("hosts", f"127.0.0.1 localhost login {' '.join(self.machines)}\n")
        self.run("hostname", "login")
        self.run("ip", "link", "set", "lo", "up")
        # With 127.0.0.1 as its only address, a host resolves no name for Slurm.
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        self.run("mount", "--bind", hosts, "/etc/hosts")
        self.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
        self.run("mkdir", "/run/munge", "/run/jouletap", "/run/jouletap-slurm", SYSROOT)
        self.run("mungekey", "--create", "--keyfile=/run/munge/key")
        self.start("munged", "munged", "-Ff", "--key-file=/run/munge/key", "--seed-file=seed")
        wait_for("munged", lambda: self.run("munge", "-n", check=False).returncode == 0)

    def start_node(self, node: str) -> None:
        self.write(f"{node}.boot_id", f"{uuid.uuid4()}\n")
        self.start(
            node,
            *("unshare", "--uts", "--mount", "sh", "-ec", BECOME_HOST, node),
            *(self.build / "tests/sim/simulate", self.machines[node], "--"),
            *("sh", "-ec", MOUNT_MACHINE, "sh"),
            *(self.program("slurmd"), "-D", "-N", node, "-d", self.program("slurmstepd")),
        )

    def check_daemons(self) -> None:
        for name, daemon in self.daemons.items():
            if daemon.poll() == SKIPPED:
                skip("needs FUSE")
            if daemon.returncode is not None:
                raise RuntimeError(f"{name} ended with {daemon.returncode}")

    def await_port(self, port: int) -> None:
        def listens() -> str:
            self.check_daemons()
            return self.run("ss", "-Hltn", f"sport = {port}").stdout

        wait_for(f"port {port}", listens)

    def is_idle(self) -> bool:
        self.check_daemons()
        return self.run("sinfo", "-ho", "%t", check=False).stdout == "idle\n"

    def __enter__(self) -> Cluster:
        try:
            self.start_basics()
            self.start("slurmctld", self.program("slurmctld"), "-D")
            # A node that finds no controller waits a second before it tries again.
            self.await_port(6817)
            for node in self.machines:
                self.start_node(node)
            wait_for("idle nodes", self.is_idle)
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Shows the logs after a failure. The daemons end with the namespace."""
        if failure and issubclass(failure, Exception):
            for log in sorted(self.folder.glob("*.log")):
                print(f"---- {log.name}", *log.read_text().splitlines()[-20:], sep="\n")
        for daemon in reversed(self.daemons.values()):
            if daemon.poll() is None:
                os.killpg(daemon.pid, signal.SIGKILL)
                daemon.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
