"""CSV and SQLite, read by Python's modules."""

from __future__ import annotations

import contextlib
import re
import sqlite3
import unittest
from pathlib import Path

from exports import AWKWARD, ROUND, ROUNDS, ExportTest, Row, has_plugin, parse_csv
from support import by_name


def total_of(rows: list[Row], column: str, **wanted: str) -> float:
    return sum(float(row[column]) for row in rows if row[column] and wanted.items() <= row.items())


class CsvTest(ExportTest):
    def test_steps_add_up_to_the_truth_and_to_the_report(self) -> None:
        truth = self.record()
        self.export("power.csv")
        rows = parse_csv((self.folder / "power.csv").read_text(encoding="utf-8"))
        reported = by_name(self.report()["domains"])
        for name, joules in truth.items():
            self.assert_close(total_of(rows, "energy_j", domain=name), joules, 0.002)
        for name, domain in reported.items():
            self.assert_close(total_of(rows, "energy_j", domain=name), domain["joules"])
        for row in rows:
            seconds = float(row["end_s"]) - float(row["start_s"])
            self.assert_close(float(row["power_w"]) * seconds, float(row["energy_j"]))

    def test_parts_add_up_to_the_total(self) -> None:
        for traits, parts in [
            ((), {"cpu/0", "mem/0", "other"}),
            (("faults",), {"cpu/0", "mem/0", "gpu/0"}),
            (("estimate",), {"estimate"}),
        ]:
            self.record(*traits)
            for rows in self.table("power"), self.table("domains"):
                self.assertEqual({row["domain"] for row in rows if row["role"] == "part"}, parts)
                self.assert_close(
                    total_of(rows, "energy_j", role="part"),
                    total_of(rows, "energy_j", role="total"),
                )

    def test_the_summary_is_the_reports(self) -> None:
        self.record("faults")
        for window in (), ("--from", "0.22", "--to", "0.71"):
            report = self.report(*window)
            reported = {"total": report["total"], **by_name(report["domains"])}
            rows = self.table("domains", *window)
            self.assertEqual({row["domain"] for row in rows}, set(reported))
            for row in rows:
                domain = reported[row["domain"]]
                self.assertEqual(row["flags"].split(), domain["flags"])
                for column, key in ("energy_j", "joules"), ("plus_minus_j", "plus_minus"):
                    if domain[key] is None:
                        self.assertEqual(row[column], "")
                    else:
                        self.assert_close(float(row[column]), domain[key])

    def test_what_is_unknown_is_empty(self) -> None:
        self.record("faults")
        rows = self.table("power")
        stuck = [row for row in rows if row["domain"] == "gpu/0"]
        self.assertEqual({(row["energy_j"], row["power_w"]) for row in stuck}, {("", "")})
        self.assertIn("stuck", stuck[0]["flags"])
        memory = [row for row in rows if row["domain"] == "mem/0"]
        self.assertEqual((memory[10]["power_w"], memory[10]["flags"]), ("20", ""))
        self.assertEqual((memory[-10]["power_w"], memory[-10]["flags"]), ("", "gap"))
        self.assertIn("gap", [row for row in rows if row["domain"] == "total"][-10]["flags"])

    def test_regions(self) -> None:
        self.record()
        rows = [row for row in self.table("regions") if row["domain"] == "cpu/0"]
        solve, halo, outside = rows
        self.assertEqual((solve["region"], halo["region"]), ("solve", "solve/halo"))
        self.assertEqual((halo["parent_id"], outside["region_id"]), (solve["region_id"], ""))
        self.assert_close(float(solve["energy_j"]), 200)
        self.assert_close(float(solve["self_energy_j"]), 180)
        self.assert_close(float(halo["energy_per_unit_j"]), 20 / (4 * ROUNDS))
        self.assertEqual((halo["work_unit"], solve["energy_per_unit_j"]), ("cell", ""))
        self.assert_close(total_of(rows, "self_energy_j"), 210, 0.002)
        over_time = self.table("region_power")
        self.assert_close(total_of(over_time, "self_energy_j", region="solve", domain="cpu/0"), 180)

    def test_calls_are_cut_at_the_window(self) -> None:
        self.record("trace")
        rows = self.table("calls", "--from", "0.105", "--to", "0.17")
        self.assertEqual(
            [(row["region"], row["start_s"], row["end_s"], row["cut"]) for row in rows],
            [
                ("solve/halo", "0.105", "0.11", "1"),
                ("solve", "0.105", "0.14", "1"),
                ("solve/halo", "0.15", "0.16", "0"),
                ("solve", "0.15", "0.17", "1"),
            ],
        )

    def test_channels(self) -> None:
        self.record()
        self.assertEqual(
            {(row["channel"], row["value"], row["unit"]) for row in self.table("channel_values")},
            {("sim:mem/0", "20", "W")},
        )
        [row] = self.table("channels")
        self.assertEqual((row["value"], row["unit"], row["min"]), ("20", "J", ""))

    def test_steps_can_be_joined(self) -> None:
        truth = self.record()
        rows = [
            row for row in self.table("power", "--interval", "50ms") if row["domain"] == "cpu/0"
        ]
        self.assertEqual(len(rows), ROUNDS)
        self.assertEqual(float(rows[0]["end_s"]), ROUND)
        self.assert_close(total_of(rows, "energy_j"), truth["cpu/0"], 0.002)

    def test_estimates_and_truncation_show_in_every_row(self) -> None:
        self.record("estimate", "trace", rounds=100)
        self.truncate()
        for table in "power", "region_power", "run", "domains", "regions":
            flags = [set(row["flags"].split()) for row in self.table(table)]
            self.assertLessEqual({"estimated", "truncated"}, set.intersection(*flags), table)
        self.assertEqual(self.table("run")[0]["exit_status"], "")

    def test_names_are_no_formulas(self) -> None:
        self.record("names")
        names = [row["region"] for row in self.table("regions") if row["role"] == "total"]
        guarded = ["'=1+1", "'-2", "'@x", "' +3", "a;'=4", "'\uff1d5"]
        self.assertEqual(names[2:-1], guarded + AWKWARD[len(guarded) :])

    def test_the_manual_names_every_table_and_column(self) -> None:
        manual = (Path(__file__).parents[2] / "docs/exports.md").read_text(encoding="utf-8")
        self.record(rounds=1)
        self.export("tables/", "--format", "csv")
        files = list((self.folder / "tables").iterdir())
        self.assertEqual(len(files), 13)
        for file in files:
            [line] = re.findall(rf"(?m)^\| `{file.stem}` .*", manual)
            for column in file.read_text(encoding="utf-8").splitlines()[0].split(","):
                self.assertIn(f"`{column}`", line)


