"""Passes files and orders between the tasks of a play, outside Ansible's variables and output."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..module_utils.wire import digest


class Exchange:
    """Lives in the private folder that Ansible makes for one run, and removes after it."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder) / "slurmward"

    def put(self, topic: str, host: str, message: Any) -> None:
        self.folder.mkdir(exist_ok=True)
        self._path(topic, host).write_text(json.dumps(message), encoding="utf-8")

    def get(self, topic: str, host: str) -> Any:
        path = self._path(topic, host)
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None

    def take(self, topic: str, host: str) -> Any:
        message = self.get(topic, host)
        self._path(topic, host).unlink(missing_ok=True)
        return message

    def claim(self, path: Path, host: str) -> str:
        """The host that was first in this run to claim a file of the control node."""
        self.folder.mkdir(exist_ok=True)
        link = self._path("claim", digest(str(path.resolve())))
        with suppress(FileExistsError):
            link.symlink_to(host)
        return os.readlink(link)

    def _path(self, topic: str, host: str) -> Path:
        return self.folder / f"{topic}-{quote(host, safe='')}"
