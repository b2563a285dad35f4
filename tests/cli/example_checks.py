"""What the Python examples must do, with any Python that has the package and in any release's version."""

import csv
import re

from helpers import encoded, picture, put, run
from PIL import Image
from yolo_sets import write_yolo


def tinted(channel, seed):
    colour = tuple(255 * (number == channel) for number in range(3))
    return encoded(Image.blend(picture(seed=seed), Image.new("RGB", (96, 72), colour), 0.7))


def classification_learns(python, examples, work):
    for number in range(340):
        put(
            work / f"{'val' if number < 20 else 'train'}/{number % 2}/{number}.jpg",
            tinted(number % 2, number),
        )
    said = run(python, examples / "classify.py", work / "train", work / "val").stdout
    assert int(re.search(r"epoch 3: (\d+) of 20 right", said)[1]) >= 18


def submission_keeps_each_id_with_its_image(python, examples, work):
    expected = {f"{number * 37 % 100:04}": number % 3 for number in range(100)}
    for name, channel in expected.items():
        put(work / f"test/{name}.jpg", tinted(channel, int(name)))
    table = put(work / "sample_submission.csv", "id,label\n" + "".join(f"{name},0\n" for name in expected))
    run(python, examples / "submit.py", table, "out.csv")
    with open("out.csv") as out:
        assert [(row["id"], int(row["label"])) for row in csv.DictReader(out)] == list(expected.items())


def detection_gives_batches(python, examples, work):
    said = run(python, examples / "detect.py", write_yolo(work)).stdout
    assert said == "{'img': (6, 3, 640, 640), 'batch_idx': (5,), 'cls': (5, 1), 'bboxes': (5, 4)}\n"


ALL = [classification_learns, submission_keeps_each_id_with_its_image, detection_gives_batches]
