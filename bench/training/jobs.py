"""python jobs.py JOB DATA: training scripts as each framework's users write them, with a sleep for the GPU."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from own_clock import Clock, advised, evict
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, transforms


def usual_steps() -> Any:
    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    return transforms.Compose([*crop, transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)])


def train(loader: Any, step_seconds: float, images_of: Callable[[Any], Any] = lambda batch: batch[0]) -> None:
    clock = Clock()
    while True:
        for batch in loader:
            time.sleep(step_seconds)
            if clock.is_over_after(len(images_of(batch))):
                return


def plain(data: Path) -> None:
    train(
        DataLoader(
            datasets.ImageFolder(data, usual_steps()), 32, True, **advised("DataLoader", num_workers=1)
        ),
        0.04,
    )


def timm(data: Path) -> None:
    from timm.data import create_dataset, create_loader

    options = advised("create_loader", num_workers=1, auto_augment="rand-m9-mstd0.5")
    dataset = create_dataset("", str(data), is_training=True)
    train(create_loader(dataset, (3, 224, 224), 32, True, device=torch.device("cpu"), **options), 0.04)


def lightning(data: Path) -> None:
    import lightning as L

    class Model(L.LightningModule):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.layer, self.clock = torch.nn.Linear(1, 1), Clock()

        def training_step(self, batch: Any) -> Any:
            time.sleep(0.06)
            self.trainer.should_stop = self.clock.is_over_after(len(batch[0]))
            return self.layer.weight.sum()

        def configure_optimizers(self) -> Any:
            return torch.optim.SGD(self.parameters(), 0.1)

        def train_dataloader(self) -> Any:
            return DataLoader(datasets.ImageFolder(data, usual_steps()), 32, True, **advised("DataLoader"))

    L.Trainer(max_epochs=99, logger=False, enable_checkpointing=False, enable_progress_bar=False).fit(Model())


def trainer(data: Path) -> None:
    import webdataset
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Model(torch.nn.Linear):  # type: ignore[misc]
        def forward(self, pixel_values: Any, labels: Any) -> dict[str, Any]:
            time.sleep(0.06)
            return {"loss": self.weight.sum()}

    class Timer(TrainerCallback):  # type: ignore[misc]
        clock = Clock()

        def on_step_end(self, _arguments: Any, _state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop = self.clock.is_over_after(32)

    steps = usual_steps()
    dataset = (
        webdataset.WebDataset(sorted(map(str, data.glob("*.tar"))), shardshuffle=100)
        .decode("pil")
        .map(lambda sample: {"pixel_values": steps(sample["jpg"]), "labels": sample["cls"]})
    )
    with tempfile.TemporaryDirectory() as out:
        options = advised("TrainingArguments", per_device_train_batch_size=32, max_steps=10_000, use_cpu=True)
        arguments = TrainingArguments(out, save_strategy="no", disable_tqdm=True, report_to=[], **options)
        Trainer(Model(1, 1), arguments, train_dataset=dataset, callbacks=[Timer()]).train()


def ultralytics(data: Path) -> None:
    """Its trainer's own data set and loader. On a CPU, the trainer itself would allow no workers."""
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_dataloader, build_yolo_dataset

    settings = get_cfg(overrides=advised("model.train", imgsz=96, workers=8))
    described = {"names": {0: "thing"}, "nc": 1, "channels": 3}
    dataset = build_yolo_dataset(settings, str(data / "images/train"), 32, described)
    evict(data)
    train(build_dataloader(dataset, 32, settings.workers), 0.02, lambda batch: batch["img"])


def data_frame(data: Path) -> None:
    import pandas

    class Photos(torch.utils.data.Dataset):  # type: ignore[misc]
        table = pandas.DataFrame({"id": [path.stem for path in (data / "a").glob("*.jpg")], "target": 0})
        steps = usual_steps()

        def __len__(self) -> int:
            return len(self.table)

        def __getitem__(self, index: int) -> tuple[Any, int]:
            row = self.table.iloc[index]
            return self.steps(Image.open(f"{data}/a/{row.id}.jpg").convert("RGB")), row.target

    train(DataLoader(Photos(), 32, True, **advised("DataLoader")), 0.06)


def segmentation(data: Path) -> None:
    import albumentations as A
    import cv2

    class Pairs(torch.utils.data.Dataset):  # type: ignore[misc]
        images, masks = sorted((data / "images").glob("*.jpg")), sorted((data / "masks").glob("*.png"))
        steps = A.Compose([A.Resize(256, 256), A.HorizontalFlip(), A.Normalize()])

        def __len__(self) -> int:
            return len(self.images)

        def __getitem__(self, index: int) -> tuple[Any, Any]:
            image = cv2.cvtColor(cv2.imread(str(self.images[index])), cv2.COLOR_BGR2RGB)
            pair = self.steps(image=image, mask=cv2.imread(str(self.masks[index]), cv2.IMREAD_GRAYSCALE))
            if pair["mask"].max() > 3:
                raise ValueError("a mask has a class that does not exist")
            return torch.from_numpy(pair["image"]).permute(2, 0, 1), torch.from_numpy(pair["mask"])

    train(DataLoader(Pairs(), 8, True, **advised("DataLoader", num_workers=2)), 0.02)


def hdf5(data: Path) -> None:
    import h5py

    class Rows(torch.utils.data.Dataset):  # type: ignore[misc]
        file = h5py.File(data)

        def __len__(self) -> int:
            return len(self.file["labels"])

        def __getitem__(self, index: int) -> tuple[Any, Any]:
            return transforms.functional.to_tensor(self.file["images"][index]), self.file["labels"][index]

    train(DataLoader(Rows(), 16, True, **advised("DataLoader", num_workers=2)), 0.02)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
