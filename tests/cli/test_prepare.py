import os
import random
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import rigs
from helpers import (
    FEEDBENCH,
    contents,
    dump,
    encoded,
    feedbench,
    labels_and_notes,
    members_of,
    need_rig,
    need_root,
    picture,
    psnr,
    put,
    result_of,
    run,
    upright,
    write_tar,
)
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
        ls {work}/out | wc -l
        {FEEDBENCH} prepare {photos} {work}/out --format tfrecord --size 16 >&2; echo smaller $?"""
    done = run("unshare", "--mount", "sh", "-c", script)
    assert done.stdout.split() == ["first", "2", "0", "smaller", "0"] and "are free" in done.stderr


def test_a_write_that_fails_leaves_no_half_file(photos, work):
    flags = ["--format", "tfrecord", "--shard-mib", 128]
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 4000; exec "$@"', "sh"]
    assert "File too large" in feedbench("prepare", photos, work, *flags, under=limited, status=1).stderr
    assert [path.name for path in work.iterdir() if not path.name.startswith(".feedbench-")] == []
    feedbench("prepare", photos, work, *flags)
    assert result_of("check", work)["images"] == 200


def test_tar_shards_are_webdatasets(small, work):
    feedbench("prepare", small, work / "out", "--format", "tar", "--no-shuffle", "--shard-mib", 128)
    with tarfile.open(work / "out/shard-00000.tar") as shard:
        members = shard.getmembers()
        assert [member.name.partition(".")[2] for member in members] == ["cls", "jpg"] * 1600
        assert members[1].name == "0/0000000.jpg"
        assert shard.extractfile(members[-2]).read() == b"7"
        assert shard.extractfile(members[1]).read() == (small / "0/0000000.jpg").read_bytes()
    assert dump(work / "out", work / "dump", "--size", 8)[2][0] == "shard-00000.tar:1024"


def test_tensorflow_reads_our_shards(small, work):
    python = Path(os.environ["FEEDBENCH_CACHE"]) / "peers/tf/bin/python"
    if not python.exists():
        pytest.skip("needs TensorFlow, which ./dev peers installs")
    feedbench("prepare", small, work, "--format", "tfrecord", "--size", "32x24", "--shard-mib", 128)
    script = f"""
