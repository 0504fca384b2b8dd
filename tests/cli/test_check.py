"""jouletap doctor --check, end to end. Its verdicts are tested in ../diagnose/check.c."""

from __future__ import annotations

import os
import pty

from support import CommandTest, by_name


class CheckTest(CommandTest):
    def test_a_machine_that_the_load_does_not_reach_is_found_out(self) -> None:
        result, document = self.with_json("doctor", "--check", machine="two_sockets")
        domains = by_name(document["check"]["domains"])
        self.assertEqual(document["check"]["loaded_cpus"], len(os.sched_getaffinity(0)))
        self.assertEqual(domains["cpu/0"]["response"], "flat")
        self.assertEqual(domains["mem/0"]["response"], "not_loaded")
        self.assertGreater(domains["cpu/0"]["period_seconds"], 0)
        self.assertRegex(result.stdout, r"cpu/0 .* ms .* W .* W  does not follow the load\n")
        self.assertEqual(result.stderr, "")

    def test_a_terminal_sees_progress_that_is_then_wiped(self) -> None:
        self.add_zone()
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        result = self.jouletap("doctor", "--check", stderr=terminal)
        os.close(terminal)
        self.assertRegex(os.read(master, 65536).decode(), r": idle.*: load.*\r\x1b\[K\Z")
        self.assertRegex(result.stdout, r"cpu/0 .* stuck\n")

    def test_an_estimate_is_never_checked(self) -> None:
        self.add_host()
        result, document = self.with_json("doctor", "--check")
        (estimate,) = document["check"]["domains"]
        self.assertEqual(estimate["response"], "estimated")
        self.assertEqual(estimate["flags"], ["estimated"])
        self.assertIsNone(estimate["joules"])
        self.assertEqual(document["check"]["loaded_cpus"], 0)
        self.assertIn("no sensor to check", result.stdout)
