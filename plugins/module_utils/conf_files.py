"""Reads slurm.conf, the files beside it and everything that they include."""

from __future__ import annotations

import os
import stat

from .conf_syntax import MAX_BYTES, Source, beside

COMPANIONS = ("gres.conf", "cgroup.conf", "topology.conf", "topology.yaml")


def collect(slurm_conf: str, *, offline: bool = False) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's text by its path as named, and why the others couldn't be read.

    A companion file that doesn't exist is in neither: Slurm does without it.
    """
    reader = _Reader()
    companions = (beside(slurm_conf, name) for name in COMPANIONS)
    unread: list[str] = []
    for path in (slurm_conf, *filter(os.path.lexists, companions)):
        source = Source(path, reader.read, offline=offline)
        unread += source.missing if source.files else [path]
        if any(os.path.dirname(name) != os.path.dirname(path) for name in source.files):
            # The release isn't known yet, so bring what Slurm 22.05 would include as well.
            Source(path, reader.read, offline=offline, includes_beside_parent=True)
    return reader.texts, {path: reader.failures[path] for path in unread}


class _Reader:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.failures: dict[str, str] = {}
        self._room = MAX_BYTES

    def read(self, path: str) -> str | None:
        if path not in self.texts and path not in self.failures:
            try:
                self.texts[path] = self._load(path).decode("utf-8", "surrogateescape")
            except OSError as error:
                self.failures[path] = error.strerror or str(error)
            except ValueError as error:
                self.failures[path] = str(error)
        return self.texts.get(path)

    def _load(self, path: str) -> bytes:
        if "slurmdbd.conf" in (os.path.basename(path), os.path.basename(os.path.realpath(path))):
            raise ValueError("slurmdbd.conf holds the database password and is never read")
        status = os.stat(path)
        if stat.S_ISCHR(status.st_mode):
            return b""  # such as a link to /dev/null, which Slurm takes for an empty file
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("Not a regular file")
        if status.st_size > self._room:
            raise ValueError(f"The config files add up to more than {MAX_BYTES >> 20} MiB")
        self._room -= status.st_size
        with open(path, "rb") as file:
            return file.read(status.st_size)
