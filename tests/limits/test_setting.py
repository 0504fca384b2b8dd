"""What each back end writes and refuses, and what results say of it."""

import csv
import errno
import os
import re

from machine import CPUS, JOURNALS, MICRO, OPAL, UNCORE, ZONES, LimitTest, as_options
from ranks import HELD
from support import BUILD, by_name

LONG, SHORT = "constraint_0_power_limit_uw", "constraint_1_power_limit_uw"


def capped(zone, watts):
    return {f"intel-rapl:{zone}/{file}": int(watts * MICRO) for file in (LONG, SHORT)}


class BackEnds(LimitTest):
    def test_powercap_lowers_both_limits_of_each_socket_or_one(self):
        self.add_sockets()
        self.assertEqual(self.changes_under("cpu=120W"), capped(0, 120) | capped(1, 120))
        self.assertEqual(self.changes_under("cpu/1=0.0997kW"), capped(1, 99.625))
        for order in (1, -1):
            limits = ["cpu/1=90W", "cpu=120W"][::order]
            self.assertEqual(self.changes_under(*limits), capped(0, 120) | capped(1, 90))

    def test_a_zone_that_is_off_is_turned_on_and_off_again(self):
        self.add_package("intel-rapl:0", "package-0", watts=100, enabled=0)
        self.assertEqual(
            self.changes_under("cpu=120W"), capped(0, 120) | {"intel-rapl:0/enabled": 1}
        )

    def test_turning_a_zone_on_wakes_no_lower_limit(self):
        self.add_package("intel-rapl:0", "package-0", watts=5, enabled=0)
        awake = capped(0, 80) | {"intel-rapl:0/enabled": 1}
        self.assertEqual(self.changes_under("cpu=80W"), awake)
        self.add_package("intel-rapl-mmio:0", "package-0", watts=100)
        self.assertEqual(self.changes_under("cpu=80W"), awake)

    def test_a_die_that_is_off_does_not_raise_its_sibling(self):
        self.add_package("intel-rapl:0", "package-0-die-0", enabled=0)
        self.add_package("intel-rapl:1", "package-0-die-1", watts=50)
        self.assertEqual(
            self.changes_under("cpu=200W"), capped(0, 100) | {"intel-rapl:0/enabled": 1}
        )

    def test_dies_share_their_sockets_cap(self):
        for die in (0, 1):
            self.add_package(f"intel-rapl:{die}", f"package-0-die-{die}")
        self.assertEqual(self.changes_under("cpu=200W"), capped(0, 100) | capped(1, 100))
        self.assertEqual(self.in_force(), {"cpu/0": 200})

    def test_the_mmio_twin_counts_and_is_left_alone(self):
        self.add_sockets(0)
        self.add_package("intel-rapl-mmio:0", "package-0", watts=28)
        self.assertIn("28W is in force", self.refusal("cpu=40W"))
        self.assertEqual(self.changes_under("cpu=20W"), capped(0, 20))

    def test_cpufreq_never_raises_a_slower_core_and_takes_the_floor_along(self):
        self.add_cpus((0, 5000), (0, 3800), (8, 5000))
        self.assertEqual(
            self.changes_under("cpu-clock/0=4GHz"), {"policy0/scaling_max_freq": 4000000}
        )
        self.assertEqual(self.load()["limits"][0]["partial"], False)
        self.assertEqual(
            self.changes_under("cpu-clock/1=1200MHz"),
            {"policy2/scaling_min_freq": 1200000, "policy2/scaling_max_freq": 1200000},
        )

    def test_a_clock_that_others_hold_down_is_refused(self):
        self.add_cpus((0, 3000))
        cooler, policy = "sys/class/thermal/cooling_device0", f"{CPUS}/cpufreq/policy0"
        self.fill(policy, scaling_max_freq=2400000)
        self.fill(cooler, type="Processor", cur_state=1)
        self.assertIn("as for heat", self.refusal("cpu-clock=2GHz"))
        self.fill(cooler, cur_state=0)
        self.assertTrue(self.changes_under("cpu-clock=2GHz"))
        self.fill(policy, bios_limit=2400000)
        self.assertIn("or the firmware", self.refusal("cpu-clock=2GHz"))

    def test_uncore_by_package_or_else_only_by_cluster(self):
        self.add_uncore("package_00_die_00")
        lowered = {"min_freq_khz": 1800000, "max_freq_khz": 1800000}
        self.assertEqual(
            self.changes_under("uncore-clock=1.85GHz"),
            {f"package_00_die_00/{file}": value for file, value in lowered.items()},
        )
        for name, package in ("uncore00", 0), ("uncore01", 0), ("uncore02", 1):
            self.add_uncore(name, package_id=package)
        self.assertEqual(
            self.changes_under("uncore-clock/0=1.8GHz"),
            {f"uncore0{n}/{file}": value for n in (0, 1) for file, value in lowered.items()},
        )

    def test_hsmp(self):
        for chip in (2, 10):
            caps = {"power1_cap": 400 * MICRO, "power1_cap_max": 400 * MICRO}
            self.fill(f"sys/class/hwmon/hwmon{chip}", name="amd_hsmp_hwmon", **caps)
        self.assertEqual(self.changes_under("cpu/1=250W"), {"hwmon10/power1_cap": 250 * MICRO})

    def test_amd_and_intel_gpus(self):
        amd = {"cap": 500, "cap_min": 100, "cap_max": 560, "cap_default": 500}
        self.add_gpu("amdgpu", **{f"power1_{key}": watts * MICRO for key, watts in amd.items()})
        self.add_gpu("i915", power1_max=0, power1_rated_max=600 * MICRO)
        self.add_gpu("xe", power2_max=190 * MICRO, power2_cap=380 * MICRO)
        self.assertEqual(
            self.changes_under("gpu/0=250.9W", "gpu/1=300W", "gpu/2=150W"),
            {
                "hwmon0/power1_cap": 250 * MICRO,
                "hwmon1/power1_max": 300 * MICRO,
                "hwmon2/power2_max": 150 * MICRO,
            },
        )
        self.assertIn("100W to 500W", self.refusal("gpu/0=99W"))
        self.assertIn("name one, as gpu/0", self.refusal("gpu=150W"))  # none is measured

    def test_nvml(self):
        self.add_nvidia()
        self.assertEqual(
            self.changes_under("gpu=250W", "gpu-clock/1=1.2GHz"),
            {"0/limit": 250000, "1/limit": 250000, "1/locked_clock": 1200},
        )
        self.assertEqual(self.in_force(), {"gpu/0": 250, "gpu/1": 250, "gpu-clock/1": 1.2e9})
        self.assertIn("345MHz to 1.98GHz", self.refusal("gpu-clock=2GHz"))

    def test_nvml_gets_back_what_was_asked_of_it_and_not_a_bmcs_limit(self):
        self.add_nvidia(1)
        self.write("nvml/0/bmc_limit", "500000")
        self.assertIn("500W is in force", self.refusal("gpu=600W"))
        self.assertEqual(self.changes_under("gpu=400W"), {"0/limit": 400000})

    def test_locked_clocks_are_not_reset_unless_they_were_set(self):
        self.add_nvidia(1)
        self.write("nvml/0/locked_clock", "1410")
        self.assertEqual(self.changes_under("gpu=250W"), {"0/limit": 250000})
        self.write("nvml/0/writes.error", "4")
        self.assertIn("no permission", self.refusal("gpu-clock=1GHz"))
        self.assertEqual(self.journals(), [])

    def test_opal_and_cray(self):
        self.fill("sys/cray/pm_counters", power_cap="900 W")
        self.assertIn("management system", self.refusal("node=800W"))
        self.assertEqual(self.in_force(self.with_json("run", "true")[1]), {"node": 900})
        self.add_opal()
        self.assertEqual(self.changes_under("node=2kW"), {"system-powercap/powercap-current": 2000})

    def test_each_means_the_jobs_own_devices(self):
        self.add_nvidia()
        self.add_sockets()
        self.add_cpus((0, 3000), (1, 3000))
        self.write("proc/thread-self/status", "Name:\tx\nCpus_allowed_list:\t1\nMems_allowed:\t1\n")
        self.write("nvml/0/limit", "300000")
        self.environment["CUDA_VISIBLE_DEVICES"] = "GPU-1"
        self.assertEqual(
            self.changes_under("gpu=400W", "cpu=99W"), {"1/limit": 400000} | capped(1, 99)
        )
        self.assertEqual(self.in_force(), {"cpu/1": 99, "gpu/1": 400})


