from typing import Any

version: str

def begin(
    name: str,
    segment: str | None,
    module_folder: str,
    sources: str | None,
    total: str | None,
    interval: float,
    measured_only: bool,
    all_gpus: bool,
    output: str | None,
    trace: bool,
    force: bool,
    idle: str | None,
    rates: object,
    /,
) -> object: ...

# A result is a pair of its JSON and its table. `parts` says what it is to have beside the total.
def so_far(run: object, synchronised: list[str], parts: int, /) -> tuple[dict[str, Any], str]: ...

# A term is what a rank sends for the job's total: of the next lap, or of all so far.
def term(run: object, is_lap: bool, /) -> bytes: ...
def add_up(
    name: str, terms: list[bytes], rates: object, parts: int, /
) -> tuple[dict[str, Any], str]: ...

# What the run measures, as pairs of a machine and a GPU or nothing; and a term without figures.
def identify(run: object, /) -> tuple[list[tuple[bytes, bytes]], bytes]: ...
def end(run: object, synchronised: list[str], /) -> tuple[tuple[dict[str, Any], str], bytes]: ...
def finish(run: object, /) -> None: ...
def rates(*words: str | None) -> object: ...
def is_rank() -> bool: ...
def create_segment() -> str | None: ...

# By column: doubles, and for text the dict of its distinct texts, in which those are the indexes.
def table(
    path: bytes, name: str, step_ns: int, /
) -> dict[str, tuple[bytearray, dict[str, float] | None]]: ...
