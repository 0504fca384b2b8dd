#!/usr/bin/env python3
"""Fits the estimate's load curves to SPECpower results. docs/estimate.md describes the method."""

from __future__ import annotations

import argparse
import csv
import math
import re
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

LOADS = range(11)  # tenths
REFERENCE_MHZ = 2500
FIRST_FORECAST_YEAR = 2017  # leaves enough older servers to learn from
COVERAGE = 0.9
# A judgement, for desktops, laptops and Arm: tests/unit/estimate.c has the readings to hold.
UNLIKE_FACTOR = 5
# Ridge penalties: a microarchitecture with one CPU model moves about halfway from the trend.
SLOPE_PENALTY = 0.01
DESIGN_PENALTY = 1.0
INTEL, AMD = "GenuineIntel", "AuthenticAMD"


class Kind(NamedTuple):
    """CPUs that share a curve, as /proc/cpuinfo tells them apart."""

    name: str
    year: int
    design: str  # the data's microarchitecture; "" for none
    vendor: str
    family: int
    models: tuple[int, int]
    steppings: tuple[int, int] = (0, 255)
    entry: bool = False  # built on a desktop die
    known: bool = True  # a server generation, if not one in the data


ANY = (0, 255)
RECENT = 2021
# The first that matches is used. The trend over the years is not extrapolated past the data.
KINDS = (
    Kind("Sandy Bridge", 2012, "sandybridge", INTEL, 6, (0x2D, 0x2D)),
    Kind("Ivy Bridge E3", 2012, "ivybridge", INTEL, 6, (0x3A, 0x3A), entry=True),
    Kind("Haswell", 2014, "haswell", INTEL, 6, (0x3F, 0x3F)),
    Kind("Haswell E3", 2014, "haswell", INTEL, 6, (0x3C, 0x3C), entry=True),
    Kind("Broadwell", 2016, "broadwell", INTEL, 6, (0x4F, 0x4F)),
    Kind("Skylake", 2017, "skylake", INTEL, 6, (0x55, 0x55), (0, 4)),
    Kind("Skylake E3", 2017, "skylake", INTEL, 6, (0x5E, 0x5E), entry=True),
    Kind("Coffee Lake", 2018, "coffeelake", INTEL, 6, (0x9E, 0x9E), (10, 13), entry=True),
    Kind("Cascade Lake", 2019, "cascadelake", INTEL, 6, (0x55, 0x55), (5, 7)),
    Kind("Rocket Lake", 2021, "rocketlake", INTEL, 6, (0xA7, 0xA7), entry=True),
    Kind("Ice Lake", 2021, "icelake", INTEL, 6, (0x6A, 0x6A)),
    Kind("Opteron", 2012, "opteron", AMD, 0x15, (0x01, 0x02)),
    Kind("EPYC 7001", 2017, "epyc-gen1", AMD, 0x17, (0x00, 0x01)),
    Kind("EPYC 7002", 2019, "epyc-gen2", AMD, 0x17, (0x30, 0x31)),
    Kind("EPYC 7003", 2021, "epyc-gen3", AMD, 0x19, (0x00, 0x01)),
    Kind("Ivy Bridge", 2013, "", INTEL, 6, (0x3E, 0x3E)),
    Kind("Cooper Lake", 2020, "", INTEL, 6, (0x55, 0x55)),
    Kind("Sapphire Rapids", 2023, "", INTEL, 6, (0x8F, 0x8F)),
    Kind("Emerald Rapids", 2023, "", INTEL, 6, (0xCF, 0xCF)),
    Kind("Xeon 6", 2024, "", INTEL, 6, (0xAD, 0xAF)),
    Kind("Zen 4 EPYC", 2022, "", AMD, 0x19, (0x10, 0x1F)),
    Kind("Zen 4c EPYC", 2023, "", AMD, 0x19, (0xA0, 0xAF)),
    Kind("Zen 5 EPYC", 2024, "", AMD, 0x1A, (0x00, 0x1F)),
    Kind("", RECENT, "", INTEL, 0, ANY, entry=True, known=False),
    Kind("", RECENT, "", AMD, 0, ANY, entry=True, known=False),
    Kind("", RECENT, "", "", 0, ANY, known=False),
)


@dataclass(frozen=True)
class Server:
    model: str
    kind: Kind
    packages: int
    cores: int
    threads: int
    mhz: float
    memory_gib: float
    watts: tuple[float, ...]


