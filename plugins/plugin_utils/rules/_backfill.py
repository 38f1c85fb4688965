"""What the rules about backfill share, so that the values which they recommend fit together."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..ceilings.rights import Route, all_rights, open_partitions
from ..cluster.model import Cluster
from ..cluster.units import DAY

KEY = "SchedulerParameters"
LONGEST_WINDOW = 30 * DAY
# The steps in a window that are worth planning: 14 days at 300 s, or 30 days at 600 s.
STEPS = 4320
_RESOLUTIONS = (60, 120, 300, 600)


def backfill_runs(cluster: Cluster) -> bool:
    return "backfill" in (cluster.setting("SchedulerType") or "backfill").lower() and "bf_interval" in cluster.scheduler


def parameter(cluster: Cluster, name: str) -> int:
    return cluster.scheduler.number(name) or 0


def time_limits(cluster: Cluster) -> dict[str, float]:
    """The longest that a job can ask for in each open partition, in seconds; infinite if nothing limits it."""
    limits = {name: cluster.partitions[name].number("max_time") or math.inf for name in cluster.derive(open_partitions)}
    if cluster.offline or not {"limits", "qos"} <= cluster.enforced:
        return limits
    by_route: dict[str, float] = {}
    for route in _routes(cluster):
        longest = _longest(cluster, route, limits[route.partition])
        by_route[route.partition] = max(by_route.get(route.partition, 0), longest)
    return limits | by_route


def _routes(cluster: Cluster) -> Iterator[Route]:
    return (route for rights in cluster.derive(all_rights) for route in rights.routes)


def _longest(cluster: Cluster, route: Route, max_time: float) -> float:
    wall = next((limit.amount for limit in route.limits if limit.field == "max_wall"), math.inf)
    return wall if "PartitionTimeLimit" in cluster.qos[route.qos].words("flags") else min(wall, max_time)


def coarsest_resolution(cluster: Cluster) -> int:
    """Backfill rounds each planned job out to whole steps, so a step must be small beside the shortest limit."""
    shortest = min(cluster.derive(time_limits).values(), default=math.inf)
    return int(max(60, min(shortest / 2, 1800)))


def resolution_for(cluster: Cluster, window: int) -> int:
    usable = [step for step in _RESOLUTIONS if step <= coarsest_resolution(cluster)]
    return next((step for step in usable if window / step <= STEPS), usable[-1])


def needed_windows(cluster: Cluster) -> dict[str, int]:
    """By partition. Where nothing limits jobs, the longest limit in the queue stands in."""
    limits = cluster.derive(time_limits)
    needed = {name: int(limit) for name, limit in limits.items() if limit < math.inf}
    if len(needed) < len(limits) and not cluster.offline:
        for job in cluster.jobs:
            for name in job.partitions:
                if limits.get(name) == math.inf:
                    needed[name] = max(needed.get(name, 0), job.time_limit or LONGEST_WINDOW)
    return needed


def recommended_window(cluster: Cluster) -> int:
    needed = min(max(cluster.derive(needed_windows).values(), default=0), LONGEST_WINDOW)
    return max(math.ceil(needed / 60) * 60, parameter(cluster, "bf_window"))
