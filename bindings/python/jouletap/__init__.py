"""How many joules did this take, where did they go, and how sure is that?

with jouletap.measure() as m:
    with jouletap.region("train"):
        train()
print(m.total.joules, m.regions["train"].joules)
"""

from ._laps import Lap
from ._markers import work
from ._measure import Measurement, measure
from ._recording import Recording, load
from ._regions import region
from ._results import Cost, Energy, Region, Result, Share
from ._session import version as __version__

__all__ = [
    "Cost",
    "Energy",
    "Lap",
    "Measurement",
    "Recording",
    "Region",
    "Result",
    "Share",
    "__version__",
    "load",
    "measure",
    "region",
    "work",
]
