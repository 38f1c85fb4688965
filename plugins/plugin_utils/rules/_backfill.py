"""What the rules about backfill share, so that the values which they recommend fit together."""

from __future__ import annotations

import math

from ..ceilings.rights import all_rights, open_partitions
from ..cluster.model import Cluster
from ..cluster.units import DAY

KEY = "SchedulerParameters"
LONGEST_WINDOW = 30 * DAY
# The steps in a window that are worth planning: 14 days at 300 s, or 30 days at 600 s.
STEPS = 4320
_RESOLUTIONS = (60, 120, 300, 600)


def parameter(cluster: Cluster, name: str) -> int:
    return cluster.scheduler.number(name) or 0


def time_limits(cluster: Cluster) -> dict[str, float]:
    """The longest that a job can ask for in each open partition, in seconds; infinite if nothing limits it."""
    by_route = cluster.derive(route_times)
    return {name: max(by_route.get(name) or [_max_time(cluster, name)]) for name in cluster.derive(open_partitions)}


def route_times(cluster: Cluster) -> dict[str, set[float]]:
    """By partition, the time limits of the routes into it, where accounting has a say."""
    found: dict[str, set[float]] = {}
    if not cluster.offline and {"limits", "qos"} <= cluster.enforced:
        for route in (route for rights in cluster.derive(all_rights) for route in rights.routes):
            wall = next((limit.amount for limit in route.limits if limit.field == "max_wall"), None)
            overrides = wall and "PartitionTimeLimit" in cluster.qos[route.qos].words("flags")
            max_time = math.inf if overrides else _max_time(cluster, route.partition)
            found.setdefault(route.partition, set()).add(min(wall or math.inf, max_time))
    return found


def _max_time(cluster: Cluster, partition: str) -> float:
    return cluster.partitions[partition].number("max_time") or math.inf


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
