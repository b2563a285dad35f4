"""Where the time of one batch's making goes, from the interpreter's own call events."""

from __future__ import annotations

import io
import sys
from types import CodeType, FrameType
from typing import Any

from . import clock, events, process, samples, shapes
from .speedup_costs import SpeedupCosts

READ, DECODE, COLLATE, REST = "read", "decode", "collate", "rest of __getitem__"

# What a Python function can be, as far as its code alone tells.
_IGNORED, _METHOD, _FUNCTION, _CONVERT = "ignored", "method", "function", "convert"
_IMREAD, _RESIZE, _LOAD_IMAGE, _UPRIGHT, HDF5 = "imread", "resize", "load_image", "upright", "HDF5"

_FILE_TYPES = (io.BufferedReader, io.FileIO, io.TextIOWrapper)
_READING_FUNCTIONS = frozenset(["open", "read", "pread", "stat", "fromfile"])
_READING_MODULES = frozenset(["io", "_io", "posix", "numpy"])
_DECODING_FUNCTIONS = frozenset(["imread", "imdecode", "decode_jpeg"])
_DECODING_LIBRARIES = ("torchvision/io/", "turbojpeg", "simplejpeg/", "imageio/", "feedbench/")
_DECODING_PREFIXES = ("decode", "read_image", "imread")
_PILLOWS = {"convert": _CONVERT, "resize": _RESIZE, "exif_transpose": _UPRIGHT}
_SPED_UP = {
    **dict.fromkeys(["decoded", "reduced", "_adopt"], DECODE),
    **dict.fromkeys(["__call__", "forward"], _METHOD),
    "_resize": _RESIZE,
    "open": READ,
}
_KNOWN_FUNCTIONS = {
    ("ultralytics/data/base.py", "load_image"): _LOAD_IMAGE,
    ("h5py/_hl/dataset.py", "__getitem__"): HDF5,
}
_GIVING_STORED_SIZE = frozenset(["open", "decode_image", "read_image"])
_OPENING_FUNCTIONS = frozenset(["open", "imread", "fromfile"])
_PLUMBING = ("torch/", "numpy/")
# Less time off the CPU than this is the two clocks' own disagreement.
_OFF_CPU_SECONDS = 50e-6

_kinds: dict[CodeType, str] = {}


def _kind_of(code: CodeType) -> str:
    if process.is_standard(code.co_filename) or code.co_filename.startswith(process.HOOK_FOLDER):
        return _IGNORED
    file, name = process.path_in_packages(code.co_filename), code.co_name
    if file.startswith("PIL/"):
        is_loading = name == "open" or (name == "load" and file != "PIL/Image.py")
        return DECODE if is_loading else _PILLOWS.get(name, _IGNORED)
    if (file, name) in _KNOWN_FUNCTIONS:
        return _KNOWN_FUNCTIONS[file, name]
    if name == _IMREAD:
        return _IMREAD
    if file.startswith("feedbench/speedup/"):
        return _SPED_UP.get(name, _IGNORED)
    if file.startswith(_DECODING_LIBRARIES):
        return READ if name == "read_file" else DECODE if name.startswith(_DECODING_PREFIXES) else _IGNORED
    if file.startswith(_PLUMBING):
        return _METHOD if name == "forward" else _IGNORED
    if name in ("__call__", "forward") and code.co_argcount > 0:
        return _METHOD
    return _IGNORED if name.startswith(("__", "<list", "<gen", "<dict")) else _FUNCTION


def _step_of_builtin(function: Any) -> str | None:
    name = function.__name__
    if name in _DECODING_FUNCTIONS:
        return DECODE
    if isinstance(getattr(function, "__self__", None), _FILE_TYPES):
        return READ if name.startswith(("read", "close", "__exit__")) else None
    is_reading = name in _READING_FUNCTIONS and getattr(function, "__module__", None) in _READING_MODULES
    return READ if is_reading else None


def _holds_transforms(owner: Any) -> bool:
    members = getattr(owner, "__dict__", {})
    return (
        "transforms" in members
        or "transforms" in members.get("_modules", ())
        or type(owner).__name__ == "Sequential"
    )


