import csv
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    FEEDBENCH,
    ONE_CASE,
    encoded,
    feedbench,
    need,
    picture,
    result_of,
    rows,
    run,
    snapshot,
    stated,
    strict_json,
)

pytestmark = pytest.mark.measures

ROW_KEYS = """reader engine decoder mount short batch threads_used images skipped images_per_s cpu_ms_per_image
batch_ms_p50 batch_ms_p99 first_batch_ms cache storage_bytes bottleneck"""


@pytest.fixture(scope="module")
def main_job(photos, lasting):
    before = snapshot(photos)
    out = lasting / "main"
    out.mkdir()
    reports = [
        word for kind in ("json", "markdown", "html", "csv", "trace") for word in (f"--{kind}", out / kind)
    ]
    done = feedbench("run", photos, "--samples", 256, "--work-dir", out, "--svg", out, *reports)
    assert snapshot(photos) == before
    return out, done, strict_json((out / "json").read_text())


def test_four_readers_at_two_batch_sizes_cold_with_ceilings(main_job):
    out, done, result = main_job
    mount = result["probes"][0]["mount"]
    places = {"raw": mount, "resized": mount, "tfrecord": mount, "memory": "ram"}
    assert [row["name"] for row in rows(result)] == [
        f"load/{reader}/batch:{batch}/mount:{place}"
        for reader, place in places.items()
        for batch in (64, 128)
        for _ in range(3)
    ]
    for row in rows(result):
        assert set(ROW_KEYS.split()) <= set(row)
        assert row["cache"] == ("warm" if row["reader"] == "memory" else "cold")
        assert row["real_time"] == pytest.approx(1e3 * row["batch"] / row["images_per_s"])
    assert (
        min(result["probes"][0][key] for key in ("iops", "bytes_per_s", "latency_ms_p50", "files_per_s")) > 0
    )
    assert all(word in done.stdout for word in ("Ceilings", "Verdict", "█"))
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "\x1b" not in done.stdout + done.stderr and "\r" not in done.stderr
    assert not list(out.glob(".*"))
    assert len(list(csv.DictReader((out / "csv").open()))) == 24


def test_it_says_whose_loader_each_figure_is_about(main_job):
    out, done, result = main_job
    assert result["verdict"]["pytorch"]["images_per_s"] > 0 and result["verdict"]["pytorch"]["bottleneck"]
    assert {"pytorch", "try-watch"} <= stated(result).keys() and not stated(result)["feeds-yardstick"][
        "users_loader"
    ]
    assert "\npytorch " in done.stdout
    assert all(advice["loader"] in ("feedbench", "pytorch") and advice["how"] for advice in result["advice"])
    assert "What to change" in (out / "markdown").read_text().split("<details>")[0]


def test_for_a_crop_the_advice_is_a_shorter_side_and_its_command_works(work):
    feedbench("synth", work / "set", "--like", "camera", "--count", 2)
    flags = [
        "--size",
        56,
        "--fit",
        "random-crop",
        "--readers",
        "raw,resized",
        "--batch",
        2,
        "--repetitions",
        1,
    ]
    advice = result_of("run", work / "set", *flags, "--seconds", 10)["advice"]
    resizing = {one["loader"]: one for one in advice if one["kind"] == "resize"}
    assert {step["figures"]["shorter"] for one in resizing.values() for step in one["steps"]} == {64}
    words = (
        resizing["pytorch"]["how"]
        .replace("DATA", str(work / "set"))
        .replace("OUT", str(work / "out"))
        .split()
    )
    feedbench(*words[1:])
    assert sorted(result_of("check", work / "out")["largest"]) == [64, 96]


def test_saved_reports_hold_no_names_unless_asked(main_job, photos, lasting):
    out, _, result = main_job
    assert result["context"]["host_name"] == "HOST"
    for path in out.iterdir():
        assert lasting.name not in path.read_text(), path
    named = result_of("run", photos, *ONE_CASE, "--no-probe", "--samples", 16, "--keep-names")
    assert named["context"]["host_name"] == socket.gethostname()
    assert str(photos) in named["command"]


