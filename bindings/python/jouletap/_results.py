"""The command's JSON, as typed figures. What is unknown is NaN, never 0."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

# What a result is asked for beside its total, as in native/module.h. COST includes the share.
TOTAL, DOMAINS, REGIONS, REGIONS_DOMAINS, COST, THE_REST, TABLE = 0, 1, 2, 4, 8, 16, 32
EVERYTHING = DOMAINS | REGIONS | REGIONS_DOMAINS | COST | THE_REST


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
    _entry: Json = field(repr=False)

    @functools.cached_property
    def domains(self) -> dict[str, Energy]:
        return by_domain(self._entry)


@dataclass(frozen=True, kw_only=True)
class Cost:
    """The total in other units, with the PUE. What has no price or intensity is NaN."""

    kwh: float
    kwh_plus_minus: float
    money: float
    money_plus_minus: float
    currency: str | None
    gco2e: float
    gco2e_plus_minus: float
    flags: frozenset[str]  # the total's, and "uncovered" if a series leaves out some of the time


@dataclass(frozen=True, kw_only=True)
class Share:
    """This process's part of the total, with its descendants'. A model, without a bound."""

    joules: float
    idle_joules: float
    others_joules: float
    gpu_joules: float  # the part of `joules` that is on GPUs
    cpu_seconds: float
    includes_idle: bool  # the idle power is unknown, and so is in `joules` and `others_joules`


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
        depth=int(entry["depth"]),
        calls=int(entry["calls"]),
        unit=entry.get("unit"),
        _entry=entry,
        seconds=number(entry, "seconds"),
        self_joules=number(entry, "self_joules"),
        work=number(entry, "work"),
        joules_per_unit=number(entry, "joules_per_unit"),
        per_unit_plus_minus=number(entry, "per_unit_plus_minus"),
        **figures(entry),
    )


def as_cost(entry: Json) -> Cost:
    kwh, money, carbon = entry["electricity"], entry["money"], entry["carbon"]
    uncovered = any(number(item, "coverage") < 1 for item in (money, carbon))
    return Cost(
        kwh=number(kwh, "kwh"),
        kwh_plus_minus=number(kwh, "plus_minus"),
        money=number(money, "amount"),
        money_plus_minus=number(money, "plus_minus"),
        currency=money["currency"],
        gco2e=number(carbon, "grams"),
        gco2e_plus_minus=number(carbon, "plus_minus"),
        flags=frozenset(entry["flags"] + ["uncovered"] * uncovered),
    )


def as_share(entry: Json) -> Share:
    keys = "joules", "idle_joules", "others_joules", "gpu_joules", "cpu_seconds"
    return Share(includes_idle=entry["includes_idle"], **{key: number(entry, key) for key in keys})


def flatten(document: Json, prefix: str) -> dict[str, float]:
    flat = {f"{prefix}seconds": document["seconds"]}
    told = {"coarse"}  # the bound says as much

    def add(path: str, entry: Json, keys: Iterable[str]) -> None:
        for key in keys:
            if (value := entry.get(key)) is not None and not math.isnan(value):
                flat[f"{prefix}{path}/{key}"] = float(value)
        for flag in entry.get("flags", ()):
            if flag not in told:
                flat[f"{prefix}{path}/{flag}"] = 1.0

    energy = "joules", "plus_minus", "watts"
    add("total", document["total"], (*energy, "low", "high"))
    told.update(document["total"]["flags"])
    for domain in document["domains"]:
        add(f"domains/{domain['name']}", domain, energy)
    for region in document["regions"]:
        keys = *energy, "calls", "seconds", "work", "joules_per_unit", "per_unit_plus_minus"
        add(f"regions/{region['name']}", region, keys)
    if "cost" in document:
        cost = vars(as_cost(document["cost"]))
        add("cost", cost, (key for key in cost if key not in ("currency", "flags")))
    if document.get("share"):
        add("share", document["share"], ("joules", "idle_joules", "others_joules"))
    return flat


class Result:
    """What a measurement, a lap and a recording have in common."""

    def _read(self, parts: int) -> Json:
        """The JSON, which need have only these parts."""
        raise NotImplementedError

    @property
    def json(self) -> Json:
        """All of it, as `jouletap run --json` writes it."""
        return self._read(EVERYTHING)

    @property
    def seconds(self) -> float:
        return number(self._read(TOTAL), "seconds")

    @property
    def total(self) -> Energy:
        """The whole machine's energy, other programs included."""
        return Energy(**figures(self._read(TOTAL)["total"]))

    @property
    def basis(self) -> str:
        """What the total stands on: "node", "components", "estimate", "none" or a domain."""
        return str(self._read(TOTAL)["total"]["basis"])

    @property
    def domains(self) -> dict[str, Energy]:
        """By name, such as "gpu/0". They overlap, so do not add them up."""
        return by_domain(self._read(DOMAINS))

    @property
    def regions(self) -> dict[str, Region]:
        """By path, such as "train/step"."""
        entries = self._read(REGIONS | REGIONS_DOMAINS)["regions"]
        return {entry["name"]: as_region(entry) for entry in entries}

    @property
    def cost(self) -> Cost | None:
        """None unless a price, an intensity or a PUE was given."""
        entry = self._read(COST).get("cost")
        return as_cost(entry) if entry else None

    @property
    def share(self) -> Share | None:
        """None where it is not known."""
        entry = self._read(COST).get("share")
        return as_share(entry) if entry else None

    @property
    def warnings(self) -> list[str]:
        return [warning["text"] for warning in self.json["warnings"]]

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """Finite numbers under keys such as "total/joules", for a tracker's `log()`.

        What is unknown is left out. A flag is a key too: "total/estimated" is 1 for an estimate.
        """
        return flatten(self._read(DOMAINS | REGIONS | COST), prefix)


class Document(Result):
    """A result that does not change."""

    def __init__(self, document: Json) -> None:
        self._document = document

    def _read(self, parts: int) -> Json:
        return self._document
