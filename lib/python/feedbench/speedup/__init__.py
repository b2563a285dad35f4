"""Makes PyTorch's DataLoaders faster, with the very same batches. docs/speedup.md explains it."""

from . import _install

__all__ = ["install"]


def install(approximate: bool = False) -> None:
    """Speeds up every epoch that starts from now on, as `feedbench speedup` does.

    With `approximate`, large JPEGs may be decoded at a reduced scale, and pixels then differ a little.
    At the program's end, it says on stderr what it took over and what it did not.
    """
    _install.install(approximate)
