"""What the frameworks' callbacks share: the job's figures for a logger, with each node once."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from . import _session
from ._laps import Lap, gather_alone, gather_by_torch
from ._measure import Measurement, measure
from ._results import COST, Document, Result

PREFIX = "energy/"


def tokens_in(batch: Any) -> Any:
    """Of a batch as a tokenizer gives it, without the padding. Any other has none."""
    if not isinstance(batch, Mapping) or "input_ids" not in batch:
        return 0
    mask = batch.get("attention_mask")
    if mask is None or mask.ndim > 2:
        return batch["input_ids"].numel()
    return (mask != 0).sum()  # where texts are packed into one row, it numbers them


def as_figures(flags: frozenset[str]) -> dict[str, float]:
    return dict.fromkeys(sorted(flags - {"coarse"}), 1.0)


class Training:
    """Begins to measure. In a distributed job, all ranks make each call together."""

    def __init__(self, options: dict[str, Any], step: int, *, distributed: bool) -> None:
        options = {"name": "training", **options}
        self.gather = gather_by_torch if distributed else gather_alone
        self.step = step
        self.tokens: Any = 0  # this rank's, since the last lap
        self.absence = self.find_absence(options) if distributed else None
        self.measurement: Measurement | None = None
        if not self.absence:
            self.measurement = measure(**options).start()

    def find_absence(self, options: dict[str, Any]) -> Lap | None:
        """A lap without figures, if lower ranks read all that this one could. Reading is dear."""
        unrecorded = {key: options[key] for key in options.keys() - {"output", "trace"}}
        with measure(**unrecorded) as probe:
            devices, term = _session.identify(probe._own_run("a callback"))
        token = os.urandom(16)
        for theirs, seen in self.gather((token, devices)):
            if theirs == token:
                break
            devices = [device for device in devices if device not in seen]
        return None if devices else probe._whole(term)

    def count(self, tokens: Any) -> None:
        """Takes a number, or a tensor, which is not waited for until the next lap."""
        self.tokens = self.tokens + tokens

    def lap(self, step: int) -> Lap:
        """Of this rank alone. By itself, it leaves the time until now out of the next report."""
        tokens, self.tokens, self.step = float(self.tokens), 0, step
        if self.measurement:
            return self.measurement.lap(work=tokens, keep=False)
        assert self.absence
        return replace(self.absence, work=tokens)

    def report(self, step: int) -> dict[str, float]:
        steps = step - self.step
        lap = self.lap(step).job(self.gather)
        total = lap.total
        figures = {"watts": total.watts, **as_figures(total.flags)}
        for unit, amount in ("step", steps), ("token", lap.work):
            if amount > 0:
                figures[f"joules_per_{unit}"] = total.joules / amount
                figures[f"per_{unit}_plus_minus"] = total.plus_minus / amount
        return self.for_logger(figures, self.whole())

    def stop(self) -> None:
        if self.measurement:
            self.measurement._end()

    def whole(self) -> Result:
        own = self.measurement or self.absence
        assert own
        return own if self.gather is gather_alone else own.job(self.gather)

    @staticmethod
    def for_logger(figures: dict[str, float], whole: Result) -> dict[str, float]:
        fixed = Document(whole._read(COST))
        total, cost = fixed.total, fixed.cost
        figures = {**figures, "joules": total.joules, "plus_minus": total.plus_minus}
        flags = total.flags
        if cost:
            flags |= cost.flags
            figures.update(kwh=cost.kwh, money=cost.money, gco2e=cost.gco2e)
        figures.update(as_figures(flags))
        return {PREFIX + key: value for key, value in figures.items() if math.isfinite(value)}


class MeasuringCallback:
    """`tokens` counts those of a batch, as a number or a tensor."""

    def __init__(self, *, tokens: Callable[[Any], Any] = tokens_in, **options: Any) -> None:
        measure(**options)  # a misspelt option is refused now, and not once the model has loaded
        self.tokens, self.options = tokens, options
        self.result: Result | None = None
        self._training: Training | None = None
