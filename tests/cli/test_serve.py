"""jouletap serve: its processes, privileges and signals. ../serve tests what it publishes."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import (
    JOULETAP,
    NOBODY,
    SIMULATE,
    SKIPPED,
    CommandTest,
    Json,
    by_name,
    wait_for,
)
from truth import assert_draws

as_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def status_of(pid: int, task: str = ".") -> dict[str, list[str]]:
    # A process's name may be any bytes.
    lines = Path(f"/proc/{pid}/{task}/status").read_text(errors="replace").splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def children_of(pid: int) -> list[int]:
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            status = status_of(int(entry.name))
        except OSError:
            continue
        if status["PPid"] == [str(pid)] and status["State"][0] != "Z":
            found.append(int(entry.name))
    return found


class ServeTest(CommandTest):
    def table(self, name: str = "live") -> Path:
        return self.sysroot / "run/jouletap" / name

    def serve(self, *options: str) -> subprocess.Popen[str]:
        service = self.start([self.program, "serve", *options])
        wait_for(lambda: self.table().exists() or service.poll() is not None)
        self.assertIsNone(service.poll())
        return service

    def stop(self, service: subprocess.Popen[str]) -> str:
        service.terminate()
        result = self.finish(service)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def live(self) -> Json:
        return by_name(self.with_json("doctor", "--source", "live")[1]["sources"])["live"]

    @as_root
    def test_an_ordinary_user_gets_the_true_joules_of_root_only_sensors(self) -> None:
        script = f"""
            echo "$JOULETAP_SYSROOT"
            "{JOULETAP}" serve & read -r _; kill $!; wait $!"""
        machine = self.start([SIMULATE, "quick_wrap", "sh", "-c", script], stdin=subprocess.PIPE)
        assert machine.stdout
        sysroot = machine.stdout.readline().strip()
        if not sysroot and machine.wait() == SKIPPED:
            self.skipTest("cannot mount the simulated machine")
        self.sysroot = Path(sysroot)
        self.environment["JOULETAP_SYSROOT"] = sysroot
        wait_for(self.table().exists)
        for zone in self.sysroot.glob("sys/class/powercap/*"):
            zone.chmod(0o700)
        self.become_ordinary_user()

        result, summary = self.with_json("run", "sleep", "3")
        total = summary["total"]
        self.assertEqual(by_name(summary["domains"])["cpu/1"]["channel"], "live:cpu/1")
        self.assertEqual((total["basis"], total["covers"]), ("components", ["cpu"]))
        assert_draws(total, 200, summary["seconds"])
        self.assertNotIn("denied", result.stderr)
        self.assertEqual(self.finish(machine, "\n").returncode, 0)

    @as_root
    def test_only_the_parent_keeps_privileges_and_it_holds_no_sensor(self) -> None:
        self.add_zone().chmod(0o400)
        service = self.serve("--user", "nobody")
        (collector,) = children_of(service.pid)
        wait_for(lambda: status_of(collector)["Uid"] == [str(NOBODY)] * 4)
        for task in os.listdir(f"/proc/{collector}/task"):
            status = status_of(collector, f"task/{task}")
            self.assertEqual(status["Uid"], [str(NOBODY)] * 4)
            self.assertEqual((int(status["CapPrm"][0], 16), status["Groups"]), (0, []))
        held = [os.readlink(fd) for fd in Path(f"/proc/{service.pid}/fd").iterdir()]
        self.assertFalse([path for path in held if "/sys/" in path])
        self.assertEqual(self.table("lock").stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.stop(service), "")

    @as_root
    def test_the_fast_table_is_for_its_group_alone(self) -> None:
        self.add_zone()
        service = self.serve("--fast-group", "4242")
        wait_for(self.table("live-fast").exists)
        self.become_ordinary_user()
        for groups, period in (([], 0.1), ([4242], 0.01)):
            command = [self.program, "list", "--source", "live", "--json", "result.json", "live:*"]
            self.assertEqual(self.execute(command, extra_groups=groups).returncode, 0)
            self.assertEqual(self.load()["channels"][0]["period_seconds"], period)
        self.stop(service)

    def test_a_second_service_is_refused_and_harms_nothing(self) -> None:
        self.add_zone()
        self.become_ordinary_user()
        if self.user:
            shutil.chown(self.sysroot, self.user)
        service = self.serve()
        self.assert_refused(self.jouletap("serve"), 1, f"already running, as process {service.pid}")
        self.assertEqual(self.live()["state"], "on")
        self.stop(service)
        self.assertFalse(self.table().exists())
        self.assertIn("not running", self.live()["reason"])

    def test_a_collector_that_is_killed_or_hung_up_on_is_replaced(self) -> None:
        self.add_zone()
        service = self.serve()
        for pid, number in (
            (children_of(service.pid)[0], signal.SIGKILL),
            (service.pid, signal.SIGHUP),
        ):
            with self.table().open("rb") as old:
                os.kill(pid, number)
                wait_for(lambda: os.fstat(old.fileno()).st_nlink == 0)
            self.assertEqual(self.live()["state"], "on")
        self.assertIn("ended by signal 9", self.stop(service))

    def test_a_root_only_sensor_that_appears_is_served(self) -> None:
        self.add_zone()
        service = self.serve()
        self.add_zone("intel-rapl:1", "package-1").chmod(0o400)
        wait_for(lambda: b"cpu/1" in self.table().read_bytes())
        _, found = self.with_json("list", "--source", "live")
        self.assertEqual(by_name(found["domains"])["cpu/1"]["channel"], "live:cpu/1")
        self.assertEqual(self.stop(service), "")

    def test_a_stopped_or_killed_service_leaves_a_stale_table_and_can_be_restarted(self) -> None:
        self.add_zone()
        service = self.serve()
        (collector,) = children_of(service.pid)
        os.kill(collector, signal.SIGSTOP)
        wait_for(lambda: "stale" in (self.live()["reason"] or ""))
        os.kill(collector, signal.SIGCONT)
        wait_for(lambda: self.live()["state"] == "on")
        service.kill()
        self.finish(service)  # returns only once the collector has gone too
        wait_for(lambda: "stale" in (self.live()["reason"] or ""))
        told = self.jouletap("run", "--source", "live", "--source", "estimate", "true").stderr
        self.assertRegex(told, r"service +live: .* is stale: jouletap serve has stopped; to start")
        service = self.serve()
        wait_for(lambda: self.live()["state"] == "on")
        self.stop(service)

    def test_doctor_offers_the_service_only_where_a_sensor_is_denied(self) -> None:
        remedy = "sudo systemctl enable --now jouletap"
        counter = self.add_zone()
        (self.sysroot / "run/systemd/system").mkdir(parents=True)
        self.become_ordinary_user()
        self.assertNotIn(remedy, self.jouletap("doctor").stdout)
        counter.chmod(0)
        self.assertIn(remedy, self.jouletap("doctor").stdout)

    def test_a_service_without_a_sensor_says_so(self) -> None:
        self.assertIn("no sensor to serve", self.stop(self.serve("--source", "powercap")))

    def test_refusals(self) -> None:
        self.assert_refused(self.jouletap("serve", "--source", "live"), 2, "cannot read 'live'")
        self.assert_refused(self.jouletap("serve", "--fast-group", "no one"), 1, "no group")
        self.assert_refused(self.jouletap("serve", "--user", "root"), 1, "root")
        self.assert_refused(self.jouletap("serve", "--source", "powrcap"), 1, "'powercap'")
        self.assert_refused(self.jouletap("serve", "--measured-only"), 1, "no energy sensor")
        self.table().parent.chmod(0o777)
        self.assert_refused(self.jouletap("serve"), 1, "nobody else can write")
