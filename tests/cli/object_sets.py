"""What the tests of object stores share."""

import tempfile
from pathlib import Path

from helpers import dump, encoded, feedbench, picture, put, write_tar

ODD_NAMES = ["a b", "a+b", "a=b", "100%", "a%20b", "café", "é ü+=%", "a&b<c>", "what?", "no#1", "~it's"]


def image(seed):
    return encoded(picture(24, 16, seed))


def write_set(root):
    """set/ has 44 images in two classes, and shards/ the same number in two tar files of 3 MB."""
    for number, name in enumerate(ODD_NAMES * 4):
        put(root / f"set/{['cats', 'dögs + 1'][number % 2]}/{name} {number}.jpg", image(number))
    for shard in range(2):
        members = [(f"{shard}-{n}.jpg", image(100 * shard + n) + bytes(140000)) for n in range(22)]
        members += [(f"{shard}-{n}.cls", b"%d" % n) for n in range(22)]
        write_tar(root / f"shards/{shard:03}.tar", sorted(members))
    return root


def loaded(data, *flags):
    """The pixels, the labels and the keys, in a form that can be compared."""
    with tempfile.TemporaryDirectory() as folder:
        images, labels, keys = dump(data, Path(folder), "--size", 8, *flags)
    return [one.tobytes() for one in images], labels.tolist(), keys


def refusal(*words, status=2):
    """The one line that a command ends with."""
    (line,) = feedbench(*words, status=status).stderr.splitlines()
    return line