class Refusals(LimitTest):
    def setUp(self):
        super().setUp()
        self.add_sockets()
        self.add_opal()

    def test_mistakes_in_the_text(self):
        for limit, words in {
            "gpus=250W": "no limit named 'gpus'",
            "cpu": "write it as",
            "cpu/=9W": "write it as",
            "cpu/99999999999=9W": "write it as",
            "node/0=900W": "write it as",
            "cpu=120": "W or kW",
            "cpu=2GHz": "W or kW",
            "cpu-clock=120W": "MHz or GHz",
            "cpu=0W": "positive",
            "cpu=-5W": "positive",
            "cpu=nanW": "positive",
        }.items():
            with self.subTest(limit):
                self.assertIn(words, self.refusal(limit))

    def test_ranges_and_devices_are_checked_before_any_write(self):
        never = self.meddle(REFUSED=LONG, REFUSAL=errno.EIO)
        for limit, words in {
            "cpu/1=4096W": "150W is in force, and a limit only lowers",
            "node=499W": "500W to 3050W",
            "cpu/2=100W": "no such limit",
            "gpu=100W": "no such limit",
        }.items():
            with self.subTest(limit):
                self.assertIn(words, self.refusal("cpu/0=100W", limit, env=never))

    def test_a_locked_zone_undoes_the_others(self):
        locked = self.meddle(REFUSED=f"intel-rapl:1/{LONG}", REFUSAL=errno.ENODATA)
        self.assertRegex(
            self.refusal("node=2kW", "cpu=99W", env=locked), "cpu/1=99W: .*has locked it"
        )
        self.assertEqual(self.journals(), [])

    def test_what_does_not_stick(self):
        self.fill(f"{ZONES}/intel-rapl:1", enabled=0)
        for file in SHORT, "enabled":
            deaf = self.meddle(IGNORED=f"intel-rapl:1/{file}")
            self.assertRegex(self.refusal("cpu=99W", env=deaf), f"did not stick: .*{file} reads")

    def test_no_link_leads_a_write_out_of_the_sysroot(self):
        outside, cap = self.folder / "outside", self.sysroot / OPAL / "powercap-current"
        cap.rename(outside)
        cap.symlink_to(outside)
        self.assertIn("out of the sysroot", self.refusal("node=2kW"))
        self.write(f"{JOURNALS}/node", f"node=2000W\n\n0 1 1\n7 /{OPAL}/powercap-current\n")
        self.assertIn("out of the sysroot", self.jouletap("run", "true").stderr)
        self.assertEqual(outside.read_text(), "3050\n")

    def test_one_lease_a_device(self):
        self.add_cpus((0, 3000), (1, 3000))
        first = self.hold("cpu/0=100W")
        self.assertIn(f"process {first.pid} of", self.refusal("cpu-clock=2GHz"))
        self.assertEqual(self.jouletap("run", "--limit", "cpu/1=90W", "true").returncode, 0)
        self.end(first)


