"""Frames in order, or clips at random: torchcodec and PyAV in a DataLoader, and feedbench's Loader.

The variant is LIBRARY:ORDER, with the order `ordered` or `random`.
"""

import importlib
import itertools
import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from harness import DEVIATION, MEAN, arguments, files_in, time_epoch

ARGS = arguments()
LIBRARY, ORDER = ARGS.variant.split(":")
FILES = files_in(ARGS.data, ".mp4")
CLIP = 16
RANDOM_CLIPS = 32
GAIN = (1 / (255 * torch.tensor(DEVIATION))).view(3, 1, 1)
BIAS = (-torch.tensor(MEAN) / torch.tensor(DEVIATION)).view(3, 1, 1)


class Torchcodec:
    """It resizes while it converts the colours, and trusts the header instead of scanning the file."""

    def __init__(self, path: str) -> None:
        resize = importlib.import_module("torchcodec.transforms").Resize((ARGS.size, ARGS.size))
        self.decoder = importlib.import_module("torchcodec.decoders").VideoDecoder(
            path, seek_mode="approximate", num_ffmpeg_threads=1, transforms=[resize]
        )
        self.count = len(self.decoder)

    def clip(self, first: int) -> Any:
        return self.decoder.get_frames_in_range(first, first + CLIP).data


class PyAv:
    """One swscale context converts and resizes, and it seeks only to leave the order."""

    def __init__(self, path: str) -> None:
        av = importlib.import_module("av")
        self.container = av.open(path)
        self.stream = self.container.streams.video[0]
        self.stream.thread_count = 1
        self.count = self.stream.frames
        self.scaler = av.video.reformatter.VideoReformatter()
        self.frames = self.container.decode(self.stream)
        self.next = 0

    def clip(self, first: int) -> Any:
        if first != self.next:
            time = round((first - 0.5) / self.stream.average_rate / self.stream.time_base)
            self.container.seek(max(time, 0), stream=self.stream)
            self.frames = itertools.dropwhile(
                lambda frame: frame.pts < time, self.container.decode(self.stream)
            )
        self.next = first + CLIP
        pixels = [
            self.scaler.reformat(
                frame, ARGS.size, ARGS.size, "rgb24", interpolation="BILINEAR", threads=1
            ).to_ndarray()
            for frame in itertools.islice(self.frames, CLIP)
        ]
        return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2)


@cache
def video_at(path: str) -> Any:
    """Each worker keeps its decoders open."""
    return {"torchcodec": Torchcodec, "pyav": PyAv}[LIBRARY](path)


def normalised_clips(worker: int) -> Iterator[Any]:
    clips = [
        (path, first)
        for path in FILES[worker :: ARGS.threads]
        for first in range(0, video_at(path).count - CLIP + 1, CLIP)
    ]
    if ORDER == "random":
        clips = random.Random(worker).sample(clips, RANDOM_CLIPS // ARGS.threads)
    for path, first in clips:
        yield video_at(path).clip(first).contiguous().float().mul_(GAIN).add_(BIAS)


def main() -> None:
    if LIBRARY == "feedbench":
        ours = importlib.import_module("feedbench").Loader(
            ARGS.data, ARGS.batch // CLIP, size=ARGS.size, threads=ARGS.threads, clip=CLIP,
            shuffle=ORDER != "ordered", shuffle_buffer=1 << 20 if ORDER == "random" else 0,
        )  # fmt: skip
        batches = RANDOM_CLIPS * CLIP // ARGS.batch if ORDER == "random" else None
        return time_epoch(lambda: (len(clips) * CLIP for clips, _ in itertools.islice(ours, batches)))
    own_clips = {"__iter__": lambda _: normalised_clips(torch.utils.data.get_worker_info().id)}
    samples = type("Clips", (torch.utils.data.IterableDataset,), own_clips)()
    loader = torch.utils.data.DataLoader(
        samples, ARGS.batch // CLIP, num_workers=ARGS.threads, persistent_workers=True
    )
    return time_epoch(lambda: (len(clips) * CLIP for clips in loader))


if __name__ == "__main__":
    main()
