"""The tools that `import` knows. Each log is made up, in its tool's layout, with steady watts.

These layouts follow others' repositories:
- tegrastats: logs in bjgeiser/tegra_burn and ssaraff98/tegrastats_parser
- Intel Power Gadget: rows in mlco2/codecarbon's tests
- HWiNFO: logs in JuanjoFuchs/hwinfo-tui, HunterAnnan/hwinfo_plotter and
  himrasmussen/HWinfo-analyzer
- PTDaemon: lines in mlcommons/power-dev
- HDEEM: a parser in csrhau/DiffusionOptimisationStudy
- Shelly: parsers such as wimleers/shelly-emdata-sqlite
"""

from __future__ import annotations

import csv
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from logs import LogTest
from support import by_name

EPOCH = 1710410400
DOCS = Path(__file__).resolve().parents[2] / "docs/import.md"
SHARED_CASES = Path(os.environ.get("JOULETAP_SHARED_DATA") or "none").parent / "cases/logs"


def rows(row: Callable[[int], str], count: int = 13) -> str:
    return "".join(f"{row(t)}\n" for t in range(count))


class Case(NamedTuple):
    format: str
    log: str
    seconds: float
    watts: dict[str, float]  # of the total, and of some domains
    options: tuple[str, ...] = ()


EVERY_SECOND = ("--interval", "1s")
POWERSTAT = "  Time    User  Nice   Sys  Idle    IO  Run Ctxt/s  IRQ/s  Watts"
JETSON = "RAM 912/7620MB (lfb 4x4MB) SWAP 0/3810MB (cached 0MB) CPU [3%@729,1%@729,off] GPU@41.5C"
TURBOSTAT = "turbostat version 2023.11.07\nRAPL: 2185 sec. Joule Counter Range, at 120 Watts\n"
BLADE = rows(lambda n: f"{n + 1:6}, 300.000,", 1001)
REGULATORS = rows(lambda n: f"{n + 1:6}, 90.0, 80.0, 1.0, 2.0, 3.0, 4.0,", 101)

