"""A fast CPU image loader, and ways to watch, time and tune any other."""

from typing import TYPE_CHECKING, Any

from . import speedup
from ._decoder import Decoder
from ._loader import Loader
from ._measure import Measurement, measure
from ._native import Error, UsageError
from ._native import version as __version__
from ._tune import tune
from ._watch import load_ipython_extension as load_ipython_extension
from ._watch import watch

if TYPE_CHECKING:
    from ._dataset import Dataset as Dataset

# Without Dataset, so that `from feedbench import *` needs no torch.
__all__ = [
    "Decoder",
    "Error",
    "Loader",
    "Measurement",
    "UsageError",
    "__version__",
    "measure",
    "speedup",
    "tune",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name != "Dataset":
        raise AttributeError(f"module 'feedbench' has no attribute {name!r}")
    from ._dataset import Dataset

    return Dataset
