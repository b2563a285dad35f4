"""Layouts, tables and shards as people have them: the right labels, or a word about the doubt."""

import pytest
from helpers import ONE_CASE, dump, feedbench, labels_and_notes, put, result_of, write_tar


def test_of_splits_as_top_folders_the_one_for_training_is_read_with_a_note_everywhere(work):
    for name in ("train/a", "train/b", "train/c", "valid/b"):
        put(work / "set" / name / "0.jpg")
    labels, notes = labels_and_notes(work / "set")
    assert labels == [0, 1, 2] and '"train" is read, and not "valid"' in notes and "--split" in notes
    assert labels_and_notes(work / "set", "--split", "train") == ([0, 1, 2], "")
    assert labels_and_notes(work, "--split", "val") == ([1], "")
    assert labels_and_notes(work, "--split", "all") == ([0, 1, 2, 1], "")
    assert 'the split "test"' in feedbench("check", work / "set", "--split", "test", status=2).stderr
    assert notes in feedbench("prepare", work / "set", work / "out", "--format", "tar").stderr
    quick = ["run", work / "set", *ONE_CASE, "--no-probe", "--samples", "all"]
    assert notes in result_of(*quick, "--keep-names")["notes"]
    assert notes.replace('"train"', "NAME").replace('"valid"', "NAME") in result_of(*quick)["notes"]


@pytest.mark.parametrize(
    ("files", "labels", "words"),
    [
        (["images/0.jpg", "masks/0.png"], [-1], '"masks/0.png", are no samples'),
        (["images/0.jpg", "masks/other.png"], [-1], "belong to no image"),
        (["images/0.jpg", "labels/0.txt"], [-1], 'No images or labels are taken from "labels"'),
        (["0.jpg", "0_mask.png", "1.jpg", "1_mask.png"], [-1] * 2, "2 masks"),
        (["0.jpg", "0.png", "1.jpg", "1.png"], [-1] * 4, None),
        (["pets/cat/0.jpg", "pets/dog/0.jpg"], [0, 1], None),
        (["cat/0.jpg"], [0], None),
        (["images_001/0.jpg", "images_002/0.jpg"], [-1, -1], None),
        (["cat/0.jpg", "dog/0.jpg", "annotations/0.xml"], [0, 1], '"annotations"'),
        (["cat/0.jpg", "dog/0.jpg", "preview.jpg"], [0, 1], "1 images lie beside the class folders"),
        (["photos/0.jpg", "train.csv"], [-1], 'not taken from "train.csv"'),
        (["car/0.jpg", "plane/0.jpg", "train/0.jpg"], [0, 1, 2], None),
        (["with_mask/0.jpg", "without_mask/0.jpg"], [0, 1], None),
        (["face/0.jpg", "face_mask/0.jpg"], [0, 1], None),
    ],
)
def test_only_folders_that_are_classes_give_labels(work, files, labels, words):
    for name in files:
        put(work / name)
    found, notes = labels_and_notes(work)
    assert found == labels and (words in notes if words else notes == "")


def test_shards_of_several_splits_and_patterns(work):
    for number, name in enumerate(["x-train-000", "x-train-001", "x-validation-000"]):
        write_tar(work / f"{name}.tar", [("0.jpg", None), ("0.cls", b"%d" % number)])
    labels, notes = labels_and_notes(work)
    assert labels == [0, 1] and '"train" is read, and not "val"' in notes
    assert labels_and_notes(work, "--split", "val") == ([2], "")
    assert labels_and_notes(work, "--split", "all") == ([0, 1, 2], "")
    for pattern in ("x-train-{000..001}.tar", "*train*", "x-train-00{0,1}.ta?"):
        assert labels_and_notes(work / pattern) == ([0, 1], "")
    assert "002.tar: No such file" in feedbench("check", work / "x-train-{000..002}.tar", status=2).stderr


