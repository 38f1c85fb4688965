"""The short pools that a cluster has, whether a policy or an admin made them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import count

from .access import association_for
from .associations import association_key
from .model import Cluster
from .nodes import Node
from .record import Record
from .reservation_times import is_over
from .reservations import is_floating, is_whole_nodes, reserved_gpus, window
from .units import DAY

POOL_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,47}")
_SUFFIX = re.compile(r"(.+?)\.(part|stage|swap)\d+")


def split_name(reservation: str) -> tuple[str, str]:
    """What a reservation belongs to, and as what: part, stage, swap, or nothing for the plain name."""
    found = _SUFFIX.fullmatch(reservation)
    return (found[1], found[2]) if found else (reservation, "")


def free_name(base: str, role: str, taken: Container[str]) -> str:
    return next(name for number in count(1) if (name := f"{base}.{role}{number}") not in taken)


def cap_name(pool: str) -> str:
    """The QOS that caps long jobs, in the partition method."""
    return f"{pool.lower()}_long"


def cap_description(pool: str) -> str:
    """It marks that QOS, and the partition named after the pool, as the pool's own."""
    return f"leaves gpus for the short pool {pool.lower()}"


@dataclass(frozen=True)
class PartitionPool:
    name: str  # also that of the short partition
    qos: str
    long_partitions: tuple[str, ...]  # those that have the QOS
    tres: str
    cap: int


def partition_pools(cluster: Cluster) -> dict[str, PartitionPool]:
    pools = {}
    for name in cluster.partitions if cluster.has_database else ():
        qos = cluster.qos.get(cap_name(name), Record())
        if qos.text("description") == cap_description(name):
            capped = tuple(other for other, record in cluster.partitions.items() if record.get("qos") == cap_name(name))
            tres, cap = next(iter(qos.tres("grp_tres").items()), ("gres/gpu", 0))
            pools[name] = PartitionPool(name, cap_name(name), capped, tres, cap)
    return pools


def shut_out(cluster: Cluster, pool: PartitionPool) -> dict[str, list[str]]:
    """By account, the users with an association for the long partition, and none that the short one takes."""
    long = {name.lower() for name in pool.long_partitions}
    users: dict[str, set[str]] = {}
    for key in map(association_key, cluster.associations) if "associations" in cluster.enforced else ():
        if key.partition in long and not association_for(cluster, key.user, key.account, pool.name):
            users.setdefault(key.account, set()).add(key.user)
    return {account: sorted(names) for account, names in sorted(users.items())}


def floating(cluster: Cluster) -> dict[str, Record]:
    return {name: record for name, record in cluster.reservations.items() if is_floating(record)}


def rivals(cluster: Cluster, pool: str) -> dict[str, Record]:
    """Fixed reservations that keep short jobs off their nodes' GPUs. No pool can avoid maintenance, or all nodes."""
    return {
        name: record
        for name, record in cluster.reservations.items()
        if split_name(name)[0] != pool
        and split_name(name)[1] != "stage"
        and not is_floating(record)
        and (is_whole_nodes(record) or reserved_gpus(record)[0])
        and {"MAINT", "ALL_NODES"}.isdisjoint(record.words("flags"))
        and not cluster.nodes.keys() <= set(record.words("nodes"))
        and not is_over(cluster, record)
    }


def is_lasting(cluster: Cluster, record: Record) -> bool:
    """Long enough to move a pool for, since that costs it the time that its new nodes take to empty."""
    start, end = window(record, cluster.now)
    return end - start >= DAY


def gpus_held(record: Record, node: Node) -> int:
    """On one of the reservation's nodes. Slurm shows only the total, which is taken to be spread evenly."""
    if is_whole_nodes(record):
        return node.gpus()
    return min(node.gpus(), reserved_gpus(record)[0] // len(record.words("nodes")))


def pooled_gpus(cluster: Cluster) -> dict[str, int]:
    """By node, the GPUs that floating reservations keep for short jobs."""
    held: dict[str, dict[str | None, int]] = {}
    for record in floating(cluster).values():
        for node in known_nodes(cluster, record.words("nodes")):
            # Slurm gives floating reservations the same GPUs, so they add up only across types.
            by_type, gpu_type = held.setdefault(node.name, {}), reserved_gpus(record)[1]
            by_type[gpu_type] = max(by_type.get(gpu_type, 0), gpus_held(record, node))
    pooled = {name: max(by_type.pop(None, 0), sum(by_type.values())) for name, by_type in held.items()}
    return {name: gpus for name, gpus in pooled.items() if gpus}


def known_nodes(cluster: Cluster, names: Iterable[str]) -> list[Node]:
    return [cluster.nodes[name] for name in names if name in cluster.nodes]


def owned_by_pools(cluster: Cluster) -> set[str]:
    """The subjects, such as `qos short_long`, of what the partition method made."""
    pools = cluster.derive(partition_pools).values()
    return {subject for pool in pools for subject in (f"qos {pool.qos}", f"partition {pool.name}")}


def routing_advice(cluster: Cluster, pool: str, long_partition: str, max_time: int) -> tuple[str, str]:
    """How jobs reach a partition pool, and how to spare users that."""
    is_default = cluster.partitions[long_partition].get("default")
    asked = f'(job_desc.partition or "{long_partition}")' if is_default else "job_desc.partition"
    lua = (
        f'if {asked} == "{long_partition}" and job_desc.time_limit <= {max_time // 60} '
        f'then job_desc.partition = "{pool}" end'
    )
    return (
        f"Short jobs reach the pool only by naming it: sbatch -p {pool}.",
        f"To route them, add this to slurm_job_submit in job_submit.lua: {lua}",
    )


def nearest_node_count(nodes: Iterable[Node], gpus: int) -> int:
    """The whole-node pool nearest in size, which leaves a node for long jobs if there are two."""
    sizes = [node.gpus() for node in nodes]
    return max(1, min(len(sizes) - 1, round(gpus * len(sizes) / max(1, sum(sizes)))))
