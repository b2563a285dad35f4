"""Every result repeats without its data."""

import gzip
import json
import os
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ONE_CASE, encoded, feedbench, picture, put, result_of, rows, strict_json, write_tar

BRIEF = ["--no-probe", "--repetitions", 1, "--batch", 4, "--samples", 24]


def images():
    return [(f"secret/{number}.png", encoded(picture(64, 48, number), "PNG")) for number in range(24)]


def write_files(work):
    for name, content in images():
        put(work / "set" / name, content)
    return work / "set"


def write_gzip(work):
    return put(work / "secret.tar.gz", gzip.compress(write_tar(work / "plain", images()).read_bytes()))


def write_zip(work):
    with zipfile.ZipFile(work / "secret.zip", "w") as archive:
        for name, content in images():
            archive.writestr(name, content)
    return work / "secret.zip"


@pytest.mark.parametrize(
    ("write", "reader", "twins_reader"),
    [(write_files, "raw", "raw"), (write_gzip, "tar", "tar"), (write_zip, "zip", "tfrecord")],
)
def test_the_last_line_of_a_report_repeats_its_run(work, write, reader, twins_reader):
    flags = [
        *BRIEF,
        "--readers",
        reader,
        "--size",
        "32x24",
        "--threads",
        1,
        "--step-ms",
        2,
        "--accelerators",
        2,
    ]
    report = result_of("run", write(work), *flags, "--markdown", "a.md")
    assert "secret" not in json.dumps(report["workload"]) and report["workload"]["data"]["gzip"] == (
        write is write_gzip
    )
    markdown = Path("a.md").read_text()
    put(Path("report.json"), re.search(r"```json\n(.*?)```", markdown, re.S)[1])
    command = shlex.split(re.search(r"`(.*)`$", markdown.splitlines()[-1])[1])
    assert command == ["feedbench", "run", "--workload", "report.json"]

    twin = result_of(*command[1:], "--on", work)
    (theirs,), (ours,) = rows(report), rows(twin)
    assert (ours["reader"], ours["cache"], twin["problems"]) == (twins_reader, "cold", [])
    assert all(ours[key] == theirs[key] for key in ("images", "batch", "threads_used", "step_ms"))
    assert twin["settings"] == report["settings"] and twin["workload"]["data"] == report["workload"]["data"]
    assert twin["data"]["mean_bytes"] == pytest.approx(report["data"]["mean_bytes"], rel=0.001)
    assert twin["data"]["mean_megapixels"] == pytest.approx(64 * 48e-6)
    assert any("stand in for zip" in note for note in twin["notes"]) == (reader == "zip")


def test_flags_replace_a_reports_settings_and_compare_names_them(small):
    feedbench("run", small, *BRIEF, "--readers", "raw", "--step-ms", 8, "--json", "secret.json")
    flags = ["--workload", "secret.json", "--seed", 3, "--accelerators", 4, "--json", "b.json"]
    feedbench("run", *flags)
    twin = strict_json(Path("b.json").read_text())
    assert rows(twin)[0]["step_ms"] == 2 and "secret" not in Path("b.json").read_text()
    comparison = result_of("compare", "secret.json", "secret.json", "b.json")
    assert comparison["baselines"] == 2 and comparison["ratios"][0]["b"] == pytest.approx(
        rows(twin)[0]["images_per_s"]
    )
    assert {"what": "The setting seed", "a": "0", "b": "3"} in comparison["differences"]
    assert comparison["warnings"] == ["The step differs, so this is not the same work."]


@pytest.mark.measures
def test_a_fall_of_the_ceilings_fails_a_gate_between_two_runs(small):
    result = result_of("run", small, *ONE_CASE, "--samples", 32, "--seconds", 2)
    result["probes"][0]["iops_spread"] = 0.01
    put(Path("a.json"), json.dumps(result))
    result["probes"][0]["iops"] *= 0.23
    put(Path("b.json"), json.dumps(result))
    assert (
        "mount IOPS: 0.23 is below"
        in feedbench("compare", "a.json", "b.json", "--fail-below", 0.9, status=1).stderr
    )


@pytest.mark.measures
def test_a_probe_repeats_as_a_probe(work):
    feedbench("probe", work, "--write", "--seconds", 1.5, "--json", "report.json")
    again = result_of("run", "--workload", "report.json", "--on", work)
    assert again["benchmarks"] == [] and again["probes"][0]["write_iops"] > 0


def test_a_watched_program_has_a_twin(work):
    data = write_files(work)
    script = f"""
import glob, time
for path in glob.glob("{data}/*/*")[:10]:
    with open(path, "rb") as file:
        file.read(), time.sleep(0.1)"""
    feedbench("watch", "--json", "report.json", "--", sys.executable, "-c", script)
    twin = result_of("run", "--workload", "report.json", *BRIEF)
    assert {(kind["codec"], kind["width"]) for kind in twin["workload"]["data"]["sizes"]} == {("png", 64)}
    assert (rows(twin)[0]["engine"], rows(twin)[0]["images"]) == ("sync", 24)


@pytest.mark.slow
def test_a_video_has_a_twin_and_other_loaders_work_is_imitated():
    frame = {"bytes": 400, "codec": "video", "width": 64, "height": 36}
    data = {"container": "video", "keyframe_interval": 20, "samples": 120, "sizes": [frame]}
    put(Path("w.json"), json.dumps({"data": data, "settings": {"readers": ["video"], "cpu_ms_per_image": 5}}))
    twin = result_of("run", "--workload", "w.json", *BRIEF)
    assert [twin["data"][key] for key in ("samples", "keyframe_interval", "mean_megapixels")] == [
        120,
        20,
        64 * 36 / 1e6,
    ]
    assert rows(twin)[0]["cpu_ms_per_image"] >= 5 and os.listdir() == ["w.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workload_file_as_an_editor_saves_it(encoding):
    Path("w.json").write_text(
        '{"data":\r\n{"sizes": [{"bytes": 5000}]}, "settings": {"readers": ["raw"]}}', encoding
    )
    assert rows(result_of("run", "--workload", "w.json", *BRIEF))[0]["encoded_bytes"] == 24 * 5000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "parse error"),
        ("{}", "describes no data"),
        ('{"data": {"sizes": [{"byts": 5}]}}', "unknown key 'data.sizes.byts'"),
        ('{"data": {"sizes": [{"bytes": "5"}]}}', "data: sizes: bytes: type must be number"),
        ('{"data": {"sizes": [{"bytes": 1e12}]}}', "data.sizes.bytes is 1000000000000"),
        ('{"data": {"sizes": [{"bytes": 5, "codec": "jpeg"}]}}', "data.sizes.width is 0"),
        ('{"data": {"sizes": [{"bytes": 5}], "container": "tarr"}}', "unknown container 'tarr'"),
        ('{"data": {"like": "camera"}, "settings": {"seed": -1}}', "seed: -1 is not a whole number"),
    ],
)
def test_a_bad_workload_file_is_named_with_its_cause(text, cause):
    said = feedbench("run", "--workload", put(Path("w.json"), text), status=2).stderr
    assert said.startswith("feedbench: w.json: ") and cause in said and os.listdir() == ["w.json"]
