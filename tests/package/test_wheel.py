"""The wheel for Python 3.12 and later that `./dev package` left in dist/, installed as a user does."""

import os
import re
import zipfile
from pathlib import Path

import example_checks
import pytest
from helpers import BUILD, ROOT, encoded, need_program, picture, rows, run, strict_json
from mock_store import bucket, certificate_for
from packages import CACHE, environment, wheel
from video_sets import write_video


@pytest.fixture(scope="module")
def bare(lasting):
    """With NumPy, and none of our libraries."""
    return environment("wheel/3.12", lasting / "bare")


@pytest.fixture(scope="module")
def with_torch(installed):
    return installed("wheel").python[0].parent


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_it_is_small_needs_only_numpy_and_carries_its_licences(arch):
    assert wheel(arch=arch).stat().st_size < 30e6
    with zipfile.ZipFile(wheel(arch=arch)) as archive:
        ffmpeg = archive.read(next(name for name in archive.namelist() if name.endswith("_ffmpeg.so")))
        names = archive.namelist()
        metadata = archive.read(next(name for name in names if name.endswith("METADATA"))).decode()
    assert re.findall(r"^Requires-Dist: (\w+)", metadata, re.M) == ["numpy"]
    assert {"curl", "ffmpeg", "hdf5", "nanobind", "openssl", "tiff"} <= {
        name.split("/")[2] for name in names if "/licenses/" in name
    }
    assert b"libavcodec license: LGPL" in ffmpeg and "feedbench/licenses/ffmpeg/COPYING.LGPLv2.1" in names


def test_it_loads_no_library_of_ours_from_this_machine(bare, work):
    script = "import feedbench, sys; next(iter(feedbench.Loader(sys.argv[1]))); print(open('/proc/self/maps').read())"
    before = run(bare / "python", "-c", "import numpy; print(open('/proc/self/maps').read())").stdout
    after = run(bare / "python", "-c", script, write_video(work / "a.mp4")).stdout
    added = set(re.findall(r"/\S+\.so\S*", after)) - set(re.findall(r"/\S+\.so\S*", before))
    ours = {path for path in added if path.startswith(str(bare.parent))}
    assert any("libfeedbench_ffmpeg" in path for path in ours)
    assert [path for path in added - ours if not path.startswith(str(CACHE / "wheel/3.12"))] == []


def test_the_command_runs_the_main_job_and_watches(bare, photos):
    assert run(bare / "python", "-m", "feedbench", "--version").stdout.startswith("feedbench ")
    result = strict_json(run(bare / "feedbench", "run", photos, "--samples", 128, "--json", "-").stdout)
    assert {row["reader"] for row in rows(result)} >= {"raw", "resized", "tfrecord"}
    gpu = {"LD_LIBRARY_PATH": str(BUILD / "tests/nvml"), "MOCK_GPUS": "40"}
    watched = ["sh", "-c", "grep SigIgn /proc/self/status; sleep 1; exit 3"]
    done = run(
        bare / "feedbench", "watch", "--json", "a.json", "--", *watched, status=3, env=os.environ | gpu
    )
    assert int(re.search(r"SigIgn:\s*(\w+)", done.stdout)[1], 16) & (1 << 12 | 1 << 24) == 0
    assert len(strict_json(Path("a.json").read_text())["watched"]["gpus"]) == 1


def test_it_says_how_to_get_what_it_leaves_out(bare, work):
    assert "build from source" in run(bare / "feedbench", "run", "--decoder", "opencv", status=2).stderr
    video = write_video(work / "a.mp4")
    said = run(bare / "feedbench", "prepare", video, work / "out", "--format", "video", status=2).stderr
    assert "x264" in said and "build from source" in said
    rare = write_video(work / "a.avi", "-c:v utvideo")
    said = run(bare / "feedbench", "check", rare, status=None)
    assert said.returncode != 0 and re.search("utvideo: .*build from source", said.stdout + said.stderr)


def test_its_command_joins_mpi_ranks(bare, photos):
    need_program("mpirun")
    flags = [
        "--readers",
        "raw",
        "--batch",
        16,
        "--repetitions",
        1,
        "--no-probe",
        "--cache",
        "warm",
        "--json",
        "-",
    ]
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2]
    assert (
        strict_json(run(*launcher, bare / "feedbench", "run", photos, *flags).stdout)["settings"]["ranks"]
        == 2
    )


