"""What is lost or damaged is named and counted, and what `prepare` writes can be read back."""

import io
import struct
import zipfile

import pytest
from helpers import contents, dump, encoded, feedbench, labels_and_notes, picture, put, result_of, write_tar
from PIL import Image


def labelled(count):
    return [
        (f"{n}.{kind}", b"%d" % n if kind == "cls" else None) for n in range(count) for kind in ("cls", "jpg")
    ]


@pytest.mark.parametrize("kind", ["tar", "tfrecord"])
@pytest.mark.parametrize(
    "spoil", [lambda whole: b"U" * len(whole), lambda whole: whole[: len(whole) // 2 + 9], lambda _: b""]
)
def test_a_shard_that_gives_nothing_or_a_part_is_a_lost_file(kind, spoil, tmp_path):
    feedbench(
        "prepare", write_tar(tmp_path / "a.tar", labelled(20)), "set", "--format", kind, "--shard-mib", 9
    )
    put(tmp_path / f"set/shard-00001.{kind}", spoil((tmp_path / f"set/shard-00000.{kind}").read_bytes()))
    result = result_of("check", "set", status=1)
    assert result["lost_files"] == 1 and 20 <= result["images"] < 40
    assert {(problem["path"], problem["lost"]) for problem in result["problems"]} == {
        (f"set/shard-00001.{kind}", True)
    }
    assert "1 of 2 files gave nothing, or only a part" in feedbench("check", "set", status=1).stdout
    assert (
        "the copy lacks their samples"
        in feedbench("prepare", "set", "out", "--format", "tar", status=1).stderr
    )


def test_a_shard_without_images_is_lost_and_one_with_a_bad_image_is_not(tmp_path):
    write_tar(tmp_path / "set/a.tar", [*labelled(3), ("bad.jpg", b"no image")])
    assert result_of("check", "set", status=1)["lost_files"] == 0
    write_tar(tmp_path / "set/b.tar", [("0.txt", b"text")])
    assert result_of("check", "set", status=1)["lost_files"] == 1


@pytest.mark.parametrize(
    ("progressive", "flags"), [(False, ["--size", "64x4", "--fit", "crop"]), (True, ["--size", 16])]
)
def test_check_reads_all_of_an_image(progressive, flags, tmp_path):
    """A marker near the end lies below the crop, or in the last of the AC scans."""
    whole = encoded(picture(512, 512), progressive=progressive)
    put(tmp_path / "set/a.jpg", whole[:-900] + b"\xff\xd0" + whole[-898:])
    [problem] = result_of("check", "set", *flags, status=None)["problems"]
    assert "Corrupt JPEG data" in problem["reason"]


def test_a_file_beside_an_image_is_held_to_the_limit(tmp_path):
    put(tmp_path / "set/a.jpg"), put(tmp_path / "set/b.jpg"), put(tmp_path / "set/b.bin", bytes(9999))
    done = feedbench("prepare", "set", "out", "--format", "tar", "--max-record-bytes", 5000)
    assert "its .bin file: its 9999 bytes are past the limit" in done.stderr and "1 skipped" in done.stdout


def test_a_preview_is_not_the_data(tmp_path):
    for folder in ("arrays", "zips", "tars", "photos"):
        put(tmp_path / folder / "preview.jpg")
    for number in range(3):
        put(tmp_path / f"arrays/{number}.npy", b"\x93NUMPY" + bytes(600))
    assert "NumPy header" in feedbench("check", "arrays", status=2).stderr
    for name in ("ant", "bee"):
        with zipfile.ZipFile(tmp_path / f"zips/{name}.zip", "w") as archive:
            for number in range(2):
                archive.writestr(f"{name}/{number}.jpg", encoded(picture()))
    assert labels_and_notes("zips")[0] == [0, 0, 1, 1]
    put(tmp_path / "tars/other.jpg"), write_tar(tmp_path / "tars/a.tar", labelled(5))
    assert labels_and_notes("tars")[0] == [0, 1, 2, 3, 4]
    (
        put(tmp_path / "photos/other.jpg"),
        write_tar(tmp_path / "photos/model.tar", [("weights.bin", bytes(99999))]),
    )
    assert labels_and_notes("photos")[0] == [-1, -1]


def test_three_bands_that_are_marked_grey_are_colours(tmp_path):
    rgb, grey = (struct.pack("<HHIH", 262, 3, 1, photometric) for photometric in (2, 1))
    stored = encoded(picture(8, 8), "tiff")
    put(tmp_path / "set/a.tif", stored.replace(rgb, grey))
    assert (
        rgb in stored
        and (dump("set", tmp_path / "dump", "--size", 8)[0][0] == Image.open(io.BytesIO(stored))).all()
    )


def test_any_name_from_a_list_is_read_back_from_its_copy(tmp_path):
    names = [f"{start}a.jpg" for start in (" ", '"', ";", "|", ",", "#", "\t", "line\n")]
    for name in names:
        put(tmp_path / "set" / name)
    rows = "".join('"{}",{},x\n'.format(name.replace('"', '""'), label) for label, name in enumerate(names))
    table = put(tmp_path / "set/rows.csv", "file,label,more\n" + rows)
    assert (
        "inside the data set"
        in feedbench("prepare", table, "set/out", "--format", "resized", status=2).stderr
    )
    feedbench("prepare", table, "out", "--format", "resized")
    assert labels_and_notes("out")[0] == list(range(len(names)))


def test_resizing_shards_goes_on_where_it_was_killed(tmp_path):
    command = [
        "prepare",
        write_tar(tmp_path / "a.tar", labelled(300)),
        "out",
        "--format",
        "resized",
        "--size",
        8,
    ]
    feedbench(*command)
    whole = contents(tmp_path / "out")
    for name in ["labels.txt", *(f"{number:09}.jpg" for number in range(200, 300))]:
        (tmp_path / "out" / name).unlink()
    assert "wrote 100 images" in feedbench(*command).stdout and contents(tmp_path / "out") == whole


@pytest.mark.parametrize(
    "address",
    ["pipe:curl -s -u me:secret http://127.0.0.1:1/a.tar", "HTTP://me:secret@127.0.0.1:1/a.tar?k=secret"],
)
def test_an_address_that_is_not_read_keeps_its_password(address):
    assert "secret" not in feedbench("check", address, status=2).stderr