class Results(LimitTest):
    def test_limits_that_others_set_are_in_the_result_and_its_recording(self):
        self.add_sockets()
        self.add_cpus((0, 3000), (0, 3000), (1, 3000))
        self.add_nvidia()
        self.assertEqual(self.with_json("run", "true")[1]["limits"], [])
        self.fill(f"{ZONES}/intel-rapl:1", **{LONG: 95 * MICRO})
        self.fill(f"{CPUS}/cpufreq/policy1", scaling_max_freq=2200000)
        for gpu in (0, 1):
            self.write(f"nvml/{gpu}/limit", "250000")
        result, document = self.with_json("run", "-o", "run.jtap", "true")
        self.assertIn("cpu/1=95W, gpu/0-1=250W, cpu-clock/0=2.2GHz (in part)", result.stderr)
        flags = {"leased": False, "partial": False, "changed": False}
        self.assertEqual(
            document["limits"][0],
            {"name": "cpu/1", "value": 95, "unit": "W", "default": 150, **flags},
        )
        self.assertEqual(self.report("run.jtap")["limits"], document["limits"])

    def test_exports_have_them(self):
        self.add_sockets(0)
        self.add_cpus((0, 3000))
        self.fill(f"{ZONES}/intel-rapl:0", **{LONG: 95 * MICRO})
        self.with_json("run", "--limit=cpu-clock=2.2GHz", "-o", "run.jtap", "true")
        for kind, out in ("csv", "tables/"), ("perfetto", "run.pftrace"), ("paraver", "run.prv"):
            self.jouletap("export", "--format", kind, "-o", out, "run.jtap")
        self.assertEqual(
            (self.folder / "tables/limits.csv").read_text().splitlines(),
            [
                "name,domain,value,default_value,unit,leased,partial,changed",
                "cpu/0,cpu/0,95,150,W,0,0,0",
                "cpu-clock/0,cpu/0,2200000000,3000000000,Hz,1,0,0",
            ],
        )
        for trace in "run.pftrace", "run.pcf":
            self.assertIn(b"cpu/0=95W, cpu-clock/0=2.2GHz", (self.folder / trace).read_bytes())

    def test_a_table_of_clocks_rests_below_its_turbo(self):
        self.add_cpus((0, 3700))
        steps = {"scaling_available_frequencies": "2401000 2400000 1200000 "}
        self.fill(f"{CPUS}/cpufreq/policy0", scaling_max_freq=2401000, **steps)
        self.assertEqual(self.with_json("run", "true")[1]["limits"], [])

    def test_a_lease_at_the_default_is_told_too(self):
        self.add_package("intel-rapl:0", "package-0", watts=4095)
        self.changes_under("cpu=150W")
        self.assertEqual(
            [self.load()["limits"][0][key] for key in ("value", "leased")], [150, True]
        )

    def test_a_limit_that_does_not_last(self):
        self.add_opal()
        run = self.begin({}, "--limit=node=2kW", "-o", "run.jtap")
        self.fill(OPAL, powercap__current=3050)
        self.assertRegex(self.end(run), "node=2000W on .* did not last")
        self.assertTrue(self.report("run.jtap")["limits"][0]["changed"])

    def test_a_limit_that_is_set_during_the_run(self):
        self.add_nvidia()
        self.write("nvml/1/limit", "400000")
        run = self.begin({}, "-o", "run.jtap")
        for gpu in (0, 1):
            self.write(f"nvml/{gpu}/limit", "250000")
        self.assertIn("gpu/0-1=250W (in part), gpu/1=400W (changed)", self.end(run))
        self.assertEqual(
            [(one["value"], one["partial"]) for one in self.report("run.jtap")["limits"]],
            [(250, True), (250, True), (400, False)],
        )

    def test_a_recording_that_was_cut_short_has_them(self):
        self.add_opal()
        run = self.begin({}, "--limit=node=2kW", "-o", "run.jtap")
        run.kill()
        self.finish(run, "0\n")
        self.assertEqual(self.in_force(self.report("run.jtap")), {"node": 2000})

    def test_only_a_cap_that_is_not_obeyed_is_a_warning(self):
        for machine, kinds in ("capped_cpu", []), ("capped_deaf", ["disobeyed"]):
            command = ["--limit=cpu=60W", "-o", "run.jtap", BUILD / "tests/sim/work", "1", "0"]
            _, document = self.with_json("run", *command, machine=machine)
            for told in document, self.report("run.jtap"):
                self.assertEqual([warning["kind"] for warning in told["warnings"]], kinds)

    def test_only_a_clock_that_runs_above_its_cap_is_a_warning(self):
        cpus = range(max(os.sched_getaffinity(0)) + 1)
        self.add_cpus(*[(0, 3000) for _ in cpus])
        self.add_uncore("package_00_die_00")
        self.add_nvidia(1)
        limits = ("cpu-clock=1.5GHz", "uncore-clock=1.5GHz", "gpu-clock=1.5GHz")
        for mhz, breaches in (1510, ()), (1900, limits):
            for cpu in cpus:
                self.fill(f"{CPUS}/cpu{cpu}/cpufreq", scaling_cur_freq=mhz * 1000 + 7)
            self.fill(f"{UNCORE}/package_00_die_00", current_freq_khz=mhz * 1000)
            self.write("nvml/0/clock", str(mhz))
            _, document = self.with_json("run", *as_options(limits), "-o", "run.jtap", "true")
            for told in document, self.report("run.jtap"):
                found = re.findall(r"(\S+)/0(=\S+) \(it ran at 1.9GHz\)", str(told["warnings"]))
                self.assertEqual(tuple(map("".join, found)), breaches)
                self.assertEqual(len(told["warnings"]), bool(breaches))

    def test_the_listing(self):
        self.assertIn("offers no limits", self.jouletap("limits").stdout)
        self.add_nvidia(1)
        self.add_sockets(0)
        run = self.hold("gpu=250W")
        text, listing = self.jouletap("limits").stdout, self.listing()
        self.end(run)
        self.assertRegex(text, r"gpu/0 +250W +700W +200W to 250W +nvml")
        self.assertRegex(text, r"gpu-clock/0 +unknown +1.98GHz")
        self.assertIn(f"gpu/0=250W, by process {run.pid}", text)
        controls = by_name(listing["controls"])
        self.assertEqual([controls["cpu/0"][key] for key in ("lowest", "refusal")], [None, None])
        self.assertEqual(
            (listing["leases"][0]["pid"], listing["leases"][0]["orphaned"]), (run.pid, False)
        )


