"""The Python package on videos."""

import feedbench
import numpy as np
import pytest
import torch
from video_sets import assert_alike, frames_of, write_video

PIXELS = {"dtype": "uint8", "layout": "nhwc", "output": "numpy", "size": (48, 32)}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for label in range(3):
        write_video(folder / f"{label}/a.mp4", frames=42, seed=label)
    return folder


def clips_of(loader):
    return [
        (clip.tobytes(), label)
        for images, labels in loader
        for clip, label in zip(images, labels, strict=True)
    ]


def test_a_batch_of_clips_has_a_time_axis(videos):
    loader = feedbench.Loader(videos, 4, size=32, clip=4, frame_step=2)
    shapes = [(tuple(images.shape), tuple(labels.shape)) for images, labels in loader]
    assert shapes == [((4, 4, 3, 32, 32), (4,))] * 3 + [((3, 4, 3, 32, 32), (3,))] and len(loader) == 4
    assert loader.classes == ["0", "1", "2"]
    assert isinstance(next(iter(loader))[0], torch.Tensor)
    assert next(iter(feedbench.Loader(videos, 5, size=32)))[0].shape == (5, 3, 32, 32)


@pytest.mark.parametrize("shuffle_buffer", [0, 100])
def test_shuffled_clips_are_those_of_the_files_once_each(videos, shuffle_buffer):
    ordered = feedbench.Loader(videos, 30, clip=4, shuffle=False, **PIXELS)
    expected = np.concatenate([frames_of(videos / f"{label}/a.mp4")[:40] for label in range(3)])
    assert_alike(next(iter(ordered))[0].reshape(-1, 32, 48, 3), expected)
    shuffled = clips_of(feedbench.Loader(videos, 4, clip=4, shuffle_buffer=shuffle_buffer, **PIXELS))
    assert sorted(shuffled) == sorted(clips_of(ordered))
    assert len({label for _, label in shuffled[:8]}) > 1


def test_ranks_have_every_clip_in_every_epoch(videos):
    whole = set(clips_of(feedbench.Loader(videos, 2, clip=4, shuffle=False, **PIXELS)))
    ranks = [feedbench.Loader(videos, 2, clip=4, rank=rank, world_size=3, **PIXELS) for rank in range(3)]
    epochs = [[clip for rank in ranks for clip in clips_of(rank)] for _ in range(3)]
    assert all(sorted(epoch) == sorted(whole) for epoch in epochs) and len(set(map(tuple, epochs))) == 3


def test_ranks_get_whole_clips_and_an_epoch_resumes(videos):
    whole = clips_of(feedbench.Loader(videos, 2, clip=4, **PIXELS))
    ranks = [feedbench.Loader(videos, 2, clip=4, rank=rank, world_size=4, **PIXELS) for rank in range(4)]
    shares = [clips_of(rank) for rank in ranks]
    assert (
        set().union(*shares) == set(whole) and {len(share) for share in shares} == {8} and len(ranks[0]) == 4
    )
    first, second = (feedbench.Loader(videos, 2, clip=4, **PIXELS) for _ in range(2))
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert clips_of(second) == whole[2:]
