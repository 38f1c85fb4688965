"""Whether the backfill scheduler runs, and what sdiag says of it."""

from __future__ import annotations

import re
from typing import NamedTuple

from .model import Cluster
from .settings import BACKFILL_STATISTICS


def backfill_runs(cluster: Cluster) -> bool:
    """bf_interval=-1 switches it off, and reads as unset."""
    return "backfill" in (cluster.setting("SchedulerType") or "backfill").lower() and "bf_interval" in cluster.scheduler


class BackfillStatistics(NamedTuple):
    """Since midnight UTC, or the controller's last start. Before Slurm 23.11 early ends aren't counted."""

    cycles: int = 0
    mean_cycle: float = 0  # seconds
    longest_cycle: float = 0
    last_depth: int = 0
    last_queue: int = 0
    state_changes: int = 0  # cycles that ended early, and why
    full_tables: int = 0
    timeouts: int = 0


def backfill_statistics(cluster: Cluster) -> BackfillStatistics:
    if cluster.offline:
        return BackfillStatistics()
    section = cluster.output(BACKFILL_STATISTICS).partition("\nBackfilling stats")[2].partition("\nLatency")[0]
    found = {label: int(number) for label, number in re.findall(r"^\t([^:\n]+): *(\d+)$", section, re.MULTILINE)}

    def number(start: str) -> int:
        return next((value for label, value in found.items() if label.startswith(start)), 0)

    return BackfillStatistics(
        cycles=number("Total cycles"),
        mean_cycle=number("Mean cycle") / 1e6,
        longest_cycle=number("Max cycle") / 1e6,
        last_depth=number("Last depth cycle"),
        last_queue=number("Last queue length"),
        state_changes=number("System state changed"),
        full_tables=number("Hit table size limit"),
        timeouts=number("Timeout"),
    )
