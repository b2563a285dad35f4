"""Other people's builds, outside the checkout."""

import os
import re
import shutil

import pytest
from helpers import BUILD, ROOT, need_program, run

pytestmark = pytest.mark.slow


def cached(name):
    found = re.search(f"^{name}:[A-Z]+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found[1] if found else ""


@pytest.fixture(scope="module")
def prefix(lasting):
    run("cmake", "--install", BUILD, "--prefix", lasting / "first")
    return (lasting / "first").rename(lasting / "moved")


def configure(source, *flags):
    run(
        "cmake",
        "-S",
        source,
        "-B",
        source / "out",
        "-G",
        "Ninja",
        f"-DCMAKE_CXX_COMPILER={cached('CMAKE_CXX_COMPILER')}",
        *flags,
    )


@pytest.mark.measures
def test_the_examples_run(photos, work):
    check_examples(BUILD / "examples", photos, work)


@pytest.mark.measures
def test_those_of_the_release_run_against_the_installed_and_moved_package(prefix, photos, work):
    source = shutil.copytree(ROOT / "tests/released/0.2.0/examples", work / "examples")
    configure(source, f"-DCMAKE_PREFIX_PATH={prefix};{cached('CMAKE_PREFIX_PATH')}")
    run("cmake", "--build", source / "out")
    check_examples(source / "out", photos, work)
    assert run(prefix / "bin/feedbench", "--version").stdout.startswith("feedbench ")


def check_examples(out, photos, work):
    files = list(photos.glob("*.jpg"))
    assert run(out / "training_loop", photos).stdout.count("200 images") == 2
    assert re.match(r"64 images, 1\d% black", run(out / "own_decoder", photos).stdout)
    assert run(out / "engine_alone", *files).stdout.startswith(
        f"{sum(path.stat().st_size for path in files)} bytes"
    )
    # Its limit of 4 s promises the first row, and a count of the passes that did not fit.
    report = run(out / "own_reader", photos, work / "pack").stdout
    assert re.search(r"^pack +16 .* cold", report, re.M) and "\nVerdict" in report, report
    assert re.search(r"^raw |of the 9 passes are left out", report, re.M), report
    assert re.search(r"^mine +16 .* cold", run(out / "own_loader", photos).stdout, re.M)


def test_pkg_config_finds_the_installed_package(prefix, photos, work):
    need_program("pkg-config")
    folder = next(prefix.rglob("feedbench.pc")).parent
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        "feedbench-suite",
        env=os.environ | {"PKG_CONFIG_PATH": str(folder)},
    ).stdout
    run(
        cached("CMAKE_CXX_COMPILER"),
        "-std=c++20",
        ROOT / "examples/own_loader.cpp",
        *flags.split(),
        f"-Wl,-rpath,{folder.parent}",
        "-o",
        work / "program",
    )
    assert "mine" in run(work / "program", photos).stdout


@pytest.mark.parametrize(
    "how", [pytest.param("FetchContent", marks=pytest.mark.release_check), "add_subdirectory"]
)
def test_as_part_of_another_build_it_adds_only_libraries(photos, work, how):
    need_program("git")
    source = work / "project"
    source.mkdir()
    fetch = f"include(FetchContent)\nFetchContent_Declare(feedbench GIT_REPOSITORY file://{ROOT} GIT_TAG HEAD)\nFetchContent_MakeAvailable(feedbench)"
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(theirs CXX)\n"
        + (fetch if how == "FetchContent" else f"add_subdirectory({ROOT} feedbench)")
        + f"\nadd_executable(theirs {ROOT}/examples/training_loop.cpp)\ntarget_link_libraries(theirs feedbench::loader)\n"
    )
    configure(source, "-DCMAKE_UNITY_BUILD=ON")
    targets = run("ninja", "-C", source / "out", "-t", "targets", "all").stdout
    assert re.findall(r"CXX_EXECUTABLE_LINKER__([a-z_]+?)_", targets) == ["theirs"]
    if how == "FetchContent":
        run("cmake", "--build", source / "out", "--target", "theirs")
        assert "200 images" in run(source / "out/theirs", photos).stdout
