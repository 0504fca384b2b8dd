"""Users without root. The test plays systemd, and starts the helper for each connection."""

import contextlib
import grp
import os
import shutil
import signal
import socket
import subprocess
import threading
import unittest

from machine import JOURNALS, MICRO, LimitTest
from support import BUILD, NOBODY, by_name, wait_for

GUARDIAN = BUILD / "jouletap-guardian"
SOCKET = "run/jouletap-limits.socket"
POLICY = "etc/jouletap/limits"


@unittest.skipUnless(os.geteuid() == 0, "needs root, to be two users")
class Helper(LimitTest):
    def setUp(self):
        super().setUp()
        self.add_sockets()
        self.add_opal()
        self.found = self.settings()
        self.group = next(group for group in grp.getgrall() if group.gr_gid not in (0, NOBODY))
        self.member = {"extra_groups": [self.group.gr_gid]}
        (self.sysroot / "run").mkdir()
        self.become_ordinary_user()
        shutil.copy(GUARDIAN, self.folder)

    def allow(self, text="cpu 80W 140W  # no lower\n"):
        self.write(POLICY, f"group {self.group.gr_name}\n\n{text}").chmod(0o644)

    def listen(self):
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind(str(self.sysroot / SOCKET))
        (self.sysroot / SOCKET).chmod(0o666)
        listener.listen()
        helpers = []

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    with listener.accept()[0] as caller:
                        streams = {"stdin": caller, "stderr": subprocess.DEVNULL}
                        command = [GUARDIAN, self.sysroot]
                        helpers.append(subprocess.Popen(command, env=self.environment, **streams))

        def stop():
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
            listener.close()
            for helper in helpers:
                helper.terminate()
                helper.wait()

        thread = threading.Thread(target=accept)
        thread.start()
        self.addCleanup(stop)

    def test_without_a_helper_limits_are_only_shown(self):
        self.assertIn("needs root", self.refusal("cpu=100W"))
        self.assertRegex(self.jouletap("limits").stdout, r"(?s)cpu/1 +150W.*each: it needs root")

    def test_it_is_off_until_a_group_and_a_range_are_named(self):
        self.listen()
        self.assertIn("off until an administrator", self.refusal("cpu=100W", **self.member))
        for text, words in {
            "cpu 80W 140W\n": "names no group",
            "group no-such-group\n": "does not exist",
            f"group {self.group.gr_name}\n": "does not allow",
            "group a\ncpu 140W 80W\n": "line 2: the lower end",
            "group a\ncpu 80W\n": "line 2: write",
            "group a\ncpu 80 140\n": "line 2: '80' is no limit",
            "group a\n\0cpu 80W 90W\n": "not plain text",
        }.items():
            with self.subTest(text):
                self.write(POLICY, text)
                self.assertIn(words, self.refusal("cpu=100W", **self.member))

    def test_a_policy_that_others_can_write_is_ignored(self):
        self.listen()
        self.allow()
        (self.sysroot / POLICY).chmod(0o664)
        self.assertIn("is ignored", self.refusal("cpu=100W", **self.member))
        self.allow()
        os.chown(self.sysroot / POLICY, NOBODY, -1)
        self.assertIn("is ignored", self.refusal("cpu=100W", **self.member))

    def test_only_members_within_the_range(self):
        self.listen()
        self.allow()
        self.assertIn(f"the group {self.group.gr_name}", self.refusal("cpu=100W", extra_groups=[]))
        for limit in "cpu=79.9W", "cpu=141W":
            self.assertIn("80W to 140W", self.refusal(limit, **self.member))
        self.assertIn("does not allow", self.refusal("node=2kW", **self.member))
        for identity in self.member, {"group": self.group.gr_gid}:
            run = self.hold("cpu=100W", **identity)
            self.assertEqual(set(self.changes(self.found).values()), {100 * MICRO})
            self.assertIn(
                f"process {run.pid} of user {NOBODY}", self.refusal("cpu=90W", **identity)
            )
            self.end(run)
            self.assertEqual(self.in_force(), {"cpu/0": 100, "cpu/1": 100})
            self.assertEqual(self.changes(self.found), {})

    def test_the_helper_checks_for_itself_and_takes_nothing_else(self):
        self.listen()
        self.allow()
        requests = [
            "cpu/0=79W",
            "node=2kW",
            "cpu=100W",
            "/etc/passwd=1W",
            "cpu/0=100W\0",
            "x" * 999,
        ]
        program = f"""
import socket
line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
line.connect({str(self.sysroot / SOCKET)!r})
line.recv(999)
for request in {requests!r} + ["cpu/0=80W"]:
    line.send(request.encode())
    print(line.recv(999)[1] == 0)"""
        result = self.execute(["/usr/bin/python3", "-I", "-c", program], **self.member)
        self.assertEqual(result.stdout.split(), ["False"] * len(requests) + ["True"], result.stderr)
        self.await_guardians()
        self.assertEqual(self.changes(self.found), {})

    def test_a_lease_with_no_limit_in_force_is_shown_with_its_holder(self):
        self.listen()
        self.allow()
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
            line.connect(str(self.sysroot / SOCKET))
            line.recv(999)
            for request in b"cpu/1=90W", b"release":
                line.send(request)
                line.recv(999)
            holder = f"process {os.getpid()} of user 0 has the lease on cpu/1"
            self.assertIn(holder, self.jouletap("limits", **self.member).stdout)
            self.assertIn(holder, self.refusal("cpu=90W", **self.member))

    def test_it_restores_after_its_caller_and_after_itself(self):
        self.listen()
        self.allow()
        os.killpg(self.hold("cpu=100W", **self.member).pid, signal.SIGKILL)
        wait_for(lambda: not self.journals())
        self.assertEqual(self.changes(self.found), {})

        run = self.hold("cpu=100W", **self.member)
        os.kill(self.listing()["leases"][0]["guardian_pid"], signal.SIGKILL)
        self.await_guardians()
        self.assertEqual(len(self.changes(self.found)), 4)
        subprocess.run([GUARDIAN, "--restore", self.sysroot], check=True, capture_output=True)
        self.assertEqual(self.changes(self.found), {})
        self.assertIn("did not last", self.end(run))

    def test_the_listing_has_the_callers_range(self):
        self.listen()
        self.allow()
        self.jouletap("limits", "--json", "result.json", **self.member)
        controls = by_name(self.load()["controls"])
        self.assertEqual([controls["cpu/0"][end] for end in ("lowest", "highest")], [80, 140])
        self.assertIn("does not allow", controls["node"]["refusal"])

    def test_root_uses_it_too_and_needs_no_policy(self):
        self.listen()
        self.user = None
        (self.folder / GUARDIAN.name).write_text("")  # so that it cannot start its own
        self.assertEqual(self.changes_under("node=2kW"), {"system-powercap/powercap-current": 2000})

    def test_root_trusts_no_journals_that_others_can_write(self):
        self.user = None
        (self.sysroot / JOURNALS).mkdir()
        (self.sysroot / JOURNALS).chmod(0o777)
        self.assertIn("not by root alone", self.refusal("cpu=100W"))
