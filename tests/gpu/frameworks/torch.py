"""The same of torch."""

import runpy
from pathlib import Path
from types import SimpleNamespace

shared = runpy.run_path(str(Path(__file__).with_name("cupy.py")))
rand = shared["Matrix"]
cuda = SimpleNamespace(
    is_initialized=lambda: True,
    device_count=lambda: 1,
    memory_reserved=lambda _: 1,
    synchronize=shared["synchronize"],
)
