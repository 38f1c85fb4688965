"""Slurm holds jobs only to limits on a TRES that it counts."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.hardware import GPU, gpu_partitions
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import some
from ._caps import show, stored_gpu_limits
from ._places import where
from .model import Finding, Rule

KEY = "AccountingStorageTRES"


def check(cluster: Cluster) -> Iterator[Finding]:
    partitions = cluster.derive(gpu_partitions) if cluster.has_database else {}
    if not partitions:
        return
    # A QOS is shared between clusters, so a cap on a type that this one lacks may be meant for another.
    present = {GPU}.union(*(partition.by_type for partition in partitions.values()))
    limits = [] if cluster.offline else cluster.derive(stored_gpu_limits)
    idle = [limit for limit in limits if limit.tres in present - cluster.tracked_tres]
    if missing := sorted(({GPU} | {limit.tres for limit in idle}) - cluster.tracked_tres):
        yield RULE.finding(
            f"config {KEY}",
            f"{KEY} lacks {', '.join(missing)}, so {_consequence(idle)}.",
            policy={"config": {KEY: [f"+{name}" for name in missing]}},
            caution="These caps will start to hold jobs back." if idle else "",
            at=where(cluster, KEY),
            severity="error" if idle else "warning",
        )


def _consequence(idle: list[Limit]) -> str:
    if not idle:
        return "GPUs can't be capped, and their use is missing from accounting and fair share"
    return f"sacctmgr shows caps that stop nobody: {some((f'{limit.holder} {show(limit)}' for limit in idle), 3)}"


RULE = Rule(
    id="gpu-tres-untracked",
    area="Caps",
    severity="error",
    summary="A GPU cap is on a TRES that the cluster doesn't track. Untracked GPUs with no cap are a warning.",
    wrong="`MaxTRESPerUser=gres/gpu=4`, and no `AccountingStorageTRES` in slurm.conf.",
    right="`AccountingStorageTRES=gres/gpu,gres/gpu:h100`",
    check=check,
)
