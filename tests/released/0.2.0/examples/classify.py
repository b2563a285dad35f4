"""python classify.py TRAIN VAL: augmented training inside a DataLoader, and the standard validation crop."""

import sys

import feedbench
import torch
from torch.utils.data import DataLoader
from torchvision import models
from torchvision.transforms import v2

SIZE, BATCH = 64, 16


def main(train_data: str, validation_data: str) -> None:
    torch.manual_seed(0)
    # fit="random-crop" has done RandomResizedCrop and the flip, while decoding.
    augment = v2.Compose(
        [
            v2.RandAugment(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )
    dataset = feedbench.Dataset(train_data, augment, size=SIZE, fit="random-crop", batch_size=BATCH)
    train = DataLoader(dataset, BATCH, num_workers=2, persistent_workers=True, drop_last=True)
    validation = feedbench.Loader(
        validation_data, BATCH, size=SIZE, fit="crop", crop_share=0.875, shuffle=False, cache="memory"
    )

    model = models.shufflenet_v2_x0_5(num_classes=len(dataset.classes))
    optimiser = torch.optim.AdamW(model.parameters())
    for epoch in range(4):
        model.train()
        for images, labels in train:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            hits = torch.cat([model(images).argmax(1) == labels for images, labels in validation])
        print(f"epoch {epoch}: {hits.sum()} of {len(hits)} right")


if __name__ == "__main__":
    main(*sys.argv[1:])
