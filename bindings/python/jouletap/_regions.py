"""Regions, as context managers and decorators."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from . import _gpus
from ._markers import Marker

Function = TypeVar("Function", bound=Callable[..., Any])

MOST_NAMES = 4096  # more than a run has regions


class Section(Marker):
    """A region's name, ready for any number of `with` statements, on any threads at once."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Callable[..., "Section"], tuple[str]]:
        """joblib, Dask and Ray send a decorated function to their workers with all that it uses."""
        return functools.partial(region, sync=isinstance(self, SynchronisedSection)), (self.name,)

    def __call__(self, function: Function) -> Function:
        if (
            inspect.iscoroutinefunction(function)
            or inspect.isgeneratorfunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise TypeError(
                f"{function.__qualname__}() returns before it does its work, so a region around "
                "it would be empty: mark the code that drives it, or a part that does not yield"
            )

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(Function, marked)


class SynchronisedSection(Section):
    __slots__ = ()

    def __enter__(self) -> None:
        _gpus.wait()
        super().__enter__()

    def __exit__(self, *exception: object) -> None:
        try:
            if _gpus.wait() and len(waited) < MOST_NAMES:
                waited.add(self.name)
        finally:
            super().__exit__(*exception)


plain: dict[str, Section] = {}
waited: set[str] = set()


def synchronised() -> list[str]:
    """The names whose every use, as far as this process knows, has waited for the GPU."""
    return [name for name in list(waited) if name not in plain]


@overload
def region(name: str, *, sync: bool = False) -> Section: ...
@overload
def region(name: Function) -> Function: ...
def region(name: Any, *, sync: bool = False) -> Any:
    """Marks a phase: `with region("name"):`, `@region("name")`, or `@region` for a function's own.

    Regions count inside `measure()` and under `jouletap run`, and otherwise do nothing. With
    `sync`, both edges wait for the GPU work that torch or CuPy has queued.
    """
    if not isinstance(name, str) and callable(name):
        return region(name.__qualname__, sync=sync)(name)
    if sync:
        return SynchronisedSection(name)
    section = plain.get(name)
    if section is None:
        section = Section(name)
        if len(plain) < MOST_NAMES:
            plain[name] = section
    return section