def _form_given_to(frame: FrameType, place: int) -> samples.Form | None:
    """Of the first image among its arguments from `place` on. Albumentations takes it by its name."""
    given = frame.f_locals
    forms = (shapes.form_of(given.get(name)) for name in frame.f_code.co_varnames[place : place + 4])
    return next(filter(None, forms), None)


class Step:
    """Times are exclusive: what a step calls is counted under its own name."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = self.queued_seconds = 0.0
        self.events = 0  # Each has cost a little of those times.
        self.calls = 0  # With an image going in and coming out.
        self.pixels_in = self.shorter_in = self.pixels_out = self.shorter_out = 0
        self.changes_form = False


class _Scope:
    def __init__(self, frame: FrameType | None, name: str, library: str = "") -> None:
        self.frame = frame
        self.name = name
        self.library = library
        self.builtin: Any = None
        self.is_container = False
        self.gives_stored_size = False
        self.form: samples.Form | None = None
        self.rescaling: str | None = None


class Profile:
    """Profiles the calling thread between `start` and `stop`."""

    def __init__(self, collate: Any) -> None:
        self.steps: dict[str, Step] = {}
        self.samples = samples.Samples()
        self.speedup_costs = SpeedupCosts()
        self.events = self._charged_events = 0
        self._collate = collate
        self._scopes = [_Scope(None, REST)]
        self._queued = process.queued_seconds()
        self._fetches = process.storage_fetches()
        self._at, self._cpu = clock.now(), clock.thread_cpu()

    def start(self) -> None:
        sys.setprofile(self._on_event)

    def stop(self) -> None:
        sys.setprofile(None)
        self._charge()
        self._scopes.clear()

    def collate(self, samples: Any) -> Any:
        """Stands in for the loader's collate function, which may be a builtin."""
        _enter(self, _Scope(None, COLLATE))
        try:
            return self._collate(samples)
        finally:
            _leave(self)

    def enter(self, scope: _Scope) -> None:
        self._charge()
        self._scopes.append(scope)

    def leave(self) -> _Scope:
        self._charge()
        if self._scopes[-1].name is DECODE:
            self.samples.on_decoded(None)
        return self._scopes.pop()

    def _step(self, name: str) -> Step:
        if name not in self.steps:
            self.steps[name] = Step()
        return self.steps[name]

    def _charge(self) -> None:
        at, cpu = clock.now(), clock.thread_cpu()
        step = self._step(self._scopes[-1].name)
        step.seconds += at - self._at
        step.cpu_seconds += cpu - self._cpu
        step.events += self.events - self._charged_events
        self._charged_events = self.events
        off_cpu = (at - self._at) - (cpu - self._cpu)
        if off_cpu > _OFF_CPU_SECONDS:
            queued, fetches = process.queued_seconds(), process.storage_fetches()
            # LMDB, Arrow and HDF5 read through a mapping or in C, where no call shows it.
            if fetches != self._fetches and self._scopes[-1].name is not DECODE:
                step.seconds -= off_cpu
                step = self._step(READ)
                step.seconds += off_cpu
            step.queued_seconds += min(queued - self._queued, off_cpu)
            self._queued, self._fetches = queued, fetches
            at, cpu = clock.now(), clock.thread_cpu()
        elif self._scopes[-1].name in (READ, DECODE):
            self._fetches = process.storage_fetches()  # Or a quick read would claim the next sleep.
        self._at, self._cpu = at, cpu

    def _on_event(self, frame: FrameType, event: str, value: Any) -> None:
        # An exception from here would surface in the user's code.
        try:
            self.events += 1
            if event == "call":
                code = frame.f_code
                kind = _kinds.get(code) or _kinds.setdefault(code, _kind_of(code))
                if kind is not _IGNORED:
                    self._on_call(frame, kind)
            elif event == "return":
                if frame is self._scopes[-1].frame:
                    self._on_return(value)
            elif event == "c_call":
                self.speedup_costs.on_builtin(frame, value, self._scopes[-1])
                name = _step_of_builtin(value)
                if name and not frame.f_code.co_filename.startswith(process.HOOK_FOLDER):
                    self.enter(_Scope(None, name))
                    self._scopes[-1].builtin = value
                    self.samples.files_opened += value.__name__ in _OPENING_FUNCTIONS
                    self.samples.turns_upright |= value.__name__ in ("imread", "imdecode")
            else:
                self.speedup_costs.on_builtin_end()
                if value == self._scopes[-1].builtin:
                    self.leave()
        except Exception as error:
            sys.setprofile(None)
            events.step_aside("profiling", error)

    def _on_call(self, frame: FrameType, kind: str) -> None:
        outer = self._scopes[-1]
        if kind is _METHOD:
            self._on_method(frame, outer)
        elif kind is _FUNCTION:
            # A plain function is a transform if a list of transforms calls it.
            if outer.is_container and frame.f_back is outer.frame:
                self._enter_transform(_Scope(frame, frame.f_code.co_name.strip("<>")), 0)
        elif kind is _IMREAD:
            self.enter(_Scope(frame, DECODE))
            self._scopes[-1].gives_stored_size = True
        elif kind is _LOAD_IMAGE:
            self.enter(_Scope(frame, kind, "ultralytics"))
            self._scopes[-1].rescaling = samples.rescaling_of("ultralytics", kind)
        elif kind is _RESIZE:
            self._on_resize(frame, outer)
        elif kind is _UPRIGHT:
            self.samples.turns_upright = True
        elif kind is HDF5:
            self._on_array(frame)
        elif kind is not _CONVERT:
            self.enter(_Scope(frame, kind))
            self._scopes[-1].gives_stored_size = frame.f_code.co_name in _GIVING_STORED_SIZE
            self.samples.files_opened += kind is READ
        elif outer.name is REST:
            self.enter(_Scope(frame, DECODE))

    def _on_resize(self, frame: FrameType, outer: _Scope) -> None:
        """Pillow's, where the program calls it itself."""
        if not outer.library and outer.name not in (DECODE, _RESIZE) and not frame.f_locals.get("box"):
            self._enter_transform(_Scope(frame, _RESIZE), 0)
            self._scopes[-1].rescaling = samples.SHORTER

    def _on_array(self, frame: FrameType) -> None:
        array, index = frame.f_locals["self"], frame.f_locals["args"]
        if (
            len(array.shape) >= 3
            and array.chunks
            and hasattr(type(index), "__index__")
            and not hasattr(index, "__len__")
        ):
            self.samples.chunk = max(self.samples.chunk, (array.chunks[0], *array.shape[1:]), key=len)
        self.enter(_Scope(frame, HDF5))

    def _on_method(self, frame: FrameType, outer: _Scope) -> None:
        owner = frame.f_locals.get(frame.f_code.co_varnames[0]) if frame.f_code.co_varnames else None
        if owner is self._collate or isinstance(owner, type):
            return
        if _holds_transforms(owner):
            scope = _Scope(frame, outer.name, outer.library)
            scope.is_container = not outer.library
            self.enter(scope)
            return
        library = process.path_in_packages(frame.f_code.co_filename).partition("/")[0]
        # A library's transform answers for its own parts, as RandAugment does for its operations.
        if not library or library != outer.library:
            self._enter_transform(_Scope(frame, type(owner).__name__, library), 1)

    def _enter_transform(self, scope: _Scope, place: int) -> None:
        if scope.frame is not None:
            scope.form = _form_given_to(scope.frame, place)
        scope.rescaling = samples.rescaling_of(scope.library, scope.name)
        self.enter(scope)

    def _on_return(self, value: Any) -> None:
        scope = self.leave()
        result = shapes.form_of(value) if scope.form or scope.gives_stored_size else None
        if result and scope.gives_stored_size:
            scope.form = ("file", *result[1:])
            self.samples.on_decoded(result)
            if self._scopes[-1].name is _LOAD_IMAGE:
                self._scopes[-1].form = result
        if scope.form and result:
            self.samples.on_step(scope.form, result, scope.rescaling)
            step = self._step(scope.name)
            step.calls += 1
            step.shorter_in += scope.form[1]
            step.pixels_in += scope.form[1] * scope.form[2]
            step.shorter_out += result[1]
            step.pixels_out += result[1] * result[2]
            step.changes_form |= result != scope.form


_enter = events.guarded(Profile.enter)
_leave = events.guarded(Profile.leave)
