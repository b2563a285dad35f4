"""Runs the binary as a user does, on inputs that the tests make."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest
import rigs
from PIL import Image, ImageOps

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FEEDBENCH_BUILD", ROOT / "build"))
FEEDBENCH = BUILD / "feedbench"
SAMPLES = ROOT.parent / "shared/data"
ONE_CASE = ["--readers", "raw", "--batch", 16, "--repetitions", 1]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
os.environ["SLOWFS"] = str(BUILD / "tests/slowfs")


def need(lacking):
    if lacking:
        (pytest.fail if os.environ.get("FEEDBENCH_NO_SKIPS") else pytest.skip)(f"needs {lacking}")


def need_program(name):
    need("" if shutil.which(name) else name)


def need_root():
    need("" if os.geteuid() == 0 else "root")


def need_rig(name):
    need(rigs.missing_for(name))
    if name == "slow-fuse":
        need("" if (BUILD / "tests/slowfs").exists() else "libfuse3")


def samples(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"needs the real files in {SAMPLES / name}")
    return SAMPLES / name


def run(*words, status=0, **options):
    if "--seconds" in words:
        # A run starts by flushing its mount. What other programs left to flush would use up its time.
        subprocess.run(["sync", "--file-system", "/var/tmp"], check=True)
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, errors="replace", timeout=900, **options
    )
    assert status is None or done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def feedbench(*words, under=(), **options):
    return run(*under, FEEDBENCH, *words, **options)


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def result_of(*words, **options):
    return strict_json(feedbench(words[0], "--json", "-", *words[1:], **options).stdout)


def watched(command, *flags, **options):
    """The result, which is also left in watched.json, and the finished process."""
    done = feedbench("watch", "--json", "watched.json", *flags, "--", *command, **options)
    return strict_json(Path("watched.json").read_text()), done


def rows(result):
    return [row for row in result["benchmarks"] if row["run_type"] == "iteration"]


def stated(result):
    """The figures of each statement of the verdict, by its id."""
    return {statement["id"]: statement["figures"] for statement in result["verdict"]["statements"]}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def picture(width=96, height=72, seed=0):
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).resize(
        (width, height), Image.BICUBIC
    )
    grain = random.integers(-12, 12, (height, width, 1))
    return Image.fromarray(np.clip(np.asarray(coarse) + grain, 0, 255).astype(np.uint8))


def encoded(image, kind="JPEG", **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def dump(data, folder, *flags, status=0):
    feedbench("check", data, "--dump", folder, *flags, status=status)
    keys = (folder / "keys.txt").read_text(errors="surrogateescape").splitlines()
    return np.load(folder / "images.npy"), np.load(folder / "labels.npy"), keys


def upright(path):
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def psnr(ours, reference):
    return 10 * np.log10(255**2 / max(np.mean((ours.astype(float) - np.asarray(reference)) ** 2), 1e-9))


def assert_like_pillow(images, keys, folder):
    for image, key in zip(images, keys, strict=True):
        assert psnr(image, upright(folder / key).resize(image.shape[1::-1], Image.BILINEAR)) >= 33, key


def put(path, content=None):
    """By default a small JPEG."""
    content = encoded(picture(24, 16)) if content is None else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_tar(path, members):
    """Each member is a name and its bytes, None for a JPEG, or the name of an earlier one for a hard link."""
    with tarfile.open(put(path, b""), "w") as archive:
        for name, content in members:
            header = tarfile.TarInfo(name)
            if isinstance(content, str):
                header.type, header.linkname, content = tarfile.LNKTYPE, content, b""
            content = encoded(picture(24, 16)) if content is None else content
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path


def members_of(folder):
    found = {}
    for path in sorted(folder.glob("*.tar")):
        with tarfile.open(path) as shard:
            found |= {member.name: shard.extractfile(member).read() for member in shard}
    return found


def labels_and_notes(data, *flags):
    with tempfile.TemporaryDirectory() as folder:
        notes = result_of("check", data, "--size", 1, "--dump", folder, *flags)["notes"]
        return np.load(f"{folder}/labels.npy").tolist(), " ".join(notes)
