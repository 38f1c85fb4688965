"""The private folder on a host: the lock, the last run's journal, and backups."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import SlurmwardError
from .files import replace
from .wire import Json

_RUNS_KEPT = 50


class Journal:
    def __init__(self, site: Json, conf: str) -> None:
        # Keyed by the config's folder and not by ClusterName, which a broken file doesn't give.
        self.folder = Path(site["state_dir"]) / os.path.dirname(os.path.abspath(conf)).strip("/").replace("/", "-")
        self.path = self.folder / "journal.json"

    def read(self) -> Json | None:
        """The last run's journal; None if there is none that this user may see."""
        try:
            entry = json.loads(self.path.read_text(encoding="utf-8"))
        except (FileNotFoundError, PermissionError):
            return None
        except ValueError as error:
            return {"damaged": f"{self.path}: {error}"}
        if not isinstance(entry, dict) or not isinstance(entry.get("format"), int):
            return {"damaged": f"{self.path}: it has no format"}
        return entry

    def write(self, entry: Json) -> None:
        entry["revision"] = time.time_ns()
        replace(self.path, json.dumps(entry, indent=1).encode())

    def begin(self, entry: Json) -> None:
        """Make `entry` the last run, and file the one before it with its backups."""
        previous = self.read() or {}
        if previous.get("run") not in (None, entry["run"]):
            shutil.copy(self.path, self.run_folder(previous["run"]))
        self.write(entry)

    def run_folder(self, run: str) -> Path:
        folder = self.folder / "runs" / run
        folder.mkdir(parents=True, exist_ok=True)
        for old in sorted(folder.parent.iterdir())[:-_RUNS_KEPT]:
            if old != folder:
                shutil.rmtree(old)
        return folder

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One writer at a time. The kernel drops the lock when its holder dies."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        except PermissionError as error:
            raise SlurmwardError(f"Too few rights to write {self.folder}: run with become (-b).") from error
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise SlurmwardError(
                    f"Another run is changing this cluster: it holds {self.folder}/lock. Run again when it has ended."
                ) from error
            yield
        finally:
            os.close(descriptor)
