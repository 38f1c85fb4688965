"""Each partition's GPUs as used, free, pooled, stranded or down. Every GPU is in just one of them."""

from __future__ import annotations

from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.pools import known_nodes, partition_pools, pooled_gpus
from ..pending.stranded import stranded_gpus

STATES = ("used", "free", "pooled", "stranded", "down")


def gpu_use(cluster: Cluster) -> list[Json]:
    pooled, stranded = cluster.derive(pooled_gpus), cluster.derive(stranded_gpus)
    by_node = {
        name: _states(node, pooled.get(name, 0), stranded.get(name, 0))
        for name, node in cluster.nodes.items()
        if node.gpus()
    }
    rows = []
    for name, partition in cluster.partitions.items():
        nodes = [by_node[node] for node in partition.words("nodes") if node in by_node]
        if nodes:
            row = dict(zip(STATES, map(sum, zip(*nodes, strict=True)), strict=True))
            beyond_cap = min(row["free"], _kept_by_cap(cluster, name))
            row |= {"free": row["free"] - beyond_cap, "pooled": row["pooled"] + beyond_cap}
            rows.append({"partition": name, "total": sum(row.values()), **row})
    return sorted(rows, key=lambda row: -row["total"])


def _states(node: Node, pooled: int, stranded: int) -> tuple[int, int, int, int, int]:
    used = min(node.used_gpus(), node.gpus())
    idle = node.gpus() - used
    if not node.in_service or "NOT_RESPONDING" in node.state:
        return used, 0, 0, 0, idle
    stranded = min(stranded, idle)
    pooled = min(pooled, idle - stranded)
    return used, idle - stranded - pooled, pooled, stranded, 0


def _kept_by_cap(cluster: Cluster, partition: str) -> int:
    """The partition method names no GPUs: its pool is whatever the cap on long jobs leaves."""
    for pool in cluster.derive(partition_pools).values():
        if partition in (pool.name, *pool.long_partitions):
            names = {node for long in pool.long_partitions for node in cluster.partitions[long].words("nodes")}
            gpu_type = pool.tres.partition(":")[2] or None
            return max(0, sum(node.gpus(gpu_type) for node in known_nodes(cluster, names)) - pool.cap)
    return 0
