"""`speedup` patches libraries for good, so its tests run in processes of their own."""

import contextlib
import functools
import io
import multiprocessing
import random
import sys
import traceback

import numpy as np
import pytest
import torch
from feedbench.speedup import _install, _steps
from helpers import ROOT
from PIL import Image

sys.path.append(str(ROOT / "bench/speedup"))


def in_a_fork(test):
    def run(connection, arguments):
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
        try:
            test(**arguments)
            connection.send(None)
        except BaseException:
            connection.send(traceback.format_exc())

    @functools.wraps(test)
    def forked(**arguments):
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=run, args=(theirs, arguments))
        process.start()
        theirs.close()
        failure = ours.recv()
        process.join()
        if failure:
            pytest.fail(failure, pytrace=False)

    return forked


@contextlib.contextmanager
def as_in_a_worker():
    _install.patch_transforms()
    _steps.settings.is_loading = True
    try:
        yield
    finally:
        _steps.settings.is_loading = False


def assert_took_over(*names):
    """A failed check would hide a difference, by giving the library's own result."""
    assert not any("check" in why or "expected" in why for why in _steps.tally.reasons.values()), _steps.tally
    assert all(_steps.tally.taken[name] for name in names), _steps.tally


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def random_states():
    return (
        random.getstate(),
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
        torch.get_rng_state().numpy().tobytes(),
    )


def textured(rng, width, height):
    """Smooth, noisy, flat or full of extremes."""
    kind, values = rng.randrange(4), np.random.default_rng(rng.getrandbits(32))
    if kind == 0:
        return Image.fromarray(values.integers(0, 256, (height, width, 3), np.uint8))
    if kind == 1:
        return Image.fromarray(values.integers(0, 2, (height, width, 3), np.uint8) * 255)
    low = rng.randrange(200)
    coarse = values.integers(
        low, rng.randint(low + 1, 256), (rng.randint(1, 9), rng.randint(1, 9), 3), np.uint8
    )
    return Image.fromarray(coarse).resize((width, height), Image.BICUBIC)


def as_jpeg(rng, image):
    options = {"quality": rng.choice([5, 50, 75, 95, 100]), "subsampling": rng.randrange(3)}
    options |= {"optimize": rng.random() < 0.5 and image.width * image.height < 4000}
    options |= rng.choice([{}, {}, {}, {"restart_marker_blocks": rng.randint(1, 9)}])
    saved = io.BytesIO()
    image.save(saved, "JPEG", **options)
    return saved.getvalue()


def write_photos(root, count, seed=0):
    rng = random.Random(seed)
    for number in range(count):
        image = textured(rng, rng.randint(60, 200), rng.randint(60, 200))
        path = root / str(number % 3) / f"{number}.{'png' if number % 11 == 5 else 'jpg'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        image = image.convert("L") if number % 7 == 3 else image
        image.save(path) if path.suffix == ".png" else path.write_bytes(as_jpeg(rng, image))
    return root


def described(value):
    """All that a program could tell of a result."""
    if isinstance(value, Image.Image):
        return type(value), value.mode, value.size, repr(value.info), value.tobytes()
    if isinstance(value, torch.Tensor):
        strides = [stride for stride, size in zip(value.stride(), value.shape, strict=True) if size > 1]
        return type(value), value.dtype, value.shape, strides, value.numpy().tobytes()
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return type(value), {key: described(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return type(value), [described(part) for part in value]
    return value


def outcome(work, *arguments):
    try:
        return described(work(*arguments))
    except Exception as error:
        return type(error), str(error).partition(" <_io.")[0]
