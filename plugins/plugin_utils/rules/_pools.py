"""What the Pools rules share."""

from __future__ import annotations

from typing import Any

from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.pools import POOL_NAME, floating, gpus_held, known_nodes, nearest_node_count, split_name
from ..cluster.record import Record
from ..cluster.reservations import is_whole_nodes, reserved_gpus
from ..cluster.units import MINUTE, show_time

USUAL_MAX_TIME = 30 * MINUTE


def gpu_reservations(cluster: Cluster) -> dict[str, Record]:
    return {name: record for name, record in cluster.reservations.items() if reserved_gpus(record)[0]}


def pools(cluster: Cluster) -> dict[str, Record]:
    """Floating reservations that keep GPUs for short jobs. A pool of several counts once for each."""
    return {
        name: record
        for name, record in floating(cluster).items()
        if record["offset"] and any(gpus_held(record, node) for node in known_nodes(cluster, record.words("nodes")))
    }


def partitions_of(cluster: Cluster, record: Record) -> dict[str, Record]:
    nodes = set(record.words("nodes"))
    return {name: found for name, found in cluster.partitions.items() if not nodes.isdisjoint(found.words("nodes"))}


def pool_policy(cluster: Cluster, name: str, record: Record) -> dict[str, Any] | None:
    """The policy that adopts a floating reservation as a pool that works here."""
    pool, nodes = split_name(name)[0], [node for node in known_nodes(cluster, record.words("nodes")) if node.gpus()]
    if "offset" not in record or not nodes or not POOL_NAME.fullmatch(pool):
        return None
    gpus, gpu_type = reserved_gpus(record)
    entry: dict[str, Any] = {"nodes": compress(node.name for node in nodes)}
    if is_whole_nodes(record):
        entry["node_count"] = len(nodes)
    elif not gpus:
        return None
    elif cluster.can("gpu_reservations_survive_new_nodes"):
        entry |= {"gpus_per_node": -(-gpus // len(nodes))} | ({"gpu_type": gpu_type} if gpu_type else {})
    else:
        entry["node_count"] = nearest_node_count(nodes, gpus)
    entry["max_time"] = show_time(record.number("offset") or USUAL_MAX_TIME)
    return {"short_pools": {pool: entry}}


def whole_node_caution(cluster: Cluster, record: Record) -> str:
    if is_whole_nodes(record) or cluster.can("gpu_reservations_survive_new_nodes"):
        return ""
    return "This keeps whole nodes for short jobs, which may be more GPUs than now."
