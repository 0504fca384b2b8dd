"""`jouletap import`, against joules that are worked out by hand."""

from __future__ import annotations

import csv
import os
import subprocess
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from logs import LogTest
from support import Json, by_name

WATTS = ("1000.5", "1200.5", "1400.5", "1000.5")
JOULES = 36015  # ten seconds apart
ISO = [f"2024-03-14T10:00:{second:02}" for second in (0, 10, 20, 30)]
START = "from 2024-03-14 10:00:00 UTC"
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


def table(
    header: str = "time,power (W)",
    row: str = "{},{}",
    times: Sequence[object] = ISO,
    values: Sequence[str] = WATTS,
) -> str:
    return "".join(f"{line}\n" for line in (header, *map(row.format, times, values)))


def stamped(pattern: str) -> str:
    return table(row='"{}",{}', times=[datetime.fromisoformat(t).strftime(pattern) for t in ISO])


def counted(header: str, first: float, step: float) -> str:
    return table(f"{header},W", times=[first + step * i for i in range(4)])


CLEAN = table()
COMMAS = [watts.replace(".", ",") for watts in WATTS]
SEMICOLONS = table("Zeit;Leistung [W]", "{};{}", values=COMMAS)
KILO = ("1.0005", "1.2005", "1.4005", "1.0005")
TENTHS = [watts.replace(".", "") for watts in WATTS]
STOPWATCH = table("Elapsed,W", times=["0:40", "0:50", "1:00", "1:10"])

SAME_LOG: dict[str, str | bytes] = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "blanks": table("date time  power (W)", "{}   {} W").replace("T", " "),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": SEMICOLONS.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": table("time,Büro (W)").encode("cp1252"),
    "newest first": table(times=ISO[::-1], values=WATTS[::-1]),
    "a serial capture": b"\0\xfe" + CLEAN.encode().replace(b"5\n", b"5\r\0\n\0\xff"),
    "one-digit minutes": stamped("%Y-%m-%d %H:%-M:%-S"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Power log, rack 7;\nInterval;10 s\nSaved;2024-03-15\n;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", ",\n\n,,\n"),
    "comments": "# " + CLEAN.replace("\n", "\n# again at 10:00, 5 W\n"),
    "a total below": CLEAN + "Total,4602\n",
    "the header again": CLEAN.replace("1200.5\n", "1200.5\ntime,power (W)\n"),
    "cut short": CLEAN + "2024-03-1",
    "quotes": table('"time","note","W"', '"{}","a ""b"",\nc","{}"'),
    "capitals": CLEAN.upper(),
    "no header": table("", "{},{} W"),
    "a row of units": table("time,P-1\n-,[W]"),
    "a column of units": table("time,value,unit", "{},{},W"),
    "units in cells": table(
        "time,power", values=["1000.5W", "1.2005 kW", "1400500 mW", "1000.5 w"]
    ),
    "thousands": table(row='{},"{}"', values=["1,000.5", "1'200.5", "1 400,5", "1.000,5"]),
    "exponents": table(values=["1.0005E+03", "+12005e-1", "1.4005e3", "1000.5"]),
    "kW": table("time,Power K W", values=KILO),
    "mW": table("time,power_mw", values=[f"{float(watts) * 1000:.0f}" for watts in WATTS]),
    "a name that is no multiplier": table("time,Box10 at R630/10.0.0.1 (W)"),
    "a phase": table("time,Active power W (A)"),
    "a clock beside it": table("time,P-core 0 Clock [MHz],Power [W]", "{},3000,{}"),
    "others too": table("time,Limit (W),V,A,powerW,Max W,VA", "{},9,230,9,{},9,9"),
    "percentiles": table("time,power_w,power_p95_w,power_p99_w", "{},{},1500,1600"),
    "phases and their sum": table("time,L1 (W),L2 (W),L123 (W)", "{},500,500,{}"),
    "V and A": table("time,Voltage (V),Current (mA)", "{},1000,{}"),
    "V, A and PF": table("time,U/V,I/A,PF", "{},2000,{},0.5", values=KILO),
    "J": table("time,Energy (J)", values=["500", "11505", "24510", "36515"]),
    "tenths": table("time,Power (0.1 W)", values=TENTHS),
    "a zone in the title": table('"Date Time, GMT+02:00",W').replace("T10", "T12"),
    "mm:ss": "Start,2024-03-14 10:00:00\n" + STOPWATCH.replace("Elapsed", "Elapsed (mm:ss)"),
    "date and time": table("Date,Time,W").replace("T1", ",1"),
    "a zone": stamped("%Y-%m-%dT12:%M:%S.000+02:00"),
    "compact": stamped("%Y%m%dT%H%M%SZ"),
    "day first": stamped("%d.%m.%y %H:%M:%S"),
    "month first": stamped("%m/%d/%Y %I:%M:%S %p"),
    "date(1)": stamped("%a %b %d %H:%M:%S UTC %Y"),
    "a month's name": stamped("%d-%b-%Y %H:%M:%S"),
    "an ordinal": stamped("%A, %B %dth, %Y at %H:%M:%S"),
    "no marks": stamped("%d%b%Y %H:%M:%S"),
    "epoch": counted("timestamp", 1710410400.0, 10),
    "epoch in ms": counted("timestamp", 1710410400_000, 10_000),
    "epoch in ns": counted("ts", 1710410400 * 10**9, 10**10),
    "a spreadsheet's days": counted("time (d)", 45365 + 10 / 24, 10 / 86400),
    "a unit amid words": "Start,2024-03-14 10:00:00\n" + counted("Time in ms so far", 0, 10_000),
    "a start above": "Start,2024-03-14 10:00:00\n" + counted("Elapsed (ms)", 0, 10_000),
}

