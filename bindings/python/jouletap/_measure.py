"""Measuring a block of code, in this process."""

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Sequence

from . import _command, _gpus, _markers, _notebook, _regions, _session
from ._results import Json, Result

SEGMENT_VARIABLE = "JOULETAP_SEGMENT"


class Segment:
    """Where markers count. New processes are told of it for as long as something measures."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.announced = False
        os.register_at_fork(
            before=self.lock.acquire,
            after_in_parent=self.lock.release,
            after_in_child=self.lock.release,
        )

    @contextlib.contextmanager
    def in_use(self) -> Iterator[str | None]:
        with self.lock:
            path = _markers.adopt(None) or _markers.adopt(_session.create_segment())
            if path and SEGMENT_VARIABLE not in os.environ:
                os.environ[SEGMENT_VARIABLE] = path
                self.announced = True
            self.users += 1
        try:
            yield path
        finally:
            with self.lock:
                self.users -= 1
                if self.users == 0 and self.announced:
                    os.environ.pop(SEGMENT_VARIABLE, None)
                    self.announced = False


segment = Segment()


class Measurement(Result):
    """The energy of a `with measure()` block, once that has ended. `print()` shows its table."""

    def __init__(self) -> None:
        self._document: Json | None = None
        self._table = "<jouletap.Measurement that has not ended>"

    def _conclude(self, document: str, table: str) -> None:
        self._document = json.loads(document)
        self._table = table.strip("\n")

    @property
    def json(self) -> Json:
        if self._document is None:
            raise RuntimeError("a measurement has its figures once its `with` block has ended")
        return self._document

    def __repr__(self) -> str:
        return self._table

    def _repr_html_(self) -> str | None:
        return None if self._document is None else _notebook.table(self)


@contextlib.contextmanager
def measure(
    name: str = "block",
    *,
    sources: str | Sequence[str] | None = None,
    total: str | None = None,
    interval: float | None = None,
    measured_only: bool = False,
    all_gpus: bool = False,
    sync: bool = True,
    output: str | os.PathLike[str] | None = None,
    trace: bool = False,
    force: bool = False,
) -> Iterator[Measurement]:
    """Measures the machine, and this program's regions, for the time of a `with` block.

    The options are those of `jouletap run`; `interval` is in seconds. With `sync`, both edges wait
    for the GPU work that an already imported torch or CuPy has queued. Raises OSError if measuring
    cannot start, or if the recording `output` cannot be written: FileExistsError if it is in use
    or is no measured run, unless `force` is set.
    """
    if trace and output is None:
        raise ValueError("a trace is kept in a recording: give `output` too")
    measurement, owner = Measurement(), os.getpid()
    with segment.in_use() as path:
        if sync:
            _gpus.wait()
        try:
            run = _session.begin(
                name,
                path,
                str(_command.MODULE_FOLDER),
                sources if sources is None or isinstance(sources, str) else ",".join(sources),
                total,
                0 if interval is None else interval,
                measured_only,
                all_gpus,
                None if output is None else os.fspath(output),
                trace,
                force,
            )
        except FileExistsError as refusal:
            refusal.strerror = str(refusal.strerror).replace("add --force", "add force=True")
            raise
        try:
            yield measurement
            if sync:
                _gpus.wait()
        finally:
            # A forked child may leave the block too, but the measurement is its parent's.
            if os.getpid() == owner:
                measurement._conclude(*_session.end(run, _regions.synchronised()))
                _session.finish(run)
