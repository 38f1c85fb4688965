"""A QOS in slurmdbd."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ...cluster.model import Cluster
from ...cluster.qos import DESCRIPTIONS, LIMITS, QOS
from ...cluster.record import Record, Value, differing
from ..draft import Draft
from ..kind import CHANGED_SINCE, Kind
from ..limit_order import LimitOrder, less_stand_ins
from ..model import Change, Phase, Precondition, Step
from ..sacctmgr import LOAD_ABOVE, Assignments, assignments, grouped, load, load_line, naming, sacctmgr
from ..transition import Transition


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
            yield sacctmgr(Phase.CREATE_QOS, _subjects(new), "add", "qos", ",".join(new))
        # Slurm refuses a preemption loop even for a moment, so links are removed before any is added.
        unlinked = {
            name: old.with_values({"preempt": sorted(set(old.words("preempt")) & set(final[name].words("preempt")))})
            for name, old in start.items()
        }
        order, staying = LimitOrder(transition), [change for change in changes if change.name in final]
        early = {change.name: order.early(change, start[change.name]) for change in staying}
        middle = {change.name: order.middle(change, early[change.name]) for change in staying}
        yield from _modify(Phase.SET_QOS, start, unlinked, transition.before)
        yield from _modify(Phase.SET_QOS, unlinked, early, transition.before)
        yield from _modify(Phase.LIMIT_ORDER, early, middle, transition.before)
        yield from _modify(Phase.LATE_LIMITS, middle, final, transition.before)
        if gone := [change.name for change in changes if change.after is None]:
            yield sacctmgr(Phase.DELETE_QOS, _subjects(gone), "delete", "qos", "where", naming("name", gone))

    def preconditions(self, changes: Sequence[Change]) -> Iterator[Precondition]:
        names = "|".join(re.escape(change.name) for change in changes)
        yield Precondition("A QOS in the plan", LIMITS, rf"^(?:{names})\|.*")

    def undo(self, draft: Draft, change: Change) -> None:
        """Every field of a new QOS is the run's, and even an interrupted run leaves only its own values."""
        found, old, new = self.current(draft.cluster, change.name), change.before or blank(change.name), change.after
        if found and new and not draft.automatic:
            fields = change.fields if change.before else differing(found, new)
            own = less_stand_ins(found) if draft.interrupted else found
            if not all(_is_between(own.get(name), old.get(name), new.get(name)) for name in fields):
                draft.refuse(change.subject, CHANGED_SINCE)
                return
        super().undo(draft, change)


def _is_between(value: Value, *ends: Value) -> bool:
    """A list or a set of caps can be changed in two steps."""
    if any(isinstance(end, (list, dict)) for end in ends):
        return _parts(value) <= set().union(*map(_parts, ends))
    return value in ends


def _parts(value: Value) -> set[object]:
    return set(value.items() if isinstance(value, dict) else value if isinstance(value, list) else ())


def _modify(phase: Phase, old: Mapping[str, Record], new: Mapping[str, Record], cluster: Cluster) -> list[Step]:
    updates = {name: values for name, record in new.items() if (values := assignments(QOS, old[name], record))}
    steps = _commands(phase, updates)
    if len(steps) <= LOAD_ABOVE or not cluster.can("load_qos") or not cluster.associations:
        return steps
    # A load file passes over an empty value, and over a change to Preempt alone.
    rest = {n: own for n, own in updates.items() if any(v.endswith("=") or v.startswith("Preempt=") for v in own)}
    lines = {name: load_line("QOS", name, values) for name, values in updates.items() if name not in rest}
    bulk = load(phase, _subjects([*lines]), [*lines.values(), load_line("Cluster", cluster.name)], cluster)
    return [bulk, *_commands(phase, rest)] if bulk and lines else steps


def _commands(phase: Phase, updates: Mapping[str, Assignments]) -> list[Step]:
    return [
        sacctmgr(phase, _subjects(names), "modify", "qos", "where", naming("name", names), "set", *values)
        for values, names in grouped((values, name) for name, values in updates.items())
    ]


def _subjects(names: list[str]) -> list[str]:
    return [f"qos {name}" for name in names]


KIND = QosKind()
