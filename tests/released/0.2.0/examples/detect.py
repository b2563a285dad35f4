"""python detect.py data.yaml: letterboxed batches from a YOLO set, with targets as its losses take them."""

import sys

import feedbench
import torch
from torchvision.ops import box_convert

SIZE = 640


def main(data: str) -> None:
    loader = feedbench.Loader(data, 16, size=SIZE, fit="pad", dtype="uint8", fields=("boxes",))
    for images, _, extras in loader:
        boxes = torch.cat(extras["boxes"])  # Class, x1, y1, x2, y2, in pixels.
        batch = {
            "img": images / 255,
            "batch_idx": torch.repeat_interleave(torch.tensor([len(own) for own in extras["boxes"]])),
            "cls": boxes[:, :1],
            "bboxes": box_convert(boxes[:, 1:] / SIZE, "xyxy", "cxcywh"),
        }
        print({name: tuple(tensor.shape) for name, tensor in batch.items()})


if __name__ == "__main__":
    main(sys.argv[1])
