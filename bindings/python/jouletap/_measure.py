"""Measuring a stretch of code, in this process."""

import atexit
import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, ParamSpec, TypeVar

from . import _command, _gpus, _markers, _notebook, _regions, _session
from ._laps import Gather, Lap, gather_by_torch
from ._rates import Rate, Rates, in_keywords, word
from ._results import EVERYTHING, TABLE, Document, Json, Result

P = ParamSpec("P")
T = TypeVar("T")

SEGMENT_VARIABLE = "JOULETAP_SEGMENT"


class Segment:
    """Where markers count. New processes are told of it for as long as something measures."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # the garbage collector may drop a user at any time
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


class Options(NamedTuple):
    """As _session.begin() takes them."""

    module_folder: str
    sources: str | None
    total: str | None
    interval: float
    measured_only: bool
    all_gpus: bool
    output: str | None
    trace: bool
    force: bool
    idle: str | None


@dataclass
class Running:
    """What a measurement holds between its start and its stop."""

    run: object
    resources: contextlib.ExitStack
    owner: int = field(default_factory=os.getpid)


class Measurement(Result):
    """What `measure()` gives. While it runs, each attribute that is read takes a new reading."""

    def __init__(self, name: str, options: Options, sync: bool, rates: Rates) -> None:
        self.laps: list[Lap] = []
        self._name, self._options, self._sync, self._rates = name, options, sync, rates
        self._lock = threading.RLock()
        self._running: Running | None = None
        self._final: tuple[Json, str, Lap] | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._running:
            raise TypeError("a measurement that is running cannot be pickled: stop() it first")
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def start(self) -> "Measurement":
        """Begins to measure, and returns itself.

        Raises OSError if that cannot be done, or if the recording cannot be written:
        FileExistsError if it is in use or is no measured run, unless `force` is set.
        """
        with self._lock, contextlib.ExitStack() as resources:
            if self._running or self._final:
                raise RuntimeError("this measurement was started before: measure() gives a new one")
            path = resources.enter_context(segment.in_use())
            self._wait()
            try:
                run = _session.begin(self._name, path, *self._options, self._rates.native)
            except OSError as error:
                error.strerror = in_keywords(error.strerror)
                raise
            if self._options.output is not None:  # a recording is kept even without a stop()
                atexit.register(self._end)
                resources.callback(atexit.unregister, self._end)
            self._running = Running(run, resources.pop_all())
        return self

    def stop(self) -> "Measurement":
        """Ends measuring, and returns itself. Raises OSError if the recording is not whole."""
        self._own_run("stop()")
        try:
            self._wait()
        finally:
            self._end()
        return self

    def __enter__(self) -> "Measurement":
        return self.start()

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        # A forked child may leave the block too, but the measurement is its parent's.
        if not failure and self._running and self._running.owner == os.getpid():
            self.stop()
        self._end()

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        """As a decorator it measures each call anew, for the sake of `output`."""

        @functools.wraps(function)
        def measured(*arguments: P.args, **keywords: P.kwargs) -> T:
            with Measurement(self._name, self._options, self._sync, self._rates):
                return function(*arguments, **keywords)

        return measured

    def lap(
        self, name: object = None, *, work: float = 0, unit: str | None = None, keep: bool = True
    ) -> Lap:
        """Ends a lap, which began at the last one or at the start. With `keep`, it joins `laps`."""
        if not 0 <= (work := float(work)) < math.inf:
            raise ValueError(f"work is {work}, and must be a number from 0")
        self._own_run("lap()")
        self._wait()
        with self._lock:
            term = _session.term(self._own_run("lap()"), True)
            label = f"lap {len(self.laps)}" if name is None else str(name)
            lap = Lap(label, work, unit, [term], self._rates)
            if keep:
                self.laps.append(lap)
        return lap

    def job(self, gather: Gather = gather_by_torch) -> Lap:
        """All that the job's nodes have used, each counted once. See `Lap.job()`."""
        with self._guard():
            if self._final:
                whole = self._final[2]
            else:
                whole = self._whole(_session.term(self._own_run("job()"), False))
        return whole.job(gather)

    def _whole(self, term: bytes) -> Lap:
        return Lap(self._name, 0, None, [term], self._rates)

    def _wait(self) -> None:
        if self._sync:
            _gpus.wait()

    def _guard(self) -> contextlib.AbstractContextManager[Any]:
        """The lock, but not in a forked child, where the thread that held it may be gone."""
        if (running := self._running) and running.owner != os.getpid():
            return contextlib.nullcontext()
        return self._lock

    def _own_run(self, action: str) -> object:
        if (running := self._running) is None:
            state = "has been stopped" if self._final else "was never started: call start() first"
            raise RuntimeError(f"{action} needs a running measurement, and this one {state}")
        if running.owner != os.getpid():
            raise RuntimeError(f"{action} is only for the process that started the measurement")
        return running.run

    def _end(self) -> None:
        with self._guard():
            if (running := self._running) is None:
                return
            self._running = None
            with running.resources:
                if running.owner == os.getpid():
                    (document, table), term = _session.end(running.run, _regions.synchronised())
                    self._final = document, table, self._whole(term)
                    _session.finish(running.run)

    def _render(self, parts: int) -> tuple[Json, str]:
        with self._guard():
            try:
                return _session.so_far(self._own_run("a reading"), _regions.synchronised(), parts)
            except RuntimeError:  # not asked beforehand, since a signal's handler may stop it
                if not self._final:
                    raise
                return self._final[:2]

    def _read(self, parts: int) -> Json:
        return self._render(parts)[0]

    def __repr__(self) -> str:
        try:
            return self._render(EVERYTHING | TABLE)[1].strip("\n")
        except RuntimeError:
            return "<jouletap.Measurement that is not running here>"

    def _repr_html_(self) -> str | None:
        return _notebook.table(Document(self.json)) if self._running or self._final else None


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
    idle: float | str | None = None,
    price: Rate = None,
    price_column: str | None = None,
    price_unit: str | None = None,
    grid: Rate = None,
    grid_column: str | None = None,
    pue: float | None = None,
) -> Measurement:
    """Measures the machine and this program's regions: in a `with` block, or from `start()`.

    The options are those of `jouletap run`; `interval` is in seconds. With `sync`, the start, laps
    and the stop wait for the GPU work that an already imported torch or CuPy has queued.
    """
    if trace and output is None:
        raise ValueError("a trace is kept in a recording: give `output` too")
    options = Options(
        str(_command.MODULE_FOLDER),
        sources if sources is None or isinstance(sources, str) else ",".join(sources),
        total,
        0 if interval is None else interval,
        measured_only,
        all_gpus,
        word(output),
        trace,
        force,
        word(idle),
    )
    rates = Rates(price, price_column, price_unit, grid, grid_column, pue)
    return Measurement(name, options, sync, rates)
