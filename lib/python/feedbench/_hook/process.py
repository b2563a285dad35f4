"""What this process can say of itself."""

from __future__ import annotations

import os
import resource
import sys
from types import FrameType

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
HOOK_FOLDER = os.path.dirname(__file__) + os.sep


def path_in_packages(file_name: str) -> str:
    """Such as "PIL/Image.py"; empty for a file that is not installed."""
    _, found, path = file_name.rpartition("-packages/")
    return path if found else ""


def is_standard(file_name: str) -> bool:
    return file_name.startswith((_STANDARD_LIBRARY, "<frozen")) and not path_in_packages(file_name)


def is_users(file_name: str) -> bool:
    return not (is_standard(file_name) or path_in_packages(file_name) or file_name.startswith(HOOK_FOLDER))


def users_line(frame: FrameType | None) -> str:
    """The innermost call that is in the user's own code, as "file:line" from the script's folder; or empty."""
    while frame is not None:
        name = frame.f_code.co_filename
        if is_users(name):
            folder = os.path.join(sys.path[0], "")
            return f"{name[len(folder) :] if name.startswith(folder) else name}:{frame.f_lineno}"
        frame = frame.f_back
    return ""


def rank() -> int | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    value = os.environ.get("RANK", os.environ.get("LOCAL_RANK", ""))
    return int(value) if value.isdigit() else None


def versions() -> dict[str, str]:
    names = {
        "torch": "torch",
        "torchvision": "torchvision",
        "PIL": "Pillow",
        "cv2": "OpenCV",
        "timm": "timm",
        "ultralytics": "Ultralytics",
        "tensorflow": "TensorFlow",
        "keras": "Keras",
    }
    found = {
        title: vars(sys.modules[name]).get("__version__")
        for name, title in names.items()
        if sys.modules.get(name)
    }
    return {
        "Python": sys.version.split()[0],
        **{title: str(version) for title, version in found.items() if version},
    }


def uses_gpu() -> bool:
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized():
        return True
    eager = sys.modules.get("tensorflow.python.eager.context")
    context = eager.context_safe() if eager else None
    return bool(context and context._initialized and context.num_gpus())


def computes_gradients() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch.is_grad_enabled()) if torch else True


def shared_memory_bytes() -> int | None:
    if not os.path.isdir("/dev/shm"):
        return None
    status = os.statvfs("/dev/shm")
    return status.f_blocks * status.f_frsize


def _words_of(path: str) -> list[bytes]:
    """Empty on a kernel without that file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(4096).split()
    except OSError:
        return []


def resident_bytes() -> int:
    words = _words_of("/proc/self/statm")
    return int(words[1]) * os.sysconf("SC_PAGE_SIZE") if words else 0


def private_bytes() -> int | None:
    """Memory that no other process shares, as a forked worker's copied pages are."""
    words = _words_of("/proc/self/smaps_rollup")
    if b"Private_Dirty:" not in words:
        return None
    return 1024 * int(words[words.index(b"Private_Dirty:") + 1])


def storage_fetches() -> int:
    """Rises when storage delivers something to the calling thread, for a read or a page fault."""
    usage = resource.getrusage(resource.RUSAGE_THREAD)
    return usage.ru_majflt + usage.ru_inblock


def queued_seconds() -> float:
    """How long this thread has waited for a CPU."""
    words = _words_of("/proc/thread-self/schedstat")
    return int(words[1]) / 1e9 if words else 0.0


def thread_count() -> int:
    return len(os.listdir("/proc/self/task"))


def largest_thread_pool() -> str:
    """The library whose threads a worker's are, if it has more than one. PyTorch gives workers one of its own."""
    torch, cv2 = sys.modules.get("torch"), sys.modules.get("cv2")
    if torch and torch.get_num_threads() > 1:
        return "torch"
    if cv2 and cv2.getNumThreads() > 1:
        return "opencv"
    return "" if os.environ.get("OMP_NUM_THREADS") == "1" else "blas"
