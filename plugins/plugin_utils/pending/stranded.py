"""Idle GPUs that no job can reach, because their node has no CPU or memory left."""

from __future__ import annotations

from collections.abc import Iterable

from ..cluster.jobs import Job
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.units import show_memory
from ..prose import count, some

LEAST_MEMORY = 1024  # MB; with less, a GPU job can do nothing


def stranded_gpus(cluster: Cluster) -> dict[str, int]:
    """By node, for those that have any."""
    exhausted = (node for node in cluster.nodes.values() if node.used_cpus and node.in_service and shortage(node))
    return {node.name: idle for node in exhausted if (idle := node.gpus() - node.used_gpus()) > 0}


def shortage(node: Node) -> str:
    if node.used_cpus >= node.cpus:
        return "cpu"
    return "mem" if node.memory - node.used_memory < LEAST_MEMORY <= node.used_memory else ""


def culprits(jobs: Iterable[Job], tres: str) -> str:
    """Those that hold the most CPUs or memory for each of their GPUs."""

    def greed(job: Job) -> float:
        return job.tres.get(tres, 0) / (job.tres.get("gres/gpu", 0) + 0.5)

    def holding(job: Job) -> str:
        held = show_memory(job.tres.get("mem", 0)) if tres == "mem" else count(job.tres.get("cpu", 0), "CPU")
        return f"job {job.id} ({job.user}, {held}, {count(job.tres.get('gres/gpu', 0), 'GPU')})"

    return some(map(holding, sorted(jobs, key=greed, reverse=True)), 3)
