"""Limits come back, whoever dies and whenever."""

import errno
import itertools
import os
import shutil
import signal

from machine import JOURNALS, OPAL, ZONES, LimitTest, as_options
from support import wait_for

LIMITS = ("cpu=99W", "cpu-clock=1GHz", "gpu=250W", "gpu-clock=1GHz", "node=2kW")


class Restoring(LimitTest):
    def setUp(self):
        super().setUp()
        self.add_package("intel-rapl:0", "package-0", enabled=0)
        self.add_cpus((0, 3000))
        self.add_nvidia(1)
        self.add_opal()
        self.found = self.settings()

    def assert_restored(self):
        self.await_guardians()
        self.assertEqual((self.changes(self.found), self.journals()), ({}, []))

    def guardian(self):
        return self.listing()["leases"][0]["guardian_pid"]

    def orphan(self):
        run = self.hold(*LIMITS)
        os.kill(self.guardian(), signal.SIGKILL)
        os.killpg(run.pid, signal.SIGKILL)
        self.finish(run)
        self.await_guardians()
        self.assertEqual(len(self.changes(self.found)), 8)

    def kill_at_every_step(self, victims, afterwards):
        """Returns at how many steps `afterwards` found something set."""
        steps, guardian, caught = self.folder / "steps", self.folder / "guardian", 0
        script = ("KILL_GROUP=$$ " if "group" in victims else "") + 'LD_PRELOAD=$0 exec "$@"'
        for step in itertools.count(1):
            steps.write_bytes(b"")
            guardian.write_bytes(b"")
            shutil.rmtree(self.sysroot / "run", ignore_errors=True)
            environment = self.meddle(STEPS=steps, KILL_AT=step)
            if "guardian" in victims:
                environment["KILL_GUARDIAN"] = str(guardian)
            shell = ["sh", "-c", script, environment.pop("LD_PRELOAD")]
            self.execute(
                [*shell, self.program, "run", *as_options(LIMITS), "true"], env=environment
            )
            self.await_guardians()
            caught += bool(self.changes(self.found))
            afterwards()
            with self.subTest(step=step):
                self.assert_restored()
            if steps.stat().st_size < step:
                self.assertGreater(step, 60)
                return caught
        return None

    def test_the_process_group_is_killed_at_every_step(self):
        self.kill_at_every_step({"group"}, lambda: None)

    def test_the_guardian_is_killed_at_every_step(self):
        self.kill_at_every_step({"guardian"}, lambda: None)

    def test_both_are_killed_at_every_step_and_the_next_run_restores(self):
        caught = self.kill_at_every_step(
            {"group", "guardian"}, lambda: self.jouletap("run", "true")
        )
        self.assertGreater(caught, 40)

    def test_any_signal(self):
        harmless = {"CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH"}
        for number in signal.Signals:
            if number.name[3:] not in harmless:
                with self.subTest(number.name):
                    run = self.hold(*LIMITS)
                    os.killpg(run.pid, number)
                    self.assertEqual(run.wait(), -number)
                    self.assert_restored()

    def test_a_command_that_cannot_start_or_leaves_a_child(self):
        self.assertEqual(self.jouletap("run", *as_options(LIMITS), "./missing").returncode, 127)
        self.assert_restored()
        run = self.hold(*LIMITS)
        run.kill()  # the command lives on
        self.assert_restored()
        self.finish(run, "0\n")

    def test_only_sigterm_ends_the_guardian_and_the_result_tells(self):
        run = self.hold(*LIMITS)
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1:
            os.kill(self.guardian(), number)
        self.assertEqual(len(self.changes(self.found)), 8)
        os.kill(self.guardian(), signal.SIGTERM)
        self.assert_restored()
        self.assertIn("did not last", self.end(run))
        self.assertEqual([limit["changed"] for limit in self.load()["limits"]], [True] * 5)

    def test_a_dead_lease_is_shown_and_restored_on_request(self):
        self.orphan()
        self.assertIn("guardian has died", self.jouletap("limits").stdout)
        self.assertEqual([lease["orphaned"] for lease in self.listing()["leases"]], [True] * 5)
        self.assertIn("undid cpu/0=99W", self.jouletap("limits", "--restore").stdout)
        self.assert_restored()

    def test_the_next_lease_restores_what_the_first_had_found(self):
        self.orphan()
        result = self.jouletap("run", "--limit=gpu=400W", "cat", self.sysroot / "nvml/0/limit")
        self.assertEqual(result.stdout, "400000")
        self.assertIn("which a run that was killed had left", result.stderr)
        self.assert_restored()

    def test_a_live_lease_is_not_restored(self):
        run = self.hold(*LIMITS)
        self.assertEqual(len(self.listing("--restore")["leases"]), 5)
        self.assertEqual(len(self.changes(self.found)), 8)
        self.end(run)

    def test_one_failure_does_not_stop_the_other_restores(self):
        run = self.hold(*LIMITS)
        self.write("nvml/0/writes.error", "15")
        result = self.finish(run, "0\n")
        self.assertEqual(result.returncode, 125)
        self.assertRegex(result.stderr, "may still be in force: NVML says: the GPU is lost")
        self.await_guardians()
        (self.sysroot / "nvml/0/writes.error").unlink()
        self.assertEqual(set(self.changes(self.found)), {"0/limit", "0/locked_clock"})
        self.listing("--restore")
        self.assert_restored()

    def test_a_restore_that_fails_keeps_its_journal_and_bars_the_device(self):
        self.orphan()
        broken = self.meddle(REFUSED="powercap-current", REFUSAL=errno.EIO)
        self.assert_refused(self.jouletap("limits", "--restore", env=broken), 1, "node=2000W may")
        self.assertEqual(
            self.jouletap("run", "--limit=node=1kW", "true", env=broken).returncode, 125
        )
        self.assertEqual(self.journals(), ["node"])
        self.listing("--restore")
        self.assert_restored()

    def test_a_journal_of_an_earlier_boot_is_void(self):
        self.orphan()
        self.write("proc/sys/kernel/random/boot_id", "another\n")
        self.fill(OPAL, powercap__current=1500)
        self.assertEqual(self.listing("--restore")["leases"], [])
        self.assertEqual(self.changes(self.found)["system-powercap/powercap-current"], 1500)

    def test_a_journal_cannot_name_another_file(self):
        other = f"/{ZONES}/intel-rapl:0/energy_uj"
        self.write(f"{JOURNALS}/node", f"node=2000W\n\n0 1 1\n7 {other}\n")
        self.assert_refused(self.jouletap("limits", "--restore"), 1, "energy_uj")
        self.assertEqual(self.changes(self.found), {})

    def test_ranks_and_their_keeper_are_killed(self):
        ranks = [self.begin(self.slurm(rank), *as_options(LIMITS)) for rank in (0, 1)]
        first = self.guardian()
        signal.pidfd_send_signal(self.keeper_of(ranks[0]), signal.SIGKILL)
        wait_for(
            lambda: [one["guardian_pid"] != first for one in self.listing()["leases"]] == [True] * 5
        )
        for rank in ranks:
            os.killpg(rank.pid, signal.SIGKILL)
        wait_for(lambda: not self.journals())
        self.assert_restored()
