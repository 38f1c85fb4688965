"""Slurm accepts a reservation of GPUs from 23.11, and honours it from 25.05.3."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.reservations import reserved_gpus
from ..cluster.versions import show_version
from ..prose import count
from ._pools import gpu_reservations, pool_policy, whole_node_caution
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for name, record in gpu_reservations(cluster).items():
        if cluster.can("gpu_reservations_work"):
            return
        policy = pool_policy(cluster, name, record)
        yield RULE.finding(
            f"reservation {name}",
            f"It reserves {count(reserved_gpus(record)[0], 'GPU')} on {compress(record.words('nodes'))}, which Slurm "
            f"{show_version(cluster.version or ())} gets wrong. With typed GPUs it blocks every GPU job there or "
            "reserves nothing; with untyped ones, short jobs starve whenever a long job waits. Fixed in 25.05.3.",
            "" if policy else "Reserve whole nodes, or upgrade to 26.05.",
            policy=policy,
            caution=whole_node_caution(cluster, record),
        )


RULE = Rule(
    id="gpu-reservation-broken",
    area="Pools",
    severity="error",
    summary="A reservation holds GPUs on a Slurm before 25.05.3, where that blocks jobs or reserves nothing.",
    wrong="`TRESPerNode=gres/gpu=2 Flags=TIME_FLOAT` on 24.11.",
    right="A floating reservation of whole nodes: `short_pools.NAME.node_count: 1`.",
    check=check,
)
