"""jouletap capture: what goes into the archive, and what comes out of it again."""

from __future__ import annotations

import os
import pty
import re
import resource
import tarfile
from pathlib import Path

from support import CommandTest, Json, after_default_signals, by_name

MACHINES = sorted(
    name
    for source in (Path(__file__).parents[1] / "sim/machines").glob("*.c")
    for name in re.findall(r"^SIM_MACHINE\((\w+)\)", source.read_text(), re.MULTILINE)
)
MAC = "a4:5e:60:d1:7b:3c"
UUID = "47505500-0001-0000-3130-444531303244"


def shape(inventory: Json) -> Json:
    """All but the readings, and the reasons, which name the sysroot."""
    return {
        key: [{**entry, "value": None, "reason": None} for entry in entries]
        for key, entries in (
            ("total", [inventory["total"]]),
            ("domains", inventory["domains"]),
            ("channels", [c for c in inventory["channels"] if not c["name"].startswith("net:")]),
        )
    }


class CaptureTest(CommandTest):
    def link(self, path: str, target: str) -> None:
        link = self.sysroot / path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)

    def add_chip(self, number: int, device: str, name: str = "meter") -> str:
        """As the kernel lays one out. Returns its folder."""
        folder = f"sys/devices/{device}/hwmon/hwmon{number}"
        self.write(f"{folder}/name", f"{name}\n")
        self.write(f"{folder}/power1_input", f"{number + 1}000000\n")
        self.link(f"{folder}/device", f"../../../{Path(device).name}")
        self.link(f"sys/class/hwmon/hwmon{number}", f"../../{folder.removeprefix('sys/')}")
        return folder

    def capture(self) -> str:
        result = self.jouletap("capture", "-o", "sensors.tar")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def unpack(self, name: str = "copy") -> Path:
        self.execute(["mkdir", name])
        result = self.execute(["tar", "-xf", "sensors.tar", "-C", name])
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return self.folder / name

    def replay(self, name: str = "copy") -> Json:
        return self.with_json("list", "--sysroot", self.unpack(name))[1]

    def test_every_simulated_machine_comes_back_the_same(self) -> None:
        self.assertIn("laptop", MACHINES)
        for machine in MACHINES:
            with self.subTest(machine):
                script = '"$0" capture -o sensors.tar && "$0" list --json live.json'
                result = self.simulate(machine, "sh", "-c", script, self.program)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(shape(self.replay(machine)), shape(self.load("live.json")))

    def test_paths_and_links_of_any_length_survive(self) -> None:
        for bridges in range(24):
            self.add_chip(bridges, "/".join(["0000:00:01.0"] * bridges + [f"meter.{bridges}"]))
        self.capture()
        copy = self.replay()
        self.assertEqual(shape(copy), shape(self.with_json("list")[1]))
        self.assertEqual(
            by_name(copy["channels"])["hwmon:meter-isa-0017.power1_input"]["value"], 24
        )

    def test_nothing_identifies_the_machine(self) -> None:
        self.write("proc/cpuinfo", "processor\t: 0\nCPU part\t: 0xd08\n\nSerial\t\t: SECRET\n")
        self.write("proc/sys/kernel/hostname", "SECRET\n")
        self.write("etc/jouletap/sources", "# redfish://SECRET\n")
        self.write("sys/class/power_supply/BAT0/type", "Battery\n")
        self.write("sys/class/power_supply/BAT0/serial_number", "SECRET\n")
        self.write("sys/class/power_supply/BAT0/uevent", "POWER_SUPPLY_SERIAL_NUMBER=SECRET\n")
        self.write("sys/bus/pci/drivers/amdgpu/0000:03:00.0/unique_id", "SECRET\n")
        self.write("sys/class/kfd/kfd/topology/nodes/1/properties", "domain 0\nunique_id 31337\n")
        self.write(f"{self.add_chip(0, 'ACPI000D:00')}/power1_serial_number", "SECRET\n")
        self.add_chip(1, f"vmbus/{UUID}/meter.1")
        self.add_chip(2, f"uhid/pad-{MAC}", f"pad_{MAC}")
        self.add_chip(3, "w1_bus_master1/28-0316a2795aff")
        for number, name in enumerate((f"hid-{MAC}-battery", "hid-SECRET-battery"), start=4):
            mouse = f"uhid/mouse{number}/power_supply/{name}"
            self.add_chip(number, mouse, name)
            self.write(f"sys/devices/{mouse}/scope", "Device\n")
            self.link(f"sys/class/power_supply/{name}", f"../../devices/{mouse}")

        self.capture()
        archive = (self.folder / "sensors.tar").read_bytes()
        for secret in ("SECRET", "31337\n", MAC[-8:], UUID[-12:], "0316a2795aff", str(self.folder)):
            self.assertNotIn(secret.encode(), archive)
        with tarfile.open(self.folder / "sensors.tar") as members:
            self.assertEqual({(m.uid, m.gid, m.uname, m.gname) for m in members}, {(0, 0, "", "")})
        meters = [c["value"] for c in self.replay()["channels"] if c["name"].startswith("hwmon:")]
        self.assertEqual(meters, [1, 2, 3, 4])
        cpuinfo = (self.folder / "copy/proc/cpuinfo").read_text()
        self.assertEqual(cpuinfo, "processor\t: 0\nCPU part\t: 0xd08\n\n")

    def test_a_denied_file_is_listed_and_stays_denied(self) -> None:
        self.add_zone().chmod(0)
        self.become_ordinary_user()
        line = "sys/class/powercap/intel-rapl:0/energy_uj: Permission denied"
        self.assertRegex(
            self.capture(), rf"(?s)\ASaved 2 files to sensors.tar .*powercap 2.*{line}"
        )
        self.assertTrue(by_name(self.replay()["sources"])["powercap"]["denied"])
        self.assertIn(line, (self.folder / "copy/capture.txt").read_text())

    def test_odd_files_and_links_do_no_harm(self) -> None:
        outside = self.folder / "outside"
        outside.mkdir()
        (outside / "name").write_text("SECRET\n")
        chip = self.add_chip(0, "meter.0")
        os.mkfifo(self.sysroot / chip / "temp1_input")
        self.link(f"{chip}/temp1_label", str(outside / "name"))
        self.link("sys/class/hwmon/hwmon1", "hwmon1")
        self.link("sys/class/hwmon/hwmon2", "../../../../outside")
        self.assertIn("temp1_input: not a regular file", self.capture())
        self.assertNotIn(b"SECRET", (self.folder / "sensors.tar").read_bytes())
        copy = self.unpack()
        for path in copy.rglob("*"):
            self.assertTrue(path.resolve().is_relative_to(copy), path)

    def test_the_archive_goes_to_a_pipe_and_never_to_a_terminal(self) -> None:
        self.add_zone()
        result = self.execute(["sh", "-c", '"$0" capture | tar -t', self.program])
        self.assertIn("sys/class/powercap/intel-rapl:0/energy_uj\n", result.stdout)
        self.assertIn("Saved 3 files to standard output", result.stderr)

        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        self.assert_refused(self.jouletap("capture", stdout=terminal), 2, "terminal", "-o")
        self.assert_refused(self.jouletap("capture", "-o", os.ttyname(terminal)), 2, "terminal")

    def test_a_failed_run_keeps_the_old_archive(self) -> None:
        def leave_no_room() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        old = self.folder / "sensors.tar"
        old.write_text("old")
        self.assert_refused(self.jouletap("capture", "--force", "-o", old), 1, "nothing to capture")
        self.add_zone()
        self.assert_refused(self.jouletap("capture", "-o", old, "--sysroot", "nil"), 2, "nil")
        result = self.jouletap(
            "capture", "--force", "-o", old, preexec_fn=after_default_signals(leave_no_room)
        )
        self.assert_refused(result, 1, "File too large")
        self.assertEqual(old.read_text(), "old")
