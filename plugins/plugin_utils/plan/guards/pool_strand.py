"""Queued jobs that a floating or recurring reservation would keep from ever starting, such as long whole-node ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...cluster.reservations import is_floating, is_whole_nodes, recurrence
from ...prose import count, some
from ..model import Change, Risk
from ..transition import Transition

_CAUSES = ("short-pool", "recurring-reservation")


def check(transition: Transition) -> Iterator[Risk]:
    changes = [
        c for c in transition.of_kind("reservation") if c.after and (is_floating(c.after) or recurrence(c.after))
    ]
    yield from _in_exclusive_partitions(transition, changes)
    queued = [job for job in transition.before.jobs if job.pending] if changes else []
    if not queued:
        return
    from ...pending.judge import Judge

    before, after = Judge(transition.before), Judge(transition.after)
    stranded = []
    reasons: dict[str, None] = {}
    for job in queued:
        request = before.request(job)
        new = [obstacle.message for obstacle in after.obstacles(request) if obstacle.cause in _CAUSES]
        if new and all(obstacle.verdict != "never" for obstacle in before.obstacles(request)):
            stranded.append(job)
            reasons[new[0]] = None
    if stranded:
        yield Risk(
            "strand_jobs",
            [change.subject for change in changes],
            f"{count(sum(job.count for job in stranded), 'queued job')} could run nowhere afterwards. "
            + some(reasons, 3, " "),
            jobs=[job.id for job in stranded],
            users=sorted({job.user for job in stranded}),
        )


def _in_exclusive_partitions(transition: Transition, changes: Sequence[Change]) -> Iterator[Risk]:
    """Every job there wants whole nodes, so a few GPUs kept on each node shut out all long jobs, queued or not."""
    partial = {c.subject: c.after for c in changes if c.after and not is_whole_nodes(c.after)}
    held = {node for record in partial.values() for node in record.words("nodes")}
    for name, partition in transition.after.partitions.items() if held else ():
        nodes = set(partition.words("nodes"))
        if partition.get("over_subscribe") == "EXCLUSIVE" and nodes and nodes <= held:
            message = f"Jobs in {name} get whole nodes, so no long job could run there again. Keep whole nodes instead."
            yield Risk("strand_jobs", list(partial), message)