# The log, what its refusal says, and the options that make it the same log.
AMBIGUOUS = {
    "unit": (table("time,power"), ["line 2", "'power'", "--unit"], ["--unit", "W"]),
    "column": (table("time,a,b", "{},7,{}").replace("a,b", "x,y"), ["line 2", "--column"],
               ["--column", "y", "--unit", "w"]),
    "time": (table("n,W", times=range(4)), ["line 2", "--interval"], ["--interval", "10s"]),
    "a rate": (table("Disk (MB/s),W", times=range(4)), ["--interval"], ["--interval", "10s"]),
    "date": (stamped("03/04/%Y %H:%M:%S"), ["line 2", "03/04/2024", "--date-order"],
             ["--date-order", "mdy"]),
    "days": (counted("time", 45365.5, 10 / 86400), ["line 2", "--time-unit"], ["--time-unit", "d"]),
    "minutes only": (stamped("%Y-%m-%d %H:%M"), ["same time", "--interval"], ["--interval", "10s"]),
    "decimals": (table("time;J", "{};{}", values=["1,000", "12,005", "25,010", "37,015"]),
                 ["line 2", "'1,000'", "--decimal"], ["--decimal", "point"]),
    "increments": (table("t,J", times=range(5), values=["9005", "7005", "8005", "6000", "6000"]),
                   ["falls", "--increments"], ["--increments"]),
    "a short year": (stamped("%y-%m-%d %H:%M:%S"), ["line 2", "24-03-14", "--date-order ymd"],
                     ["--date-order", "ymd"]),
    "a time of its own": (stamped("%Hh%Mm%S.250s %j/%Y"), ["line 2", "--time-format"],
                          ["--time-format", "%Hh%Mm%S.%fs %j/%Y"]),
    "MW": (table("time,Power (MW)", values=[f"{float(w) / 1e6:.7f}" for w in WATTS]),
           ["line 2", "--unit megawatts"], ["--unit", "megawatts"]),
    "mW in capitals": (table("TIME,POWER_MW", values=[f"{float(w) * 1000:.0f}" for w in WATTS]),
                       ["line 2", "--unit mW"], ["--unit", "mW"]),
    "a multiplier": (table("time,Power x10 (W)", values=TENTHS), ["line 2", "--unit 0.1W"],
                     ["--unit", "0.1W"]),
    "a divisor": (table("time,Power (W/10)", values=TENTHS), ["line 2", "--unit 0.1W"],
                  ["--unit", "0.1W"]),
    "hundreds": (table("time\tW", "{}\t{}", values=["903", "1.150", "1.500", "1.000"]),
                 ["line 3", "'1.150'", "--decimal comma"], ["--decimal", "comma"]),
    "a part and its whole": (table("time,CPU (W),Wall (W)", "{},300,{}"),
                             ["--column 'CPU (W)', --column 'Wall (W)'"], ["--column", "Wall (W)"]),
    "a sum beside its parts": (table("time,CPU0 (W),CPU (W)", "{},300,{}"), ["--column 'CPU (W)'"],
                               ["--column", "CPU (W)"]),
    "a total that is none": (table("time,Total (W),Wall (W)", "{},300,{}"),
                             ["outlet/total is less", "--column"], ["--column", "Wall (W)"]),
    "two means": (table("time,Power 1min (W),Power 5min (W)", "{},{},1100"),
                  ["--column 'Power 1min (W)'"], ["--column", "Power 1min (W)"]),
    "sensors": (table("time,name,W", "{},package-0,{}") + table("", "{},core,600"),
                ["--device name", "--only 'package-0'"], ["--only", "package-0"]),
    "no header for two": (table("", "{},230,{}"), ["--column"],
                          ["--column", "3", "--unit", "W"]),
    "no header for two of watts": (table("", "{},7 W,{} W"), ["--column 3"], ["--column", "3"]),
    "two devices": (table("time,id,W", "{},a,{}") + table("", "{},b,0"), ["line 7", "--device"],
                    ["--device", "id"]),
    "a separator": (CLEAN.replace(",", "!"), ["--separator"], ["--separator", "!"]),
    "two units": (table("time,Power (W),Power (kW)", "{},{},1"), ["--column 'Power (W)'"],
                  ["--column", "Power (W)"]),
    "one title twice": (table("time,W,W", "{},7,{}"), ["--column 3"], ["--column", "3"]),
    "Latin-1": (table("time,Power (µW)", values=[f"{w}e6" for w in WATTS]).encode("cp1252"),
                ["line 2", "--encoding windows-1252"], ["--encoding", "windows-1252"]),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), ["--encoding"],
                              ["--encoding", "UTF-16LE"]),
}  # fmt: skip


