"""Which limits apply to a job. The first that is set wins, limit by limit and TRES by TRES; the stricter doesn't."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from .access import lineage, partitions_with_qos
from .associations import ASSOCIATION
from .fields import Table
from .model import Cluster
from .qos import QOS
from .record import Record

# The association's limit that a QOS limit cancels, where the names differ.
_CANCELS = {
    f"{name}_per_{whom}": name
    for name in ("max_jobs", "max_jobs_accrue", "max_submit_jobs")
    for whom in ("user", "account")
}
# LimitFactor scales these limits of associations, and no others.
_SCALED = ("grp_tres", "max_tres_per_job")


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
    """With Relative and LimitFactor applied. Whether they are enforced and tracked is the caller's to ask."""
    return [limit for limit, winner in contest(cluster, association, qos, partition) if winner is None]


def contest(
    cluster: Cluster, association: str | None, qos: str, partition: str
) -> Iterator[tuple[Limit, Limit | None]]:
    """Every limit on a job's path, each with the QOS limit that cancels it, if one does."""
    held_by, order = cluster.derive(_holdings), qos_order(cluster, qos, partition)
    by_qos: dict[tuple[str, str], Limit] = {}
    for name in order:
        for limit in held_by("qos", name):
            yield limit, by_qos.get((limit.field, limit.tres))
            by_qos.setdefault((limit.field, limit.tres), limit)
            by_qos.setdefault((_CANCELS.get(limit.field, limit.field), limit.tres), limit)
    factor = next(filter(None, (cluster.qos[name].factor("limit_factor") for name in order)), None)
    for limit in held_by("association", association) if association else ():
        scaled = limit._replace(amount=int(limit.amount * factor)) if factor and limit.field in _SCALED else limit
        yield scaled, by_qos.get((limit.field, limit.tres))


def own_limits(holder: str, table: Table, record: Record) -> Iterator[Limit]:
    """As they are stored."""
    for name, value in record.items():
        if table[name].limit and isinstance(value, dict):
            yield from (Limit(holder, name, tres, amount) for tres, amount in value.items())
        elif table[name].limit and isinstance(value, int):
            yield Limit(holder, name, "", value)


def stored_limits(cluster: Cluster) -> list[Limit]:
    """Those of every QOS and association."""
    kinds = (("qos", QOS, cluster.qos), ("association", ASSOCIATION, cluster.associations))
    return [
        limit
        for kind, table, records in kinds
        for name, record in records.items()
        for limit in own_limits(f"{kind} {name}", table, record)
    ]


def _holdings(cluster: Cluster) -> Callable[[str, str], list[Limit]]:
    return cache(partial(_held_by, cluster))


def _held_by(cluster: Cluster, kind: str, name: str) -> list[Limit]:
    return _qos_limits(cluster, name) if kind == "qos" else _association_limits(cluster, name)


def _association_limits(cluster: Cluster, association: str) -> list[Limit]:
    """A group limit binds at every level; any other is inherited from the nearest."""
    limits: dict[tuple[str, str, str], Limit] = {}
    for name in lineage(cluster, association):
        for limit in own_limits(f"association {name}", ASSOCIATION, cluster.associations[name]):
            limits.setdefault((name if limit.field.startswith("grp_") else "", limit.field, limit.tres), limit)
    return list(limits.values())


def _qos_limits(cluster: Cluster, name: str) -> list[Limit]:
    limits = list(own_limits(f"qos {name}", QOS, cluster.qos[name]))
    if "Relative" not in cluster.qos[name].words("flags"):
        return limits
    # Its TRES limits are percentages of its partition, or else of the cluster. One of a TRES that nodes don't have
    # (a licence, say) can't be worked out here, and is left out.
    partitions = cluster.derive(partitions_with_qos).get(name)
    totals = _totals(cluster, cluster.partitions[partitions[0]].words("nodes") if partitions else cluster.nodes)
    return [
        limit._replace(amount=min(limit.amount, 100) * totals[limit.tres] // 100) if limit.tres else limit
        for limit in limits
        if not limit.tres or limit.tres in totals
    ]


def _totals(cluster: Cluster, names: Iterable[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for node in filter(None, map(cluster.nodes.get, names)):
        totals.update(cpu=node.cpus, mem=node.memory, node=1)
        for gres in node.gres:
            for tres in {gres.name, f"{gres.name}:{gres.type}" if gres.type else gres.name}:
                totals[f"gres/{tres}".lower()] += gres.count
    return totals
