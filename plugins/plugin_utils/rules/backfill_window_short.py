"""Backfill protects only the starts that fall inside its window."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..cluster.backfill import backfill_runs
from ..cluster.model import Cluster
from ..cluster.units import show_time
from ..prose import count, some
from ._backfill import KEY, LONGEST_WINDOW, needed_windows, parameter, recommended_window, resolution_for, time_limits
from ._places import where
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    window = parameter(cluster, "bf_window")
    if not backfill_runs(cluster) or window >= LONGEST_WINDOW:
        return
    limits = cluster.derive(time_limits)
    longer = sorted(
        (name for name, needed in cluster.derive(needed_windows).items() if needed > window), key=limits.__getitem__
    )
    unlimited = [name for name, limit in limits.items() if limit == math.inf]
    if not longer and not unlimited:
        return
    wanted = recommended_window(cluster) if longer else LONGEST_WINDOW
    fix = {"bf_window": {"min": show_time(wanted)}}
    if (resolution := resolution_for(cluster, wanted)) > parameter(cluster, "bf_resolution"):
        fix["bf_resolution"] = {"min": show_time(resolution)}
    spans = (
        f"{'without limit' if name in unlimited else 'for ' + show_time(int(limits[name]))} in {name}"
        for name in reversed(longer or unlimited)
    )
    yield RULE.finding(
        "backfill bf_window",
        f"Backfill plans {show_time(window)} ahead, and jobs can run {some(spans, 3)}. A large job that must wait "
        f"longer than the window gets no reservation, so smaller jobs keep taking its nodes.{_beyond(cluster, window)}",
        policy={"backfill": fix},
        at=where(cluster, KEY),
        severity="warning" if longer else "note",
    )


def _beyond(cluster: Cluster, window: int) -> str:
    jobs = () if cluster.offline else cluster.jobs
    late = sum(job.running and (job.end or math.inf) > cluster.now + window for job in jobs)
    return f" {count(late, 'running job')} may end beyond it." if late else ""


RULE = Rule(
    id="backfill-window-short",
    area="Backfill",
    severity="warning",
    summary="`bf_window` is shorter than the longest time limit that a job can really get, so large jobs starve.",
    wrong="`MaxTime=14-00:00:00`, and the default `bf_window` of one day.",
    right="`SchedulerParameters=bf_window=20160,bf_resolution=300`",
    check=check,
)
