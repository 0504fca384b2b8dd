"""Recordings, read by the command so that Python sees exactly what `report` and `export` do."""

import csv
import io
import json
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command, _notebook
from ._results import Json, Result

if TYPE_CHECKING:
    import numpy.typing
    import pandas

# Chosen by name, so that a region called "1e3" or "NA" stays text.
NUMERIC = re.compile(
    r".*_(s|j|w|bytes|id)|value|plus_minus|min|mean|max|coverage|calls|work|pid|tid|depth|cut"
    r"|low|high|exit_status|signal|cpus|ranks|lost_stretches"
)
# What the CSV export puts before text that a spreadsheet would run.
FORMULA_GUARD = re.compile(r"(?:^|(?<=;))'(?=[ \"]*[=+\-@＝＋－＠])")


class Recording(Result):
    """A `.jtap` file, or a job's folder. `print()` shows its report."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve(strict=True)
        self._document: Json = json.loads(_command.output_of("report", "--json", "-", self.path))

    @property
    def json(self) -> Json:
        return self._document

    def arrays(
        self, table: str = "power", *, interval: float | None = None
    ) -> "dict[str, numpy.typing.NDArray[Any]]":
        """A table of `jouletap export`, by column. `interval` joins readings, in seconds."""
        import numpy

        options = ["--table", table, *(["--interval", f"{interval:f}s"] if interval else [])]
        data = _command.output_of("export", "--format", "csv", *options, "-o", "-", self.path)
        rows = csv.reader(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""))
        names = next(rows)
        columns = list(zip(*rows, strict=True)) or [()] * len(names)
        arrays = {}
        for name, cells in zip(names, columns, strict=True):
            if NUMERIC.fullmatch(name):
                arrays[name] = numpy.fromiter((cell or math.nan for cell in cells), float)
            else:
                texts = {cell: FORMULA_GUARD.sub("", cell) for cell in set(cells)}
                arrays[name] = numpy.array([texts[cell] for cell in cells], object)
        return arrays

    def frame(self, table: str = "power", *, interval: float | None = None) -> "pandas.DataFrame":
        """The same as a pandas frame."""
        import pandas

        return pandas.DataFrame(self.arrays(table, interval=interval))

    def __str__(self) -> str:
        return _command.output_of("report", self.path).decode().strip("\n")

    def __repr__(self) -> str:
        return f"jouletap.load({str(self.path)!r})"

    def _repr_html_(self) -> str:
        return _notebook.framed(_command.output_of("report", "--html", "-", self.path).decode())


def load(path: str | os.PathLike[str]) -> Recording:
    """Opens a recording. Raises OSError if it is missing, and ValueError if it is not one."""
    return Recording(path)
