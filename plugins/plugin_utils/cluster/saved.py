"""Opens a saved snapshot, which may have been cut short or edited on its way here."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...module_utils.errors import SlurmwardError
from ...module_utils.gather import SNAPSHOT_FORMAT
from ...module_utils.wire import Json
from .model import Cluster
from .snapshot import Snapshot, UnavailableError

_NUMBER = (int, float)
_TOP = {"taken_at": _NUMBER, "conf": str, "files": dict, "unreadable": dict, "host": dict, "reads": dict}
_OPTIONAL = {"offline": bool, "client_fault": str, "journal": dict, "copies": dict, "unix_groups": dict}
_HOST = {"name": str, "uid": int, "user": str, "utc_offset": int}
_READ = {"argv": list, "at": _NUMBER, "rc": int, "out": str, "err": str}
_PARTS = ("conf", "copies", "partitions", "nodes", "jobs", "qos", "associations", "reservations")
_YEAR_9000 = 221_845_392_000


def saved_cluster(content: bytes, path: str) -> Cluster:
    data = _decoded(content, path)
    if fault := next(_faults(data), None):
        raise SlurmwardError(f"{path}: the snapshot is damaged: {fault}. Save it again.")
    cluster = Cluster(Snapshot(data))
    for part in _PARTS:
        try:
            with suppress(UnavailableError):
                getattr(cluster, part)
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise SlurmwardError(
                f"{path}: the snapshot is damaged: its {part} can't be read ({error!r:.200}). Save it again."
            ) from None
    return cluster


def _decoded(content: bytes, path: str) -> Json:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise SlurmwardError(f"{path}:{getattr(error, 'lineno', 1)}: not a snapshot: {error}.") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int) or "reads" not in data:
        raise SlurmwardError(f"{path}:1: not a snapshot; slurmward_save_snapshot writes one.")
    if data["format"] > SNAPSHOT_FORMAT:
        raise SlurmwardError(f"{path}:1: snapshot format {data['format']} is from a later release of slurmward.policy.")
    return data


def _faults(data: Json) -> Iterator[str]:
    """Each check relies on those before it, so only the first fault may be taken."""
    yield from _misfits(data, _TOP, "")
    if not 0 <= data["taken_at"] < _YEAR_9000:
        yield "taken_at isn't a time"
    yield from _misfits(data["files"], dict.fromkeys(data["files"], str), "files.")
    yield from _misfits(data, {name: kind for name, kind in _OPTIONAL.items() if data.get(name) is not None}, "")
    if not data.get("offline"):
        yield from _misfits(data["host"], _HOST, "host.")
    for name, read in data["reads"].items():
        yield from _misfits(read, _READ, f"reads.{name}.")


def _misfits(data: Any, types: Json, prefix: str) -> Iterator[str]:
    for name, expected in types.items():
        if not isinstance(data, dict) or not isinstance(data.get(name), expected):
            yield f"{prefix}{name} is missing or of the wrong type"
