"""Recordings, read by the code of `report` and `export`, so that Python sees what they do."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command, _notebook, _session
from ._results import Document

if TYPE_CHECKING:
    import numpy.typing
    import pandas

LONGEST_INTERVAL = 1e9


class Recording(Document):
    """A `.jtap` file, or a job's folder. `print()` shows its report."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve(strict=True)
        super().__init__(json.loads(_command.output_of("report", "--json", "-", self.path)))

    def arrays(
        self, table: str = "power", *, interval: float | None = None
    ) -> "dict[str, numpy.typing.NDArray[Any]]":
        """A table of `jouletap export`, by column. `interval` joins readings, in seconds."""
        import numpy

        if interval and not interval > 0:
            raise ValueError(f"interval is {interval}, and must be positive")
        step_ns = round(min(interval or 0, LONGEST_INTERVAL) * 1e9)
        arrays = {}
        for name, (values, texts) in _session.table(bytes(self.path), table, step_ns).items():
            arrays[name] = numpy.frombuffer(values, float)
            if texts is not None:
                arrays[name] = numpy.array(list(texts), object)[arrays[name].astype(int)]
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
