"""The systemd unit, as far as it can be checked without being the machine's init."""

import os
import re
import shutil
import subprocess
import time
import unittest

from installed import InstalledTest, run


class Unit(InstalledTest):
    def setUp(self):
        super().setUp()
        self.text = (self.prefix / "lib/systemd/system/jouletap.service").read_text()

    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    def test_systemd_accepts_it_and_finds_it_confined(self):
        unit = self.folder / "jouletap.service"
        text = self.text.replace("ExecStart=jouletap", f"ExecStart={self.jouletap}")
        unit.write_text(text)
        self.assertNotIn("jouletap.service", run("systemd-analyze", "verify", unit).stderr)
        run("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)

    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    def test_systemd_accepts_the_helper_for_limits(self):
        units = [self.folder / f"jouletap-limits{ending}" for ending in (".socket", "@.service")]
        guardian = str(self.libdir / "jouletap/jouletap-guardian")
        for unit in units:
            text = (self.prefix / "lib/systemd/system" / unit.name).read_text()
            unit.write_text(re.sub(r"/\S+/jouletap/jouletap-guardian", guardian, text))
        self.assertNotIn("jouletap-limits", run("systemd-analyze", "verify", *units).stderr)
        run("systemd-analyze", "security", "--offline=yes", "--threshold=25", units[1])

    def test_the_moved_command_finds_its_guardian(self):
        self.assertIn("no limits", run(self.jouletap, "limits", "--sysroot", self.folder).stdout)

    @unittest.skipUnless(os.geteuid() == 0 and shutil.which("setpriv"), "needs root and setpriv")
    def test_its_capabilities_and_umask_suffice(self):
        names = re.search(r"^CapabilityBoundingSet=(.*)", self.text, re.MULTILINE)[1]
        bounds = "-all," + names.lower().replace("cap_", "+").replace(" ", ",")
        limited = ["setpriv", "--no-new-privs", "--bounding-set", bounds, self.jouletap]
        options = ["--sysroot", self.folder, "--fast-group", "4242"]
        table = self.folder / "run/jouletap/live"
        with subprocess.Popen(
            [*limited, "serve", *options], stderr=subprocess.PIPE, umask=0o077
        ) as service:
            while service.poll() is None and not table.with_name("live-fast").exists():
                time.sleep(0.02)
            modes = [path.stat().st_mode & 0o777 for path in (table, table.parent) if path.exists()]
            service.terminate()
            self.assertRegex(
                service.communicate(timeout=60)[1], rb"\A(.*no sensor to serve.*\n)?\Z"
            )
        self.assertEqual((service.returncode, modes), (0, [0o444, 0o755]))


if __name__ == "__main__":
    unittest.main()
