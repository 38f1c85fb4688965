"""A job that names no time limit gets the longest that it could have, and backfill has to believe it."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..ceilings.report import submit_plugins
from ..cluster.backfill import backfill_runs
from ..cluster.model import Cluster
from ..cluster.units import HOUR, show_time
from ._backfill import route_times, time_limits
from ._places import where_partition
from .model import Finding, Rule

_SUGGESTED = 4 * HOUR
_HARMLESS = 12 * HOUR


def check(cluster: Cluster) -> Iterator[Finding]:
    if "require_timelimit" in (cluster.setting("JobSubmitPlugins") or ""):
        return
    for name, longest in cluster.derive(time_limits).items():
        default, max_time = (cluster.partitions[name].number(field) for field in ("default_time", "max_time"))
        if default and max_time and default > max_time:
            yield RULE.finding(
                f"partition {name}",
                f"DefaultTime is {show_time(default)}, above MaxTime, {show_time(max_time)}, so a job that names no "
                "time limit gets one that the partition doesn't allow.",
                policy={"partitions": {name: {"default_time": show_time(max_time)}}},
                at=where_partition(cluster, name),
            )
        elif default is None and longest > _HARMLESS and backfill_runs(cluster):
            yield _unset(cluster, name, longest)


def _unset(cluster: Cluster, name: str, longest: float) -> Finding:
    gets = "no limit" if longest == math.inf else show_time(int(longest))
    # A DefaultTime above a QOS's MaxWall would strand its jobs that name no time.
    suggested = int(min([_SUGGESTED, *filter(None, cluster.derive(route_times).get(name, ()))]))
    return RULE.finding(
        f"partition {name}",
        f"It has no DefaultTime, so a job without --time gets {gets}. Such a job fits no gap, and pushes the planned "
        "start of every job behind it that far out.",
        policy={"partitions": {name: {"default_time": show_time(suggested)}}},
        caution=f"New jobs that name no time limit will be ended after {show_time(suggested)}: tell users first.",
        at=where_partition(cluster, name),
        severity="note" if submit_plugins(cluster) else None,
    )


RULE = Rule(
    id="no-default-time",
    area="Backfill",
    severity="warning",
    summary="A partition that allows jobs of over 12 hours has no DefaultTime, or a partition's is above its MaxTime.",
    wrong="`PartitionName=gpu MaxTime=14-00:00:00`",
    right="`PartitionName=gpu MaxTime=14-00:00:00 DefaultTime=04:00:00`",
    check=check,
)
