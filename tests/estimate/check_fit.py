"""check_fit.py PRINT_CURVE SPECPOWER_CSV: the fit, its table and the C code agree."""

import statistics
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import fit_estimate as fit

PRINT_CURVE, DATA = sys.argv[1], Path(sys.argv[2])
TABLE = Path(__file__).parents[2] / "src/library/sources/common/load_curve_table.c"


def cpuinfo(server, guest):
    kind = server.kind
    name = f"Xeon @ {server.mhz / 1000:.2f}GHz" if kind.vendor == fit.INTEL else "AMD EPYC"
    fields = {
        "vendor_id": kind.vendor,
        "cpu family": kind.family,
        "model": kind.models[1],
        "stepping": min(kind.steppings[1], 11),
        "model name": name.split(" @")[0] if guest else name,
        "cpu MHz": server.mhz if guest else 800,
        "siblings": 2 if guest else server.threads // server.packages,
        "cpu cores": 2 if guest else server.cores // server.packages,
        "flags": "fpu hypervisor" if guest else "fpu",
    }
    return "".join(f"{key}\t: {value}\n" for key, value in fields.items())


def curves_from_c(servers, guest):
    """A guest gets two threads and their share of the memory; its curve is scaled back up."""
    shares = [2 / server.threads if guest else 1 for server in servers]
    with tempfile.TemporaryDirectory() as folder:
        lines = ""
        for i, (server, share) in enumerate(zip(servers, shares)):
            proc = Path(folder, str(i), "proc")
            proc.mkdir(parents=True)
            (proc / "cpuinfo").write_text(cpuinfo(server, guest))
            lines += f"{proc.parent}\t{round(server.threads * share)} {server.memory_gib * share}\n"
        output = subprocess.check_output([PRINT_CURVE], input=lines, text=True)
    rows = [[float(word) for word in line.split()] for line in output.splitlines()]
    return [(row[:2], [watts / share for watts in row[2:]]) for row, share in zip(rows, shares)]


class FitTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.servers = fit.read_servers(DATA)

    def test_the_committed_table_is_what_the_script_generates(self):
        self.assertEqual(TABLE.read_text(), fit.table(self.servers))

    def test_c_gives_the_scripts_curves_and_bounds(self):
        unseen = [k for k in fit.KINDS if k.known and not k.design]
        servers = self.servers + [replace(self.servers[0], kind=kind) for kind in unseen]
        for view in (fit.HOST, fit.SHARE):
            model, intervals = fit.Fit(view, self.servers), fit.intervals(view, self.servers)
            results = curves_from_c(servers, guest=view is fit.SHARE)
            self.assertEqual(len(results), len(servers))
            for server, (sides, curve) in zip(servers, results):
                for actual, expected in zip(sides, intervals[0 if server.kind.design else 1]):
                    self.assertAlmostEqual(actual, expected, delta=0.005)
                for actual, expected in zip(curve, model.curve(server)):
                    self.assertAlmostEqual(actual / expected, 1, delta=0.005, msg=server)

    def test_spellings_of_one_model_are_held_out_together(self):
        spellings = [
            "Intel Xeon Platinum 8180 2.50GHz",
            "Intel(R) Xeon(R) Platinum 8180 CPU @2.5GHz",
        ]
        self.assertEqual({fit.model_key(name) for name in spellings}, {"platinum8180"})
        self.assertEqual(fit.model_key("AMD EPYC 7702P 2.00 GHz"), fit.model_key("AMD EPYC 7702"))
        self.assertNotEqual(fit.model_key("Xeon E5-2699 v3"), fit.model_key("Xeon E5-2699 v4"))

    def test_an_unseen_model_is_within_fifteen_per_cent_in_the_median(self):
        curves = fit.held_out(fit.regression(fit.HOST), self.servers, fit.LEVELS["CPU model"])
        errors = [
            abs(guess / true - 1)
            for server, curve in zip(self.servers, curves)
            for guess, true in zip(curve, server.watts)
        ]
        self.assertLess(statistics.median(errors), 0.15)

    def test_the_interval_holds_nine_in_ten_unseen_models_at_every_load(self):
        for view in (fit.HOST, fit.SHARE):
            curves = fit.held_out(fit.regression(view), self.servers, fit.LEVELS["CPU model"])
            interval = fit.intervals(view, self.servers)[0]
            for load in fit.LOADS:
                held = [
                    interval.holds(s.watts[load], c[load]) for s, c in zip(self.servers, curves)
                ]
                self.assertGreaterEqual(statistics.mean(held), 0.9, (view.name, load))


if __name__ == "__main__":
    if not DATA.exists():
        print(f"skipped: no {DATA}")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
