"""What has been used: the controller's counters against its limits, and who ran jobs lately."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from .associations import AssociationKey
from .snapshot import Read

if TYPE_CHECKING:
    from .model import Cluster

HISTORY_DAYS = 14
COUNTERS = Read("counters", ("scontrol", "show", "assoc_mgr", "flags=assoc,qos"), private="usage", on_demand=True)
HISTORY = Read(
    "history",
    (
        *("sacct", "--allusers", "--allocations", "--noheader", "--parsable2"),
        *(f"--starttime=now-{HISTORY_DAYS}days", "--format=User,Account,Partition,QOS"),
    ),
    private="jobs",
    on_demand=True,
)
READS = (COUNTERS, HISTORY)

_HOLDER = re.compile(
    r"^(?:QOS=(\S+)\(\d+\)|ClusterName=\S+ Account=(\S+) UserName=([^\s(]*)\S* Partition=(\S*) .*)$", re.MULTILINE
)


class Route(NamedTuple):
    user: str
    account: str
    partition: str
    qos: str


def recent_routes(cluster: Cluster) -> set[Route]:
    rows = (line.split("|") for line in set(cluster.output(HISTORY).splitlines()))
    return {
        Route(row[0], row[1], partition, row[3]) for row in rows if len(row) == 4 for partition in row[2].split(",")
    }


def spent_budgets(cluster: Cluster) -> dict[tuple[str, str, str], float]:
    """By (holder, field, TRES), as in a Limit: TRES-minutes for grp_tres_mins, and seconds for grp_wall."""
    spent: dict[tuple[str, str, str], float] = {}
    parts = _HOLDER.split(cluster.output(COUNTERS))[1:]
    for qos, account, user, partition, text in zip(*[iter(parts)] * 5, strict=True):
        holder = f"qos {qos}" if qos else f"association {AssociationKey(account, user, partition).name}"
        if wall := re.search(r"GrpWall=\w+\(([\d.]+)\)", text):
            spent[holder, "grp_wall", ""] = float(wall[1]) * 60
        if minutes := re.search(r"GrpTRESMins=(\S+)", text):
            for tres, used in re.findall(r"([^=,]+)=\w+\((\d+)\)", minutes[1]):
                spent[holder, "grp_tres_mins", tres.lower()] = int(used)
    return spent
