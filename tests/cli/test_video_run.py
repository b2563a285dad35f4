"""`run` on videos: what keyframes cost, the advice, and cameras."""

import json
from pathlib import Path

import pytest
from helpers import feedbench, result_of, rows, stated
from video_sets import write_video

pytestmark = pytest.mark.measures

ONE_ROW = ["--readers", "video", "--batch", 16, "--repetitions", 1, "--no-probe", "--size", 32]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for number in range(2):
        options = "-c:v libx264 -preset ultrafast -g 60 -pix_fmt yuv420p"
        write_video(folder / f"secret-{number}.mp4", options, 180, (640, 352), number)
    return folder


def test_frames_decoded_show_what_random_access_costs(videos):
    def decoded(*flags):
        (row,) = rows(result_of("run", videos, *ONE_ROW, "--samples", "all", *flags))
        return row["frames_decoded_per_image"]

    assert decoded() == decoded("--threads", 1) == 1
    assert decoded("--frame-step", 10) == 51 / 6
    assert decoded("--shuffle-buffer", 360) > 3
    assert decoded("--decoder", "none") is None


def test_the_advice_is_measured_and_can_be_followed(videos, work):
    flags = ["--batch", 8, "--repetitions", 1, "--frame-step", 15, "--size", 32]
    result = result_of("run", videos, *flags, "--seconds", 14, "--work-dir", work, "--markdown", "a.md")
    assert [row["reader"] for row in rows(result)] == [
        "video",
        "video-resized",
        "video-keyframes",
        "tfrecord",
    ]
    assert stated(result)["group-cost"]["interval"] == 60
    assert "secret" not in Path("a.md").read_text() and result["verdict"]["pytorch"] is None
    advice = {one["kind"]: one for one in result["advice"]}
    for kind in ["resize", "keyframes", "pack"]:
        assert advice[kind]["measured"] and advice[kind]["conversion_bytes"] > 0
        feedbench(
            *({"DATA": videos, "OUT": kind}.get(word, word) for word in advice[kind]["how"].split()[1:])
        )
    assert result_of("check", "pack")["images"] == 24
    (row,) = rows(result_of("run", "keyframes", *ONE_ROW, "--frame-step", 15, "--samples", "all"))
    assert (row["images"], row["frames_decoded_per_image"]) == (24, 1)
    written = sum(path.stat().st_size for path in Path("keyframes").glob("*.mp4"))
    assert advice["keyframes"]["conversion_bytes"] == pytest.approx(written, rel=0.3)


def test_cameras_meet_the_detectors_limit_at_each_batch_size(videos):
    flags = ["--streams", 3, "--fps", 4, "--step-ms", 110, "--stream-seconds", 2, "--batch", "1,3"]
    result = result_of("run", videos, *flags, "--no-probe", "--samples", 3, "--repetitions", 1)
    alone, together = result["cameras"]
    assert (alone["batch"], alone["frames"], alone["streams_held"], alone["limit"]) == (
        1,
        24,
        2,
        "accelerator",
    )
    assert alone["late_frames"] > 12 and alone["times"]["detector_wait_ms"] > 100
    assert together["times"]["step_ms"] == pytest.approx(110) and together["times"]["decode_ms"] > 0
    assert together["latency_ms_p50"] < alone["latency_ms_p50"] and 2 <= together["streams_held"] <= 6
    assert (alone["streams_held"], alone["limit"], result["verdict"]["rule"]) == (2, "accelerator", "cameras")
    Path("a.json").write_text(json.dumps(result))
    assert "Cameras: 3 at 4 fps" in feedbench("report", "a.json").stdout
