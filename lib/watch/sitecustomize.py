"""What `watch` and `speedup` put first on PYTHONPATH: it starts what its folder asks for, and makes way."""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))


def _has(name: str) -> bool:
    return os.path.exists(os.path.join(_folder, name))


def _speed_up(_: object) -> None:
    mark = os.path.join(_folder, "spoken")
    try:
        __import__("feedbench.speedup").speedup._install.install(_has("approximate"), mark)
    except Exception as error:
        if _has("") and not _has("spoken"):
            open(mark, "w").close()
            sys.stderr.write(
                f"feedbench speedup: {sys.executable} loads at its usual speed, since it cannot import "
                f"feedbench.speedup ({error}). Install the feedbench package there.\n"
            )


try:
    if _has("events"):
        __import__("_feedbench_hook.frameworks").frameworks.install(os.path.join(_folder, "events"))
    elif _has("exact") or _has("approximate"):
        __import__("_feedbench_hook.imports").imports.ImportWatcher(
            ["torch.utils.data.dataloader"], _speed_up
        )
except Exception:
    if _has("events"):  # Or the watcher has just stepped aside.
        sys.stderr.write("feedbench: the hook cannot run in this Python, which is watched from outside\n")

# Python goes on as if this folder had never been on the path, and runs any other sitecustomize.
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