def test_report_renders_the_same_again(main_job, work):
    out, done, _ = main_job
    assert (
        feedbench("report", out / "json", "--html", work / "html", "--json", work / "json").stdout
        == done.stdout
    )
    for kind in ("html", "json"):
        assert (work / kind).read_text() == (out / kind).read_text()


def test_the_trace_has_a_track_per_thread(main_job):
    out, _, result = main_job
    events = [event for event in strict_json((out / "trace").read_text())["traceEvents"] if event["pid"] == 1]
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"consumer", "decode thread 0", "read in flight 0"} <= tracks
    assert sum(event["name"] == "decode" for event in events) == rows(result)[0]["images"]


def test_google_benchmarks_compare_reads_our_json(main_job, work):
    tools = [
        path
        for path in (
            Path("/usr/share/benchmark/compare.py"),
            Path("/usr/share/doc/libbenchmark-tools/compare.py"),
        )
        if path.exists()
    ]
    need("" if tools else "Google Benchmark's compare.py")
    saved = shutil.copy(main_job[0] / "json", work / "a.json")
    assert "load/raw/batch:64" in run(sys.executable, tools[0], "benchmarks", saved, saved).stdout


def test_google_benchmarks_flags_work(photos, work):
    assert len(feedbench("run", photos, "--benchmark_list_tests").stdout.splitlines()) == 8
    flags = [
        "--benchmark_filter=resized/batch:64/",
        "--benchmark_repetitions=2",
        f"--benchmark_out={work}/out",
        "--benchmark_format=json",
    ]
    printed = strict_json(feedbench("run", photos, "--no-probe", "--samples", 70, *flags).stdout)
    assert [(row["reader"], row["images"]) for row in rows(printed)] == [("resized", 70)] * 2
    assert strict_json((work / "out").read_text()) == printed


def test_compare_is_a_gate(main_job, work):
    out, _, result = main_job
    assert "within the noise" in feedbench("compare", out / "json", out / "json", "--fail-below", 0.9).stdout
    slower = result | {"benchmarks": [row | {"seconds": row["seconds"] * 50} for row in rows(result)]}
    (work / "slower").write_text(json.dumps(slower))
    assert (
        "below 0.9"
        in feedbench("compare", out / "json", work / "slower", "--fail-below", 0.9, status=1).stderr
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("run missing/", "missing/: No such file"), ("run .", "no images or shards"), ("run --bogus", "unknown flag --bogus"),
        ("run --batch 0", "--batch"), ("run --size 3x", "--size"), ("run --readers x", "unknown reader"), ("run --engine x", "unknown engine"),
        ("run --decoder x", "unknown decoder"), ("run --json no/where", "cannot write"), ("run --on missing", "missing"),
        ("run --benchmark_bogus=1", "unknown flag"), ("run --benchmark_filter=nothing", "matches no case"), ("run --threads", "--threads"),
        ("run --batch 1000000", "memory"), ("rnu", "neither a command"), ("probe missing", "missing"), ("check", "usage"),
        ("prepare . x", "--format"), ("synth x", "--count"), ("report /dev/null", "not a saved"), ("compare x", "usage"),
        ("watch", "either"), ("watch -- no-such-program", "cannot run"),
    ],
)  # fmt: skip
def test_wrong_usage_gets_one_line_and_status_2(words, reason):
    done = feedbench(*words.split(), status=2)
    assert reason in done.stderr and len(done.stderr.splitlines()) == 1
    assert done.stdout == "" and not os.listdir()


