"""`feedbench watch` inside real training scripts."""

import os
import socket
import sys
from pathlib import Path

import lmdb
import pytest
import rigs
from helpers import encoded, feedbench, need_rig, need_root, picture, put, run, stated, watched

pytestmark = pytest.mark.measures

HEAD = """
import hashlib, os, random, sys, time
import numpy, torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms as T

class Nap:
    def __init__(self, seconds):
        self.seconds = seconds
    def __call__(self, image):
        time.sleep(self.seconds)
        return image

def pictures(*more):
    steps = [T.RandomResizedCrop(32), T.RandomApply([T.ColorJitter(0.4, hue=0.1)], 1), *more, T.ToTensor()]
    return datasets.ImageFolder(sys.argv[1], T.Compose(steps))

def train(loader, epochs=1, step=0.005):
    digest = hashlib.md5()
    for _ in range(epochs):
        for images, _ in loader:
            digest.update(images.numpy().tobytes())
            time.sleep(step)
    print("digest", digest.hexdigest(), torch.rand(1).item(), random.random(), sys.getprofile())

torch.manual_seed(0), random.seed(0)
"""


# In each process, time passes only in time.sleep, which returns at once. So the figures are exact.
TEST_CLOCK = """
moment = time.monotonic()
def sleep(seconds):
    global moment
    moment += seconds
time = type("time", (), {"sleep": sleep})
if hook_clock := sys.modules.get("_feedbench_hook.clock"):
    hook_clock.now = lambda: moment
    hook_clock.thread_cpu = hook_clock.process_cpu = lambda: 0
    sys.modules["_feedbench_hook.process"].queued_seconds = lambda: 0
    sys.modules["_feedbench_hook.process"].storage_fetches = lambda: 0
"""


@pytest.fixture(scope="module")
def classes(lasting):
    for number in range(240):
        (lasting / f"hooked/{number % 2}").mkdir(parents=True, exist_ok=True)
        picture(seed=number).save(lasting / f"hooked/{number % 2}/{number}.jpg")
    return lasting / "hooked"


def script(main, definitions=""):
    Path("secret_project.py").write_text(f"{HEAD}{definitions}\nif __name__ == '__main__':\n    {main}\n")
    return "secret_project.py"


def watch(classes, main, definitions="", flags=(), **options):
    result, done = watched([sys.executable, script(main, definitions), classes], *flags, **options)
    return result, result["watched"]["training"], done


def blamed_step(result):
    assert result["verdict"]["rule"] == "workers-wait-elsewhere"
    return result["verdict"]["figures"]["step"]


def steps_of(training):
    return {step["name"]: step for step in training["steps"]}


@pytest.mark.parametrize(
    ("workers", "more"),
    [
        (0, ""),
        (2, "multiprocessing_context='fork'"),
        (2, "multiprocessing_context='spawn', persistent_workers=True"),
    ],
)
def test_it_times_each_step_and_changes_no_result(classes, workers, more):
    main = f"train(DataLoader(pictures(Nap(0.01)), 8, True, num_workers={workers}, {more}), 2)"
    result, training, done = watch(classes, main, TEST_CLOCK)
    assert (
        done.stdout.splitlines()[0] == run(sys.executable, script(main, TEST_CLOCK), classes).stdout.strip()
    )
    assert (training["batch"], training["workers"], training["samples"]) == (8, workers, 240)
    assert training["versions"].keys() >= {"torch", "Pillow"} and training["memory_bytes"] > 1e7
    assert training["step_ms"] == pytest.approx(5)
    assert workers or training["images_per_s"] == pytest.approx(8 / 0.085)
    steps = steps_of(training)
    assert {"read", "decode", "collate", "RandomResizedCrop", "ColorJitter", "ToTensor"} <= set(steps)
    assert "Compose" not in steps and "RandomApply" not in steps
    assert steps["Nap"]["ms_per_image"] == steps["Nap"]["blocked_ms_per_image"] == pytest.approx(10)
    assert result["notes"] == []


def test_it_finds_a_transform_that_waits(classes):
    result, training, _ = watch(classes, "train(DataLoader(pictures(Nap(0.02)), 8, True, num_workers=2))")
    assert blamed_step(result) == "Nap"
    for advice in result["advice"]:
        assert advice["loader"] == "own" and advice["how"]
        assert advice["images_per_s"] <= 1.01 * 8e3 / training["step_ms"]
    assert [advice["kind"] for advice in result["advice"]] == ["workers"]


