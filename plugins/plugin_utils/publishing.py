"""Keeps slurmward_report_dir true: a cluster's files there all tell of its latest run, even one that failed."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..module_utils.errors import SlurmwardError
from ..module_utils.wire import Json
from .exchange import Exchange
from .report.files import index_page, index_row, report_files
from .report.model import FORMAT, Report
from .runs.session import write_local

INDEX = "index"


@dataclass
class Publisher:
    folder: Path
    host: str
    source: str
    controllers: Sequence[str]  # with more than one, there is an index
    exchange: Exchange
    policies: Sequence[str] = ()

    def report(self, data: Json, text: str = "", fixes: str = "") -> list[str]:
        """Writes the files, and says where they are."""
        with self._rows() as rows:
            page = self._path(self._free_name(data["cluster"], rows), "html")
            rows[self.host] = index_row(data) | {"page": str(page.absolute())}
            name = page.name.removesuffix(".html")
            for suffix, content in report_files(data, text).items():
                write_local(self._path(name, suffix), content)
            said = [f"Report: {page}"]
            # The last audit's fixes, perhaps edited, may be serving as this one's policy.
            if fixes and self._path(name, "fixes.yml").resolve() not in {Path(p).resolve() for p in self.policies}:
                write_local(self._path(name, "fixes.yml"), fixes)
                said.append(f"Fixes as a policy: {self._path(name, 'fixes.yml')}")
            return said

    def failure(self, run: str, message: str, *, unreachable: bool) -> None:
        """The cluster's name is unknown, so its earlier reports are found by their source."""
        message = " ".join(message.split())[:2000]
        report = Report(run, "", None, int(time.time()), message, failed=True, fault=message, source=self.source)
        # The run's own error matters more than a folder that can't be written.
        with suppress(SlurmwardError), self._rows() as rows:
            for name, cluster in self._earlier_reports():
                report.cluster = cluster
                for suffix, content in report_files(report.data()).items():
                    write_local(self._path(name, suffix), content)
            words = "Unreachable" if unreachable else f"{run.capitalize()} failed"
            rows[self.host] = index_row(report.data()) | {"words": words}

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{name}.{suffix}"

    def _free_name(self, cluster: str, rows: dict[str, Json]) -> str:
        """Two clusters can have the same ClusterName."""
        name = quote(cluster, safe="")
        taken = [row.get("page") for host, row in rows.items() if host != self.host]
        clashes = str(self._path(name, "html").absolute()) in taken or (name == INDEX and len(self.controllers) > 1)
        return f"{name}@{quote(self.host, safe='')}" if clashes else name

    def _earlier_reports(self) -> Iterator[tuple[str, str]]:
        for path in sorted(self.folder.glob("*.json")):
            with suppress(OSError, ValueError, KeyError, TypeError):
                data = json.loads(path.read_bytes())
                if data["format"] == FORMAT and data["source"] == self.source and "findings" in data:
                    yield path.stem, data["cluster"]

    @contextmanager
    def _rows(self) -> Iterator[dict[str, Json]]:
        """This play's outcomes by host. Each rewrites the index, since Ansible ends a play once all have failed."""
        self.exchange.folder.mkdir(exist_ok=True)
        with open(self.exchange.folder / "index.lock", "w", encoding="utf-8") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            rows = self.exchange.get(INDEX, "") or {}
            yield rows
            self.exchange.put(INDEX, "", rows)
            if len(self.controllers) > 1:
                listed = [self._linked(host, rows.get(host)) for host in self.controllers]
                write_local(self._path(INDEX, "html"), index_page(listed, time.time()))

    def _linked(self, host: str, row: Json | None) -> Json:
        row = row or {"tone": "note", "words": "No result in this run"}
        return {**row, "host": host, "link": quote(os.path.relpath(row["page"], self.folder)) if "page" in row else ""}
