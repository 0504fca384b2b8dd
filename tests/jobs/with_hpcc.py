"""`report --hpl` on the HPL of Debian's hpcc, under Open MPI on a simulated host."""

import re
from pathlib import Path

from hosts import Hosts
from ranks import RankTest

EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
SETTINGS = {"Ns": 1000, "Ps": 1, "Qs": 1}


class Hpcc(RankTest):
    def test_efficiency(self):
        if not EXAMPLE.exists():
            self.skipTest("needs hpcc with its example")
        settings = re.sub(
            r"(?m)^\d+ +(Ns|Ps|Qs)$", lambda m: f"{SETTINGS[m[1]]} {m[1]}", EXAMPLE.read_text()
        )
        (self.folder / "hpccinf.txt").write_text(settings)
        # Several ranks would spin for each other, which takes minutes on a loaded machine.
        launch = Hosts(self, "two_sockets").mpirun("openmpi", 1)
        result = self.execute(
            [*launch, self.program, "run", "--interval", "5ms", "-o", "job", "hpcc"]
        )
        self.assertEqual(result.returncode, 0, result.stderr)

        result, document = self.with_json("report", "job", "--hpl", "hpccoutf.txt")
        found = document["green500"]
        summary = dict(re.findall(r"HPL_(\w+)=(.*)", (self.folder / "hpccoutf.txt").read_text()))
        wanted = 1000 * float(summary["Tflops"]) / 220
        self.assertAlmostEqual(found["gflops_per_watt"], wanted, delta=wanted / 20)
        self.assertAlmostEqual(found["core_seconds"], float(summary["time"]), delta=0.01)
        self.assertIn("does not qualify", result.stdout)
