"""run's share: whose CPU time it counts, and for which targets."""

import os
import signal
import subprocess
import time
from pathlib import Path

from support import BUILD, CommandTest, python

# Each leaves the CPU time that it really used in a file.
SPIN = """
import os, time
def spin(seconds):
    while time.process_time() < seconds:
        pass
    with open("used", "a") as file:
        print(time.process_time(), file=file)
def in_child(work):
    pid = os.fork()
    if pid == 0:
        work()
        os._exit(0)
    return pid
"""
ID = "0123456789abcdef" * 4


class ShareTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()

    def share(self, *arguments):
        _, document = self.with_json("run", *arguments)
        return self.checked(document)

    def checked(self, document):
        share = document["share"]
        parts = share["joules"] + (share["idle_joules"] or 0) + share["others_joules"]
        self.assertAlmostEqual(parts / document["total"]["joules"], 1, places=13)
        return share

    def assert_counts_what_was_used(self, share, slack=0.15):
        used = sum(map(float, (self.folder / "used").read_text().split()))
        self.assertGreaterEqual(share["cpu_seconds"], used - 0.03)
        self.assertLess(share["cpu_seconds"], used + slack)

    def await_following(self, process):
        """Returns once it waits for signals, and so has begun to measure."""
        deadline = time.monotonic() + 3  # not all kernels name the wait
        while "sigtimedwait" not in Path(f"/proc/{process.pid}/wchan").read_text():
            self.assertIsNone(process.poll())
            if time.monotonic() > deadline:
                return
            time.sleep(0.02)


class Command(ShareTest):
    def test_short_lived_children_count_once(self):
        code = "for seconds in [0.01] * 10 + [0.6]: os.waitpid(in_child(lambda: spin(seconds)), 0)"
        code += "\nos.waitpid(in_child(lambda: (spin(0.3), time.sleep(1.1))), 0)\nspin(0)"
        self.assert_counts_what_was_used(self.share(*python(SPIN + code)))

    def test_orphans_count_and_leave_no_zombie(self):
        code = """
reader, writer = os.pipe()
def orphan():
    spin(0.3)
    os.write(writer, b"%d" % os.getpid())
os.waitpid(in_child(lambda: in_child(orphan)), 0)
pid = int(os.read(reader, 20))
while os.path.exists(f"/proc/{pid}"):
    time.sleep(0.01)
spin(0)
"""
        self.assert_counts_what_was_used(self.share(*python(SPIN + code)))

    def test_a_daemon_counts_and_is_not_waited_for(self):
        code = """
reader, writer = os.pipe()
def daemon():
    os.setsid()
    os.closerange(0, 3)
    spin(0.3)
    os.write(writer, b"%d" % os.getpid())
    time.sleep(600)
os.waitpid(in_child(lambda: in_child(daemon)), 0)
open("daemon", "wb").write(os.read(reader, 20))
spin(0)
"""
        share = self.share(*python(SPIN + code))
        os.kill(int((self.folder / "daemon").read_text()), signal.SIGKILL)
        self.assert_counts_what_was_used(share)

    def test_a_job_left_by_the_shell_is_not_the_commands(self):
        script = (
            '"$@" & exec "$0" run --json result.json sh -c "until [ -e used ]; do sleep 0.3; done"'
        )
        result = self.execute(["sh", "-c", script, self.program, *python(SPIN + "spin(0.4)")])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertLess(self.load()["share"]["cpu_seconds"], 0.2)

    def test_other_work_is_warned_of_and_report_agrees(self):
        result, live = self.with_json("run", "-o", "a.jtap", "sleep", "1.2", machine="vm")
        share = self.checked(live)
        self.assertEqual((share["idle_from"], share["busy"]), ("model", True))
        self.assertAlmostEqual(share["others_cpu_seconds"] / live["seconds"], 1, delta=0.25)
        self.assertLess(share["joules"], share["others_joules"] / 10)
        for words in ("%, modelled", "this command", "background work used much"):
            self.assertIn(words, result.stderr)
        self.assertEqual(self.with_json("report", "--html", "a.html", "a.jtap")[1]["share"], share)
        self.assertIn("this command", (self.folder / "a.html").read_text(encoding="utf-8"))
        self.assertIsNone(self.with_json("report", "--from", "0.5s", "a.jtap")[1]["share"])

    def test_idle_power_can_be_given(self):
        _, document = self.with_json("run", "--idle", "0.5W", "sleep", "0.2")
        self.assertEqual(document["share"]["idle_from"], "given")
        watts = document["share"]["idle_joules"] / document["seconds"]
        self.assertAlmostEqual(watts, 0.5, delta=0.1)
        self.assert_refused(self.jouletap("run", "--idle", "lots", "true"), 125, "'lots'")
        self.assert_refused(self.jouletap("run", "--idle", "gpu=9", "true"), 125, "'gpu'")
        self.environment["JOULETAP_IDLE"] = "gpu=9,estimate=0.5"
        self.assertEqual(self.share("sleep", "0.1")["idle_from"], "given")

    def test_a_gpu_goes_to_those_who_use_it(self):
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("this build loads no libraries")
        self.environment["LD_LIBRARY_PATH"] = str(fakes)
        for name, text in (("address", "0000:18:00.0"), ("uuid", "GPU-1"), ("power", "500000")):
            self.write(f"nvml/0/{name}", text)
        users = self.write("nvml/0/processes", "")
        script = f'echo $$ 60 {os.getpid()} 20 >"$0"; sleep 0.6'
        result, document = self.with_json(
            "run", "-a", "--idle", "gpu=100", "sh", "-c", script, users
        )
        self.assertAlmostEqual(self.checked(document)["gpu_joules"] / document["seconds"], 300, -2)
        self.assertRegex(result.stderr, r"GPU use \(\d+ % of it\)")

        # It has ended by the time that NVML is asked, which still names it.
        script = 'sleep 0.5 & echo $! 100 >"$0"; wait; sleep 0.1'
        _, document = self.with_json("run", "--idle", "gpu=100", "sh", "-c", script, users)
        # In a container, an id that names no process could be one of the host's.
        on_host = Path("/proc/self/ns/pid").stat().st_ino == 0xEFFFFFFC
        joules = self.checked(document)["gpu_joules" if on_host else "undivided_joules"]
        self.assertAlmostEqual(joules / document["seconds"], 400, -2)

        self.write("nvml/0/processes.error", "3")
        result, document = self.with_json("run", "--idle", "gpu=100", "sleep", "0.3")
        share = self.checked(document)
        self.assertAlmostEqual(share["undivided_joules"] / document["seconds"], 400, -2)
        self.assertIn("nothing tells who used a GPU", result.stderr)