CASES = {
    "query": Case("nvidia-smi",
        "timestamp, uuid, power.limit [W], power.draw.average [W], power.draw.instant [W]\n"
        + rows(lambda t: f"2024/03/14 10:00:{t:02}.000, GPU-a1, 700.00 W, 1.00 W, 310.00 W\n"
                         f"2024/03/14 10:00:{t:02}.000, GPU-b2, 700.00 W, 1.00 W, 90.00 W"),
        12, {"total": 400, "gpu/0": 310, "gpu/1": 90}),
    "dmon": Case("nvidia-dmon",
        rows(lambda t: "# gpu    pwr  gtemp  mtemp\n# Idx      W      C      C\n" * (t % 5 == 0)
                       + "    2    150     61      -\n    3     45     30      -"),
        12, {"total": 195, "gpu/2": 150, "gpu/3": 45}, EVERY_SECOND),
    "dmon with dates": Case("nvidia-dmon",
        "#Date       Time        gpu    pwr  gtemp\n#YYYYMMDD   HH:MM:SS    Idx      W      C\n"
        + rows(lambda t: f" 20240314   10:00:{t:02}      0    150     61"),
        12, {"total": 150}),
    "amd-smi metric": Case("amd-smi",
        "timestamp,gpu,socket_power,gfx_voltage,total_energy_consumption\n"
        + rows(lambda t: f"{EPOCH + t},0,500,N/A,{9000 + 510 * t}\n"
                         f"{EPOCH + t},1,140,N/A,{140 * t}"),
        12, {"total": 650, "gpu/0": 510}),
    "amd-smi monitor": Case("amd-smi",
        rows(lambda t: f" TIMESTAMP  GPU  POWER  GPU_TEMP\n{EPOCH + t}    0  171 W     32 °C\n"
                       f"{EPOCH + t}    1   29 W     30 °C"),
        12, {"total": 200, "gpu/1": 29}),
    "rocm-smi": Case("rocm-smi",
        rows(lambda t: "device,Max Graphics Package Power (W),Average Graphics Package Power (W)\n"
                       "card0,560.0,91.0\ncard2,560.0,97.0\n"),
        12, {"total": 188, "gpu/2": 97}, EVERY_SECOND),
    "turbostat": Case("turbostat",
        TURBOSTAT + rows(lambda t: "Package\tCPU\tBusy%\tPkgWatt\tCorWatt\tRAMWatt\n"
                                   "-\t-\t50.00\t150.00\t110.00\t22.00\n"
                                   "0\t0\t50.00\t80.00\t60.00\t12.00\n0\t2\t50.00\n"
                                   "1\t1\t50.00\t70.00\t50.00\t10.00\n1\t3\t50.00"),
        12, {"total": 172, "cpu": 150, "mem": 22, "sensor/cores": 110}, EVERY_SECOND),
    "turbostat without CPUs": Case("turbostat",
        rows(lambda t: "PkgWatt\tSysWatt\n150.00\t230.00\n80.00\t230.00\n70.00"),
        12, {"total": 150, "platform": 230}, EVERY_SECOND),
    "turbostat in joules": Case("turbostat",
        "Time_Of_Day_Seconds\tPkg_J\tCor_J\tRAM_J\n"
        + rows(lambda t: f"{EPOCH + 5 * t}.25\t200.00\t150.00\t25.00"),
        65, {"total": 45, "mem": 5}),
    "perf": Case("perf",
        "#           time             counts   unit events\n"
        + rows(lambda t: f"  {10 * t + 10}.000000000   1,200.50 Joules power/energy-pkg/\n"
                         f"  {10 * t + 10}.000000000 12,965,028        cycles\n"
                         f"  {10 * t + 10}.000000000     900.00 Joules power/energy-cores/\n"
                         f"  {10 * t + 10}.000000000      99.50 Joules power/energy-ram/"),
        130, {"total": 130, "cpu": 120.05, "sensor/cores": 90}),
    "perf by socket": Case("perf",
        rows(lambda t: f"  {t + 1}.000000000,S0,1,70.00,Joules,power/energy-pkg/,1000,100.00,,\n"
                       f"  {t + 1}.000000000,S0,1,50.00,Joules,power/energy-cores/,1000,100.00,,\n"
                       f"  {t + 1}.000000000,S1,1,60.00,Joules,power/energy-pkg/,1000,100.00,,"),
        13, {"total": 130, "cpu/1": 60, "cpu/0/cores": 50}),
    "powerstat": Case("powerstat",
        f"Running for 13.0 seconds (13 samples at 1.0 second intervals).\n\n{POWERSTAT}\n"
        + rows(lambda t: f"10:00:{t:02}   3.4   0.0   2.0  94.6   0.0    2   6236   1144  "
                         + ("11.50" if t else " 0.00E"))
        + "-------- -----\n Average   3.4   0.0   2.0  94.6   0.0  2.0 6236.0 1144.0  11.50\n"
          " Range (Watts)  Count\n 4.878 -  6.244    16 ####\n",
        11, {"total": 11.5}),
    "powerstat with domains": Case("powerstat",
        f"{POWERSTAT}   dram   core  pkg-0  CPU Freq\n"
        + rows(lambda t: f"10:00:{t:02} 3.4 0.0 2.0 94.6 0.0 2 6236 1144 "
                         "31.00 2.00 12.00 17.00 2.27 GHz"),
        12, {"total": 19, "cpu/0": 17}),
    "tegrastats": Case("tegrastats",
        rows(lambda t: f"03-04-2024 10:00:{t:02} {JETSON} {'NVENC 115 ' * (t % 2)}"
                       "VDD_IN 7000mW/10mW VDD_CPU_GPU_CV 2500mW/10mW VDD_SOC 1500mW/10mW"),
        12, {"total": 7, "node": 7, "sensor/vdd-soc": 1.5}),
    "tegrastats without an input": Case("tegrastats",
        rows(lambda t: f"{JETSON} VDD_GPU_SOC 9000mW/1mW VDD_CPU_CV 2000mW/1mW "
                       "VIN_SYS_5V0 4000mW/1mW VDDQ_VDD2_1V8AO 700mW/1mW"),
        12, {"total": 15}, EVERY_SECOND),
    "tegrastats without units": Case("tegrastats",
        rows(lambda t: f"{JETSON} GPU 3000/1 CPU 1500/1 SOC 900/1 CV 0/0 VDDRQ 100/1 SYS5V 1500/1"),
        12, {"total": 7, "sensor/cpu": 1.5}, EVERY_SECOND),
    "Power Gadget": Case("power-gadget",
        "System Time,RDTSC,Elapsed Time (sec),Processor Power_0(Watt),"
        "Cumulative Processor Energy_0(Joules),Cumulative Processor Energy_0(mWh),IA Power_0(Watt),"
        "DRAM Power_0(Watt),Package PL1_0(Watt),Processor Power_1(Watt)\n"
        + rows(lambda t: f"9:59:{t:02}:500,{27 * 10**12 + t},{t}.000,35.000,{36 * t}.000,"
                         f"{10 * t}.000,20.000,3.000,45.000,11.000")
        + "\nTotal Elapsed Time (sec) = 12.000\nAverage Processor Power_0 (Watt) = 36.000\n",
        12, {"total": 50, "cpu/0": 36, "cpu/0/cores": 20, "cpu/1": 11}),
    "EnergiBridge": Case("energibridge",
        "Delta,Time,DRAM_ENERGY (J),GPU0_POWER (mWatts),PACKAGE_ENERGY (J),PP0_ENERGY (J),"
        "USED_MEMORY\n"
        + rows(lambda t: f"1000,{(EPOCH + t) * 1000},{7 + 2 * t}.5,45000,"
                         f"{90 + 30 * t}.5,{20 * t}.5,8000000000"),
        12, {"total": 77, "gpu/0": 45, "cpu/0/cores": 20}),
    "HWiNFO": Case("hwinfo",
        'Date,Time,"CPU Package [°C]","CPU Package Power [W]","IA Cores Power [W]",'
        '"PL1 Power Limit [W]","GPU Power [W]","GPU Core (NVVDD) Input Power (sum) [W]",\n'
        + rows(lambda t: f"4.3.2024,9:5:{t}.250,55,40.000,31.000,125.0,160.000,120.000,")
        + ',,"CPU [#0]: Intel Core","CPU [#0]: Intel Core","CPU [#0]: Intel Core",\n',
        12, {"total": 200, "cpu/0/cores": 31}),
    "PTDaemon": Case("ptdaemon",
        rows(lambda t: f"Time,03-04-2024 10:00:{t:02}.240,Watts,{-1 if t == 4 else 270}.0,"
                       "Volts,-1.0,Amps,-1.0,PF,-1.0,Mark,notset,Ch1,Watts,90.0,Volts,120.95"),
        12, {"total": 270}),
    "Watts Up": Case("wattsup",
        "\0#h,-,18,W,V,A,WH,Cost,WH/Mo,Cost/Mo,Wmax,Vmax,Amax,Wmin,Vmin,Amin,PF,DC,PC,Hz,VA;\r\n"
        + rows(lambda t: "\0#d,-,18,1234,2301,560,7,_,_,_,1240,_,_,_,_,_,96,_,_,500,1288;\r")
        + "#d,-,18,12",
        12, {"total": 123.4}, EVERY_SECOND),
    "HDEEM": Case("hdeem",
        f"Values, 1001\n\n      , BLADE,\n{BLADE}\n"
        f"      , CPU0, CPU1, DDR_AB, DDR_CD, DDR_EF, DDR_GH,\n{REGULATORS}\n",
        1, {"total": 300, "node": 300, "cpu/1": 80, "cpu": 170, "mem": 10, "other": 120}),
    "Home Assistant": Case("home-assistant",
        "entity_id,state,last_changed\nsensor.rack,400,2024-03-14T10:00:00.000Z\n"
        "sensor.rack,100,2024-03-14T10:00:10.000Z\nsensor.rack,400,2024-03-14T10:59:50.000Z\n"
        "sensor.rack,7,2024-03-14T11:00:00.000Z\nsensor.fan,20,2024-03-14T10:00:00.000Z\n",
        3600, {"total": 120 + 6000 / 3600, "outlet/sensor-fan": 20},
        ("--unit", "W", "--only", "sensor.rack", "--only", "sensor.fan")),
    "Shelly EM": Case("shelly",
        "Date/time UTC,Active energy Wh (1),Returned energy Wh (1),Min V,Max V\n"
        + rows(lambda t: f"2024-03-14 10:{10 * t:02},25.00,3.00,229.0,233.5", 6),
        3600, {"total": 150}),
    "Shelly Pro": Case("shelly",
        "timestamp,a_total_act_energy,a_fund_act_energy,a_total_act_ret_energy,a_max_act_power,"
        "b_total_act_energy\n" + rows(lambda t: f"{EPOCH + 60 * t},5.0,4.9,1.0,900,2.0"),
        780, {"total": 420}),
}  # fmt: skip


