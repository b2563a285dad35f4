"""Spares a DataLoader's worker the page faults of getting each batch's memory from the kernel again."""

import ctypes
import functools
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_KEPT_BYTES = 512 << 20
# Setting one threshold stops glibc from raising the other by itself, which it does up to this.
_LARGEST_HEAP_BLOCK = 32 << 20


def keep_freed_memory_if_in_worker() -> None:
    data = sys.modules.get("torch.utils.data")
    if data is not None and data.get_worker_info() is not None:
        keep_freed_memory()


@functools.cache
def keep_freed_memory() -> None:
    if "MALLOC_TRIM_THRESHOLD_" in os.environ or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", ""):
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
    mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
