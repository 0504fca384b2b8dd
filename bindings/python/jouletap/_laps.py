"""Laps, and the sum over a job's ranks. Both keep the ranks' few bytes, and read them on demand."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import _notebook, _session
from ._rates import Rates
from ._results import COST, DOMAINS, EVERYTHING, TABLE, Json, Result, flatten

Gather = Callable[[Any], Sequence[Any]]


def gather_alone(value: Any) -> list[Any]:
    return [value]


def gather_by_torch(value: Any) -> list[Any]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        values = [None] * distributed.get_world_size()
        distributed.all_gather_object(values, value)
        return values
    if _session.is_rank():
        raise RuntimeError(
            "job() has no way to reach the other ranks: call it while torch.distributed has a "
            "process group, or give it a function such as MPI.COMM_WORLD.allgather"
        )
    return [value]


@dataclass(frozen=True, repr=False)
class Lap(Result):
    """The total, the domains and the cost of a stretch of time, on one node or on all of a job."""

    name: str
    work: float
    unit: str | None
    _terms: list[bytes]
    _rates: Rates

    def _render(self, parts: int) -> tuple[Json, str]:
        return _session.add_up(self.name, self._terms, self._rates.native, parts)

    def _read(self, parts: int) -> Json:
        return self._render(parts)[0]

    @property
    def joules_per_unit(self) -> float:
        return self.total.joules / self.work if self.work > 0 else math.nan

    def job(self, gather: Gather = gather_by_torch) -> "Lap":
        """The same lap of the whole job: each node once, and every rank's work.

        All ranks must call it. `gather` takes this rank's value, and returns those of all ranks.
        """
        works, terms = zip(*gather((self.work, self._terms)))
        return replace(self, work=sum(works), _terms=[term for own in terms for term in own])

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        flat = flatten(self._read(DOMAINS | COST), prefix)
        if self.work > 0:
            flat[f"{prefix}total/work"] = self.work
            for key, part in ("joules", "joules_per_unit"), ("plus_minus", "per_unit_plus_minus"):
                if (whole := flat.get(f"{prefix}total/{key}")) is not None:
                    flat[f"{prefix}total/{part}"] = whole / self.work
        return flat

    def __str__(self) -> str:
        return self._render(EVERYTHING | TABLE)[1].strip("\n")

    def __repr__(self) -> str:
        joules, bound, _ = _notebook.figure(self.total)
        return f"<jouletap.Lap {self.name!r}: {joules} {bound} in {self.seconds:.4g} s>"
