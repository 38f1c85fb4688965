"""Idle GPUs on nodes whose CPUs or memory are all taken."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.hostlist import compress
from ..cluster.jobs import jobs_by_node
from ..cluster.model import Cluster
from ..pending.stranded import culprits, shortage, stranded_gpus
from ..prose import count
from .model import Finding, Rule

_SHORTAGES = {
    "cpu": ("CPU", "Keep CPU-only jobs to a partition with max_cpus_per_node below the node's CPUs"),
    "mem": ("memory", "Set max_mem_per_cpu to the node's memory divided by its CPUs"),
}


def check(cluster: Cluster) -> Iterator[Finding]:
    stranded = cluster.derive(stranded_gpus)
    for tres, (resource, remedy) in _SHORTAGES.items():
        names = [name for name in stranded if shortage(cluster.nodes[name]) == tres]
        if not names:
            continue
        on_node = cluster.derive(jobs_by_node)
        jobs = {job.id: job for name in names for job in on_node.get(name, ())}
        partitions = {
            name for name, record in cluster.partitions.items() if not stranded.keys().isdisjoint(record.words("nodes"))
        }
        waiting = sum(
            job.count
            for job in cluster.jobs
            if job.pending and "gres/gpu" in job.tres and job.reason in ("Resources", "Priority")
            if not partitions.isdisjoint(job.partitions)
        )
        yield RULE.finding(
            f"nodes out of {resource}",
            f"{count(sum(stranded[name] for name in names), 'idle GPU')} on {compress(names)} can't be used, as no "
            f"{resource} is left beside them. Held by {culprits(jobs.values(), tres) or 'jobs that have just ended'}. "
            f"GPU jobs waiting for those partitions: {waiting:,}.",
            f"{remedy}, and ask GPU users to take no more than their share of a node.",
            severity=None if waiting else "note",
        )


RULE = Rule(
    id="gpus-stranded",
    area="GRES",
    severity="warning",
    summary="GPUs are idle on a node with no CPU, or under 1G of memory, left. It is a note while no GPU job waits.",
    wrong="`sbatch --gres=gpu:1 --cpus-per-task=32` on a node with 8 GPUs and 32 CPUs.",
    right="`sbatch --gres=gpu:1 --cpus-per-task=4`",
    check=check,
)
