"""What only the installed wheel can show. tests/rigs/wheel.sh runs this in an empty folder."""

import importlib.metadata
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

import jouletap

PACKAGE = Path(jouletap.__file__).parent
COMMAND = Path(sys.executable).with_name("jouletap")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Wheel(unittest.TestCase):
    def test_it_is_typed_and_has_the_version_of_the_library(self):
        self.assertTrue(PACKAGE.is_relative_to(sys.prefix))
        for name in "py.typed", "_markers.pyi", "_session.pyi":
            self.assertTrue((PACKAGE / name).exists(), name)
        self.assertEqual(importlib.metadata.version("jouletap"), jouletap.__version__)

    def test_it_needs_only_itself_and_glibc_2_28(self):
        files = [path for path in PACKAGE.rglob("*") if path.is_file()]
        binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
        text = output_of("readelf", "--dynamic", "--version-info", *binaries)
        needed = set(re.findall(r"\(NEEDED\).*\[(?:lib)?(.*)\.so", text))
        self.assertLessEqual(
            needed, {"jouletap", "c", "m", "pthread", "dl", "rt", "ld-linux-x86-64"}
        )
        self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", text))), 28)
        self.assertIn(f"{PACKAGE}/lib/libjouletap.so.1", Path("/proc/self/maps").read_text())

    def test_command_leaves_signals_as_they_were(self):
        probe = ["grep", "SigIgn", "/proc/self/status"]
        self.assertEqual(output_of(COMMAND, "run", "--", *probe), output_of(*probe))

    def test_arrays_and_frames_add_up_and_keep_names_as_text(self):
        names = ["1e3", "NA", "=1;-2", 'a,"b"']
        with jouletap.measure(sources="estimate", interval=0.01, output="run.jtap") as m:
            for name in names:
                with jouletap.region(name):
                    time.sleep(0.03)
        recording = jouletap.load("run.jtap")
        fine, joined = recording.arrays(), recording.arrays(interval=0.05)
        self.assertLess(len(joined["end_s"]), len(fine["end_s"]))
        self.assertAlmostEqual(fine["end_s"].max(), m.seconds, places=6)
        domains = recording.frame("domains").set_index("domain")
        self.assertAlmostEqual(domains.energy_j["total"], m.total.joules, places=6)
        regions = recording.frame("regions").query("role == 'total' and region_id >= 0")
        self.assertEqual(list(regions.region), names)
        self.assertEqual(list(regions.calls), [1] * len(names))
        self.assertTrue(recording.frame("calls").empty)
        with self.assertRaisesRegex(ValueError, "power"):
            recording.arrays("powr")


if __name__ == "__main__":
    unittest.main()
