"""Videos that FFmpeg's own program encodes, and what it decodes from them."""

import json
import subprocess

import numpy as np
from helpers import need_program, picture, psnr
from PIL import Image

H264 = "-c:v libx264 -g 12 -sc_threshold 0 -bf 3 -b_strategy 0 -crf 16 -pix_fmt yuv420p"


def ffmpeg(*words, given=None):
    need_program("ffmpeg")
    command = ["ffmpeg", "-nostdin", "-y", "-v", "fatal", *map(str, words)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def write_video(path, options=H264, frames=40, size=(96, 64), seed=0):
    """It pans so fast that no frame passes for its neighbour."""
    scene = np.asarray(picture(2 * size[0], size[1], seed))
    pixels = b"".join(np.roll(scene, 5 * number, 1)[:, : size[0]].tobytes() for number in range(frames))
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r 25 -i pipe:"
    ffmpeg(*source.split(), *options.split(), path, given=pixels)
    return path


def frames_of(path, size=(48, 32)):
    """Upright, and resized as the loader does."""
    flags = "-an -fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -c:v ppm"
    files = ffmpeg("-i", path, *flags.split(), "-f", "image2pipe", "pipe:")
    head = files[: files.index(b"255\n") + 4]
    width, height = map(int, head.split()[1:3])
    full = np.frombuffer(files, np.uint8).reshape(-1, len(head) + 3 * width * height)[:, len(head) :]
    return np.stack(
        [Image.fromarray(one.reshape(height, width, 3)).resize(size, Image.BILINEAR) for one in full]
    )


def packets_of(path):
    """Each one's place and size, in the order of decoding."""
    flags = "-v fatal -select_streams v:0 -show_entries packet=pos,size -of json"
    found = json.loads(subprocess.check_output(["ffprobe", *flags.split(), path]))["packets"]
    return [(int(packet["pos"]), int(packet["size"])) for packet in found]


def numbers_in(keys):
    return [int(key.rpartition(":")[2]) for key in keys]


def assert_alike(ours, theirs, least=35):
    assert len(ours) == len(theirs) > 0
    worst = min(
        (psnr(one, other), number) for number, (one, other) in enumerate(zip(ours, theirs, strict=True))
    )
    assert worst[0] >= least, worst
