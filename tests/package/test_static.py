"""The static binary and the .deb that `./dev package` left in dist/."""

import json
import os
import shutil
import tarfile

import pytest
from helpers import ROOT, encoded, need_root, picture, put, rows, run, strict_json
from mock_store import bucket, certificate_for
from packages import static_binary
from test_avif import write_avif


def test_the_static_binary_runs_the_main_job_as_nobody_in_a_bare_chroot(work):
    need_root()
    assert static_binary().stat().st_size < 20e6
    shutil.copy(static_binary(), work / "feedbench")
    for name in ("proc", "sys"):
        (work / name).mkdir()
    work.chmod(0o777)
    script = f'mount -t proc proc {work}/proc; mount --rbind /sys {work}/sys; exec chroot --userspec=65534:65534 {work} /feedbench "$@"'

    def result_of(*words):
        return strict_json(run("unshare", "--mount", "sh", "-ec", script, "-", *words, "--json", "-").stdout)

    result = result_of("run", "--samples", 256)
    assert len(rows(result)) == 24 and result["probes"][0]["iops"] > 0
    assert {row["cache"] for row in rows(result) if row["reader"] != "memory"} == {"cold"}

    put(work / "report.json", json.dumps(result))
    twin = result_of("run", "--workload", "report.json", "--readers", "raw", "--seconds", 6)
    assert (rows(twin)[0]["cache"], twin["workload"]["data"]["like"]) == ("cold", "imagenet")
    (work / "report.json").unlink()
    flags = ["--workload", "cosmoflow", "--accelerator", "a100", "--checkpoint-gb", 0.01, "--seconds", 12]
    accepted = result_of("run", *flags, "--require", "accelerators_fed>0")
    assert accepted["checkpoints"][0]["bytes"] == 1e7 and rows(accepted)[0]["cache"] == "cold"
    assert (
        result_of("probe", "/", "--write", "--engine", "libaio", "--seconds", 3)["probes"][0]["write_iops"]
        > 0
    )
    assert sorted(path.name for path in work.iterdir()) == ["feedbench", "proc", "sys"]


def test_the_static_binary_says_what_it_leaves_out(work):
    assert "leaves out OpenCV" in run(static_binary(), "run", "--decoder", "opencv", status=2).stderr
    (work / "a.mp4").write_bytes(b"\0\0\0\x10ftypisom\0\0\0\0")
    assert "leaves out video" in run(static_binary(), "check", work / "a.mp4", status=2).stderr
    avif = write_avif(work, picture())
    assert "AVIF: pip install" in run(static_binary(), "check", avif, status=1).stdout
    assert "leaves out MPI" in run(static_binary(), "run", env={"OMPI_COMM_WORLD_SIZE": "2"}, status=2).stderr


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_the_static_binary_comes_with_its_notices(arch):
    with tarfile.open(f"{static_binary(arch)}-licenses.tar.gz") as notices:
        assert {f"licenses/{name}/copyright" for name in ("curl", "libhdf5-dev", "libssl-dev")} <= set(
            notices.getnames()
        )


def test_the_deb_holds_a_working_binary_and_names_its_libraries(work):
    package = next((ROOT / "dist").glob("*.deb"))
    assert "libjpeg62-turbo" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, work)
    assert run(work / "usr/bin/feedbench", "--version").stdout.startswith("feedbench ")


def test_the_static_binary_reads_a_bucket_by_name_and_over_tls(work):
    pem = certificate_for("DNS:localhost", work)
    with bucket({"set/a.jpg": encoded(picture())}, pem) as store:
        os.environ["AWS_ENDPOINT_URL"] = store.url.replace("127.0.0.1", "localhost")
        assert "not trusted" in run(static_binary(), "check", "s3://data/set", status=2).stderr
        os.environ["AWS_CA_BUNDLE"] = str(pem)
        assert "1 good" in run(static_binary(), "check", "s3://data/set").stdout
