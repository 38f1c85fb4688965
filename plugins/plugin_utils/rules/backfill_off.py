"""Without backfill, the first job that has to wait holds up its whole partition."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.backfill import backfill_runs
from ..cluster.model import Cluster
from ._backfill import KEY
from ._places import where
from .model import Finding, Rule

_EFFECT = "so jobs start strictly in order, and resources stand idle while a large job waits"


def check(cluster: Cluster) -> Iterator[Finding]:
    if backfill_runs(cluster):
        return
    scheduler = cluster.setting("SchedulerType") or "sched/backfill"
    if "backfill" in scheduler.lower():
        message = f"bf_interval=-1 switches backfill off, {_EFFECT}."
        yield RULE.finding(
            "backfill bf_interval", message, policy={"backfill": {"bf_interval": 30}}, at=where(cluster, KEY)
        )
    else:
        yield RULE.finding(
            "config SchedulerType",
            f"SchedulerType is {scheduler}, {_EFFECT}.",
            "Set SchedulerType=sched/backfill in slurm.conf, and restart slurmctld.",
            at=where(cluster, "SchedulerType"),
        )


RULE = Rule(
    id="backfill-off",
    area="Backfill",
    severity="warning",
    summary="The backfill scheduler doesn't run, so small jobs can't use the gaps that large ones leave.",
    wrong="`SchedulerType=sched/builtin`, or `bf_interval=-1`.",
    right="`SchedulerType=sched/backfill`",
    check=check,
)
