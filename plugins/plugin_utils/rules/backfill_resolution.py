"""The grain of backfill's plan must suit both its window and the shortest jobs."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.backfill import backfill_runs, backfill_statistics
from ..cluster.model import Cluster
from ..cluster.units import show_time
from ._backfill import KEY, STEPS, coarsest_resolution, parameter, recommended_window, resolution_for, time_limits
from ._places import where
from .model import Finding, Rule

# Two weeks at Slurm's default resolution. Up to here, a fine grain is a fault only if backfill struggles.
_TOLERATED_STEPS = 20160


def check(cluster: Cluster) -> Iterator[Finding]:
    if not backfill_runs(cluster):
        return
    resolution = parameter(cluster, "bf_resolution")
    wanted = resolution_for(cluster, recommended_window(cluster))
    if resolution > coarsest_resolution(cluster):
        message, bound = _too_coarse(cluster, resolution), "max"
    else:
        message, bound = _too_fine(cluster, resolution) if resolution < wanted else "", "min"
    if message:
        policy = {"backfill": {"bf_resolution": {bound: show_time(wanted)}}}
        yield RULE.finding("backfill bf_resolution", message, policy=policy, at=where(cluster, KEY))


def _too_coarse(cluster: Cluster, resolution: int) -> str:
    short = [(limit, name) for name, limit in cluster.derive(time_limits).items() if limit < 2 * resolution]
    beside = f" Jobs in {min(short)[1]} run for {show_time(int(min(short)[0]))} at most." if short else ""
    return f"Backfill plans in steps of {show_time(resolution)}, so it misses the gaps that short jobs fit.{beside}"


def _too_fine(cluster: Cluster, resolution: int) -> str:
    window, statistics = parameter(cluster, "bf_window"), cluster.derive(backfill_statistics)
    allowed = parameter(cluster, "bf_max_time") or parameter(cluster, "bf_interval")
    struggles = statistics.timeouts or statistics.full_tables or statistics.mean_cycle > allowed / 2
    if window / resolution <= (STEPS if struggles else _TOLERATED_STEPS):
        return ""
    cost = f" A cycle takes {statistics.mean_cycle:.1f} s of the {allowed} s that it may." if struggles else ""
    return (
        f"A window of {show_time(window)} in steps of {show_time(resolution)} makes {window // resolution:,} steps, "
        f"so on a busy day backfill gets through little of the queue.{cost}"
    )


RULE = Rule(
    id="backfill-resolution",
    area="Backfill",
    severity="warning",
    summary="`bf_resolution` is too fine for `bf_window`, or too coarse for the shortest time limit.",
    wrong="`bf_window=43200` with the default resolution of 60 s.",
    right="`bf_window=43200,bf_resolution=600`",
    check=check,
)
