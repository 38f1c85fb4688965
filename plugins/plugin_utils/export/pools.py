"""The policy entries that describe a cluster's reservations and pools as they stand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..cluster.gpus import first_type, gpu_tres
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.pools import POOL_NAME, PartitionPool, known_nodes, partition_pools, split_name
from ..cluster.record import Record
from ..cluster.reservation_times import show_moment
from ..cluster.reservations import OUTPUT_FLAGS, RESERVATION, is_floating, is_whole_nodes, reserved_gpus
from ..cluster.units import MINUTE, show_time
from ..plan.pools.by_gpus import fair_cores
from ..plan.pools.room import cpus_per_core
from ..plan.pools.target import Target, is_spoilt
from ..policy.sections.reservations import DENIALS
from .entries import Entries

Entry = dict[str, Any]


def policy_entries(cluster: Cluster, entries: Entries) -> dict[str, dict[str, Entry]]:
    """A floating reservation that is no pool as a policy would make it comes out as a plain reservation."""
    groups: dict[str, dict[str, Record]] = {}
    for name, record in cluster.reservations.items():
        groups.setdefault(split_name(name)[0], {})[name] = record
    pools = {pool.name: _partition_pool(cluster, pool) for pool in cluster.derive(partition_pools).values()}
    shorter: list[Target] = []
    for name, group in sorted(groups.items(), key=lambda item: (_offset(item[1]), item[0])):
        pools[name] = pools.get(name) or _floating_pool(cluster, name, group, shorter)
    plain = [name for name in cluster.reservations if not pools[split_name(name)[0]]]
    entries.left_out += [f"reservation {name}" for name in plain if split_name(name)[1]]
    named = [name for name in plain if not split_name(name)[1] and entries.can_name(f"reservation {name}", name)]
    sections = {
        "reservations": {name: _reservation(cluster, cluster.reservations[name]) for name in named},
        "short_pools": {name: entry for name, entry in pools.items() if entry},
    }
    return {name: section for name, section in sections.items() if section}


def _offset(group: Mapping[str, Record]) -> int:
    return max(record.number("offset") or 0 for record in group.values())


def _floating_pool(cluster: Cluster, name: str, group: Mapping[str, Record], shorter: list[Target]) -> Entry | None:
    floats = [record for record in group.values() if is_floating(record)]
    if not floats or not POOL_NAME.fullmatch(name) or any(is_spoilt(r) or "end" in r for r in floats):
        return None
    nodes = known_nodes(cluster, sorted({node for record in group.values() for node in record.words("nodes")}))
    if not nodes or not all(node.gpus() for node in nodes):
        return None
    entry: Entry = {"nodes": compress(node.name for node in nodes), "max_time": show_time(_offset(group))}
    if all(map(is_whole_nodes, floats)):
        return entry | {"node_count": len(nodes)}
    largest = max(group.values(), key=lambda record: reserved_gpus(record)[0] / len(record.words("nodes")))
    (gpus, gpu_type), count = reserved_gpus(largest), len(largest.words("nodes"))
    cores, node = largest.number("core_count") or 0, cluster.nodes[largest.words("nodes")[0]]
    if not cluster.can("gpu_reservations_work") or not gpus or gpus % count or cores % count:
        return None
    gpu_type = next((found for found in node.gpu_types if found and found.lower() == gpu_type), None)
    if first_type(node) and not gpu_type:
        return None
    if all(gpu_tres(first_type(cluster.nodes[r.words("nodes")[0]])) in r.tres("tres") for r in group.values()):
        gpu_type = None
    target = Target(name, Record().with_values({"gpu_type": gpu_type}), nodes)
    nested = [other for other in shorter if node in other.nodes and other.type_on(node) == target.type_on(node)]
    gpus = gpus // count - sum(other.gpus_on(node) for other in nested)
    cores = cores // count - sum(other.settings.number("cores_per_node") or 0 for other in nested)
    if gpus <= 0 or cores <= 0:
        return None
    target.settings.update(gpus_per_node=gpus, cores_per_node=cores)
    shorter.append(target)
    entry |= {"gpus_per_node": gpus} | ({"gpu_type": gpu_type} if gpu_type else {})
    if cores != fair_cores(node.cpus // cpus_per_core(cluster, node), node, gpus):
        entry["cores_per_node"] = cores
    return entry | ({} if cluster.can("gpu_reservations_survive_new_nodes") else {"method": "gpus"})


def _partition_pool(cluster: Cluster, pool: PartitionPool) -> Entry | None:
    max_time, gpu_type = cluster.partitions[pool.name].number("max_time"), pool.tres.partition(":")[2] or None
    if len(pool.long_partitions) != 1 or not max_time:
        return None
    nodes = known_nodes(cluster, cluster.partitions[pool.long_partitions[0]].words("nodes"))
    gpu_type = next((t for node in nodes for t in node.gpu_types if t and t.lower() == gpu_type), None)
    nodes = [node for node in nodes if node.gpus(gpu_type)]
    counts = [node.gpus(gpu_type) for node in nodes]
    entry = Record(partition=pool.long_partitions[0], max_time=show_time(max_time), method="partition")
    for field, most in (("gpus_per_node", max(counts, default=0)), ("node_count", len(nodes))):
        for amount in range(1, most + 1):
            settings = entry.with_values({field: amount, "gpu_type": gpu_type})
            if Target(pool.name, settings, nodes).size == sum(counts) - pool.cap:
                return dict(settings)
    return None


def _reservation(cluster: Cluster, record: Record) -> Entry:
    flags = record.words("flags")
    everything = "ALL_NODES" in flags or "PART_NODES" in flags
    picked = "node_count" if "SPEC_NODES" in flags else "nodes"
    entry = RESERVATION.show(record.with_values({picked: None, "flags": [f for f in flags if f not in OUTPUT_FLAGS]}))
    start, duration = record.number("start"), record.number("duration") or 0
    if start and duration % MINUTE:
        del entry["duration"]
        entry["end"] = start + duration
    entry |= {name: show_moment(cluster, entry[name]) for name in entry.keys() & {"start", "end"}}
    for denial, name in DENIALS.items():
        if any(word.startswith("-") for word in record.words(name)):
            entry[denial] = [word[1:] for word in entry.pop(name)]
    entry |= {"nodes": "ALL"} if everything else {}
    return {name: entry[name] for name in (*RESERVATION.fields, *DENIALS) if name in entry}
