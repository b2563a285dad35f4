"""Does opening a data set grow linearly, and is a large COCO file quick?"""

import json
import random
import shutil
from pathlib import Path

from common import FEEDBENCH, Targets, image_set, run, work_folder, write_formats

# Ten times the samples may cost this much more: sorting is not quite linear, and caches run out.
LINEAR = 15


def cost_of(data: Path, work: Path) -> tuple[float, float]:
    """The least seconds that opening took, and the peak MB of reading it all."""
    seconds = []
    for _ in range(3):
        flags = [
            "--readers",
            "memory",
            "--samples",
            64,
            "--batch",
            64,
            "--repetitions",
            1,
            "--no-probe",
        ]
        seconds.append(json.loads(run(FEEDBENCH, "run", data, *flags, "--json", "-"))["data"]["list_seconds"])
    run("time", "-f", "%M", "-o", work / "peak", FEEDBENCH, "check", data, "--decoder", "none")
    return min(seconds), int((work / "peak").read_text()) / 1e3


def million_samples(targets: Targets, work: Path) -> None:
    run(FEEDBENCH, "prepare", image_set(work / "few", 100), work / "tiny", "--format", "resized", "--size", 8)
    costs = {}
    for count in (100_000, 1_000_000):
        for path in write_formats(work / "tiny", work / "sets", "--count", count):
            costs[path.name, count] = cost_of(path, work)
        shutil.rmtree(work / "sets")
    for name in sorted({name for name, _ in costs}):
        for what, few, many in zip(
            ("seconds", "MB"), costs[name, 100_000], costs[name, 1_000_000], strict=True
        ):
            measured = f"{many:,.2f}, {many / few:.1f} times that of 100,000"
            targets.add(
                f"{name}: {what} for 1,000,000", measured, f"{LINEAR} times or less", many <= LINEAR * few
            )


def large_coco_file(targets: Targets, work: Path) -> None:
    """Shaped as instances_train2017.json is: 118,000 images and 860,000 annotations with polygons."""
    chance = random.Random(0)
    image = next(image_set(work / "one", 1).iterdir())
    (work / "coco/train2017").mkdir(parents=True)
    images = [
        {"file_name": f"{number:012}.jpg", "height": 480, "width": 640, "id": number}
        for number in range(118_000)
    ]
    for entry in images:
        (work / "coco/train2017" / str(entry["file_name"])).symlink_to(image)
    polygons = [[round(chance.uniform(0, 640), 2) for _ in range(58)] for _ in range(1000)]
    annotations = [
        {"segmentation": [chance.choice(polygons)], "area": 702.1, "iscrowd": 0, "image_id": chance.randrange(118_000),
         "bbox": chance.choice(polygons)[:4], "category_id": number % 80, "id": number}
        for number in range(860_000)
    ]  # fmt: skip
    categories = [{"id": number, "name": str(number)} for number in range(80)]
    path = work / "coco/annotations/instances_train2017.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    seconds, peak = cost_of(path, work)
    size = path.stat().st_size / 1e6
    targets.add(f"a COCO file of {size:.0f} MB", f"{seconds:.1f} s, {peak:,.0f} MB", "under 5 s", seconds < 5)


def main() -> None:
    targets = Targets()
    for part in (large_coco_file, million_samples):
        with work_folder() as work:
            part(targets, work)
    targets.finish()


if __name__ == "__main__":
    main()
