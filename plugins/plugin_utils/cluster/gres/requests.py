"""The GPU types that queued jobs ask for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..hostlist import expand
from ..snapshot import Read, UnavailableError
from .hardware import GPU_GRES

if TYPE_CHECKING:
    from ..model import Cluster

# scontrol's keyword, and squeue's column.
_FIELDS = {f"TresPer{unit}": f"tres-per-{unit.lower()}" for unit in ("Job", "Node", "Socket", "Task")}
# The last two can hold the separator.
_COLUMNS = (
    *("JobID", "UserName", "Partition", "NumNodes", "ReqNodes", "Reservation"),
    *(*_FIELDS.values(), "Reason", "Feature"),
)
_FORMAT = ",".join(f"{column}:|" for column in _COLUMNS)
GPU_REQUESTS = Read(
    "gpu_requests",
    ("squeue", "--all", "--noheader", "--noconvert", "--states=PENDING", f"--Format={_FORMAT}"),
    private="jobs",
    on_demand=True,
)
_CRON_COLUMN_SINCE = (25, 5)
CRON_JOBS = Read(
    "cron_jobs",
    ("squeue", "--all", "--noheader", "--states=PENDING", "--Format=JobID:|,CronJob:|"),
    since=_CRON_COLUMN_SINCE,
    private="jobs",
    on_demand=True,
    keep=r"^(\d+)\|Yes\|",
)
_CRON_JOBS_BY_SCONTROL = replace(
    CRON_JOBS,
    argv=("scontrol", "--all", "--oneliner", "show", "job"),
    since=(0, 0),
    before=_CRON_COLUMN_SINCE,
    keep=r"^JobId=(\d+) .* CronJob=Yes CrontabSpec=",
)
READS = (GPU_REQUESTS, CRON_JOBS, _CRON_JOBS_BY_SCONTROL)
_TYPED = re.compile(rf"((?:^|,)(?:gres[:/])?(?:{'|'.join(GPU_GRES)})):(?![0-9]+(?:,|$))([^:=,]+)")


@dataclass(frozen=True)
class Request:
    job: str
    user: str
    partitions: list[str]
    node_count: int
    required_nodes: list[str]
    choosy: bool  # it names nodes, features or a reservation
    stranded: bool  # Slurm found no node that could ever run it
    fields: dict[str, str]  # those that name a type, such as {"TresPerNode": "gres/gpu:h100:2"}

    @property
    def types(self) -> set[str]:
        return {kind for text in self.fields.values() for _, kind in _TYPED.findall(text)}

    def renamed(self, names: Mapping[str, str | None]) -> dict[str, str]:
        def rename(found: re.Match[str]) -> str:
            return ":".join(filter(None, (found[1], names.get(found[2], found[2]))))

        return {field: _TYPED.sub(rename, text) for field, text in self.fields.items()}


def typed_requests(cluster: Cluster) -> dict[str, Request]:
    requests = {}
    for row in cluster.output(GPU_REQUESTS).splitlines():
        job, user, partitions, nodes, required, reservation, *texts, rest = row.split("|", len(_COLUMNS) - 2)
        fields = {field: text for field, text in zip(_FIELDS, texts, strict=True) if _TYPED.search(text)}
        if fields:
            requests[job] = Request(
                job=job,
                user=user,
                partitions=partitions.split(","),
                node_count=int(nodes.partition("-")[0] or 1),
                required_nodes=expand(required),
                choosy=bool(required) or reservation != "(null)" or not rest.endswith("|(null)|"),
                stranded=rest.startswith("BadConstraints"),
                fields=fields,
            )
    return requests


def cron_jobs(cluster: Cluster) -> frozenset[str]:
    """The ids of scrontab's jobs. One that goes unseen fails its repair, which undoes the run and harms nothing."""
    try:
        return frozenset(cluster.output(CRON_JOBS).split())
    except UnavailableError:
        return frozenset()
