"""A pool of the partition method serves only the jobs that name it."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.model import Cluster
from ..cluster.pools import partition_pools, routing_advice
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for pool in cluster.derive(partition_pools).values():
        max_time = cluster.partitions[pool.name].number("max_time")
        if pool.long_partitions and max_time and not cluster.setting("JobSubmitPlugins"):
            advice = routing_advice(cluster, pool.name, pool.long_partitions[0], max_time)
            yield RULE.finding(f"partition {pool.name}", *advice)


RULE = Rule(
    id="pool-needs-routing",
    area="Pools",
    severity="note",
    summary="Short jobs reach a pool of the `partition` method only by naming it, and no plugin routes them.",
    wrong="`sbatch --time=10` waits in the long partition while the pool is idle.",
    right="Users pass `-p NAME`, or job_submit.lua does it for them.",
    check=check,
)