class Process(ShareTest):
    def test_a_process_counts_from_now_until_it_ends(self):
        code = """
while time.process_time() < 0.3:
    pass
print(flush=True)
input()
os.waitpid(in_child(lambda: spin(0.3)), 0)
"""
        target = self.start(python(SPIN + code), stdin=subprocess.PIPE)
        target.stdout.readline()
        run = self.start([self.program, "run", "--json", "result.json", "--pid", str(target.pid)])
        self.await_following(run)
        print(file=target.stdin, flush=True)
        self.assertIn(f"process {target.pid} was followed for", self.finish(run).stderr)
        document = self.load()
        self.assertIsNone(document["activity"]["cpu_seconds"])
        self.assert_counts_what_was_used(self.checked(document))

    def test_ctrl_c_ends_the_measuring_and_not_the_target(self):
        target = self.start(["sleep", "600"])
        run = self.start([self.program, "run", "--json", "result.json", "-p", str(target.pid)])
        self.await_following(run)
        run.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(run).returncode, 0)
        self.assertEqual(self.load()["share"]["subject"], f"process {target.pid}")
        self.assertIsNone(target.poll())

    def test_bad_targets_are_refused(self):
        for arguments, words in [
            (["--pid", "12x"], "not a process id"),
            (["--pid", "4194304"], "no running process"),
            (["--pid", "1", "--unit", "a"], "second target"),
            (["--unit", "a"], "no cgroups under"),
        ]:
            self.assert_refused(self.jouletap("run", *arguments, "touch", "ran"), 125, words)
        self.assertFalse((self.folder / "ran").exists())


