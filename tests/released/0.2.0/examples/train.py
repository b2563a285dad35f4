"""python train.py DATA: trains a small network on class folders, fed by feedbench."""

import sys

import feedbench
import torch
from torch import nn


def main(data: str) -> None:
    torch.manual_seed(0)
    loader = feedbench.Loader(data, batch_size=16, size=32, fit="random-crop", seed=1)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, stride=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, len(loader.classes)),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(5):
        total = 0.0
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