def model_key(name: str) -> str:
    """One key for all spellings of a model, and for its single-socket and large-memory twins."""
    key = re.sub(r"@?\s*[\d.]+\s*ghz|\(r\)|intel|amd|xeon|cpu|processor|\s", "", name.lower())
    return re.sub(r"^((?:epyc|platinum)\d{4})[lmp]$", r"\1", key)


def read_servers(path: Path) -> list[Server]:
    def server(row: dict[str, str]) -> Server:
        model = model_key(row["cpu"])
        wanted = row["microarchitecture"], model.startswith(("e3-", "e-", "core"))
        return Server(
            model,
            next(kind for kind in KINDS if (kind.design, kind.entry) == wanted),
            int(row["chips"]),
            int(row["cores"]),
            int(row["threads"]),
            float(row["mhz"]),
            float(row["memory_gb"]),
            tuple(float(row[f"watts_at_{10 * load}"]) for load in LOADS),
        )

    with path.open(newline="", encoding="utf-8") as file:
        return [server(row) for row in csv.DictReader(file)]


class View(NamedTuple):
    """What a program can see of a server: how many units draw power, and the four features."""

    name: str
    units: Callable[[Server], int]
    features: Callable[[Server], tuple[float, ...]]


# AMD's model names give no clock, and on bare metal "cpu MHz" is only the present one.
HOST = View(
    "host",
    lambda s: s.cores,
    lambda s: (
        s.mhz / REFERENCE_MHZ if s.kind.vendor == INTEL else 1,
        s.memory_gib / s.cores,
        s.cores / s.packages,
        s.packages,
    ),
)
# A guest sees neither the model nor the size of its host, and its topology is made up.
SHARE = View(
    "share",
    lambda s: s.threads,
    lambda s: (s.mhz / REFERENCE_MHZ, s.memory_gib / s.threads, 1, 1),
)


def weights(servers: Sequence[Server]) -> list[float]:
    """Results for one CPU model are far from independent: n of them count as the root of n."""
    counts = Counter(server.model for server in servers)
    return [1 / math.sqrt(counts[server.model]) for server in servers]


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return sum(x * y for x, y in zip(a, b))


def solve(rows: list[list[float]]) -> list[list[float]]:
    """Reduces [A | B], with A positive definite, and returns the columns of the solution."""
    for i in range(len(rows)):
        rows[i] = pivot = [x / rows[i][i] for x in rows[i]]
        for j, row in enumerate(rows):
            if j != i and row[i]:
                rows[j] = [x - row[i] * p for x, p in zip(row, pivot)]
    return [[row[len(rows) + load] for row in rows] for load in LOADS]


class Fit:
    """For each load, a ridge regression of log(watts per unit)."""

    def __init__(self, view: View, servers: Sequence[Server]) -> None:
        self.view = view
        self.designs = sorted({server.kind.design for server in servers})
        self.newest = max(server.kind.year for server in servers)
        self.ranges = [(min(x), max(x)) for x in zip(*map(view.features, servers))]
        penalties = [SLOPE_PENALTY] * (len(self.ranges) + 3) + [DESIGN_PENALTY] * len(self.designs)
        size = len(penalties)
        rows = [[0.0] * (size + len(LOADS)) for _ in penalties]
        for i, penalty in enumerate(penalties):
            rows[i][i] = penalty
        for server, weight in zip(servers, weights(servers)):
            terms = self.size_terms(server) + self.kind_terms(server.kind)
            both = terms + [math.log(watts / view.units(server)) for watts in server.watts]
            for i, term in enumerate(terms):
                if term:
                    scale = weight * term
                    rows[i] = [x + scale * y for x, y in zip(rows[i], both)]
        self.coefficients = solve(rows)

    def size_terms(self, server: Server) -> list[float]:
        features = zip(self.view.features(server), self.ranges)
        return [math.log(min(max(x, low), high)) for x, (low, high) in features]

    def kind_terms(self, kind: Kind) -> list[float]:
        age = max(self.newest - kind.year, 0) / 5
        return [1, age, kind.entry, *(float(kind.design == design) for design in self.designs)]

    def base(self, kind: Kind) -> list[float]:
        return [dot(c[len(self.ranges) :], self.kind_terms(kind)) for c in self.coefficients]

    def curve(self, server: Server) -> list[float]:
        terms = self.size_terms(server) + self.kind_terms(server.kind)
        watts = [self.view.units(server) * math.exp(dot(c, terms)) for c in self.coefficients]
        return [max(watts[: load + 1]) for load in LOADS]