def test_reports_show_the_inside_and_keep_file_names_private(classes, tmp_path):
    flags = ["--markdown", "out.md", "--html", "out.html", "--svg", "charts"]
    _, _, done = watch(classes, "train(DataLoader(pictures(), 4, True), step=0.03)", flags=flags)
    assert (
        "secret_project.py:" in done.stderr
        and max(map(len, done.stderr.split("Your training")[1].splitlines())) <= 80
    )
    assert {path.name for path in (tmp_path / "charts").iterdir()} == {
        "sample-time.svg",
        "waiting-over-time.svg",
    }
    for name in ("out.md", "out.html", "watched.json"):
        text = Path(name).read_text()
        assert "ColorJitter" in text and "secret_project" not in text and str(classes) not in text


def test_it_leaves_out_start_up_and_validation(classes):
    main = """training, checking = DataLoader(pictures(), 16, True, num_workers=1, persistent_workers=True), DataLoader(pictures(Nap(0.004)), 4)
    for epoch in range(2):
        for number, _ in enumerate(training):
            time.sleep(1.5 if epoch == number == 0 else 0.2)
        with torch.no_grad():
            train(checking, step=0)"""
    result, training, _ = watch(classes, main, TEST_CLOCK)
    assert (training["batch"], result["watched"]["validation"]["batch"]) == (16, 4)
    assert training["step_ms"] == pytest.approx(200) and training["startup_seconds"] > 1.5
    assert "Nap" not in steps_of(training) and result["watched"]["validation"][
        "waiting_share"
    ] == pytest.approx(1)
    assert (result["bottleneck"], result["advice"]) == ("accelerator", [])


def test_an_iterable_data_set_with_dict_batches(classes):
    definitions = """
class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        source = pictures(Nap(0.004))
        for first in range(0, 240, 6):
            yield {"boxes": torch.zeros(17, 4), "img": torch.stack([source[first + i][0] for i in range(6)])}
"""
    _, training, _ = watch(
        classes, "list(DataLoader(Stream(), None, num_workers=1))", TEST_CLOCK + definitions
    )
    assert training["batch"] == 6 and steps_of(training)["Nap"]["ms_per_image"] == pytest.approx(4)


def test_feedbenchs_own_loader(classes):
    result, training, _ = watch(
        classes, "import feedbench; train(feedbench.Loader(sys.argv[1], 8, size=32), step=0.06)"
    )
    assert (training["loader"], training["batch"], result["bottleneck"]) == ("feedbench", 8, "accelerator")
    assert steps_of(training)["decode"]["ms_per_image"] > 0


