"""Judges what the guest left in the current folder."""

from __future__ import annotations

import json
import unittest
from pathlib import Path
from typing import Any

# From tables.asl. An INA226 on its driver's default shunt of 10 mOhm counts in steps of 6.25 mW.
WATTS = {
    "node": 217.25,
    "battery/0": 18.5,
    "battery/1": 1.25 * 7.6,
    "sensor/ina226-0-0040.in_power2": 2000 * 0.00625,
}


def load(name: str) -> Any:
    return json.loads(Path(name).read_text(encoding="utf-8"))


def by_name(name: str, key: str) -> dict[str, Any]:
    return {entry["name"]: entry for entry in load(name)[key]}


def sensor_channels(name: str) -> dict[str, Any]:
    channels = by_name(name, "channels")
    return {key: channels[key] for key in channels if key.startswith(("hwmon", "iio", "battery"))}


class GuestTest(unittest.TestCase):
    maxDiff = None

    def test_a_run_gives_the_watts_that_the_devices_define(self) -> None:
        run, domains = load("run.json"), by_name("run.json", "domains")
        for name, watts in WATTS.items():
            with self.subTest(name):
                self.assertAlmostEqual(domains[name]["watts"], watts, delta=watts / 1000)
                self.assertEqual(domains[name]["method"], "integrated")
        self.assertEqual(run["total"]["basis"], "node")
        self.assertAlmostEqual(run["total"]["joules"], WATTS["node"] * run["seconds"], delta=1)

    def test_each_scan_of_a_card_is_multiplied_by_itself(self) -> None:
        if not Path("comedi.json").exists():
            self.skipTest("the module was not built")
        domains = by_name("comedi.json", "domains")
        # A sawtooth and a square wave of 1 V, whose means are 0, each times twice itself.
        for name, mean_square in (("outlet/comedi0/0", 1 / 3), ("outlet/comedi0/1", 1)):
            with self.subTest(name):
                watts = 2 * mean_square / 0.01
                self.assertAlmostEqual(domains[name]["watts"], watts, delta=watts / 100)
                self.assertEqual(domains[name]["flags"], [])

    @unittest.skipUnless(Path("guest/bin/ipmi.so").exists(), "the module ipmi was not built")
    def test_the_bmc_gives_what_ipmitool_reads(self) -> None:
        theirs = Path("ipmitool.csv").read_text(encoding="utf-8").split(",")
        node = by_name("ipmi.json", "domains")["node"]
        self.assertEqual((theirs[0], float(theirs[1]), theirs[2]), ("Sys Power", 357.5, "Watts"))
        self.assertEqual(node["channel"], "ipmi:ipmi")
        self.assertAlmostEqual(node["watts"], 357.5, delta=0.1)

    def test_a_charging_battery_gives_no_figure(self) -> None:
        self.assertIsNone(by_name("run.json", "domains")["battery/2"]["joules"])

    def test_gauges_are_in_their_units(self) -> None:
        channels = by_name("list.json", "channels")
        self.assertAlmostEqual(channels["battery:BAT0.energy_now"]["value"], 42 * 3600)
        self.assertAlmostEqual(channels["battery:BAT1.charge_now"]["value"], 2 * 3600)
        self.assertEqual(channels["battery:BAT0.capacity"]["value"], 75)

    def test_names_and_values_are_those_of_lm_sensors(self) -> None:
        theirs = {
            f"hwmon:{chip}.{file}": value
            for chip, features in load("lm-sensors.json").items()
            for feature in features.values()
            if isinstance(feature, dict)
            for file, value in feature.items()
            if file.endswith(("_input", "_average"))
        }
        ours = {
            name: channel["value"]
            for name, channel in by_name("list.json", "channels").items()
            if name.startswith("hwmon:")
        }
        self.assertIn("hwmon:power_meter-acpi-0.power1_average", theirs)
        self.assertEqual(ours, theirs)

    def test_a_power_pmu_without_events_is_off_and_says_why(self) -> None:
        self.assertTrue(Path("copy/sys/bus/event_source/devices/power/cpumask").exists())
        perf = by_name("list.json", "sources")["perf"]
        self.assertEqual((perf["state"], perf["denied"]), ("off", False))
        self.assertIn("event", perf["reason"].rpartition("/power")[2])

    def test_cpufreq_is_capped_and_comes_back(self) -> None:
        notes = map(str.split, Path("clocks").read_text(encoding="utf-8").splitlines())
        self.assertEqual(
            {name: (int(khz) // 1000, int(register) * 100) for name, khz, register in notes},
            {
                name: (mhz, mhz)
                for mhz, names in {
                    3000: ["after", "group-killed", "next-run"],
                    2400: ["administered"],
                    1800: ["during"],
                    1200: ["doomed", "all-killed"],
                }.items()
                for name in names
            },
        )

    def test_results_have_the_clock_that_the_driver_chose(self) -> None:
        control = by_name("limits.json", "controls")["cpu-clock/0"]
        self.assertEqual((control["lowest"], control["highest"]), (1.2e9, 3e9))
        self.assertEqual(load("run.json")["limits"], [])
        for name, hertz, leased in ("limited.json", 1.8e9, True), ("found.json", 2.4e9, False):
            (limit,) = load(name)["limits"]
            self.assertEqual((limit["value"], limit["leased"]), (hertz, leased))

    def test_the_capture_replays_as_the_same_machine(self) -> None:
        self.assertTrue(Path("copy/sys/class/hwmon/hwmon0/device/subsystem").is_symlink())
        self.assertEqual(load("replayed.json")["domains"], load("list.json")["domains"])
        self.assertEqual(load("replayed.json")["total"], load("list.json")["total"])
        self.assertEqual(sensor_channels("replayed.json"), sensor_channels("list.json"))

    def test_the_capture_holds_no_serial_number_or_host_name(self) -> None:
        self.assertEqual(Path("serials").read_text(encoding="utf-8").count("SECRET"), 4)
        self.assertNotIn(b"SECRET", Path("sensors.tar").read_bytes())


if __name__ == "__main__":
    unittest.main()