Curves = list[list[float]]
Group = Callable[[Server], str]
Learner = Callable[[Sequence[Server]], Callable[[Server], list[float]]]

# What a CPU that is in the data, of another generation, or unlike it has in common with the rest.
LEVELS: dict[str, Group] = {
    "CPU model": lambda s: s.model,
    "microarchitecture": lambda s: s.kind.design,
    "vendor": lambda s: s.kind.vendor,
}


def regression(view: View) -> Learner:
    return lambda servers: Fit(view, servers).curve


def straight_line(units: Callable[[Server], int]) -> Learner:
    """The usual method: median idle and full power per unit, for each microarchitecture."""

    def predict(servers: Sequence[Server], server: Server) -> list[float]:
        peers = [s for s in servers if s.kind.design == server.kind.design] or servers
        idle, full = (statistics.median(s.watts[i] / units(s) for s in peers) for i in (0, -1))
        return [units(server) * (idle + (full - idle) * load / 10) for load in LOADS]

    return lambda servers: lambda server: predict(servers, server)


def held_out(learn: Learner, servers: Sequence[Server], group: Group) -> Curves:
    """Each server's curve, learnt without any server of its group."""
    groups = {group(server) for server in servers}
    predictors = {g: learn([s for s in servers if group(s) != g]) for g in groups}
    return [predictors[group(server)](server) for server in servers]


class Interval(NamedTuple):
    """How far the truth may lie from the estimate, as fractions of the estimate."""

    below: float
    above: float

    def holds(self, true: float, guess: float) -> bool:
        return -self.below <= true / guess - 1 <= self.above

    def __str__(self) -> str:
        return f"\N{MINUS SIGN}{100 * self.below:.0f} to +{100 * self.above:.0f} %"


def widest(*intervals: Interval) -> Interval:
    return Interval(max(i.below for i in intervals), max(i.above for i in intervals))


def forecasts(view: View, servers: Sequence[Server]) -> tuple[list[Server], Curves]:
    """The later servers, and their curves as learnt from older generations alone."""
    later = [server for server in servers if server.kind.year >= FIRST_FORECAST_YEAR]
    years = {server.kind.year for server in later}
    fits = {year: Fit(view, [s for s in servers if s.kind.year < year]) for year in years}
    return later, [fits[server.kind.year].curve(server) for server in later]


def usual_most(values: Iterable[float], their_weights: Sequence[float]) -> float:
    """What only one tail, half of all that COVERAGE leaves out, lies above."""
    left = (1 + COVERAGE) / 2 * sum(their_weights)
    for value, weight in sorted(zip(values, their_weights)):
        left -= weight
        if left <= 0:
            return value
    raise ValueError("no servers")


def usual_misses(servers: Sequence[Server], curves: Curves) -> Interval:
    """Holds COVERAGE of the servers at every load, and so also at idle, where they differ most."""
    counts = weights(servers)

    def at(load: int) -> Interval:
        misses = [server.watts[load] / curve[load] - 1 for server, curve in zip(servers, curves)]
        return Interval(usual_most((-miss for miss in misses), counts), usual_most(misses, counts))

    return widest(*map(at, LOADS))


def interval(view: View, servers: Sequence[Server], group: Group) -> Interval:
    return usual_misses(servers, held_out(regression(view), servers, group))


def intervals(view: View, servers: Sequence[Server]) -> list[Interval]:
    fitted, other, unlike = (interval(view, servers, group) for group in LEVELS.values())
    other = widest(fitted, other, usual_misses(*forecasts(view, servers)))
    return [
        fitted,
        other,
        widest(other, unlike, Interval(1 - 1 / UNLIKE_FACTOR, UNLIKE_FACTOR - 1)),
    ]


def braces(numbers: Iterable[float], digits: int = 3) -> str:
    return "{" + ", ".join(f"{round(number, digits) + 0.0:.{digits}f}" for number in numbers) + "}"


