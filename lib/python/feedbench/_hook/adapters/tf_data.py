"""Puts meters around tf.data's iterators. Keras asks for batches inside a graph, so there the meter is two
small operations on either side of the asking."""

from __future__ import annotations

import sys
import weakref
from types import FrameType, ModuleType
from typing import Any

from .. import clock, patches, process
from ..consumer import LoaderMeter
from ..events import guarded

_KERAS_TRAINER = "keras/src/backend/"
_PHASES = ("fit", "evaluate", "predict")
_PYTHON_OPERATIONS = ("PyFunc", "EagerPyFunc", "PyFuncStateless")
_LONGEST_CHAIN = 100


class _Epoch:
    """One iterator."""

    def __init__(self, meter: LoaderMeter) -> None:
        self.meter, self.is_first, self.asked = meter, True, 0.0


class _Batch:
    """Stands for one that is known only by its number of images."""

    shape: tuple[int, ...] = ()

    def __init__(self, images: int) -> None:
        self.shape = (images, 0, 0, 0)


_meters: dict[tuple[int, str], LoaderMeter] = {}
_epochs: dict[int, _Epoch] = {}
_latest: dict[str, _Epoch] = {}  # By Keras's phase, whose graph serves one iterator after another.


def _tensorflow() -> Any:
    return sys.modules["tensorflow"]


def _keras_phase(frame: FrameType | None) -> str:
    while frame is not None:
        code = frame.f_code
        if code.co_name in _PHASES and process.path_in_packages(code.co_filename).startswith(_KERAS_TRAINER):
            return code.co_name
        frame = frame.f_back
    return ""


def _stages_of(dataset: Any) -> list[Any]:
    """From the last to the first."""
    stages = [dataset]
    while len(stages) < _LONGEST_CHAIN and stages[-1]._inputs():
        stages.append(stages[-1]._inputs()[0])
    return stages


def _serial_map_in(stage: Any) -> str | None:
    """The name of the user's function, if it runs on one element at a time and need not. TensorFlow itself
    spreads those that draw no random numbers, and the interpreter's lock holds back those that call Python."""
    if type(stage).__name__ != "_MapDataset":
        return None
    function, graph = stage._map_func._func, stage._map_func.function.graph
    code = getattr(function, "__code__", None)
    if code is None or not process.is_users(code.co_filename):
        return None
    operations = graph.get_operations()
    if any(one.type in _PYTHON_OPERATIONS for one in operations):
        return None
    is_stateful = any(one._is_stateful and one.type != "Assert" for one in operations)
    return str(code.co_name.strip("<>")) if is_stateful else None


def _facts_of(dataset: Any) -> dict[str, Any]:
    stages = _stages_of(dataset)
    kinds = [type(stage).__name__ for stage in stages]
    return {
        "ours": False,
        "line": process.users_line(sys._getframe()),
        "dataset": kinds[-1].strip("_"),
        "batch": None,
        "workers": 0,
        "shuffled": "_ShuffleDataset" in kinds,
        "traits": {
            "framework": "tf.data",
            "serial_maps": list(filter(None, map(_serial_map_in, reversed(stages)))),
            "prefetches": "_PrefetchDataset" in kinds,
        },
    }


@guarded
def _meter_iterator(iterator: Any, dataset: Any, asked: float) -> None:
    if not _tensorflow().executing_eagerly():
        return
    waited, phase = clock.now() - asked, _keras_phase(sys._getframe())
    key = id(dataset), phase
    if key not in _meters:
        _meters[key] = LoaderMeter(_facts_of(dataset), lambda: phase in ("", "fit"))
        weakref.finalize(dataset, _meters.pop, key, None)
    _meters[key].add_wait(waited)
    _epochs[id(iterator)] = _latest[phase] = _Epoch(_meters[key])
    weakref.finalize(iterator, _epochs.pop, id(iterator), None)


@guarded
def _answer(epoch: _Epoch | None, images: int) -> None:
    """No images end the epoch."""
    if epoch is None:
        return
    if images > 0:
        epoch.meter.add_batch(epoch.asked, clock.now(), _Batch(int(images)), epoch.is_first)
    else:
        epoch.meter.end_epoch(epoch.asked, clock.now())
    epoch.is_first = False


@guarded
def _ask(epoch: _Epoch | None) -> None:
    if epoch is not None:
        epoch.asked = clock.now()


def _images_in(element: Any) -> Any:
    """By the part with the most axes; an element of fewer than four is one image."""
    tf = _tensorflow()
    if isinstance(element, tf.experimental.Optional):
        return tf.cond(element.has_value(), lambda: _images_in(element.get_value()), lambda: 0)
    tensors = [part for part in tf.nest.flatten(element) if isinstance(part, tf.Tensor)]
    images = max(tensors, key=lambda tensor: tensor.shape.rank or 0)
    return tf.shape(images)[0] if (images.shape.rank or 4) >= 4 else tf.constant(1)


@guarded
def _answer_eagerly(epoch: _Epoch, element: Any) -> None:
    tf = _tensorflow()
    if isinstance(element, tf.experimental.Optional):
        _answer(epoch, int(_images_in(element)))
        return
    sides: Any = max((getattr(part, "shape", ()) for part in tf.nest.flatten(element)), key=len)
    _answer(epoch, sides[0] if len(sides) >= 4 else 1)


@guarded
def _ask_in_graph() -> tuple[str, Any] | None:
    """Only in Keras's own graph, which is never saved or compiled by XLA."""
    tf, phase = _tensorflow(), _keras_phase(sys._getframe())
    if not phase or tf.distribute.has_strategy():
        return None
    with tf.device("/CPU:0"):
        return phase, tf.numpy_function(lambda: _ask(_latest.get(phase)) or True, [], tf.bool)


@guarded
def _answer_in_graph(phase: str, element: Any) -> Any:
    """`element`, which now comes after the answer. Or the next asking could overtake that."""
    tf = _tensorflow()
    with tf.device("/CPU:0"):
        answered = tf.numpy_function(
            lambda images: _answer(_latest.get(phase), images) or True, [_images_in(element)], tf.bool
        )
        with tf.control_dependencies([answered]):
            return tf.nest.map_structure(
                lambda part: None if part is None else tf.identity(part), element, expand_composites=True
            )


def _wrap_next(original: Any) -> Any:
    def next_element(self: Any) -> Any:
        tf, epoch = _tensorflow(), _epochs.get(id(self))
        if not tf.executing_eagerly():
            asking = _ask_in_graph()
            if asking is None:
                return original(self)
            with tf.control_dependencies([asking[1]]):
                element = original(self)
            timed = _answer_in_graph(asking[0], element)
            return element if timed is None else timed
        if epoch is None:
            return original(self)
        _ask(epoch)
        try:
            element = original(self)
        except tf.errors.OutOfRangeError:
            _answer(epoch, 0)
            raise
        _answer_eagerly(epoch, element)
        return element

    return next_element


def _wrap_create(original: Any) -> Any:
    def _create_iterator(self: Any, dataset: Any) -> None:
        asked = clock.now()
        original(self, dataset)
        _meter_iterator(self, dataset, asked)

    return _create_iterator


def patch(module: ModuleType) -> None:
    """`module` is tensorflow.python.data.ops.iterator_ops."""
    patches.wrap(module.OwnedIterator, "_create_iterator", _wrap_create)
    for name in ("_next_internal", "get_next_as_optional"):
        patches.wrap(module.OwnedIterator, name, _wrap_next)
    for table in (_meters, _epochs, _latest):
        patches.on_undo(table.clear)
