"""Builds the lab's images from Debian's packages. An image's tag is a hash of its recipe."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from .podman import PODMAN, ROOT, RUN_FLAGS, LabError, execute, podman

SUITE_OF_SERIES = {"22.05": "bookworm", "24.11": "trixie", "26.05": "forky"}
BOOTSTRAP = ROOT / "molecule/image/bootstrap"
SCRIPTS = ROOT / "molecule/image/bin"


def ensure_image(series: str) -> str:
    """The name of the image for this Slurm series, which is built if need be."""
    tag = _tag("lab", series, BOOTSTRAP, *sorted(SCRIPTS.iterdir()))
    return _build_once(tag, lambda: _set_up(ensure_packages(series), tag))


def ensure_packages(series: str) -> str:
    """The slow layer, kept apart so that a change to the lab's scripts doesn't download Debian again."""
    tag = _tag("packages", series, BOOTSTRAP)
    return _build_once(tag, lambda: _bootstrap(series, tag))


def _tag(layer: str, series: str, *recipe: Path) -> str:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:12]
    return f"localhost/slurmward-{layer}:{series}-{digest}"


def _build_once(tag: str, build: Callable[[], None]) -> str:
    lock = Path(tempfile.gettempdir(), f"{Path(tag).name}.{os.getuid()}.lock")
    with lock.open("a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        if execute(*PODMAN, "image", "exists", tag, check=False).returncode:
            print(f"Building {tag}", flush=True)
            build()
    return tag


def _bootstrap(series: str, tag: str) -> None:
    suite = SUITE_OF_SERIES[series]
    with tempfile.TemporaryDirectory() as folder:
        tarball = Path(folder, "root.tar")
        execute(BOOTSTRAP, suite, tarball, timeout=1800)
        image = podman("import", "--quiet", tarball).splitlines()[-1]
    found = podman("run", "--rm", "--network=none", *RUN_FLAGS, image, "/usr/sbin/slurmd", "-V")
    if f" {series}." not in found:
        podman("rmi", image)
        raise LabError(f"Debian {suite} now has {found}, not {series}. Update SUITE_OF_SERIES in {__file__}.")
    podman("tag", image, tag)


def _set_up(packages: str, tag: str) -> None:
    builder = f"slurmward-build-{Path(tag).name.partition(':')[2]}-{os.getpid()}"
    podman("network", "create", "--internal", "--disable-dns", builder)
    try:
        flags = (f"--name={builder}", f"--network={builder}", "--hostname=ctl")
        podman("create", *RUN_FLAGS, *flags, packages, "/usr/local/bin/lab-bake")
        podman("cp", f"{SCRIPTS}/.", f"{builder}:/usr/local/bin")
        podman("start", "--attach", builder)
        podman("commit", "--quiet", builder, tag)
    finally:
        podman("network", "rm", "--force", "--time=0", builder)
