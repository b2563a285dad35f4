"""Frames against FFmpeg's own program, and what happens to damaged files."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import dump, feedbench, put, result_of, run, samples
from mock_store import bucket, objects_in
from video_sets import H264, assert_alike, ffmpeg, frames_of, numbers_in, packets_of, write_video

pytestmark = pytest.mark.slow

SIZE = ["--size", "48x32"]
HEVC = "-c:v libx265 -preset ultrafast -crf 16 -pix_fmt yuv420p -x265-params log-level=none:keyint=12"
KINDS = {
    "b-frames.mp4": H264,
    "open-groups.mp4": f"{H264} -x264-params open-gop=1",
    "fragments.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "late-start.mov": f"{H264} -output_ts_offset 8.3",
    "b-frames.mkv": H264,
    "b-frames.ts": H264,
    "b-frames.m2ts": H264,
    "b-frames.flv": H264,
    "b-frames.avi": H264,
    "bt709.mp4": f"{H264} -vf scale=out_color_matrix=bt709 -colorspace bt709",
    "bt2020-10-bits.mp4": f"{H264} -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -pix_fmt yuv420p10le",
    "full-range.mp4": f"{H264} -pix_fmt yuvj420p",
    "444.mp4": f"{H264} -pix_fmt yuv444p",
    "hevc.mp4": HEVC,
    "odd.webm": "-c:v libvpx-vp9 -g 12 -deadline realtime -vf scale=97:65 -pix_fmt yuv420p",
    "mpeg4.avi": "-c:v mpeg4 -g 12 -bf 2 -q:v 2",
    "mpeg2.ts": "-c:v mpeg2video -g 12 -bf 2 -q:v 2",
    "mjpeg.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
    "rgb.mkv": "-c:v ffv1 -pix_fmt bgr0",
    "png.mov": "-c:v png",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for seed, (name, options) in enumerate(KINDS.items()):
        write_video(folder / name, options, seed=seed)
    return folder


@pytest.fixture(scope="module")
def everything(videos, tmp_path_factory):
    return dump(videos, tmp_path_factory.mktemp("dump"), *SIZE)


def of_file(loaded, name):
    images, _, keys = loaded
    places = [place for place, key in enumerate(keys) if key.startswith(f"{name}:")]
    return images[places], numbers_in(keys[place] for place in places)


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_is_ffmpegs(videos, everything, name):
    images, numbers = of_file(everything, name)
    assert numbers == list(range(40))
    assert_alike(images, frames_of(videos / name))


@pytest.mark.parametrize(
    "flags", [["sync", "--threads", 1], ["asio", "--threads", 5], ["auto", "--depth", 1]]
)
def test_engines_and_threads_give_the_same_bytes_and_print_nothing(videos, everything, flags):
    done = feedbench("check", videos, "--dump", "out", *SIZE, "--engine", *flags)
    assert done.stderr == "" and (np.load("out/images.npy") == everything[0]).all()


@pytest.mark.parametrize(("step", "clip"), [(5, 1), (17, 1), (1, 16), (3, 4)])
def test_a_step_and_clips_choose_among_the_same_frames(videos, everything, step, clip, tmp_path):
    chosen = dump(videos, tmp_path, *SIZE, "--frame-step", step, "--clip", clip)
    wanted = list(range(0, 40, step))
    wanted = wanted[: len(wanted) // clip * clip]
    for name in KINDS:
        images, numbers = of_file(chosen, name)
        assert numbers == wanted and (images == of_file(everything, name)[0][wanted]).all(), name


@pytest.mark.parametrize("matrix", [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0)])
def test_a_turned_video_is_set_upright(videos, matrix, tmp_path):
    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, header, after = (videos / "b-frames.mp4").read_bytes().rpartition(b"tkhd")
    path = put(
        tmp_path / "turned.mp4", before + header + after.replace(packed(1, 0, 0, 1), packed(*matrix), 1)
    )
    assert_alike(dump(path, tmp_path / "a", *SIZE)[0], frames_of(path))
    assert_alike(dump(path, tmp_path / "b", *SIZE, "--no-orient")[0], frames_of(videos / "b-frames.mp4"))


def test_an_edit_list_hides_frames_and_sound_is_passed_over(videos, tmp_path):
    path = tmp_path / "cut.mp4"
    ffmpeg("-ss", 0.2, "-i", videos / "b-frames.mp4", "-f", "lavfi", "-i", "sine=d=1", "-c:v", "copy", path)
    assert_alike(dump(path, tmp_path / "out", *SIZE)[0], frames_of(videos / "b-frames.mp4")[5:])


def test_a_group_larger_than_a_unit_is_read_as_it_is_decoded(tmp_path):
    path = write_video(
        tmp_path / "long.mp4",
        "-c:v libx264 -g 999 -qp 0 -preset ultrafast -vf noise=alls=40:allf=t",
        70,
        (640, 480),
    )
    assert path.stat().st_size > 20e6
    assert_alike(dump(path, tmp_path / "out", *SIZE)[0], frames_of(path), 32)


def test_the_real_files_give_ffmpegs_frames(tmp_path):
    loaded = dump(samples("video"), tmp_path, *SIZE)
    for path in samples("video").iterdir():
        assert_alike(of_file(loaded, path.name)[0], frames_of(path), 30)


def test_class_folders_label_videos_here_and_in_a_bucket(videos, tmp_path):
    for name in ["set/b/x.mkv", "set/c/deep/y.MP4", "set/top.mp4"]:
        put(tmp_path / name, (videos / f"b-frames{Path(name).suffix.lower()}").read_bytes())
    put(tmp_path / "set/a/notes.txt", "none yet")
    put(tmp_path / "set/cover.jpg")
    images, labels, keys = dump("set", tmp_path / "out", *SIZE, "--frame-step", 40)
    assert dict(zip(keys, labels, strict=True)) == {"top.mp4:0": -1, "b/x.mkv:0": 1, "c/deep/y.MP4:0": 2}
    with bucket(objects_in(tmp_path)):
        far = dump("s3://data/set", tmp_path / "far", *SIZE, "--frame-step", 40)
    assert (far[0] == images).all() and (far[1] == labels).all() and far[2] == keys


def test_photos_stay_the_data_beside_as_many_videos(videos, tmp_path):
    put(tmp_path / "set/1.jpg")
    shutil.copy(videos / "late-start.mov", "set/1.mov")
    result = result_of("check", "set")
    assert result["formats"] == {"jpeg": 1} and "1 video files among the images" in result["notes"][0]


@pytest.mark.parametrize(
    ("name", "part"),
    [
        *((name, part) for name in ["b-frames.mp4", "b-frames.ts", "mpeg4.avi"] for part in [0, 0.5]),
        ("b-frames.mkv", 0),
    ],
)
def test_a_damaged_stretch_is_named_and_the_rest_is_whole(videos, everything, name, part, tmp_path):
    start, size = packets_of(videos / name)[13]
    content = bytearray((videos / name).read_bytes())
    content[start + int(part * size) : start + size] = bytes(size - int(part * size))
    done = feedbench("check", put(tmp_path / name, bytes(content)), "--dump", "out", *SIZE, status=1)
    assert f"{name}: " in done.stdout and "damaged" in done.stdout and done.stderr == ""
    clean = [image.tobytes() for image in of_file(everything, name)[0]]
    kept = [image.tobytes() for image in np.load("out/images.npy")]
    assert kept[:10] == clean[:10] and kept[-4:] == clean[-4:] and 24 <= len(kept) < 40
    # Without times, nothing shows which frames depend on one that comes out after them.
    assert len(set(kept) - set(clean)) <= (2 if name.endswith(".avi") else 0)


def test_a_clip_with_a_damaged_frame_is_left_out_whole(videos, tmp_path):
    start, size = packets_of(videos / "b-frames.mp4")[13]
    content = (videos / "b-frames.mp4").read_bytes()
    path = put(tmp_path / "a.mp4", content[:start] + bytes(size) + content[start + size :])
    assert numbers_in(dump(path, tmp_path / "out", "--clip", 5, status=1)[2]) == [*range(10), *range(25, 40)]
    (problem,) = result_of("check", path, status=1)["problems"]
    assert problem["reason"] == "frames 13 to 23 are damaged"


def test_files_that_are_cut_short_or_no_videos_cost_only_themselves(videos, tmp_path):
    ffmpeg("-i", videos / "b-frames.mp4", "-c", "copy", "-movflags", "faststart", "fast.mp4")
    for name, source in {
        "a.mp4": "fast.mp4",
        "b.mp4": videos / "b-frames.mp4",
        "c.mkv": videos / "b-frames.mkv",
    }.items():
        content = Path(source).read_bytes()
        put(tmp_path / "set" / name, content[: 2 * len(content) // 3])
    put(tmp_path / "set/d.mp4", f"ffconcat version 1.0\nfile '{videos}/b-frames.mp4'\n")
    put(tmp_path / "set/e.mp4", f"#EXTM3U\n#EXTINF:1,\n{videos}/b-frames.ts\n#EXT-X-ENDLIST\n")
    result = result_of("check", "set", status=1)
    reasons = {Path(problem["path"]).name: problem["reason"] for problem in result["problems"]}
    assert (
        "cut short" in reasons["a.mp4"]
        and "never finished" in reasons["b.mp4"]
        and "cut short" in reasons["c.mkv"]
    )
    assert "not an MP4" in reasons["d.mp4"] and "not an MP4" in reasons["e.mp4"]
    assert 24 <= result["images"] < 80


def test_a_recording_that_starts_between_keyframes(videos, everything, tmp_path):
    content = (videos / "b-frames.ts").read_bytes()
    path = put(tmp_path / "late.ts", content[: 3 * 188] + content[packets_of(videos / "b-frames.ts")[5][0] :])
    assert (dump(path, tmp_path / "out", *SIZE)[0] == of_file(everything, "b-frames.ts")[0][12:]).all()
    assert "before a file's first keyframe" in result_of("check", path)["notes"][0]


def test_wrong_choices_are_refused(videos, tmp_path):
    def refusal(*words):
        return feedbench(*words, status=2).stderr

    assert "not video" in refusal("check", put(tmp_path / "a.jpg"), "--clip", 2)
    assert "long enough for one clip" in refusal("check", videos, "--clip", 41)
    assert "--max-pixels" in refusal("check", videos, "--max-pixels", 100)
    assert "only videos" in refusal("prepare", "a.jpg", "out", "--format", "video")
    assert "--keyframes" in refusal("prepare", videos, "out", "--format", "tar", "--keyframes", 5)
    ffmpeg("-i", videos / "mpeg2.ts", "-c", "copy", "a.mpg")
    assert "-c copy OUT.mkv" in refusal("check", "a.mpg")


def test_prepare_encodes_again_and_resumes(videos, tmp_path):
    for name in ["set/a/x.webm", "set/c/y.mp4"]:
        put(tmp_path / name, (videos / ("odd.webm" if "webm" in name else "bt709.mp4")).read_bytes())
    (tmp_path / "set/b").mkdir()
    command = ["prepare", "set", "out", "--format", "video", "--size", "96x64", "--keyframes", 5]
    assert feedbench(*command).stderr.count("\n") == 1
    (tmp_path / "out/c/y.mp4").unlink()
    assert "wrote 40 images" in feedbench(*command).stdout
    images, labels, _ = dump("set", tmp_path / "before", *SIZE)
    assert_alike(np.concatenate([frames_of("out/a/x.webm.mp4"), frames_of("out/c/y.mp4")]), images, 32)
    assert (dump("out", tmp_path / "after", *SIZE)[1] == labels).all()
    flags = run("ffprobe", "-show_entries", "packet=flags", "-of", "csv=p=0", "out/c/y.mp4").stdout
    assert flags.count("K") == 8
    feedbench(*command[:-1], 6, status=2)


@pytest.mark.parametrize("kind", ["tar", "resized"])
def test_prepare_extracts_frames(videos, kind, tmp_path):
    put(tmp_path / "set/a/x.mp4", (videos / "b-frames.mp4").read_bytes())
    feedbench("prepare", "set", "out", "--format", kind, "--frame-step", 4, "--no-shuffle")
    images, labels, _ = dump("out", tmp_path / "dump", *SIZE)
    assert_alike(images, frames_of("set/a/x.mp4")[::4], 32)
    assert set(labels) == {0}