class Logs(LogTest):
    def total(self, log: str | bytes, *options: str) -> Json:
        self.imported(log, *options)
        return self.report("log.jtap")["total"]

    def joules(self, log: str, *options: str) -> dict[str, float]:
        self.imported(log, *options)
        report = self.report("log.jtap")
        joules = {domain["name"]: round(domain["joules"], 6) for domain in report["domains"]}
        return {"total": round(report["total"]["joules"], 6), **joules}

    def test_however_it_is_saved(self) -> None:
        for name, log in SAME_LOG.items():
            with self.subTest(name):
                self.assertIn(START, self.imported(log))
                total = self.report("log.jtap")["total"]
                self.assertAlmostEqual(total["joules"], JOULES, places=5)
                self.assertEqual(total["coverage"], 1)

    def test_doubt_is_refused_and_the_named_option_settles_it(self) -> None:
        for name, (log, words, options) in AMBIGUOUS.items():
            with self.subTest(name):
                self.assert_refused(self.try_import(log, to="no.jtap"), 1, *words)
                self.assertFalse((self.folder / "no.jtap").exists())
                self.assertAlmostEqual(self.total(log, *options)["joules"], JOULES, places=5)

    def test_later_cells_settle_earlier_ones(self) -> None:
        log = "day;kWh\n01/02/2024;1,250\n13/02/2024;2,5\n"
        self.assertIn("from 2024-02-01", self.imported(log))
        self.assertEqual(self.joules(log)["total"], 1.25 * 3.6e6)

    def test_faults_name_their_line_and_keep_the_earlier_recording(self) -> None:
        self.imported(CLEAN)
        before = (self.folder / "log.jtap").read_bytes()
        for log, words in [
            (CLEAN.replace("1400.5", "14oo"), ["line 4", "14oo"]),
            (CLEAN.replace("1400.5", "1400 V"), ["line 4", "unit"]),
            (CLEAN.replace("1400.5", "1400,5"), ["line 4", "3 cells", "--separator"]),
            (CLEAN.replace("1400.5", '"1400.5'), ["line 4", "quote"]),
            (CLEAN.replace("1400.5", "5e10"), ["line 4", "--unit"]),
            (CLEAN.replace(":20", ":05"), ["line 4", "goes back"]),
            (CLEAN.replace("14T10:00:20", "32T10:00:20"), ["line 4", "not a time"]),
            (CLEAN + "power (W),time\n", ["line 6", "other columns"]),
            (table("time,Energy (MJ)"), ["line 2", "--unit"]),
            (table("time,Power (W/m2)"), ["line 2", "--unit"]),
            (table("time,Energy (10 Wh)"), ["line 2", "--unit"]),
            ("t,kWh\n0,12.50\n60,12.51\n120,0\n180,0\n240,12.53\n", ["line 6", "leaps back"]),
            ("t,kWh\n18:00,1\n8:00,2\n", ["line 3", "next day"]),
            (table(times=ISO[:1]), ["no two readings"]),
            ("", ["no rows"]),
            ("PK\3\4\0", ["not text"]),
        ]:
            with self.subTest(log):
                self.assert_refused(self.try_import(log), 1, "log.csv", *words)
        self.assertEqual((self.folder / "log.jtap").read_bytes(), before)
        self.assert_refused(self.try_import(CLEAN, to="log.csv"), 2, "will not write over")
        self.assert_refused(self.try_import(CLEAN, "--unit", "hp"), 2, "--unit")

    def test_typed_readings_through_a_pipe(self) -> None:
        command = [self.program, "import", "-", "-o", "log.jtap", "--start", "2024-03-14"]
        typed = "22:00 1.25 kWh\n23:30 1.5 kWh\n2:00 1.87 kWh\n"
        result = self.finish(self.start(command, stdin=subprocess.PIPE), typed)
        self.assertIn("from 2024-03-14 22:00:00", result.stdout, result.stderr)
        report = self.report("log.jtap")
        self.assertEqual(report["seconds"], 4 * 3600)
        self.assertAlmostEqual(report["total"]["joules"], 0.62 * 3.6e6, places=3)
        self.assertAlmostEqual(report["total"]["plus_minus"], 0.01 * 3.6e6, places=3)

    def test_times_that_are_no_seconds(self) -> None:
        log = "t,W\n0,10\n50000000,10\n"
        self.assert_refused(self.try_import(log), 1, "over a year", "--time-unit")
        self.assertEqual(self.total(log, "--time-unit", "us")["joules"], 500)

    def test_summer_time(self) -> None:
        self.environment["TZ"] = BERLIN
        times = [f"2024-10-27 {clock}" for clock in ("01:50", "02:30", "02:10", "02:50", "03:30")]
        self.assertEqual(self.joules(table(times=times, values=["1"] * 5))["total"], 160 * 60)
        self.assert_refused(self.try_import(table(times=times[1:])), 1, "line 2", "TZ=")

    def test_a_zone_in_the_title_beats_the_local_one(self) -> None:
        self.environment["TZ"] = BERLIN
        dated = table("Time (UTC),W")
        self.assertIn("from 2024-03-14 11:00:00 CET", self.imported(dated))
        told = self.imported(dated.replace("2024-03-14T", ""), "--start", "2024-03-14")
        self.assertIn("from 2024-03-14 11:00:00 CET", told)

    def test_a_stopwatch_is_not_silently_taken_for_a_clock(self) -> None:
        self.assertIn("give --time-unit s", self.imported(STOPWATCH))
        self.assertAlmostEqual(self.total(STOPWATCH, "--time-unit", "s")["joules"], JOULES, 5)

    def test_devices_in_columns_in_turns_or_one_after_another(self) -> None:
        expected = {"total": JOULES + 300, "outlet/psu-1": JOULES, "outlet/psu-2": 300}
        first, second = table("", "{},PSU 1,{}"), table("", "{},psu 2,10")
        turns = "\n".join(sorted((first + second).splitlines()))
        self.assertEqual(self.joules(table("t,PSU 1 (W),PSU 2 Power [W]", "{},{},10")), expected)
        self.assertEqual(self.joules("time,outlet,W" + turns), expected)
        self.assertEqual(self.joules("time,x,W" + first + second, "--device", "x"), expected)
        self.assertEqual(self.joules(table("t,P1/W,Total/W", "{},10,{}"))["total"], JOULES)

    def test_phases_of_volts_and_amperes_are_paired_by_the_user(self) -> None:
        log = "t,U1 (V),U2 (V),I1 (A),I2 (A)\n0,230,200,1,2\n10,230,200,1,2\n"
        self.assert_refused(self.try_import(log), 1, "each voltage, its current", "--column")
        columns = [word for name in ("U1", "I1", "U2", "I2") for word in ("--column", name)]
        self.assertEqual(self.joules(log, *columns)["total"], 6300)

    def test_a_counter_wins_over_samples_unless_it_seldom_moves(self) -> None:
        self.assertEqual(self.joules("t,W,Wh\n0,80,1\n60,80,2\n120,80,4\n")["total"], 3 * 3600)
        self.assertEqual(self.joules("t,W,kWh\n0,5,1\n60,5,1\n120,5,1\n")["total"], 600)
        self.assertEqual(self.joules("0:00,60 W,1 Wh\n0:01,60 W,2 Wh\n")["total"], 3600)
        dropout = "t,W,Wh\n0,5,900\n60,5,901\n120,5,0\n180,5,903\n"
        self.assertEqual(self.joules(dropout)["total"], 900)

    def test_power_checks_the_energy_beside_it(self) -> None:
        def log(joules_a_second: int) -> str:
            return "time (s),Power (W),Total energy (J)\n" + "".join(
                f"{t},200,{500 + t * joules_a_second}\n" for t in range(121)
            )

        total = self.total(log(210))
        self.assertEqual((total["joules"], total["flags"]), (210 * 120, []))
        for wrong in 2, 20_000:
            total = self.total(log(wrong))
            self.assertEqual((total["joules"], total["flags"]), (200 * 120, ["contradicted"]))
            self.assertIn("sensor", [each["kind"] for each in self.report("log.jtap")["warnings"]])

    def test_energy_of_each_row_is_not_taken_for_a_count(self) -> None:
        log = "t,W,J\n" + "".join(f"{t},{100 + t},{100 + t}\n" for t in range(21))
        self.assertIn("--increments", self.imported(log))
        total = self.report("log.jtap")["total"]
        self.assertEqual((total["joules"], total["flags"]), (2200, []))
        self.assertLess(total["plus_minus"], 250)
        self.assertIn("--increments", self.imported("t,J\n0,200\n1,200\n2,200\n"))

    def test_gpus_that_share_a_name(self) -> None:
        log = "timestamp, name, power.draw [W]\n" + "".join(
            f"2024/03/14 10:00:{t:02}.{30 * gpu:03}, {name}, {100 * (gpu + 1)} W\n"
            for t in range(31)
            for gpu, name in enumerate(["A100", "A100", "T4"])
        )
        self.assert_refused(self.try_import(log), 1, "--device-count 3")
        self.assertAlmostEqual(self.total(log, "--device-count", "3")["joules"], 18_000)

    def test_a_burst_between_samples_does_not_discredit_the_counter(self) -> None:
        rows = [f"{60 * t},5,{300 * t + 90_000 * (t // 10)}" for t in range(101)]
        total = self.total("\n".join(["t,W,J", *rows]))
        self.assertEqual(total["joules"], 930_000)

    def test_a_sentinel_is_no_reading(self) -> None:
        for sentinel in "65535", "6553.5", "4294967295", "32767.0":
            for at in 0, 7, 20:
                rows = [f"{t},{sentinel if t == at else 100}" for t in range(21)]
                self.assertIn("65535: 1", self.imported("\n".join(["t,W", *rows])))
                self.assertAlmostEqual(self.report("log.jtap")["total"]["watts"], 100)
        total = self.total("t,Wh\n0,10\n60,11\n120,65535\n180,13\n240,14\n")
        self.assertEqual((total["joules"], total["flags"]), (4 * 3600, []))
        self.assertEqual(self.total("t,W\n0,65530\n1,65535\n2,65530\n")["joules"], 131_065)

    def test_rows_that_are_written_on_change(self) -> None:
        log = "t,W\n0,200\n10,210\n20,200\n30,220\n40,5\n3640,200\n3650,190\n3660,0\n"
        self.assert_refused(self.try_import(log), 1, "--between-rows hold", "--between-rows gap")
        held = self.total(log, "--between-rows", "hold")
        self.assertEqual((held["joules"], held["flags"]), (8300 + 18_000 + 3900, []))
        self.assertEqual(self.total(log, "--between-rows", "gap")["flags"], ["gap"])

    def test_a_long_log_with_the_newest_row_first(self) -> None:
        """Each device's rows fill several blocks of the spool, and pass the end of summer time."""
        self.environment["TZ"] = BERLIN
        first = datetime.fromisoformat("2024-10-26T23:00:00+00:00")
        rows = [
            f"{first + timedelta(seconds=4 * t, hours=2 if t < 1800 else 1):%F %T},{name},{t * t}"
            for t in range(3072)
            for name in "ab"
        ]
        for order in rows, rows[::-1]:
            self.assertIn(
                "from 2024-10-27 01:00:00 CEST", self.imported("\n".join(["time,plug,J", *order]))
            )
            report = self.report("log.jtap")
            self.assertEqual(
                (report["total"]["joules"], report["seconds"]), (2 * 3071**2, 4 * 3071)
            )

    def test_a_long_log_needs_no_temporary_folder_and_leaves_nothing(self) -> None:
        self.environment["TMPDIR"] = str(self.folder / "none")
        self.imported(CLEAN)
        before = set(self.folder.iterdir())
        long = "t,W\n" + "".join(f"{t},1\n" for t in range(5000))
        self.assertAlmostEqual(self.total(long)["joules"], 4999, places=5)
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_the_users_order_of_dates_beats_the_usual_one(self) -> None:
        self.assertIn(START, self.imported(stamped("%m.%d.%Y %T"), "--date-order", "mdy"))
        self.assertIn("2024-03-04", self.imported(stamped("03.04.%Y %T"), "--date-order", "mdy"))

    def test_what_was_assumed_is_in_the_report(self) -> None:
        self.imported(table("time,Outlet 1 (W),Outlet 2 (W)", "{},{},10"))
        (warning,) = self.report("log.jtap")["warnings"]
        self.assertEqual(warning["kind"], "log")
        self.assertIn("adds up 2 outlets", warning["text"])
        self.assertIn(warning["text"][:30], self.jouletap("report", "log.jtap").stdout)

    def test_gaps_resets_and_silent_devices_are_flagged(self) -> None:
        rows = [f"{t},{'N/A' if 10 < t < 30 else 100}" for t in range(41)]
        total = self.total("\n".join(["t,W", *rows]))
        self.assertEqual((total["joules"], total["coverage"], total["flags"]), (4000, 0.5, ["gap"]))
        self.assertGreaterEqual(total["plus_minus"], 2000)
        total = self.total("t,J\n0,50\n1,60\n2,0\n3,10\n")
        self.assertEqual((round(total["joules"]), total["flags"]), (30, ["reset"]))
        self.assertIn("partial", self.total(table("t,a_w,b_w", "{},{},"))["flags"])

    def test_what_first_shows_late_in_a_long_log(self) -> None:
        rows = [f"{t},a,1" for t in range(60_001)] + ["60000,b,500", "60001,a,99", "60001,b,500"]
        self.assertEqual(self.joules("\n".join(["t,device,W", *rows]))["outlet/a"], 60_050)
        self.assertIn("gap", by_name(self.report("log.jtap")["domains"])["outlet/b"]["flags"])

    def test_several_gpus(self) -> None:
        def log(header: str, row: str) -> str:
            times = [f"2024/03/14 10:00:{t:02}.00{gpu}" for t in range(21) for gpu in (0, 2)]
            return table(header, row, times, ["3, 100.00 W", "5, 50.00 W"] * 21)

        header = "timestamp, index, power.draw [W], power.limit [W]"
        self.imported(log(header, "{}, {}, 400.00 W"))
        report = self.report("log.jtap")
        watts = {domain["name"]: round(domain["watts"], 6) for domain in report["domains"]}
        self.assertEqual(watts, {"gpu": 150, "gpu/3": 100, "gpu/5": 50})
        self.assertEqual((report["total"]["basis"], report["total"]["flags"]), ("gpu", []))
        unnumbered = log("timestamp, fan, power.draw [W]", "{}, {}")
        self.assert_refused(self.try_import(unnumbered), 1, "--device-count 2")
        self.assertAlmostEqual(self.total(unnumbered, "--device-count", "2")["watts"], 150)
        self.assertAlmostEqual(
            self.total(unnumbered, "--device", "fan", "--only", "5")["watts"], 50
        )

    def test_real_logs_of_nvidia_smi(self) -> None:
        traces = Path(os.environ.get("JOULETAP_SHARED_DATA") or "none", "traces")
        if not traces.is_dir():
            self.skipTest("needs the shared data")
        for name in ("a100-square-wave", "rtx3090-step"):
            text = (traces / f"nvidia-smi-{name}.csv").read_text()
            rows = list(csv.DictReader(text.splitlines(), skipinitialspace=True))
            times = [datetime.strptime(row["timestamp"], "%Y/%m/%d %H:%M:%S.%f") for row in rows]
            for column in ("power.draw", "power.draw.instant"):
                watts = [float(row[f"{column} [W]"]) for row in rows]
                joules = sum(
                    (watts[i - 1] + watts[i]) / 2 * (times[i] - times[i - 1]).total_seconds()
                    for i in range(1, len(rows))
                )
                options = ["--column", column] if "instant" in column else []
                self.assertAlmostEqual(self.total(text, *options)["joules"], joules, places=4)
