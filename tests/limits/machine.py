"""A sysroot with limits, laid out as the drivers' sources have them."""

from __future__ import annotations

import fcntl
import os
import struct
import subprocess
from pathlib import Path

from ranks import HELD, RankTest
from support import BUILD, Json, Result, Word, by_name, parse_json, wait_for

ZONES = "sys/class/powercap"
CPUS = "sys/devices/system/cpu"
UNCORE = f"{CPUS}/intel_uncore_frequency"
OPAL = "sys/firmware/opal/powercap/system-powercap"
JOURNALS = "run/jouletap-limits"
MICRO = 10**6
FAILED = 125


class LimitTest(RankTest):
    def setUp(self) -> None:
        super().setUp()
        self.gpus = 0
        self.addCleanup(self.await_guardians)

    def fill(self, folder: str, **files: object) -> None:
        for name, content in files.items():
            self.write(f"{folder}/{name.replace('__', '-')}", f"{content}\n")

    def add_package(self, zone: str, name: str, watts: int = 150, enabled: int = 1) -> None:
        self.add_zone(zone, name)
        self.fill(f"{ZONES}/{zone}", enabled=enabled)
        for number, (term, limit) in enumerate([("long_term", watts), ("short_term", watts + 30)]):
            facts = {"name": term, "power_limit_uw": limit * MICRO, "max_power_uw": 150 * MICRO}
            self.fill(
                f"{ZONES}/{zone}", **{f"constraint_{number}_{k}": v for k, v in facts.items()}
            )

    def add_sockets(self, *packages: int) -> None:
        for number, package in enumerate(packages or (0, 1)):
            self.add_package(f"intel-rapl:{number}", f"package-{package}")

    def add_cpus(self, *cpus: tuple[int, int]) -> None:
        """Each is a package's id and the highest clock in MHz."""
        self.fill(CPUS, online=f"0-{len(cpus) - 1}")
        for cpu, (package, mhz) in enumerate(cpus):
            self.fill(f"{CPUS}/cpu{cpu}/topology", physical_package_id=package)
            self.fill(
                f"{CPUS}/cpufreq/policy{cpu}",
                affected_cpus=cpu,
                cpuinfo_min_freq=800000,
                scaling_min_freq=1500000,
                cpuinfo_max_freq=mhz * 1000,
                scaling_max_freq=mhz * 1000,
            )

    def add_uncore(self, name: str, **more: object) -> None:
        ranges = {"initial_min_freq_khz": 800000, "initial_max_freq_khz": 2400000}
        self.fill(f"{UNCORE}/{name}", min_freq_khz=2400000, max_freq_khz=2400000, **ranges, **more)

    def add_gpu(self, driver: str, **chip: object) -> str:
        """Returns its hwmon folder."""
        folder = f"sys/bus/pci/drivers/{driver}/0000:{self.gpus + 16:02x}:00.0"
        self.fill(folder, numa_node=0)
        self.fill(f"{folder}/hwmon/hwmon{self.gpus}", **chip)
        self.gpus += 1
        return f"{folder}/hwmon/hwmon{self.gpus - 1}"

    def add_nvidia(self, count: int = 2) -> None:
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("this build loads no libraries")
        self.environment["LD_LIBRARY_PATH"] = str(fakes)
        for gpu in range(count):
            self.add_gpu("nvidia")
            facts = {"address": f"0000:{gpu + 16:02x}:00.0", "uuid": f"GPU-{gpu}", "power": 90000}
            limits = {"limit": 700000, "default_limit": 700000, "highest_limit": 700000}
            clocks = {"lowest_limit": 200000, "clocks": "1980 1200 345", "locked_clock": 0}
            for name, content in {**facts, **limits, **clocks}.items():
                self.write(f"nvml/{gpu}/{name}", str(content))

    def add_opal(self) -> None:
        self.fill(OPAL, powercap__current=3050, powercap__min=500, powercap__max=3050)

    def settings(self) -> dict[str, str]:
        """The first word of each file of the machine."""
        return {
            os.path.join(folder, name).removeprefix(f"{self.sysroot}/"): words[0]
            for top in ("sys", "nvml")
            for folder, _, names in os.walk(self.sysroot / top)
            for name in names
            if not name.endswith(".draft") and (words := Path(folder, name).read_text().split())
        }

    def changes(self, before: dict[str, str]) -> dict[str, int]:
        """By the last two parts of each path."""
        return {
            "/".join(path.split("/")[-2:]): int(value)
            for path, value in self.settings().items()
            if value != before[path]
        }

    def journals(self) -> list[str]:
        return sorted(path.name for path in (self.sysroot / JOURNALS).glob("[!.]*"))

    def await_guardians(self) -> None:
        """Until no lease is held."""

        def is_free(lock: Path) -> bool:
            with lock.open() as file:
                question = struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0)
                answer = fcntl.fcntl(file, fcntl.F_OFD_GETLK, question + bytes(4))
                return bool(struct.unpack_from("h", answer)[0] == fcntl.F_UNLCK)

        locks = self.sysroot / JOURNALS
        wait_for(
            lambda: all(is_free(lock) for lock in locks.glob(".lock-*") if lock.suffix != ".draft")
        )

    def meddle(self, **variables: object) -> dict[str, str]:
        """An environment with mischief.c."""
        return {
            **self.environment,
            "LD_PRELOAD": str(BUILD / "tests/limits/libmischief.so"),
            "ASAN_OPTIONS": self.environment.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            **{name: str(value) for name, value in variables.items()},
        }

    def hold(self, *limits: str, **options: object) -> subprocess.Popen[str]:
        """A run whose command has started, and ends with self.end()."""
        command = [self.program, "run", "--json", "result.json", *as_options(limits), *HELD]
        run = self.start(command, stdin=subprocess.PIPE, **options)
        self.await_command(run)
        return run

    def changes_under(self, *limits: str) -> dict[str, int]:
        """What a run changes, all of which it must put back."""
        before = self.settings()
        run = self.hold(*limits)
        changes = self.changes(before)
        self.end(run)
        self.assertEqual((self.changes(before), self.journals()), ({}, []))
        return changes

    def refusal(self, *limits: str, **options: object) -> str:
        """Of a run that must neither start its command nor leave anything."""
        before = self.settings()
        result = self.jouletap("run", *as_options(limits), "echo", "started", **options)
        self.assert_refused(result, FAILED)
        self.assertEqual(self.changes(before), {})
        return result.stderr

    def listing(self, *options: Word) -> Json:
        result: Result = self.jouletap("limits", "--json", "-", *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return parse_json(result.stdout)

    def in_force(self, document: Json | None = None) -> dict[str, float]:
        limits = by_name((document or self.load())["limits"])
        return {name: limit["value"] for name, limit in limits.items()}


def as_options(limits: tuple[str, ...]) -> list[str]:
    return [f"--limit={limit}" for limit in limits]