TABLES = {
    "index": ",path,label\n0,train/p.jpg,7\n1,train/q.png,8\n2,train/r.jpg,7\n",
    "ids": "id,label\np,7\nq,8\nr,7\n",
    "label first": "label\timage\n7\tp.jpg\n8\tq.png\n7\tr.jpg\n",
    "no heading": "7 train/p.jpg\n8 train/q.png\n7 train/r.jpg\n",
    "more columns": 'age;image_name;remark;target\n30;p;"a;\n""b""";7,0\n41;q;;8,0\n52;r;c;7,0\n',
    "title": "Export,,\n,,\nfile,width,class\ntrain/p.jpg,24,7\ntrain/q.png,24,8\ntrain/r.jpg,24,7\n",
    "stray quotes": 'file\tcaption\tlabel\np.jpg\t"Open\t7\nq.png\tshut\t8\nr.jpg\t"Hi" there\t7\n',
    "MXNet": "2\t7.000000\tp.jpg\n0\t8.000000\tq.png\n1\t7.000000\tr.jpg\n",
    "prefix": "/home/x/train/p.jpg 7\n/home/x/train/q.png 8\n/home/x/train/r.jpg 7\n",
    "drive": "D:\\x\\train\\p.jpg,7\nD:\\x\\train\\q.png,8\nD:\\x\\train\\r.jpg,7\n",
    "slash": "/train/p.jpg 7\n/train/q.png 8\n/train/r.jpg 7\n",
}


@pytest.fixture
def listed(work):
    for name in ("p.jpg", "q.png", "r.jpg"):
        put(work / "train" / name)
    return work


@pytest.mark.parametrize("kind", TABLES)
def test_tables_and_lists_find_their_images_and_say_how(listed, kind):
    labels, notes = labels_and_notes(put(listed / "train.csv", TABLES[kind]))
    assert labels == [7, 8, 7] and ("labels are column" in notes or "were found in" in notes)
    elsewhere = put(listed / "a/b/c/list.csv", TABLES[kind])
    assert labels_and_notes(elsewhere, "--images", listed / "train")[0] == [7, 8, 7]


def test_text_labels_are_numbered_in_sorted_order_and_doubts_are_named(listed):
    table = put(listed / "t.csv", "image,breed,colour\np,pug,red\nq,akita,red\nr,,tan\n")
    labels, notes = labels_and_notes(table)
    assert labels == [-1] * 3 and '"breed" and "colour"' in notes and "--label-key" in notes
    labels, notes = labels_and_notes(table, "--label-key", "breed")
    assert labels == [1, 0, -1] and "1 rows have no" in notes
    shown = feedbench("check", table, "--label-key", "breed").stdout
    assert 'classes: 2 ("akita" and "pug"); 1 images have no label' in shown
    assert result_of("check", table, "--label-key", "breed")["unlabelled"] == 1
    assert 'no column "kind"' in feedbench("check", table, "--label-key", "kind", status=2).stderr
    assert "may be shifted" in labels_and_notes(put(listed / "u.csv", "id,label\np,a\nq,b, c\nr,a\n"))[1]
    assert "almost alike" in labels_and_notes(put(listed / "u.csv", "id,label\np,Pug\nq,pug.\n"))[1]
    for name in ("p.jpg", "q.png", "r.jpg"):
        put(listed / "other" / name)
    assert "choose with --images" in feedbench("check", table, status=2).stderr


def test_a_refusal_quotes_a_data_row_and_a_name_may_start_like_a_comment(work):
    table = put(work / "t.csv", "id,label\ngone,1\nlost,2\n")
    assert "line 2 names 'gone'" in feedbench("check", table, status=2).stderr
    put(work / "#1.jpg")
    assert dump(put(work / "l.txt", "# see 2.jpg\n#1.jpg 4\n"), work / "d")[2] == ["#1.jpg"]


def samples_of(pattern, numbers, key=lambda number: number):
    return [
        (f"{key(number)}.{field}", b"%d" % number if field.endswith("cls") else None)
        for number in numbers
        for field in pattern.split()
    ]


