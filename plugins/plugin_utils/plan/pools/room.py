"""When running jobs leave room on a node, going by their time limits."""

from __future__ import annotations

from ...cluster.gpus import gpu_tres
from ...cluster.jobs import Job
from ...cluster.model import Cluster
from ...cluster.nodes import Node
from ...cluster.record import Record
from ...cluster.reservations import YEAR
from ...cluster.selection import default_memory, schedules_memory

_NOT_FOR_RESERVING = frozenset({"NOT_RESPONDING", "UNKNOWN", "REBOOT_ISSUED", "POWERING_DOWN"})


def can_reserve(node: Node) -> bool:
    """Slurm reserves GPUs only on a node that could start a job."""
    return node.in_service and node.state.isdisjoint(_NOT_FOR_RESERVING)


def end_of(job: Job) -> int:
    return job.end or (job.start or 0) + YEAR


def holders_by_node(cluster: Cluster) -> dict[str, list[tuple[Job, int]]]:
    """Each with its number of nodes, the first to end first."""
    found: dict[str, list[tuple[Job, int]]] = {}
    for job in sorted((job for job in cluster.jobs if job.running), key=end_of):
        nodes = job.nodes
        for name in nodes:
            found.setdefault(name, []).append((job, len(nodes)))
    return found


def empty_at(cluster: Cluster, node: str) -> int:
    jobs = cluster.derive(holders_by_node).get(node)
    return end_of(jobs[-1][0]) if jobs else 0


def room_at(cluster: Cluster, name: str, gpus: int, gpu_type: str | None, cores: int, partition: str) -> int:
    """When that much is free; 0 if it is now. A job whose GPUs aren't counted frees them when the node empties."""
    node = cluster.nodes.get(name)
    if node is None:
        return 0
    gpu_type = gpu_type if len(node.gpu_types) > 1 else None
    tres = gpu_tres(gpu_type)
    gpus_short = gpus - node.gpus(gpu_type) + node.used_gpus(gpu_type)
    cpus_short = cores * cpus_per_core(cluster, node) - node.cpus + node.used_cpus
    # Slurm tries the reservation as a job with the default memory, though it then reserves none.
    settings = cluster.partitions.get(partition, Record())
    memory = default_memory(cluster, settings, gpus, cores * cpus_per_core(cluster, node)) or node.memory
    memory_short = memory - node.memory + node.used_memory if schedules_memory(cluster) else 0
    moment = 0
    for job, nodes in cluster.derive(holders_by_node).get(name, ()):
        if max(gpus_short, cpus_short, memory_short) <= 0:
            break
        moment = end_of(job)
        gpus_short -= job.tres.get(tres, 0) // nodes
        cpus_short -= job.tres.get("cpu", 0) // nodes
        memory_short -= job.tres.get("mem", 0) // nodes
    return moment


def cpus_per_core(cluster: Cluster, node: Node) -> int:
    """A node whose CPUs= counts cores schedules whole cores, whatever its threads."""
    entry = cluster.conf.nodes.get(node.name) if node.threads_per_core > 1 else None
    per_socket = (entry and entry.value("CoresPerSocket")) or ""
    if per_socket.isdecimal() and node.cpus <= node.sockets * int(per_socket):
        return 1
    return node.threads_per_core