@pytest.mark.parametrize(
    "command", ["run", "probe", "check", "prepare", "synth", "report", "compare", "watch"]
)
def test_help_fits_and_has_an_example(command):
    text = feedbench(command, "--help").stdout
    assert f"Example:\n  feedbench {command} " in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_tiny_set_with_a_bad_image_runs_short(work):
    (work / "set").mkdir()
    (work / "set/good.jpg").write_bytes(encoded(picture()))
    (work / "set/<b>\n.jpg").write_bytes(b"")
    done = feedbench("run", work / "set", "--samples", 8, "--no-probe", "--json", "-")
    passes = rows(strict_json(done.stdout))
    assert len(passes) == 24 and all(row["short"] and row["images"] > 0 for row in passes)
    assert passes[0]["skipped"] == 1
    assert done.stderr.count("<b>\\n.jpg") == 1
    (work / "set/good.jpg").unlink()
    assert "can be loaded" in feedbench("run", work / "set", "--seconds", 2, status=2).stderr


def test_without_data_it_makes_its_own_and_leaves_nothing(work):
    result = result_of("run", "--samples", 64, "--no-probe", "--repetitions", 1, cwd=work)
    assert result["data"]["synthetic"] and len(rows(result)) == 8
    assert not os.listdir(work)


@pytest.mark.parametrize("kind", ["tfrecord", "tar"])
def test_shards_are_measured_as_they_are(photos, work, kind):
    feedbench("prepare", photos, work / "shards", "--format", kind, "--shard-mib", 8)
    for index in work.rglob("*.idx"):
        index.unlink()
    done = feedbench(
        "run",
        work / "shards",
        "--no-probe",
        "--samples",
        100,
        "--batch",
        16,
        "--repetitions",
        1,
        "--shuffle-buffer",
        50,
        "--json",
        "-",
    )
    result = strict_json(done.stdout)
    assert "raw is left out" in done.stderr
    assert (rows(result)[0]["reader"], rows(result)[0]["cache"]) == (kind, "cold")
    assert {(row["images"], row["skipped"]) for row in rows(result)} == {(100, 0)}
    assert result["data"]["shuffle_run"] > 20


def test_mounts_are_compared_in_one_table(photos, work):
    result = result_of(
        "run", photos, *ONE_CASE, "--no-probe", "--samples", 32, "--on", work, "--on", "/dev/shm"
    )
    assert [row["cache"] for row in rows(result)] == ["cold", "warm"]
    assert rows(result)[1]["mount"] == "tmpfs-1"
    assert "inside the data set" in feedbench("run", photos, "--on", photos, status=2).stderr


def test_an_accelerator_and_live_streams(small):
    result = result_of(
        "run", small, *ONE_CASE, "--no-probe", "--samples", 64, "--step-ms", 200, "--streams", 2, "--fps", 3
    )
    row = rows(result)[0]
    assert (row["bottleneck"], result["advice"]) == ("accelerator", [])
    assert row["images_per_s"] <= 80 and row["accelerator_utilization"] > 0.95
    assert result["live"]["frames"] == 18 and result["live"]["streams_held"] >= 2
    preset = result_of(
        "run", small, *ONE_CASE, "--no-probe", "--samples", 64, "--accelerator", "h100", "--accelerators", 2
    )
    assert rows(preset)[0]["step_ms"] == pytest.approx(224 * 16 / 400 / 2)


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_progress_and_colour(photos, no_colour):
    ours, theirs = pty.openpty()
    words = map(str, [FEEDBENCH, "run", photos, *ONE_CASE, "--no-probe", "--seconds", 1])
    subprocess.run(
        list(words),
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": no_colour},
        check=True,
    )
    os.set_blocking(ours, False)
    text = os.read(ours, 1 << 16).decode(errors="replace")
    assert " left" in text
    assert ("\x1b" in text) == (no_colour == "")


def test_ctrl_c_cleans_up_and_a_later_run_cleans_up_after_a_kill(photos, work):
    for how in (signal.SIGKILL, signal.SIGINT):
        with subprocess.Popen(
            [FEEDBENCH, "run", photos, "--work-dir", work], stderr=subprocess.PIPE, text=True
        ) as process:
            assert any("scratch folder" in line for line in process.stderr)
            process.send_signal(how)
            assert process.wait() == -how
        assert len(os.listdir(work)) == (how == signal.SIGKILL)
