"""Plans the `backfill` section."""

from __future__ import annotations

from ...cluster.scheduler import SCHEDULER, effective_parameters, normal_value
from ...policy.objects import Wants, require_version
from ...policy.wants import is_null
from ..draft import Draft
from ..kinds.config import valued
from ..model import Change

# Unset, these take another token's value.
_FOLLOWS = {"bf_max_time": "bf_interval", "bf_node_space_size": "bf_max_job_test"}


def plan(draft: Draft, wants: Wants) -> None:
    cluster = draft.cluster
    require_version(SCHEDULER, wants, cluster.version)
    for name in sorted(wants, key=lambda name: name in _FOLLOWS):
        in_file = effective_parameters(draft.conf.value("SchedulerParameters"))
        live = cluster.scheduler.get(name)
        want = wants[name].inheriting(in_file.get(_FOLLOWS.get(name, "")))
        wanted = normal_value(SCHEDULER[name], want.resolve(live))
        before = live if live != wanted else in_file.get(name)
        draft.propose(Change("backfill", name, valued(before), valued(wanted), cleared=["value"] * is_null(want)))
    scheduler = draft.projected.setting("SchedulerType") or "sched/backfill"
    if "backfill" not in scheduler.lower() and any(name.startswith("bf_") for name in wants):
        draft.wait(
            "config SchedulerType",
            f"The bf_ tokens do nothing under {scheduler}.",
            "Set SchedulerType=sched/backfill in slurm.conf, and restart slurmctld.",
        )
