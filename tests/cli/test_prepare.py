import os
import random
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import FEEDBENCH, contents, dump, feedbench, need_root, picture, psnr, result_of, run, upright
from PIL import Image


@pytest.mark.parametrize("kind", ["resized", "tfrecord", "tar"])
def test_killed_at_random_moments_it_leaves_whole_files_and_then_finishes(small, work, kind):
    flags = ["--format", kind, "--size", "64", "--shard-mib", "0.2"]
    start = time.monotonic()
    feedbench("prepare", small, work / "whole", *flags)
    seconds = time.monotonic() - start
    whole = contents(work / "whole")
    moments = random.Random(1)
    for _ in range(6):
        with subprocess.Popen(
            [FEEDBENCH, "prepare", small, work / "killed", *flags], stdout=subprocess.DEVNULL
        ) as process:
            time.sleep(moments.uniform(0.2, 0.6) * seconds)
            process.kill()
        for name, content in contents(work / "killed").items():
            assert name.name.startswith(".") or content == whole[name]
    feedbench("prepare", small, work / "killed", *flags)
    assert contents(work / "killed") == whole


def test_a_shorter_side_keeps_the_shape_and_never_enlarges(work):
    (work / "set").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 8
    picture(300, 120).save(work / "set/turned.jpg", exif=exif)
    picture(300, 120).save(work / "set/wide.png")
    picture(50, 30).save(work / "set/small.jpg")
    command = ["prepare", work / "set", work / "out", "--format", "resized", "--shorter"]
    feedbench(*command, 40)
    sizes = {path.name: Image.open(path).size for path in (work / "out").glob("*.jpg")}
    assert sizes == {"turned.jpg": (40, 100), "wide.png.jpg": (100, 40), "small.jpg": (50, 30)}
    assert (work / "out/small.jpg").read_bytes() == (work / "set/small.jpg").read_bytes()
    turned = upright(work / "set/turned.jpg").resize((40, 100), Image.BILINEAR)
    assert psnr(np.asarray(Image.open(work / "out/turned.jpg")), turned) > 28
    assert "other options" in feedbench(*command, 41, status=2).stderr
    assert "leave out --size" in feedbench(*command, 40, "--size", 8, status=2).stderr


def test_free_space_is_checked_first(photos, work):
    need_root()
    script = f"""mount -t tmpfs -o size=1m none {work}
        {FEEDBENCH} prepare {photos} {work}/out --format tar; echo first $?
        ls {work}/out | wc -l"""
    done = run("unshare", "--mount", "sh", "-c", script)
    assert done.stdout.split() == ["first", "2", "0"] and "are free" in done.stderr


def test_a_write_that_fails_leaves_no_half_file(photos, work):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 4000; exec "$@"', "sh"]
    assert (
        "File too large"
        in feedbench("prepare", photos, work, "--format", "tfrecord", under=limited, status=1).stderr
    )
    assert [path.name for path in work.iterdir()] == [".feedbench-prepared"]
    feedbench("prepare", photos, work, "--format", "tfrecord")
    assert result_of("check", work)["images"] == 200


def test_tar_shards_are_webdatasets(small, work):
    feedbench("prepare", small, work / "out", "--format", "tar", "--no-shuffle")
    with tarfile.open(work / "out/shard-00000.tar") as shard:
        members = shard.getmembers()
        assert [member.name.partition(".")[2] for member in members] == ["cls", "jpg"] * 1600
        assert shard.extractfile(members[-2]).read() == b"7"
        assert shard.extractfile(members[1]).read() == (small / "0/0000000.jpg").read_bytes()
    assert dump(work / "out", work / "dump", "--size", 8)[2][0] == "shard-00000.tar:1024"


def test_tensorflow_reads_our_shards(small, work):
    python = Path(os.environ["FEEDBENCH_CACHE"]) / "peers/tf/bin/python"
    if not python.exists():
        pytest.skip("needs TensorFlow, which ./dev peers installs")
    feedbench("prepare", small, work, "--format", "tfrecord", "--size", "32x24")
    script = f"""
import tensorflow as tf
features = {{"image/encoded": tf.io.FixedLenFeature([], tf.string), "image/class/label": tf.io.FixedLenFeature([], tf.int64)}}
records = [tf.io.parse_single_example(record, features) for record in tf.data.TFRecordDataset("{work}/shard-00000.tfrecord")]
print(len(records), sum(int(record["image/class/label"]) for record in records), tf.io.decode_jpeg(records[0]["image/encoded"]).shape)"""
    assert run(python, "-c", script).stdout.strip() == "1600 5600 (24, 32, 3)"
