"""Keys that are set twice."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.conf import Setting, known_key
from ..cluster.model import Cluster
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    for settings in cluster.disk.repeated.values():
        *losers, winner = settings
        places = ", ".join(str(setting.location) for setting in losers[:5])
        yield _finding(f"config {known_key(winner.key)}", settings, f"{winner.key} is also set at {places}")
    for kind, key in (("node", "nodename"), ("partition", "partitionname")):
        for record in cluster.disk.records(key):
            for settings in record.repeated():
                yield _finding(f"{kind} {record.line.value}", settings, f"{settings[-1].key} is repeated on the line")


def _finding(subject: str, settings: list[Setting], where: str) -> Finding:
    same = len({setting.value for setting in settings}) == 1
    effect = (
        "The values agree, but an edit to any but the last" if same else "Slurm doesn't merge them: all but the last"
    )
    return RULE.finding(
        subject,
        f"{where}. {effect}, at {settings[-1].location}, has no effect.",
        "Keep one, with the value that you mean.",
        at=settings[-1].location,
        severity="note" if same else None,
    )


RULE = Rule(
    id="config-repeated-key",
    area="Config",
    severity="warning",
    summary="A key is set more than once. The last wins, with no merging, and only the controller's log says so.",
    wrong="`SchedulerParameters=bf_continue`, and later `SchedulerParameters=bf_window=2880`",
    right="`SchedulerParameters=bf_continue,bf_window=2880`",
    check=check,
)