class Formats(LogTest):
    def test_each_joule_is_counted_once(self) -> None:
        for name, case in CASES.items():
            for chosen in (), ("--format", case.format):
                with self.subTest(name, chosen=chosen):
                    told = self.imported(case.log, *case.options, *chosen)
                    self.assertIn(f"readings of {case.format} ", told)
                    report = self.report("log.jtap")
                    figures = {**by_name(report["domains"]), "total": report["total"]}
                    self.assertAlmostEqual(report["seconds"], case.seconds)
                    self.assertLessEqual(set(report["total"]["flags"]), {"coarse"})
                    for domain, watts in case.watts.items():
                        self.assertAlmostEqual(figures[domain]["watts"], watts, 4, domain)

    def test_every_format_is_tested_and_documented(self) -> None:
        refusal = self.try_import("", "--format", "rapl")
        self.assert_refused(refusal, 2, "--format")
        names = set(re.findall(r", ([\w-]+)", refusal.stderr.splitlines()[0]))
        self.assertEqual(names, {case.format for case in CASES.values()})
        for name in names:
            self.assertIn(f"| `{name}` |", DOCS.read_text())

    def test_the_dates_of_a_tool_are_in_its_own_order(self) -> None:
        for name in "tegrastats", "PTDaemon", "HWiNFO":
            self.assertIn("from 2024-03-04", self.imported(CASES[name].log))
        self.assertIn("from 2024-03-14 10:00:00", self.imported(CASES["Shelly EM"].log))

    def test_summaries_that_do_not_pass_for_cpus(self) -> None:
        log = ("Busy%\tPkgWatt\n" + "50.00\t100.00\n" * 17) * 3
        self.assert_refused(self.try_import(log, *EVERY_SECOND), 1, "give --format table")
        self.imported(log, *EVERY_SECOND, "--format", "table")
        self.assertEqual(self.report("log.jtap")["total"]["joules"], 5000)

    def test_two_titles_for_a_gpu_are_not_two_gpus_unasked(self) -> None:
        body = rows(lambda t: f"14.3.2024,10:0:{t},40,150,180")
        header = "Date,Time,CPU Package Power [W],GPU Power [W],"
        self.imported(f"{header}GPU Power [W]\n{body}")
        self.assertEqual(self.report("log.jtap")["total"]["watts"], 370)
        log = f"{header}Total Board Power (TBP) [W]\n{body}"
        self.assert_refused(self.try_import(log), 1, "--column 'Total Board Power (TBP) [W]'")
        self.imported(log, "--column", "CPU Package Power", "--column", "Total Board Power (TBP)")
        self.assertEqual(self.report("log.jtap")["total"]["watts"], 220)

    def test_rows_that_name_no_gpu_are_told_to_count_as_one(self) -> None:
        log = "power.draw [W]\n" + "300.00 W\n100.00 W\n" * 11
        self.assertIn("--device-count", self.imported(log, *EVERY_SECOND))
        self.assertNotIn("note", self.imported(log, *EVERY_SECOND, "--device-count", "2"))
        self.assertEqual(self.report("log.jtap")["total"]["joules"], 4000)

    def test_a_counter_that_is_read_twice_a_year(self) -> None:
        self.imported("time,Energy (kWh)\n2024-01-01 00:00,10\n2024-12-01 00:00,110\n")
        self.assertAlmostEqual(self.report("log.jtap")["total"]["joules"], 360e6)

    def test_a_leap_that_no_device_could_make_is_no_energy(self) -> None:
        log = "Energy (J)\n" + rows(lambda t: f"{t + 8 * 10**12 * (t > 6)}")
        self.imported(log, "--interval", "1ms")
        total = self.report("log.jtap")["total"]
        self.assertIsNone(total["joules"])
        self.assertIn("implausible", total["flags"])

    def test_a_column_keeps_its_domain(self) -> None:
        self.imported(CASES["HWiNFO"].log, "--column", "GPU Power")
        total = self.report("log.jtap")["total"]
        self.assertEqual((total["basis"], total["watts"]), ("gpu", 160))

    def test_a_mention_of_a_tool_makes_no_format(self) -> None:
        self.imported("# from power.draw and PkgWatt\ntime,W\n0,5\n2,5\n")
        self.assertEqual(self.report("log.jtap")["total"]["joules"], 10)

    def test_a_whole_is_held_against_its_parts(self) -> None:
        header = "Date,Time,Total System Power [W],CPU Package Power [W],GPU Power [W]\n"
        self.imported(header + rows(lambda t: f"14.3.2024,10:{t // 60}:{t % 60},30,20,180", 600))
        total = self.report("log.jtap")["total"]
        self.assertEqual(total["watts"], 200)
        self.assertIn("contradicted", total["flags"])

    def test_parts_without_their_whole_are_not_added(self) -> None:
        log = rows(lambda t: f"{JETSON} VDD_CPU_GPU_CV 2500mW/10mW VDD_SOC 1500mW/10mW") + JETSON
        self.assert_refused(self.try_import(log), 1, "line 1:", "--interval 1s")
        self.assert_refused(self.try_import(log, *EVERY_SECOND), 1, "--column 'VDD_CPU_GPU_CV'")
        self.imported(log, *EVERY_SECOND, "--column", "VDD_CPU_GPU_CV")
        self.assertEqual(self.report("log.jtap")["total"]["watts"], 2.5)

    def test_a_graphics_reading_does_not_overrule_its_package(self) -> None:
        header = "Date,Time,CPU Package Power [W],IA Cores Power [W],GT Cores Power [W]\n"
        self.imported(header + rows(lambda t: f"14.3.2024,10:{t // 60}:{t % 60},8,6,8", 600))
        total = self.report("log.jtap")["total"]
        self.assertEqual((total["watts"], total["flags"]), (8, []))

    def test_entities_are_not_added_unasked(self) -> None:
        log = CASES["Home Assistant"].log
        self.assert_refused(self.try_import(log), 1, "--unit W")
        self.assert_refused(self.try_import(log, "--unit", "W"), 1, "--only 'sensor.rack'")
        away = log + "sensor.fan,unavailable,2024-03-14T10:15:00.000Z\n"
        self.imported(away, *CASES["Home Assistant"].options)
        fan = by_name(self.report("log.jtap")["domains"])["outlet/sensor-fan"]
        self.assertEqual((fan["coverage"], fan["flags"]), (0.25, ["gap"]))

    def test_the_shared_cases(self) -> None:
        """Where asking is acceptable, an option from the message must give the joules."""
        if not SHARED_CASES.is_dir():
            self.skipTest("needs the shared data")
        lines = (SHARED_CASES / "expected.tsv").read_text().splitlines()
        for case in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            with self.subTest(case["file"]):
                log, options = (SHARED_CASES / case["file"]).read_bytes(), case["options"].split()
                result, tries = self.try_import(log, *options), [options]
                if result.returncode and case["may_ask"] == "yes":
                    offered = re.findall(r"--[a-z-]+ (?:'[^']*'|[\w.]+)", result.stderr)
                    tries = [options + shlex.split(option) for option in offered]
                figures = [
                    self.report("log.jtap")["total"]["joules"]
                    for each in tries
                    if self.try_import(log, *each).returncode == 0
                ]
                least, _, most = case["joules"].partition("-")
                right = [
                    j for j in figures if float(least) - 1e-3 <= j <= float(most or least) + 1e-3
                ]
                self.assertTrue(right, f"{figures} {result.stderr}")
