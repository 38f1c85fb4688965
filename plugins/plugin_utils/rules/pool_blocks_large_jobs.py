"""A long job never gets all of a pool's node, though Slurm shows it a start time."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.pools import known_nodes, pooled_gpus, split_name
from ..cluster.units import show_time
from ._pools import partitions_of, pools
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    seen = set()
    for name, record in sorted(cluster.derive(pools).items()):
        offset, pooled = record.number("offset") or 0, cluster.derive(pooled_gpus)
        for partition, settings in partitions_of(cluster, record).items():
            pool = split_name(name)[0]
            if (pool, partition) in seen or (settings.number("max_time") or math.inf) <= offset:
                continue
            seen.add((pool, partition))
            nodes = known_nodes(cluster, settings.words("nodes"))
            largest = max(node.gpus() for node in nodes)
            exclusive = settings.get("over_subscribe") == "EXCLUSIVE"
            usable = (node for node in nodes if not (exclusive and node.name in pooled))
            left = max((node.gpus() - pooled.get(node.name, 0) for node in usable), default=0)
            if left < largest:
                yield RULE.finding(
                    f"reservation {name}",
                    f"In {partition}, a job of over {show_time(offset)} can get at most {left} of a node's {largest} "
                    "GPUs. One that asks for more, or for --exclusive on "
                    f"{compress(node.name for node in nodes if node.name in pooled)}, waits for ever.",
                    "Leave some nodes out of the pool with its `nodes`, or keep whole nodes with `node_count`. "
                    "If nobody runs such jobs, waive this.",
                )


RULE = Rule(
    id="pool-blocks-large-jobs",
    area="Pools",
    severity="warning",
    summary="A pool takes GPUs on all of a partition's largest nodes, so long whole-node jobs can run nowhere.",
    wrong="Two GPUs of every node are in a floating reservation, and users submit `--gres=gpu:8 --time=1-0`.",
    right="The pool leaves some nodes whole.",
    check=check,
)