def test_torchrun_names_the_rank_that_waits_most(classes):
    main = """torch.distributed.init_process_group("gloo")
    for _ in DataLoader(pictures(Nap(0.012 * torch.distributed.get_rank())), 8, True, num_workers=1):
        time.sleep(0.03)
        torch.distributed.all_reduce(torch.zeros(1))"""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        2,
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        port,
    ]
    result, _ = watched(
        [sys.executable, *launcher, script(main), classes], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    training = result["watched"]["training"]
    assert [rank["rank"] for rank in training["ranks"]] == [0, 1] and training["slowest_rank"] == 1
    assert stated(result)["waiting"]["rank"] == 1 and blamed_step(result) == "Nap"


def test_lightning(classes):
    definitions = """
import lightning
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Conv2d(3, 1, 3)
    def training_step(self, batch):
        return self.layer(batch[0]).mean()
    def validation_step(self, batch):
        pass
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)
    def train_dataloader(self):
        return DataLoader(pictures(Nap(0.01)), 8, True, num_workers=1)
    def val_dataloader(self):
        return DataLoader(pictures(), 4)
"""
    main = "lightning.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False).fit(Model())"
    result, training, _ = watch(classes, main, definitions)
    assert (training["batch"], result["watched"]["validation"]["batch"]) == (8, 4)
    assert blamed_step(result) == "Nap" and result["notes"] == []


def test_ultralytics(work):
    for kind in ("images", "labels"):
        (work / kind).mkdir()
    for number in range(32):
        picture(seed=number).save(work / f"images/{number}.jpg")
        (work / f"labels/{number}.txt").write_text("0 0.5 0.5 0.4 0.4\n" * 3)
    (work / "data.yaml").write_text(f"path: {work}\ntrain: images\nval: images\nnames: [thing]\n")
    (work / "Ultralytics").mkdir()
    (work / "Ultralytics/Arial.ttf").touch()  # Or it would be downloaded.
    main = f"""from ultralytics import YOLO, settings
    settings.update(sync=False)
    YOLO("yolo11n.yaml").train(data="{work}/data.yaml", epochs=2, batch=4, imgsz=64, amp=False, plots=False, project="{work}/runs")"""
    environment = os.environ | {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(work),
    }
    result, training, _ = watch(work, main, env=environment)
    assert (training["dataset"], training["batch"], training["samples"]) == ("YOLODataset", 4, 32)
    assert training["images_per_s"] * training["seconds"] == pytest.approx(4 * training["batches"])
    assert {"decode", "Mosaic", "RandomPerspective", "RandomHSV", "collate"} <= set(steps_of(training))
    assert steps_of(training)["decode"]["input"]["shorter_side"] == 72
    traits = training["traits"]
    assert (traits["framework"], traits["container"], traits["most_workers"]) == ("ultralytics", "yolo", 0)
    assert traits["needed_side"] == 64
    assert result["watched"]["validation"]["batch"] == 8 and result["notes"] == []


def test_sleeping_in_an_lmdbs_page_faults_is_reading(work):
    need_rig("cloud-disk")
    (work / "disk").mkdir()
    with (
        lmdb.open(str(work / "disk/set"), map_size=1 << 28) as database,
        database.begin(write=True) as writing,
    ):
        for number in range(1500):
            writing.put(b"%d" % number, os.urandom(20_000))
    definitions = """
import lmdb
class Rows:
    database = lmdb.open(sys.argv[1], readonly=True, lock=False, readahead=False)
    def __len__(self):
        return 800
    def __getitem__(self, index):
        with self.database.begin() as reading:
            return torch.zeros(3, 8, 8), len(reading.get(b"%d" % index))
"""
    with rigs.cloud_disk(work / "disk", 300, 60e6) as disk:
        run("dd", f"if={disk}/set/data.mdb", "iflag=nocache", "count=0")
        result, training, _ = watch(disk / "set", "train(DataLoader(Rows(), 8, num_workers=2))", definitions)
    assert training["steps"][0]["name"] == "read" and result["bottleneck"] == "iops"
    assert "workers" not in [advice["kind"] for advice in result["advice"]]


def test_on_a_surprise_it_steps_aside_and_says_so(classes):
    definitions = """
class Odd:
    @property
    def shape(self):
        raise KeyError("a secret")
"""
    main = "print(sum(1 for _ in DataLoader(pictures(), 8, collate_fn=lambda _: Odd())), sys.getprofile())"
    result, training, done = watch(classes, main, definitions)
    assert done.stdout.startswith("30 None\n") and training is None
    assert "stepped aside" in result["notes"][0] and "a secret" not in done.stderr


def test_the_programs_own_errors_and_profiler_pass_through(classes):
    definitions = """
class Failing(Nap):
    calls = 0
    def __call__(self, image):
        Failing.calls += 1
        return image if Failing.calls < 12 else 1 / 0
"""
    main = """mine = lambda *_: None
    sys.setprofile(mine), list(DataLoader(pictures(), 80)), print(sys.getprofile() is mine), sys.setprofile(None)
    try:
        list(DataLoader(pictures(Failing(0)), 8))
    finally:
        print(sys.getprofile())"""
    _, _, done = watch(classes, main, definitions, status=1)
    assert done.stdout.startswith("True\nNone\n") and "ZeroDivisionError" in done.stderr


def test_it_names_pinned_workers_and_slow_starts(classes):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    definitions = """
def start(_):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    time.sleep(1.5)
"""
    main = "train(DataLoader(pictures(Nap(0.02)), 4, True, num_workers=2, worker_init_fn=start), 2)"
    result, _, _ = watch(classes, main, definitions)
    assert stated(result)["pinned"]["worker_cpus"] == 1 and "epoch-stall" in stated(result)


def test_it_names_memory_that_grows(classes):
    definitions = """
kept = []
def hoard(image):
    kept.append(b"x" * 1_000_000)
    return image
"""
    main = "train(DataLoader(pictures(hoard, Nap(0.25)), 4, True, num_workers=1), step=0.1)"
    result, training, _ = watch(classes, main, TEST_CLOCK + definitions)
    assert "hoard" in steps_of(training) and "memory-grows" in stated(result)
    # The first look comes after 8 of the 240 images.
    assert training["worker_growth_bytes"] == pytest.approx(232e6, rel=0.05)


def test_it_names_threads_in_each_worker(classes):
    definitions = """
def multiply(image):
    torch.set_num_threads(len(os.sched_getaffinity(0)) + 1)
    torch.ones(500, 500) @ torch.ones(500, 500)
    return image
"""
    main = "train(DataLoader(pictures(multiply), 4, True, num_workers=2, multiprocessing_context='spawn', persistent_workers=True), 3)"
    assert stated(watch(classes, main, definitions)[0])["worker-threads"]["pool"] == "torch"


def test_it_names_a_small_dev_shm(classes):
    need_root()
    small = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m none /dev/shm; exec "$@"', "sh"]
    result, _, _ = watch(classes, "train(DataLoader(pictures(), 12, num_workers=2), step=0.08)", under=small)
    assert stated(result)["small-shm"]["shm_bytes"] == 1 << 20
    result, _, _ = watch(classes, "train(DataLoader(pictures(), 240, num_workers=1))", under=small, status=1)
    assert any("/dev/shm has only" in note for note in result["notes"])


def test_torch_compile_does_not_see_it(classes):
    definitions = """
import torch._dynamo
seen = []
compile_frame = torch._dynamo.convert_frame._compile
def noting(code, *arguments, **keywords):
    seen.append(code.co_name)
    return compile_frame(code, *arguments, **keywords)
torch._dynamo.convert_frame._compile = noting

@torch.compile(backend="eager")
def epoch(loader, total):
    for images, _ in loader:
        total = total + images.sum()
    return total
"""
    main = """for workers in (0, 1):
        print(epoch(DataLoader(pictures(), 8, num_workers=workers), torch.zeros(())), seen)"""
    result, training, done = watch(classes, main, definitions)
    assert done.stdout == run(sys.executable, script(main, definitions), classes).stdout
    assert training["batch"] == 8 and result["notes"] == []


def test_the_epoch_starts_of_a_stateful_loader_count(classes):
    definitions = """
from torchdata.stateful_dataloader import StatefulDataLoader
class Slow(StatefulDataLoader):
    def _get_iterator(self):
        time.sleep(0.3)
        return super()._get_iterator()
"""
    _, training, _ = watch(classes, "train(Slow(pictures(), 24), 3, step=0.01)", TEST_CLOCK + definitions)
    # The first of the 30 batches is start-up.
    assert training["images_per_s"] == pytest.approx(29 * 24 / (29 * 0.01 + 2 * 0.3))


def test_the_hook_steps_aside_for_a_training_that_runs_on(classes):
    main = """import os
    loader, events = DataLoader(pictures(), 8, num_workers=1, multiprocessing_context="spawn"), sys.modules.get("_feedbench_hook.events")
    while os.path.exists(os.environ["PYTHONPATH"].split(":")[0]):
        time.sleep(0.05)
    print(len(list(loader)), repr(events and events.path or ""))"""
    done = watch(classes, main, flags=["--seconds", 1])[2]
    assert done.stdout == "30 ''\n" and "Traceback" not in done.stderr


def test_no_hook(classes):
    _, training, _ = watch(classes, "train(DataLoader(pictures(), 8))", flags=["--no-hook"])
    assert training is None
    assert "Your training" not in feedbench("report", "watched.json").stdout


OUR_DATASET = """import feedbench
    dataset = feedbench.Dataset(sys.argv[1], T.ToTensor(), size=8, depth=1)
    train(DataLoader(dataset, 4, num_workers=1, persistent_workers=True), 3, step=0)"""


def test_waiting_for_our_dataset_s_decoder_is_decoding_and_its_threads_are_no_trap(work):
    large = encoded(picture(1600, 1200), "webp")
    for number in range(40):
        put(work / f"set/{number}.webp", large)
    result, training, _ = watch(work / "set", OUR_DATASET)
    decode = training["steps"][0]
    assert decode["name"] == "decode" and decode["blocked_ms_per_image"] < 0.3 * decode["ms_per_image"]
    assert result["bottleneck"] == "cpu" and "worker-threads" not in stated(result)


def test_waiting_for_our_dataset_s_storage_is_reading(work):
    need_rig("slow-fuse")
    for number in range(40):
        put(work / f"set/{number}.jpg", encoded(picture(320, 240)))  # The probe needs 4 KiB.
    with rigs.slow_fuse(work / "set", open_ms=20) as mount:
        # The path that io_uring is opening cannot be seen from outside.
        result, training, _ = watch(mount, OUR_DATASET.replace("depth=1", "depth=1, engine='asio'"))
    assert result["watched"]["mounts"][0]["mount"].startswith("fuse")
    read = training["steps"][0]
    assert read["name"] == "read" and read["blocked_ms_per_image"] > 10
    assert result["verdict"]["rule"] == "mount-scales"