@unittest.skipUnless(has_plugin("sqlite"), "built without SQLite")
class SqliteTest(ExportTest):
    def database(self) -> sqlite3.Connection:
        self.export("run.sqlite")
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(contextlib.closing(sqlite3.connect(self.folder / "run.sqlite")))

    def test_a_query_gives_the_truth(self) -> None:
        truth = self.record()
        database = self.database()
        self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
        sums = dict(database.execute("SELECT domain, sum(energy_j) FROM power GROUP BY domain"))
        for name, joules in truth.items():
            self.assert_close(sums[name], joules, 0.002)
        self.assert_close(sums["total"], self.report()["total"]["joules"])

    def test_it_holds_what_the_csv_files_do(self) -> None:
        self.record("faults", "trace", "lossy")
        self.export("tables/", "--format", "csv")
        database = self.database()
        for (name,) in database.execute("SELECT name FROM sqlite_master").fetchall():
            table = (self.folder / f"tables/{name}.csv").read_text(encoding="utf-8")
            expected, header = parse_csv(table), table.partition("\n")[0].split(",")
            cursor = database.execute(f"SELECT * FROM {name}")
            rows = cursor.fetchall()
            self.assertEqual([column[0] for column in cursor.description], header)
            self.assertEqual(len(rows), len(expected))
            for row, texts in zip(rows, expected):
                for value, text in zip(row, texts.values()):
                    if isinstance(value, float):
                        self.assert_close(float(text), value, 1e-9)
                    else:
                        self.assertEqual("" if value is None else str(value), text)

    def test_names_need_no_guard(self) -> None:
        self.record("names")
        names = self.database().execute("SELECT region FROM regions WHERE role = 'total'")
        self.assertEqual([name for (name,) in names][2:-1], AWKWARD)
