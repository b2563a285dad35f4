"""The rigs as Python context managers, for the tests and the benchmarks."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from unittest import mock

RIGS = Path(__file__).resolve().parent
Words = Sequence[object]


def missing_for(rig: str) -> str:
    """What this machine lacks to run a rig; empty if nothing."""
    programs = {
        "cloud-disk": ["qemu-storage-daemon", "losetup", "mke2fs", "fusermount3"],
        "nfs-guest": ["qemu-system-x86_64", "busybox", "cpio", "depmod", "exportfs", "tc"],
        "slow-fuse": ["fusermount3"],
        "cgroup-limit": [],
        "object-store": ["minio", "rclone"],
    }[rig]
    devices = {"cloud-disk": ["/dev/fuse", "/dev/loop-control"], "slow-fuse": ["/dev/fuse"]}.get(rig, [])
    lacking = [name for name in programs if not shutil.which(name)]
    lacking += [name for name in devices if not os.path.exists(name)]
    if os.geteuid() != 0 and rig not in ("slow-fuse", "object-store"):
        lacking.append("root")
    return ", ".join(lacking)


def command(rig: str, *words: object) -> list[str]:
    """A rig's command line, up to and including the dashes."""
    return [str(RIGS / rig), *map(str, words), "--"]


@contextmanager
def _running(prefix: list[str], words: str) -> Iterator[str]:
    """Keeps a rig up, and gives what a shell inside it makes of `words`."""
    script = f'echo "{words}"; read -r _ || true'
    with subprocess.Popen(
        [*prefix, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as rig:
        line = rig.stdout.readline().strip() if rig.stdout else ""
        if not line:
            raise RuntimeError(f"{prefix} did not start")
        yield line


@contextmanager
def _held(prefix: list[str], variable: str) -> Iterator[Path]:
    with _running(prefix, f"${variable}") as mount:
        yield Path(mount)


def cloud_disk(
    source: Path, iops: float, bytes_per_s: float, burst: Words = (), spare_mib: int = 8192
) -> AbstractContextManager[Path]:
    """A throttled disk that holds a copy of `source`. `burst` is its IOPS and its seconds."""
    rig = command("cloud-disk", source, int(iops), int(bytes_per_s), *burst)
    return _held(["env", f"SPARE_MIB={spare_mib}", *rig], "DISK")


def slow_fuse(source: Path, **settings: object) -> AbstractContextManager[Path]:
    return _held(
        command("slow-fuse", source, *(f"{name.upper()}={value}" for name, value in settings.items())), "FUSE"
    )


@contextmanager
def aws_environment(**variables: str) -> Iterator[None]:
    """Gives this process these AWS settings and no others, and turns the instance role off."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    own |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    own |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1,localhost"}
    with mock.patch.dict(os.environ, own | variables, clear=True):
        yield


@contextmanager
def object_store(
    source: Path,
    first_byte_ms: float = 0,
    bytes_per_s: float = 1e10,
    requests_per_s: float = float("inf"),
    link_bytes_per_s: float = float("inf"),
) -> Iterator[Path]:
    """Serves a copy of `source` as s3://data, to this process and its children. Gives the request log."""
    names = ["REQUEST_LOG", "AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    rig = command("object-store", source, first_byte_ms, bytes_per_s, requests_per_s)
    prefix = ["env", f"LINK_BYTES_PER_S={link_bytes_per_s}", *rig]
    with (
        _running(prefix, " ".join(f"${name}" for name in names)) as line,
        aws_environment(**dict(zip(names, line.split(), strict=True))),
    ):
        yield Path(os.environ["REQUEST_LOG"])
