"""How the select plugin gives out nodes, GPUs and memory."""

from __future__ import annotations

from .model import Cluster
from .record import Record


def is_cons_tres(cluster: Cluster) -> bool:
    """Only select/cons_tres takes --gpus, and reserves single GPUs."""
    return "cons_tres" in (cluster.setting("SelectType") or "cons_tres")


def is_linear(cluster: Cluster) -> bool:
    """select/linear gives out whole nodes, and checks each job's GPUs against a cap as if it were the only one."""
    return "linear" in (cluster.setting("SelectType") or "")


def gives_whole_nodes(cluster: Cluster, partition: Record) -> bool:
    return is_linear(cluster) or partition.get("over_subscribe") == "EXCLUSIVE"


def schedules_memory(cluster: Cluster) -> bool:
    """A controller prints its default, CR_Core_Memory under cons_tres; a file may leave it out."""
    given = cluster.setting("SelectTypeParameters")
    return "MEMORY" in given.upper() if given else cluster.from_files and is_cons_tres(cluster)


def memory_setting(cluster: Cluster, partition: Record, field: str, keyword: str) -> int:
    found = partition.get(field) or cluster.typed_setting(keyword)
    return found if isinstance(found, int) else 0


def default_memory(cluster: Cluster, partition: Record, gpus: int, cpus: int, jobs: int = 1) -> int:
    """What jobs that name no memory take of a node, with these GPUs and CPUs between them. 0 is all of it."""
    return (
        memory_setting(cluster, partition, "def_mem_per_gpu", "DefMemPerGPU") * gpus
        or (partition.number("def_mem_per_node") or 0) * jobs
        or memory_setting(cluster, partition, "def_mem_per_cpu", "DefMemPerCPU") * cpus
        or memory_setting(cluster, partition, "def_mem_per_node", "DefMemPerNode") * jobs
    )
