"""A QOS in slurmdbd."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ...cluster.model import Cluster
from ...cluster.qos import DESCRIPTIONS, LIMITS, QOS
from ...cluster.record import Record, differing
from ..kind import Kind
from ..limit_order import before_reconfigure
from ..model import Change, Phase, Precondition, Step, command
from ..transition import Transition

SACCTMGR = ("sacctmgr", "--immediate")


def blank(name: str) -> Record:
    """A QOS as `sacctmgr add qos` makes it."""
    return QOS.defaults.with_values({"description": name})


class QosKind(Kind):
    table = QOS
    reads = (LIMITS, DESCRIPTIONS)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.qos.get(name)

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        final = {change.name: change.after for change in changes if change.after is not None}
        start = {change.name: change.before or blank(change.name) for change in changes if change.name in final}
        if new := [change.name for change in changes if change.before is None]:
            yield command(Phase.CREATE_QOS, _subjects(new), *SACCTMGR, "add", "qos", ",".join(new))
        # Slurm refuses a preemption loop even for a moment, so links are removed before any is added.
        unlinked = {
            name: old.with_values({"preempt": sorted(set(old.words("preempt")) & set(final[name].words("preempt")))})
            for name, old in start.items()
        }
        early = {name: before_reconfigure(start[name], record, transition) for name, record in final.items()}
        yield from _modify(Phase.SET_QOS, start, unlinked)
        yield from _modify(Phase.SET_QOS, unlinked, early)
        yield from _modify(Phase.LATE_LIMITS, early, final)
        if gone := [change.name for change in changes if change.after is None]:
            yield command(
                Phase.DELETE_QOS, _subjects(gone), *SACCTMGR, "delete", "qos", "where", f"name={','.join(gone)}"
            )

    def preconditions(self, changes: Sequence[Change]) -> Iterator[Precondition]:
        names = "|".join(re.escape(change.name) for change in changes)
        yield Precondition("A QOS in the plan", LIMITS, rf"^(?:{names})\|.*")


def _modify(phase: Phase, old: Mapping[str, Record], new: Mapping[str, Record]) -> Iterator[Step]:
    """Each write costs a commit, so QOS that get the same values share one command."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, record in new.items():
        fields = sorted(differing(old[name], record))
        values = tuple(QOS[field].assignment(old[name].get(field), record.get(field)) for field in fields)
        if values:
            groups.setdefault(values, []).append(name)
    for values, names in groups.items():
        where = f"name={','.join(names)}"
        yield command(phase, _subjects(names), *SACCTMGR, "modify", "qos", "where", where, "set", *values)


def _subjects(names: list[str]) -> list[str]:
    return [f"qos {name}" for name in names]


KIND = QosKind()