import tensorflow as tf
features = {{"image/encoded": tf.io.FixedLenFeature([], tf.string), "image/class/label": tf.io.FixedLenFeature([], tf.int64)}}
records = [tf.io.parse_single_example(record, features) for record in tf.data.TFRecordDataset("{work}/shard-00000.tfrecord")]
print(len(records), sum(int(record["image/class/label"]) for record in records), tf.io.decode_jpeg(records[0]["image/encoded"]).shape)"""
    assert run(python, "-c", script).stdout.strip() == "1600 5600 (24, 32, 3)"


def test_a_small_set_becomes_shards_that_workers_can_share(small, work):
    feedbench("prepare", small, work / "tar", "--format", "tar")
    feedbench("prepare", work / "tar", work / "records", "--format", "tfrecord")
    assert len(list(work.glob("tar/*.tar"))) == len(list(work.glob("records/*.tfrecord"))) == 16


def test_keys_and_fields_are_carried_through_every_format(work):
    members = {}
    for key in ("a/k0", "k1"):
        members |= {f"{key}.json": b"{}", f"{key}.in.png": encoded(picture(), "png"), f"{key}.out.cls": b"5"}
    members |= {"k1.txt": b"one", "a/k0.txt": b"far from its image"}
    shard = write_tar(work / "in.tar", members.items())
    said = feedbench("prepare", shard, work / "tar", "--format", "tar").stderr
    assert members_of(work / "tar") == members and '"json" and "txt" were carried' in said

    said = feedbench("prepare", shard, work / "records", "--format", "tfrecord", "--size", 8).stderr
    assert '"json" and "txt" were carried' in said
    feedbench("prepare", work / "records", work / "back", "--format", "tar")
    back = members_of(work / "back")
    assert (back["k1_in.txt"], back["k1_in.cls"], back["k1_in.key"]) == (b"one", b"5", b"k1.in.jpg")

    feedbench("prepare", shard, work / "files", "--format", "resized")
    assert (work / "files/000000001.txt").read_bytes() == b"one"
    feedbench("prepare", shard, work / "bare", "--format", "tar", "--drop-fields")
    assert sorted(name.rpartition(".")[2] for name in members_of(work / "bare")) == [
        "cls",
        "cls",
        "png",
        "png",
    ]


def test_files_beside_an_image_and_a_tables_columns_go_with_it(work):
    for name, content in {"images/a.png": None, "images/a.json": "{}", "labels/a.txt": "0 .5 .5 1 1"}.items():
        put(work / "set" / name, content)
    table = put(work / "set/t.csv", 'file,label,caption\nimages/a.png,pug,"a ""b"", c"\n')
    feedbench("prepare", table, work / "tar", "--format", "tar")
    members = members_of(work / "tar")
    assert (members["images/a.labels.txt"], members["images/a.caption"]) == (b"0 .5 .5 1 1", b'a "b", c')
    assert (work / "tar/classes.txt").read_text() == "pug\n"
    feedbench("prepare", table, work / "files", "--format", "resized")
    assert (work / "files/labels/a.png.txt").read_text() == "0 .5 .5 1 1"
    assert (work / "files/images/a.png.json").exists()
    assert (work / "files/metadata.csv").read_text().splitlines()[1] == '"images/a.png.jpg","a ""b"", c"'


def test_a_resized_folder_loads_with_its_listed_labels_which_a_rerun_corrects(work):
    put(work / "set/x/a.jpg"), put(work / "set/x/b.jpg")
    for labels in ([4, 9], [5, 9]):
        listing = put(work / "set/l.txt", "x/a.jpg {}\nx/b.jpg {}\n".format(*labels))
        feedbench("prepare", listing, work / "out", "--format", "resized")
        assert labels_and_notes(work / "out") == (labels, "")


@pytest.mark.parametrize("change", ["label", "key", "folder", "caption"])
def test_a_rerun_on_changed_data_is_refused(work, change):
    put(work / "set/a.jpg"), put(work / "other/a.jpg", encoded(picture(seed=1)))
    shard = write_tar(work / "a.tar", [("0.jpg", None), ("0.cls", b"1"), ("0.kind", b"2")])
    listing = put(work / "set/l.txt", "a.jpg 1\n")
    first, then = {
        "key": ([shard], [shard, "--label-key", "kind"]),
        "folder": ([work / "set"], [work / "other"]),
    }.get(change, ([listing], [listing]))
    rest = [work / "out", "--format", "resized" if change == "folder" else "tar"]
    feedbench("prepare", *first, *rest)
    assert "1 already there" in feedbench("prepare", *first, *rest).stdout
    before = contents(work / "out")
    put(work / "set/a.txt", "new") if change == "caption" else put(listing, "a.jpg 2\n")
    assert "prepared from other data" in feedbench("prepare", *then, *rest, status=2).stderr
    assert contents(work / "out") == before


@pytest.mark.parametrize("kind", ["resized", "tar"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_read_error_fails_and_a_rerun_fills_the_hole(work, kind, packed):
    need_rig("slow-fuse")
    for number in range(20):
        if packed:
            write_tar(work / f"set/{number:02}.tar", [("0.jpg", None), ("0.cls", b"%d" % number)])
        else:
            put(work / f"set/{number:02}/{number}.jpg")
    rest = [work / "out", "--format", kind]
    with rigs.slow_fuse(work / "set", fail_reading="07.tar" if packed else "7.jpg") as mount:
        assert "Input/output error" in feedbench("prepare", mount, *rest, status=1).stderr
    if not packed:
        assert "unfinished" in feedbench("check", work / "out", status=1).stderr
    feedbench("prepare", work / "set", *rest)
    labels, notes = labels_and_notes(work / "out")
    assert (sorted(labels), notes) == (list(range(20)), "")


def test_a_file_that_was_mended_is_added_by_a_rerun(work):
    put(work / "set/a/0.jpg"), put(work / "set/b/0.jpg", "cut")
    command = ["prepare", work / "set", work / "out", "--format", "tfrecord"]
    assert "1 skipped" in feedbench(*command).stdout
    put(work / "set/b/0.jpg")
    assert "wrote 1 images" in feedbench(*command).stdout
    assert labels_and_notes(work / "out")[0] == [0, 1]


@pytest.mark.parametrize("command", ["check", "prepare"])
@pytest.mark.slow
def test_a_memory_limit_is_kept_to(work, command):
    need_rig("cgroup-limit")
    large = encoded(Image.new("RGB", (5000, 4000), "teal"), "png")
    for number in range(8):
        put(work / f"set/{number}.png", large)
    put(work / "set/huge.png", encoded(Image.new("L", (12000, 8000)), "png"))
    rest = [work / "out", "--format", "resized"] * (command == "prepare")
    done = feedbench(
        command,
        work / "set",
        *rest,
        "--threads",
        8,
        under=rigs.command("cgroup-limit", "memory", 300_000_000),
        status=int(command == "check"),
    )
    assert "12000 x 8000 takes" in done.stdout + done.stderr and "1 skipped" in done.stdout
