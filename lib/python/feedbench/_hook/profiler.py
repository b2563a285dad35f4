"""Where the time of one batch's making goes, from the interpreter's own call events."""

from __future__ import annotations

import io
import sys
from types import CodeType, FrameType
from typing import Any

from . import clock, events, process, shapes

READ, DECODE, COLLATE, REST = "read", "decode", "collate", "rest of __getitem__"

# What a Python function can be, as far as its code alone tells.
_IGNORED, _METHOD, _FUNCTION, _CONVERT = "ignored", "method", "function", "convert"
_IMREAD = "imread"

_FILE_TYPES = (io.BufferedReader, io.FileIO, io.TextIOWrapper)
_READING_FUNCTIONS = frozenset(["open", "read", "pread", "stat", "fromfile"])
_READING_MODULES = frozenset(["io", "_io", "posix", "numpy"])
_DECODING_FUNCTIONS = frozenset(["imread", "imdecode", "decode_jpeg"])
_DECODING_LIBRARIES = ("torchvision/io/", "turbojpeg", "simplejpeg/", "imageio/", "feedbench/")
_DECODING_PREFIXES = ("decode", "read_image", "imread")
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
        return DECODE if is_loading else _CONVERT if name == "convert" else _IGNORED
    if name == _IMREAD:
        return _IMREAD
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


def _sample_given_to(frame: FrameType, place: int) -> Any:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[place]) if place < len(code.co_varnames) else None


class Step:
    """Times are exclusive: what a step calls is counted under its own name."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = self.queued_seconds = 0.0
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
        self.form: tuple[str, int, int] | None = None


class Profile:
    """Profiles the calling thread between `start` and `stop`."""

    def __init__(self, collate: Any) -> None:
        self.steps: dict[str, Step] = {}
        self.events = 0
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
                name = _step_of_builtin(value)
                if name and not frame.f_code.co_filename.startswith(process.HOOK_FOLDER):
                    self.enter(_Scope(None, name))
                    self._scopes[-1].builtin = value
            elif value == self._scopes[-1].builtin:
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
            # Ultralytics shrinks an image before any transform sees it.
            self.enter(_Scope(frame, DECODE))
            self._scopes[-1].gives_stored_size = True
        elif kind is not _CONVERT:
            self.enter(_Scope(frame, kind))
        elif outer.name is REST:
            self.enter(_Scope(frame, DECODE))

    def _on_method(self, frame: FrameType, outer: _Scope) -> None:
        owner = _sample_given_to(frame, 0)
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
            scope.form = shapes.form_of(_sample_given_to(scope.frame, place))
        self.enter(scope)

    def _on_return(self, value: Any) -> None:
        scope = self.leave()
        result = shapes.form_of(value) if scope.form or scope.gives_stored_size else None
        if result and scope.gives_stored_size:
            scope.form = ("file", *result[1:])
        if scope.form and result:
            step = self._step(scope.name)
            step.calls += 1
            step.shorter_in += scope.form[1]
            step.pixels_in += scope.form[1] * scope.form[2]
            step.shorter_out += result[1]
            step.pixels_out += result[1] * result[2]
            step.changes_form |= result != scope.form


_enter = events.guarded(Profile.enter)
_leave = events.guarded(Profile.leave)
