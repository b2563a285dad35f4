"""Trains a small model on ROOT in several ways, and prints a digest of the weights after each."""

import hashlib
import os
import sys
from pathlib import Path

import torch
from torchvision import transforms
from torchvision.datasets import ImageFolder


def train(dataset, **options):
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 5, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(484, 3)
    )
    sampler = None
    if torch.distributed.is_initialized():
        model, sampler = (
            torch.nn.parallel.DistributedDataParallel(model),
            torch.utils.data.DistributedSampler(dataset),
        )
    loader = torch.utils.data.DataLoader(dataset, 8, sampler is None, sampler, **options)
    optimiser = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(2):
        for images, labels in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(torch.nn.functional.dropout(model(images)), labels).backward()
            optimiser.step()
    assert all(weights.isfinite().all() for weights in model.parameters())
    digest = hashlib.sha256(b"".join(weights.detach().numpy().tobytes() for weights in model.parameters()))
    sys.stdout.write(digest.hexdigest() + "\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    if "install" in sys.argv:
        __import__("feedbench").speedup.install()
    steps = [
        transforms.RandomResizedCrop(48),
        transforms.RandAugment(),
        transforms.ToTensor(),
        transforms.Normalize(0.5, 0.25),
    ]
    data = ImageFolder(Path(sys.argv[1]), transforms.Compose(steps))
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        train(data, num_workers=1)
        torch.distributed.destroy_process_group()
    else:
        train(data, num_workers=1, multiprocessing_context="spawn", persistent_workers=True)
        if len(sys.argv) == 2:
            train(data, num_workers=2, multiprocessing_context="fork")
            train(data, num_workers=2, multiprocessing_context="fork", persistent_workers=True)
            train(data)
