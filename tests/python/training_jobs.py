"""python training_jobs.py DATA OUT JOB: trains on each rank that a launcher starts, and writes the samples of
every step to OUT/RANK.json. Each image is in a class of its own, so a label tells which it is."""

import json
import sys
import warnings
from pathlib import Path

import feedbench
import torch
from torch.utils.data import DataLoader
from torchvision.transforms import PILToTensor

BATCH = 4
DATA, OUT = sys.argv[1], Path(sys.argv[2])


def dataset():
    return feedbench.Dataset(DATA, PILToTensor(), size=4, fit="random-crop")


def data_of(kind):
    if kind == "Loader":
        return feedbench.Loader(DATA, BATCH, size=4, fit="random-crop", dtype="uint8")
    if kind == "stateful":
        from torchdata.stateful_dataloader import StatefulDataLoader

        return StatefulDataLoader(dataset(), BATCH, num_workers=2)
    options = {
        "Dataset": {},
        "workers": {"num_workers": 2},
        "persistent": {"num_workers": 2, "persistent_workers": True},
        "spawned": {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"},
    }
    return DataLoader(dataset(), BATCH, **options[kind])


def step_of(images, labels):
    """With a sum of the pixels, which tells the crop."""
    return [[int(label), int(image.sum())] for image, label in zip(images, labels, strict=True)]


def torchrun():
    kinds = ("Loader", "Dataset", "workers", "persistent", "spawned")
    loaders = {kind: data_of(kind) for kind in kinds}  # Before the process group is there.
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    seen = {}
    for kind, loader in loaders.items():
        epochs = []
        for epoch in range(3):
            if rank == 0:
                list(loader) if epoch == 2 else next(iter(loader))
            epochs.append([])
            for images, labels in loader:
                model(labels[:, None].float()).sum().backward()
                epochs[-1].append(step_of(images, labels))
        seen[kind] = {"length": len(loader), "epochs": epochs}
    return seen


def accelerate():
    from accelerate import Accelerator, DataLoaderConfiguration

    seen = {}
    for name, kind, dispatches in [
        ("Loader", "Loader", None),
        ("dispatched", "Dataset", None),
        ("dispatched workers", "workers", None),
        ("sharded workers", "workers", False),
        ("not prepared", "workers", None),
    ]:
        accelerator = Accelerator(
            cpu=True, dataloader_config=DataLoaderConfiguration(dispatch_batches=dispatches)
        )
        torch.manual_seed(accelerator.process_index)
        loader = data_of(kind) if name == "not prepared" else accelerator.prepare(data_of(kind))
        epochs = [[step_of(*batch) for batch in loader] for _ in range(2)]
        seen[name] = {"length": len(loader), "epochs": epochs}
    return seen


def trainer():
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, images, labels):
            self.steps.append(step_of(images, labels))
            return {"loss": self.weight.sum()}

    def collate(samples):
        return dict(zip(("images", "labels"), torch.utils.data.default_collate(samples), strict=True))

    def train(name, checkpoint=None):
        model = Model(1, 1)
        model.steps = []
        arguments = TrainingArguments(
            OUT / name,
            per_device_train_batch_size=BATCH,
            num_train_epochs=3,
            save_steps=1,
            save_only_model=True,
            use_cpu=True,
            dataloader_num_workers=2,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to=[],
        )
        Trainer(model, arguments, collate, data).train(checkpoint)
        return model.steps

    torch.manual_seed(1)
    data = dataset()
    seen = {"unbroken": train("unbroken")}
    for step in (7, 9):
        torch.manual_seed(1)
        data = dataset()
        seen[step] = train("resumed", str(OUT / f"unbroken/checkpoint-{step}"))
    return seen


def lightning():
    import lightning as L

    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer, self.steps = torch.nn.Linear(1, 1), []

        def training_step(self, batch, _):
            self.steps.append([self.current_epoch, step_of(*batch)])
            return self.layer.weight.sum() + self.layer.bias.sum()

        def validation_step(self, batch, _):
            pass

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    class Saver(L.Callback):
        def save(self, trainer, moment):
            if trainer.current_epoch == 1:
                trainer.save_checkpoint(OUT / f"{moment}.ckpt")

        def on_train_batch_end(self, trainer, _model, _outputs, _batch, number):
            if number == 2 or trainer.is_last_batch:
                self.save(trainer, "last batch" if trainer.is_last_batch else "third batch")

        def on_validation_end(self, trainer, _model):
            self.save(trainer, "validation")

        def on_train_epoch_end(self, trainer, _model):
            self.save(trainer, "epoch")

    def train(kind, moment=None):
        model = Model()
        L.Trainer(
            accelerator="cpu",
            devices=2,
            strategy="ddp",
            max_epochs=4,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            callbacks=[] if moment else [Saver()],
        ).fit(model, data_of(kind), data_of("Loader"), ckpt_path=moment and OUT / f"{moment}.ckpt")
        return model.steps

    moments = (None, "third batch", "last batch", "validation", "epoch")
    kinds = ("Loader", "Dataset", "workers", "persistent", "stateful")
    return {kind: {moment or "unbroken": train(kind, moment) for moment in moments} for kind in kinds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    result = globals()[sys.argv[3]]()
    (OUT / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(result))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
