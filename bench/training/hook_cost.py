"""Under `feedbench watch`: prints the CPU time of batches with the hook, over that without it.

The same batch is made with the hook on and off in turn, since a machine drifts by more than the hook costs.
"""

import sys
import time

import torch
from torchvision import datasets, transforms

PAIRS = 150

events = vars(sys.modules["_feedbench_hook.events"])
transform = transforms.Compose(
    [transforms.RandomResizedCrop(224), transforms.RandAugment(), transforms.ToTensor()]
)
loader = torch.utils.data.DataLoader(
    datasets.ImageFolder(sys.argv[1], transform), batch_sampler=[list(range(16))] * (2 * PAIRS + 1)
)
torch.set_num_threads(1)
batches = iter(loader)
next(batches)
path = events["path"]
used = {path: 0.0, "": 0.0}
for pair in range(PAIRS):
    for events["path"] in [path, ""][:: 1 if pair % 2 else -1]:
        torch.manual_seed(pair)
        before = time.thread_time()
        next(batches)
        used[events["path"]] += time.thread_time() - before
print(used[path] / used[""])
