"""GPU partitions where a job that names no memory takes all of it."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.selection import is_linear, schedules_memory
from ..cluster.units import show_memory
from ._places import where_partition
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if is_linear(cluster) or not schedules_memory(cluster):
        return
    if cluster.typed_setting("DefMemPerCPU") or cluster.typed_setting("DefMemPerNode"):
        return
    for name, partition in cluster.partitions.items():
        nodes = [node for node in map(cluster.nodes.get, partition.words("nodes")) if node and node.gpus() > 1]
        if not nodes or _is_settled(partition):
            continue
        per_gpu = partition.get("def_mem_per_gpu") or cluster.typed_setting("DefMemPerGPU")
        share = min(node.memory // max(node.cpus, 1) for node in nodes)
        yield RULE.finding(
            f"partition {name}",
            f"A job that names no memory{' and no GPU' if per_gpu else ''} takes all {show_memory(nodes[0].memory)} of "
            f"a node such as {nodes[0].name}, and no other job can use its {nodes[0].gpus()} GPUs.",
            "" if share else "Set RealMemory on the nodes, and then def_mem_per_cpu.",
            policy={"partitions": {name: {"def_mem_per_cpu": show_memory(share)}}} if share else None,
            caution="Jobs that relied on the whole node's memory must then ask for it.",
            at=where_partition(cluster, name),
        )


def _is_settled(partition: Record) -> bool:
    defaults = partition.get("def_mem_per_cpu") or partition.get("def_mem_per_node")
    return bool(defaults) or partition.text("over_subscribe") == "EXCLUSIVE"


RULE = Rule(
    id="no-default-memory",
    area="GRES",
    severity="warning",
    summary="A job that names no memory takes a GPU node's whole memory, and so idles its other GPUs.",
    wrong="`SelectTypeParameters=CR_Core_Memory` with no `DefMemPerCPU`; `DefMemPerGPU` covers only GPU jobs.",
    right="`DefMemPerCPU=8000`",
    check=check,
)
