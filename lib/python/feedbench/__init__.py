"""A fast CPU image loader, and ways to time and tune any other."""

from ._decoder import Decoder
from ._loader import Loader
from ._measure import Measurement, measure
from ._native import Error, UsageError
from ._native import version as __version__
from ._tune import tune

__all__ = ["Decoder", "Error", "Loader", "Measurement", "UsageError", "__version__", "measure", "tune"]