class Launchers(LimitTest):
    def test_a_node_is_set_once_until_its_last_rank_ends(self):
        self.add_sockets()
        before = self.settings()
        ranks = [self.begin(self.slurm(rank), "--limit=cpu=99W", "-o", "job") for rank in (0, 1)]
        self.assertEqual(len({lease["guardian_pid"] for lease in self.listing()["leases"]}), 1)
        self.end(ranks[0])
        self.assertEqual(self.changes(before), capped(0, 99) | capped(1, 99))
        self.end(ranks[1])
        self.assertEqual(self.changes(before), {})
        self.end(self.begin(self.slurm(0, tasks="1", step=1), "--limit=cpu/0=99W", "-o", "job"))
        limits = self.report()["limits"]
        self.assertEqual(
            [(one["name"], one["partial"]) for one in limits], [("cpu/0", False), ("cpu/1", True)]
        )
        table = self.jouletap("export", "--format=csv", "--table=limits", "-o", "-", "job").stdout
        rows = [(row["name"], row["step"][-1]) for row in csv.DictReader(table.splitlines())]
        self.assertEqual(rows, [("cpu/0", "0"), ("cpu/1", "0"), ("cpu/0", "1")])

    def test_the_gpus_of_all_ranks_are_set(self):
        self.add_nvidia(3)
        before = self.settings()
        ranks = [
            self.launch(
                {**self.slurm(n), "CUDA_VISIBLE_DEVICES": f"GPU-{n}"}, "--limit=gpu=300W", *HELD
            )
            for n in (0, 1)
        ]
        for rank in ranks:
            self.await_command(rank)
        self.assertEqual(self.changes(before), {"0/limit": 300000, "1/limit": 300000})
        for rank in ranks:
            self.end(rank)

    def test_the_line_of_one_node_among_several_has_its_limits_and_warning(self):
        self.on_machine("capped_deaf")
        work = [BUILD / "tests/sim/work", "1", "0"]
        told = self.end(self.launch(self.slurm(0, tasks="1,1"), "--limit=cpu=60W", *work))
        self.assertRegex(told, r"n1: limits cpu/0=60W\n.*on n1 was not obeyed")

    def test_no_rank_starts_under_a_wrong_limit(self):
        self.add_sockets()
        for rank in [self.launch(self.slurm(n), "--limit=cpu=200W", "echo") for n in (0, 1)]:
            self.assert_refused(self.finish(rank), 125, "150W is in force")