class Cgroup(ShareTest):
    def add_cgroup(self, path, v1=False):
        """Returns a command that adds a quarter of a second to its CPU time."""
        if v1:
            (self.sysroot / "sys/fs/cgroup/cgroup.controllers").unlink(missing_ok=True)
            self.write("sys/fs/cgroup/cpu,cpuacct/cpuacct.usage", "0\n")
            file = self.write(f"sys/fs/cgroup/cpu,cpuacct/{path}/cpuacct.usage", "1000000000\n")
        else:
            self.write("sys/fs/cgroup/cgroup.controllers", "cpu\n")
            file = self.write(f"sys/fs/cgroup/{path}/cpu.stat", "usage_usec 1000000\n")
        later = file.read_text().replace("100", "125", 1)
        return ["sh", "-c", 'printf %s "$1" 1<>"$0"', file, later]

    def test_targets_are_found_by_their_usual_paths(self):
        self.add_cgroup(f"machine.slice/libpod-conmon-{ID}.scope")
        self.add_cgroup("user.slice/user@5.service/db.service")
        for option, name, path, v1 in [
            ("--cgroup", "/sys/fs/cgroup/a b/", "a b", False),
            ("--cgroup", "old", "old", True),
            ("--unit", "db", "system.slice/db.service", False),
            ("--unit", "x.scope", "x.scope", False),
            ("--container", ID[:12], f"machine.slice/libpod-{ID}.scope", False),
            ("--container", ID[::-1], f"docker/{ID[::-1]}", True),
            ("--container", "web", "lxc.payload.web", False),
            ("--slurm-job", "7", "system.slice/slurmstepd.scope/job_7", False),
            ("--slurm-job", "71", "slurm/uid_5/job_71", True),
        ]:
            with self.subTest(path):
                share = self.share(option, name, "--", *self.add_cgroup(path, v1))
                self.assertAlmostEqual(share["cpu_seconds"], 0.25)

    def test_a_container_is_found_under_every_runtime_and_cgroup_driver(self):
        pod = "kubepods-burstable-pod5e1f_77a0.slice"
        for number, pattern in enumerate(
            [
                f"system.slice/containerd.service/{pod}:cri-containerd:ID",
                f"kubepods.slice/kubepods-burstable.slice/{pod}/cri-containerd-ID.scope",
                f"kubepods.slice/kubepods-burstable.slice/{pod}/crio-ID.scope",
                "kubepods/besteffort/pod5e1f-77a0/ID",
                "kubepods/besteffort/pod5e1f-77a0/crio-ID",
                "kubepods/besteffort/pod5e1f-77a0/kata_ID",
                "system.slice/containerd.service/system.slice:docker:ID",
                "system.slice/docker-ID.scope",
                "system.slice/nerdctl-ID.scope",
                "system.slice/web.service/libpod-payload-ID",
                "libpod_parent/libpod-ID",
                "user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope",
            ]
        ):
            its_id = f"{number:04x}{ID[4:]}"
            for neighbour in "crio-conmon-ID.scope", "ID.service", "run-ID-rootfs.mount":
                self.add_cgroup("system.slice/" + neighbour.replace("ID", its_id))
            name = f"containerd://{its_id}" if number % 2 else its_id[:12]
            with self.subTest(pattern):
                command = self.add_cgroup(pattern.replace("ID", its_id))
                share = self.share("--container", name, "--", *command)
                self.assertAlmostEqual(share["cpu_seconds"], 0.25)

    def test_a_container_is_found_by_the_kubelets_names(self):
        links = self.sysroot / "var/log/containers"
        links.mkdir(parents=True)
        paths = []
        for number, names in enumerate(["shop web app", "shop web proxy", "lab train app"] * 2):
            namespace, pod, container = names.split()
            its_id = f"{number:04x}{ID[4:]}"
            log = f"/var/log/pods/{namespace}_{pod}_{pod}-1/{container}/0.log"
            (links / f"{pod}_{namespace}_{container}-{its_id}.log").symlink_to(log)
            if number >= 3:  # the others have been restarted, and only their links are left
                paths.append(f"kubepods/pod{pod}-1/{its_id}")
                self.add_cgroup(paths[-1])
        for name, number in ("web/app", 0), ("proxy", 1), ("train", 2), ("lab/train/app", 2):
            with self.subTest(name):
                share = self.share("--container", name, "--", *self.add_cgroup(paths[number]))
                self.assertAlmostEqual(share["cpu_seconds"], 0.25)
        for name, *words in (
            ("app", "shop/web/app", "lab/train/app", "the whole name"),
            ("shop/web", "shop/web/app", "shop/web/proxy"),
            ("lab", "no container 'lab'", "/var/log/containers"),
            ("shop/app", "no container"),
        ):
            self.assert_refused(self.jouletap("run", "--container", name), 125, *words)

    def test_an_unclear_or_absent_target_is_refused(self):
        self.add_cgroup(f"docker-{ID}.scope")
        self.add_cgroup(f"docker-{ID[:-1]}0.scope")
        self.assert_refused(self.jouletap("run", "--container", ID[:8]), 125, "could be")
        self.assert_refused(self.jouletap("run", "--container", "web"), 125, "its id")
        self.assert_refused(self.jouletap("run", "--slurm-job", "3"), 125, "no Slurm job '3'")

    def test_measuring_ends_when_the_cgroup_empties_and_its_name_stays_text(self):
        name = os.fsdecode(b"a\xff\x1b[2J")
        self.add_cgroup(name)
        events = self.write(f"sys/fs/cgroup/{name}/cgroup.events", "populated 1\n")
        run = self.start([self.program, "run", "--json", "result.json", "--cgroup", name])
        self.await_following(run)
        events.write_text("populated 0\n")
        self.assertIn(r"cgroup a\xff\x1b[2J", self.finish(run).stderr)
        self.assertEqual(self.load()["share"]["subject"], "cgroup a\ufffd\x1b[2J")

    def test_a_real_cgroup_of_either_version(self):
        (self.sysroot / "sys/fs").mkdir(parents=True)
        (self.sysroot / "sys/fs/cgroup").symlink_to("/sys/fs/cgroup")
        mounts = [Path("/sys/fs/cgroup", name) for name in ("", "unified", "cpuacct")]
        mounts = [mount for mount in mounts if os.access(mount / "cgroup.procs", os.W_OK)]
        if not mounts:
            self.skipTest("no cgroup can be made here")
        for mount in mounts:
            cgroup = mount / self.folder.name
            cgroup.mkdir()
            self.addCleanup(cgroup.rmdir)
            join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
            share = self.share("--cgroup", cgroup, "--", *join, *python(SPIN + "spin(0.2)"))
            self.assert_counts_what_was_used(share)
            (self.folder / "used").unlink()
