"""`report --html` as a command, and the sparkline of `run`. A rig tests the page in a browser."""

from __future__ import annotations

import os
import pty
import re

from support import SIMULATE, SKIPPED, CommandTest

LOW_THEN_HIGH = "sleep 0.6; echo 400 > $JOULETAP_SYSROOT/watts/cpu0; sleep 0.6"


class HtmlTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.add_host()
        self.assertEqual(self.jouletap("run", "-o", "run.jtap", "--", "true").returncode, 0)

    def test_the_page_comes_beside_the_table_or_alone_on_standard_output(self) -> None:
        result = self.jouletap("report", "run.jtap", "--html", "run.html")
        page = (self.folder / "run.html").read_text(encoding="utf-8")
        self.assertIn("true ran for", result.stdout)
        self.assertRegex(page, r"(?s)\A<!DOCTYPE html>.*This is an estimate.*</html>\n\Z")
        self.assertEqual(self.jouletap("report", "run.jtap", "--html", "-").stdout, page)

    def test_a_bad_destination_is_refused_and_harms_nothing(self) -> None:
        recording = (self.folder / "run.jtap").read_bytes()
        for arguments, status, cause in [
            (["--html", "run.jtap"], 2, "it is a recording"),
            (["--html", "-", "--json", "-"], 2, "cannot both go to"),
            (["--html", "both", "--json", "./both"], 2, "cannot both go to"),
            (["--html", "no/such/folder.html"], 1, "cannot write to no/such/folder.html"),
        ]:
            self.assert_refused(self.jouletap("report", "run.jtap", *arguments), status, cause)
        self.assertEqual((self.folder / "run.jtap").read_bytes(), recording)


class SparklineTest(CommandTest):
    def on_terminal(self, script: str, *options: str) -> str:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        command = [self.program, "run", *options, "--", "sh", "-c", script]
        result = self.execute([SIMULATE, "two_sockets", "--", *command], stderr=theirs)
        if result.returncode == SKIPPED:
            self.skipTest("cannot mount the simulated machine")
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 4096)
        self.assertIn(b"  total ", shown)
        return shown.decode()

    def test_it_follows_the_power(self) -> None:
        line = re.findall(r"power +([▁-█]{48})  0 to (\d+) W", self.on_terminal(LOW_THEN_HIGH))
        self.assertEqual(len(line), 1)
        blocks, highest = line[0]
        # Medians, since a reading that was held up makes a dip and a spike.
        low, high = (ord(sorted(part)[6]) - ord("▁") + 1 for part in (blocks[:12], blocks[-12:]))
        self.assertAlmostEqual(low / 8 * int(highest), 220, delta=int(highest) / 8)
        self.assertAlmostEqual(high / 8 * int(highest), 520, delta=int(highest) / 8)

    def test_there_is_none_for_few_readings_on_a_pipe_or_without_utf8(self) -> None:
        often = ["--interval", "10ms"]
        self.assertNotIn("power", self.on_terminal("true", "--interval", "10s"))
        piped = self.simulate("two_sockets", self.program, "run", *often, "--", "sleep", "0.2")
        self.assertNotIn("power", piped.stderr)
        self.environment["LC_ALL"] = "C"
        self.assertNotIn("power", self.on_terminal("sleep 0.2", *often))
