"""A partition's QOS cancels every other GrpTRES cap on the same TRES, so a pool's mustn't meet one."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.access import takes_qos
from ...cluster.model import Cluster
from ...cluster.pools import PartitionPool, partition_pools
from ...prose import some
from ..model import Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk]:
    changes = transition.of_kind("qos", "association", "partition")
    if not changes or transition.undoing:
        return
    after = transition.after
    for pool in after.derive(partition_pools).values() if any("qos" in p for p in after.partitions.values()) else ():
        earlier = transition.before.derive(partition_pools).get(pool.name)
        if new := set(_other_caps(after, pool)) - set(_other_caps(transition.before, earlier) if earlier else ()):
            subjects = [c.subject for c in changes if c.subject in new or c.owner == f"short_pool {pool.name}"]
            yield Risk(None, subjects or transition.blame(), overriding(after, pool))


def overriding(cluster: Cluster, pool: PartitionPool) -> str:
    caps = _other_caps(cluster, pool)
    if not caps:
        return ""
    return (
        f"The QOS {pool.qos} of the short pool {pool.name} would override the GrpTRES {pool.tres} of {some(caps)} "
        f"for jobs in {some(pool.long_partitions)}."
    )


def _other_caps(cluster: Cluster, pool: PartitionPool) -> list[str]:
    partitions = [cluster.partitions[name] for name in pool.long_partitions]
    if not partitions:
        return []
    of_partitions = {record.text("qos") for record in cluster.partitions.values()}
    granted = {word.lstrip("+") for record in cluster.associations.values() for word in record.words("qos")}
    usable = [
        name
        for name in cluster.qos.keys() - (of_partitions - granted) - {pool.qos}
        if any(takes_qos(partition, name) for partition in partitions)
    ]
    caps = [f"qos {name}" for name in sorted(usable) if pool.tres in cluster.qos[name].tres("grp_tres")]
    return caps + [
        f"association {n}" for n, record in cluster.associations.items() if pool.tres in record.tres("grp_tres")
    ]
