"""What `feedbench watch` puts first on PYTHONPATH: it starts the hook, and then makes way."""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
try:
    __import__("_feedbench_hook.frameworks").frameworks.install(os.path.join(_folder, "events"))
except Exception:
    if os.path.exists(os.path.join(_folder, "events")):  # Or the watcher has just stepped aside.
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
