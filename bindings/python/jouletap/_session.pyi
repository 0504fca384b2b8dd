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
    /,
) -> object: ...
def end(run: object, synchronised: list[str], /) -> tuple[str, str]: ...
def finish(run: object, /) -> None: ...
def create_segment() -> str | None: ...

# By column: doubles, and for text the dict of its distinct texts, in which those are the indexes.
def table(
    path: bytes, name: str, step_ns: int, /
) -> dict[str, tuple[bytearray, dict[str, float] | None]]: ...