def test_it_reads_a_bucket_over_tls_beside_python_s_own_openssl(bare, work):
    script = "import ssl, feedbench; ssl.create_default_context(); print(len(feedbench.Loader('s3://data/set', 1)))"
    pem = certificate_for("DNS:localhost", work)
    with bucket({"set/a.jpg": encoded(picture())}, pem) as store:
        os.environ["AWS_ENDPOINT_URL"] = store.url.replace("127.0.0.1", "localhost")
        assert "not trusted" in run(bare / "python", "-c", script, status=1).stderr
        os.environ["AWS_CA_BUNDLE"] = str(pem)
        assert run(bare / "python", "-c", script).stdout == "1\n"


# Each library uses its own codecs and C++ runtime, and throws through them.
SIDE_BY_SIDE = """
import importlib, os, pathlib, sys
if sys.argv[2] == "global":
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
for name in sys.argv[1].split():
    importlib.import_module(name)
sys.setdlopenflags(os.RTLD_NOW)
import cv2, feedbench, numpy as np, pyarrow as pa, pyarrow.parquet as pq, pytest, torch, torchvision
assert feedbench.__file__.startswith(sys.prefix)
pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
images = [cv2.imencode(kind, pixels[..., ::-1])[1].tobytes() for kind in (".png", ".tiff", ".webp", ".jpg")]
for codec in ("snappy", "zstd", "lz4", "gzip"):
    pq.write_table(pa.table({"image": images, "label": range(4)}), "a.parquet", compression=codec)
    [(batch, _)] = feedbench.Loader("a.parquet", size=16, shuffle=False, dtype="uint8", layout="nhwc")
    assert (batch[:3].numpy() == pixels).all() and pq.read_table("a.parquet")["image"].to_pylist() == images
assert torchvision.io.decode_image(torch.frombuffer(bytearray(images[3]), dtype=torch.uint8)).shape == (3, 16, 16)
pathlib.Path("bad.yaml").write_text("train: [")
pytest.raises(feedbench.UsageError, feedbench.Loader, "bad.yaml")
pytest.raises(RuntimeError, torch.zeros(2).view, 3)
pytest.raises(cv2.error, cv2.resize, pixels, (0, 0))
print(feedbench.measure([batch] * 3))
"""


@pytest.mark.parametrize(
    ("order", "scope"),
    [("feedbench torch cv2 pyarrow", "local"), ("pyarrow cv2 torch feedbench", "local"), ("cv2 feedbench pyarrow torch", "global")],
)  # fmt: skip
def test_it_works_beside_torch_cv2_and_pyarrow_in_any_order(with_torch, order, scope):
    assert "images/s" in run(with_torch / "python", "-c", SIDE_BY_SIDE, order, scope).stdout


def test_its_module_exports_only_its_entry(bare):
    [module] = bare.parent.rglob("_native*.so")
    assert run("nm", "-D", "--defined-only", "-j", module).stdout.split() == ["PyInit__native"]


def test_it_seeks_libraries_only_in_itself(bare):
    [package] = bare.parent.glob("lib/*/site-packages/feedbench")
    files = [*package.rglob("*.so"), package / "bin/feedbench"]
    paths = re.findall(r"Library r\w*path: \[(.*)\]", run("readelf", "-d", *files).stdout)
    assert sorted(paths) == ["$ORIGIN/../lib", "$ORIGIN/lib"]


def test_a_build_from_source_inside_conda_names_what_it_lacks_as_conda_does(work):
    build = ["wheel", "--no-index", "--no-build-isolation", "--no-deps", "-w", work, ROOT]
    done = run(CACHE / "wheel/3.12/bin/python", "-m", "pip", *build, status=1)
    wanted = re.search(r"conda install -c conda-forge (.*)", done.stdout + done.stderr)[1].split()
    assert {"libhwy", "isa-l", "libjpeg-turbo"} <= set(wanted)


@pytest.mark.parametrize("check", example_checks.ALL)
def test_the_examples(with_torch, check, work):
    check(with_torch / "python", ROOT / "examples", work)


def test_the_submission_example_needs_no_torch(bare, work):
    example_checks.submission_keeps_each_id_with_its_image(bare / "python", ROOT / "examples", work)