@pytest.mark.parametrize(
    ("members", "labels", "words"),
    [
        (samples_of("jpg cls", range(40), lambda n: n % 8), list(range(40)), None),
        (samples_of("cls jpg", range(40), lambda n: 0), list(range(40)), None),
        (samples_of("jpg", range(6), lambda n: n % 3) + samples_of("cls", range(6), lambda n: n % 3), list(range(6)), None),
        (samples_of("input.jpg output.cls", range(3)), [0, 1, 2], None),
        (samples_of("jpg cls", range(100), lambda n: f"cat.{n}"), list(range(100)), None),
        ([("cat.1.jpg", None), ("cat.2.cls", b"2"), ("dog.jpg", None), ("cat.2.jpg", None)], [-1, -1, 2], "2 of the first 3"),
        (samples_of("cls mask.png jpg png", range(2)), [0, 1], None),
        (samples_of("cls left.jpg right.jpg", range(2)), [0, 0, 1, 1], '("left.jpg" and "right.jpg")'),
        ([("0.jpg", None), ("0.cls", b"3.0\n"), ("1.jpg", None), ("1.cls", "0.cls")], [3, 3], None),
        ([("0.jpg", None), ("0.cls", b"cat")], [-1], "No label was found"),
        ([("ant/0.jpg", None), ("bee/0.jpg", None)], [-1, -1], "unpack it"),
    ],
)  # fmt: skip
def test_tar_members_are_grouped_as_webdataset_does(work, members, labels, words):
    found, notes = labels_and_notes(write_tar(work / "a.tar", members))
    assert found == labels and (words in notes if words else notes == "")


def test_keys_choose_among_tar_members_and_must_match(work):
    shard = write_tar(work / "a.tar", samples_of("cls jpg right.jpg", range(2)))
    assert labels_and_notes(shard, "--image-key", "jpg") == ([0, 1], "")
    assert '"kind" matches no' in feedbench("check", shard, "--label-key", "kind", status=2).stderr


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("train-00000-of-00001.db", b"SQLite format 3" + bytes(600), "an SQLite database"),
        ("train.record", bytes.fromhex("0a23d7ce") + bytes(600), "RecordIO"),
        ("train.tar.7z", b"7z\xbc\xaf\x27\x1c" + bytes(600), "a 7z archive"),
        ("train.tar", None, "it holds tars; extract them first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sound_file_of_another_kind_is_named_and_not_called_damaged(work, name, content, words):
    inner = write_tar(work / "inner", [("0.jpg", None)]).read_bytes()
    put(work / "set" / name, content) if content else write_tar(work / "set" / name, [("n1.tar", inner)])
    for data in (work / "set", work / "set" / name):
        message = feedbench("check", data, status=2).stderr
        assert words in message and "damaged" not in message


@pytest.mark.parametrize("folder", ["set/train/idx_files", "set/idx_files/train", "elsewhere"])
def test_dalis_indexes_are_used_from_another_folder(folder, photos, tmp_path):
    feedbench("prepare", photos, "set/train", "--format", "tfrecord")
    (tmp_path / folder).mkdir(parents=True)
    for index in tmp_path.glob("set/train/*.idx"):
        index.rename(tmp_path / folder / index.name)
    flags = ["--indexes", folder] if folder == "elsewhere" else []
    result = result_of("run", "set/train", "--readers", "tfrecord", "--no-probe", "--samples", 8, *flags)
    assert result["data"]["samples"] == 200 and result["data"]["shuffle_run"] < 10
    assert "no index" in feedbench("check", "set/train", "--indexes", "set", status=2).stderr


def test_a_path_without_the_split_is_not_read_whole_in_silence(tmp_path):
    for name in ("a/train/x/1.jpg", "a/val/x/1.jpg", "b/x/1.jpg", "b/y/1.jpg"):
        put(tmp_path / name)
    assert 'Nothing in "b" names the split' in labels_and_notes("a", "b", "--split", "train")[1]
