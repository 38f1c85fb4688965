"""Backfill pauses to release its locks, and by default gives up the cycle if anything changed meanwhile."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.backfill import backfill_runs, backfill_statistics
from ..cluster.model import Cluster
from ._backfill import KEY, parameter
from ._places import where
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if not backfill_runs(cluster) or cluster.scheduler["bf_continue"]:
        return
    pause = parameter(cluster, "bf_yield_interval") / 1e6
    evidence = _evidence(cluster, pause)
    yield RULE.finding(
        "backfill bf_continue",
        f"bf_continue is unset, so a cycle that lasts over {pause:g} s starts again from the top whenever a job or "
        f"node changes, and may never reach the end of the queue. {evidence or 'No such cycle was seen.'}",
        policy={"backfill": {"bf_continue": True}},
        at=where(cluster, KEY),
        severity="warning" if evidence else "note",
    )


def _evidence(cluster: Cluster, pause: float) -> str:
    statistics = cluster.derive(backfill_statistics)
    if statistics.state_changes:
        return f"That ended {statistics.state_changes:,} of today's {statistics.cycles:,} cycles."
    return f"Today's longest took {statistics.longest_cycle:.3g} s." if statistics.longest_cycle > pause else ""


RULE = Rule(
    id="backfill-continue",
    area="Backfill",
    severity="warning",
    summary="Without `bf_continue`, long backfill cycles restart and miss the end of the queue. "
    "It is a note until `sdiag` shows such a cycle.",
    wrong="`SchedulerParameters=bf_window=20160`",
    right="`SchedulerParameters=bf_window=20160,bf_continue`",
    check=check,
)
