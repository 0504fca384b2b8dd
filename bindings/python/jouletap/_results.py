"""The command's JSON, as typed figures. What is unknown is NaN, never 0."""

import math
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Energy:
    """The energy of the total or of one domain."""

    joules: float
    plus_minus: float  # the bound on the error of measuring, or the longer side of an estimate's
    low: float  # the ends of the interval; an estimate's reaches less far down than up
    high: float
    watts: float
    estimated_joules: float  # the part of `joules` that is modelled
    flags: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Region(Energy):
    """A region's part of the total, with its descendants'."""

    depth: int
    calls: int
    seconds: float
    self_joules: float
    work: float
    unit: str | None
    joules_per_unit: float
    per_unit_plus_minus: float
    domains: dict[str, Energy] = field(repr=False)


def number(entry: Json, key: str) -> float:
    value = entry.get(key)
    return math.nan if value is None else float(value)


def figures(entry: Json) -> Json:
    keys = "joules", "plus_minus", "low", "high", "watts", "estimated_joules"
    return {"flags": frozenset(entry["flags"]), **{key: number(entry, key) for key in keys}}


def by_domain(entry: Json) -> dict[str, Energy]:
    return {domain["name"]: Energy(**figures(domain)) for domain in entry["domains"]}


def as_region(entry: Json) -> Region:
    return Region(
        depth=entry["depth"],
        calls=entry["calls"],
        unit=entry.get("unit"),
        domains=by_domain(entry),
        seconds=number(entry, "seconds"),
        self_joules=number(entry, "self_joules"),
        work=number(entry, "work"),
        joules_per_unit=number(entry, "joules_per_unit"),
        per_unit_plus_minus=number(entry, "per_unit_plus_minus"),
        **figures(entry),
    )


class Result:
    """What a measurement and a recording have in common."""

    @property
    def json(self) -> Json:
        """All of it, as `jouletap run --json` writes it."""
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        return number(self.json, "seconds")

    @property
    def total(self) -> Energy:
        """The whole machine's energy, other programs included."""
        return Energy(**figures(self.json["total"]))

    @property
    def basis(self) -> str:
        """What the total stands on: "node", "components", "estimate", "none" or a domain."""
        return str(self.json["total"]["basis"])

    @property
    def domains(self) -> dict[str, Energy]:
        """By name, such as "gpu/0". They overlap, so do not add them up."""
        return by_domain(self.json)

    @property
    def regions(self) -> dict[str, Region]:
        """By path, such as "train/step"."""
        return {entry["name"]: as_region(entry) for entry in self.json["regions"]}

    @property
    def warnings(self) -> list[str]:
        return [warning["text"] for warning in self.json["warnings"]]
