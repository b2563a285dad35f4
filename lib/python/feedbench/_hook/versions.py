"""The releases whose arithmetic and private names `speedup` knows. `watch` offers it only for those."""

from __future__ import annotations

import re
import sys

# Each package's name, and its oldest and newest known release.
_KNOWN = {
    "PIL": ("Pillow", (10, 3), (12, 3)),
    "torch": ("PyTorch", (2, 4), (2, 13)),
    "torchvision": ("torchvision", (0, 19), (0, 28)),
    "torchdata": ("torchdata", (0, 11), (0, 11)),
}


def why_unknown(package: str) -> tuple[str, str] | None:
    """Of a package that is being imported, or has been: its name and version, and the reason."""
    name, oldest, newest = _KNOWN[package]
    module = sys.modules.get(package + ".version") or sys.modules.get(package)
    version = str(getattr(module, "__version__", ""))
    found = re.match(r"(\d+)\.(\d+)", version)
    # Pillow-SIMD ends its versions so, and has other arithmetic.
    is_fork = package == "PIL" and ".post" in version
    if found and not is_fork and oldest <= (int(found[1]), int(found[2])) <= newest:
        return None
    known = " to ".join(dict.fromkeys(f"{major}.{minor}" for major, minor in (oldest, newest)))
    return f"{name} {version}", f"it knows only {known}"


def are_all_known() -> bool:
    return not any(why_unknown(package) for package in _KNOWN if package in sys.modules)
