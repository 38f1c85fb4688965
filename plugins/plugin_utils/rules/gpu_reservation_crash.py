"""A reservation's GRES are stored by node index, and slurmctld reads past them once there are more nodes."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.model import Cluster
from ..cluster.versions import show_version
from ._pools import gpu_reservations, pool_policy, whole_node_caution
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for name, record in gpu_reservations(cluster).items():
        if cluster.can("gpu_reservations_survive_new_nodes"):
            return
        policy = pool_policy(cluster, name, record)
        yield RULE.finding(
            f"reservation {name}",
            f"While it holds GPUs, adding nodes and reconfiguring crashes slurmctld "
            f"{show_version(cluster.version or ())} at the next GPU job. Fixed in 26.05.",
            "" if policy else "Delete it before you add nodes, and create it again afterwards; or upgrade to 26.05.",
            policy=policy,
            caution=whole_node_caution(cluster, record),
        )


RULE = Rule(
    id="gpu-reservation-crash",
    area="Pools",
    severity="warning",
    summary="A reservation holds GPUs on a Slurm before 26.05, where adding nodes then crashes slurmctld.",
    wrong="`TRESPerNode=gres/gpu=2` on 25.11.",
    right="A reservation of whole nodes, or Slurm 26.05.",
    check=check,
)
