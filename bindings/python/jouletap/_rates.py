"""A price, an intensity and a PUE, read by the code of `jouletap run`."""

import errno
import functools
import os
import re
from collections.abc import Callable

from . import _session

Rate = float | str | os.PathLike[str] | None


def in_keywords(message: str | None) -> str:
    """The command's message, with its options as they are written in Python."""
    return re.sub(
        r"--(price|grid|pue|idle|force)(?:-(column|unit))?\b",
        lambda option: (
            "force=True" if option[1] == "force" else f"`{'_'.join(filter(None, option.groups()))}`"
        ),
        str(message),
    )


def word(rate: Rate) -> str | None:
    if isinstance(rate, os.PathLike):
        return os.fspath(rate)
    return None if rate is None else str(rate)


class Rates:
    """Takes price, price_column, price_unit, grid, grid_column and pue. It can be pickled."""

    def __init__(self, *rates: Rate) -> None:
        self.words = tuple(map(word, rates))

    def __reduce__(self) -> tuple[Callable[..., "Rates"], tuple[str | None, ...]]:
        return Rates, self.words

    @functools.cached_property
    def native(self) -> object:
        try:
            return _session.rates(*self.words)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise ValueError(in_keywords(error.strerror)) from None
            raise
