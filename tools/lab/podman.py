"""Running podman and the other programs that the lab needs."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# crun refuses hosts with hybrid cgroups.
PODMAN = ("podman", "--runtime", "runc")
# Podman's default limits can be above the host's hard ones.
RUN_FLAGS = ("--init", "--pull=never", "--ulimit=nofile=16384:16384", "--ulimit=nproc=16384:16384")
PACKAGE_OF_PROGRAM = {
    "podman": "podman",
    "runc": "runc",
    "catatonit": "catatonit",
    "mmdebstrap": "mmdebstrap",
    "ssh": "openssh-client",
}


class LabError(Exception):
    """The lab couldn't do what was asked."""


def execute(
    *argv: str | Path, stdin: bytes = b"", check: bool = True, timeout: float = 300
) -> subprocess.CompletedProcess[bytes]:
    """Run a program on this machine, and fail with its output."""
    command = shlex.join(map(str, argv))
    try:
        done = subprocess.run(argv, input=stdin, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        raise LabError(f"{command} didn't finish in {timeout} s") from None
    if check and done.returncode:
        raise LabError(f"{command} exited {done.returncode}:\n{(done.stdout + done.stderr).decode(errors='replace')}")
    return done


def podman(*argv: str | Path) -> str:
    return execute(*PODMAN, *argv).stdout.decode().strip()


def install_programs(packages: Mapping[str, str] = PACKAGE_OF_PROGRAM) -> None:
    """Install podman and the rest with apt, where they are missing."""
    missing = [package for program, package in packages.items() if not shutil.which(program)]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise LabError(f"These programs are missing: {', '.join(missing)}. Install them and try again.")
    print(f"Installing {', '.join(missing)}", flush=True)
    apt = (*(("sudo",) if os.geteuid() else ()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
    # An unrelated source that is out of reach fails the update; the install says whether that mattered.
    execute(*apt, "update", check=False)
    execute(*apt, "install", "-y", "debian-archive-keyring", *missing, timeout=900)