def table(servers: Sequence[Server]) -> str:
    fits = [Fit(view, servers) for view in (HOST, SHARE)]
    lines = [
        "/*",
        " * Generated by tools/fit_estimate.py: do not edit.",
        " * Derived from SPECpower_ssj2008 results published by SPEC, as tabulated by",
        " * green-coding-solutions/cloud-energy.",
        " */",
        '#include "library/sources/common/load_curve_table.h"',
        "",
        "/* clang-format off */",
        f"const double jt_curve_reference_mhz = {REFERENCE_MHZ};",
        "",
        "const struct jt_curve_fit jt_curve_fits[JT_CURVE_VIEWS] = {",
    ]
    for fit in fits:
        sides = ", ".join(braces(both, 2) for both in intervals(fit.view, servers))
        lines.append(f"    {{{{{sides}}}, {{ /* {fit.view.name} */")
        for i, limits in enumerate(fit.ranges):
            lines.append(f"        {{{braces(limits, 4)[1:-1]},")
            lines.append(f"         {braces(c[i] for c in fit.coefficients)}}},")
        lines.append("    }},")
    lines += ["};", "", "const struct jt_cpu_kind jt_cpu_kinds[] = {"]
    for kind in KINDS:
        match = "FITTED" if kind.design else "OTHER_GENERATION" if kind.known else "UNLIKE"
        numbers = ", ".join(f"0x{n:02x}" for n in (kind.family, *kind.models, *kind.steppings))
        lines.append(f'    {{"{kind.name}", "{kind.vendor}", {numbers}, JT_CURVE_{match}, {{')
        lines += [f"        {braces(fit.base(kind))}," for fit in fits]
        lines.append("    }},")
    return "\n".join([*lines, "};", "/* clang-format on */", ""])


def errors_row(title: str, servers: Sequence[Server], curves: Curves) -> str:
    errors = [[abs(g - t) / t for t, g in zip(s.watts, c)] for s, c in zip(servers, curves)]
    by_model: dict[str, list[float]] = {}
    for server, row in zip(servers, errors):
        by_model.setdefault(server.model, []).extend(row)
    medians = (
        [error for row in errors for error in row],
        [statistics.median(row) for row in by_model.values()],
        [row[0] for row in errors],
        [row[-1] for row in errors],
    )
    return f"| {title} | " + " | ".join(f"{100 * statistics.median(m):.1f} %" for m in medians)


def coverage(view: View, servers: Sequence[Server], group: Group, curves: Curves) -> str:
    """How often an interval holds for a group that neither it nor the curve has seen."""
    limits = {
        g: interval(view, [s for s in servers if group(s) != g], group)
        for g in {group(server) for server in servers}
    }
    by_load = [
        statistics.mean(
            limits[group(s)].holds(s.watts[load], c[load]) for s, c in zip(servers, curves)
        )
        for load in LOADS
    ]
    return f"{100 * statistics.mean(by_load):.0f} % | {100 * min(by_load):.0f} %"


def evaluation(servers: Sequence[Server]) -> str:
    lines = [
        "| Method, and what is left out | Median | Per model | Idle | Full | Interval | Covers "
        "| At worst |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for view in (HOST, SHARE):
        for level, group in LEVELS.items():
            curves = held_out(regression(view), servers, group)
            # With one of two vendors gone, none is left to calibrate on.
            covers = f"{coverage(view, servers, group, curves)} " if level != "vendor" else "| "
            row = errors_row(f"{view.name.capitalize()}, {level}", servers, curves)
            lines.append(f"{row} | {interval(view, servers, group)} | {covers}|")
        later, curves = forecasts(view, servers)
        row = errors_row(f"{view.name.capitalize()}, all but older generations", later, curves)
        lines.append(f"{row} | {usual_misses(later, curves)} | | |")
    baselines: dict[str, Callable[[Server], int]] = {
        "thread": lambda s: s.threads,
        "package": lambda s: s.packages,
    }
    for unit, units in baselines.items():
        curves = held_out(straight_line(units), servers, LEVELS["CPU model"])
        lines.append(
            errors_row(f"Straight line per {unit}, CPU model", servers, curves) + " | | | |"
        )
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", choices=("table", "evaluation"), help="what to print")
    parser.add_argument("data", type=Path, help="specpower.csv")
    arguments = parser.parse_args()
    try:
        servers = read_servers(arguments.data)
    except (OSError, KeyError, ValueError, StopIteration) as error:
        sys.exit(f"{arguments.data}: not a table of SPECpower results: {error!r}")
    sys.stdout.write(table(servers) if arguments.output == "table" else evaluation(servers))


if __name__ == "__main__":
    main()
