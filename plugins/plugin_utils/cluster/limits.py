"""Which limits apply to a job. The first that is set wins, limit by limit; the stricter one doesn't."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .access import lineage
from .associations import ASSOCIATION
from .fields import Table
from .model import Cluster
from .qos import QOS
from .record import Record

# An association's limit, and the QOS limit that cancels it where the names differ.
_QOS_COUNTERPART = {name: f"{name}_per_user" for name in ("max_jobs", "max_jobs_accrue", "max_submit_jobs")}


class Limit(NamedTuple):
    holder: str  # `qos NAME` or `association NAME`
    field: str
    tres: str  # empty for a count or a time
    amount: int


def qos_order(cluster: Cluster, qos: str, partition: str) -> list[str]:
    """The job's QOS and its partition's, the one that wins first."""
    names = [cluster.partitions.get(partition, Record()).text("qos"), qos]
    if "OverPartQOS" in cluster.qos.get(qos, Record()).words("flags"):
        names.reverse()
    return [name for name in dict.fromkeys(names) if name in cluster.qos]


def limits_on(cluster: Cluster, association: str | None, qos: str, partition: str) -> list[Limit]:
    """Whether they are enforced is the caller's to ask."""
    by_qos: dict[tuple[str, str], Limit] = {}
    for name in qos_order(cluster, qos, partition):
        for limit in _own_limits(f"qos {name}", QOS, cluster.qos[name]):
            by_qos.setdefault((limit.field, limit.tres), limit)
    limits = list(by_qos.values())
    inherited = set()
    for name in lineage(cluster, association) if association else ():
        for limit in _own_limits(f"association {name}", ASSOCIATION, cluster.associations[name]):
            key = (_QOS_COUNTERPART.get(limit.field, limit.field), limit.tres)
            # A group limit binds at every level; any other is inherited from the nearest.
            if key not in by_qos and (limit.field.startswith("grp_") or key not in inherited):
                limits.append(limit)
                inherited.add(key)
    return limits


def _own_limits(holder: str, table: Table, record: Record) -> Iterator[Limit]:
    for name, value in record.items():
        if table[name].limit and isinstance(value, dict):
            yield from (Limit(holder, name, tres, amount) for tres, amount in value.items())
        elif table[name].limit and isinstance(value, int):
            yield Limit(holder, name, "", value)
