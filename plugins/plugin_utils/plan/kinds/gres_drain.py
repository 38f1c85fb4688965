"""Nodes that are drained until their GPU jobs end. Its name is their host list."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ...cluster.gres.retyping import DRAIN_REASON, drained_by_us
from ...cluster.hostlist import compress, expand
from ...cluster.model import Cluster
from ...cluster.nodes import NODES
from ...cluster.record import Record
from ..gres.changes import DRAINED, SERVING, is_drain
from ..kind import Kind
from ..model import Change, Phase, Precondition, Step, command
from ..transition import Transition

if TYPE_CHECKING:
    from ..draft import Draft


def drain_step(phase: Phase, subjects: Sequence[str], names: Iterable[str]) -> Step:
    target = f"NodeName={compress(names)}"
    return command(phase, subjects, "scontrol", "update", target, "State=DRAIN", f"Reason={DRAIN_REASON}")


def resume_step(subjects: Sequence[str], names: Iterable[str]) -> Step:
    """Unlike RESUME, UNDRAIN leaves a node that has gone down meanwhile as it is."""
    argv = ("scontrol", "update", f"NodeName={compress(names)}", "State=UNDRAIN")
    return command(Phase.FINISH, subjects, *argv)


def drains_unchanged(change: Change) -> Precondition:
    """Or we would overwrite, and later lift, a drain that someone else has just made."""
    names = "|".join(map(re.escape, expand(change.name)))
    return Precondition(f"A drain of {change.name}", NODES, rf"^NodeName=({names}) .* State=\S*DRAIN.* Reason=(.*?) \[")


class DrainKind(Kind):
    reads = (NODES,)

    def current(self, cluster: Cluster, name: str) -> Record:
        return DRAINED if all(drained_by_us(cluster.nodes[node]) for node in expand(name)) else SERVING

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        return all(drained_by_us(cluster.nodes[name]) == is_drain(change) for name in expand(change.name))

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        """The next batch is drained last, once the one before it is back in service."""
        for change in sorted(changes, key=is_drain):
            subjects, names = [change.subject], expand(change.name)
            yield drain_step(Phase.FINISH, subjects, names) if is_drain(change) else resume_step(subjects, names)

    def preconditions(self, changes: Sequence[Change]) -> Iterator[Precondition]:
        return map(drains_unchanged, changes)

    def show(self, name: str, record: Record) -> dict[str, Any]:
        return {"state": record.text("state")}

    def undo(self, draft: Draft, change: Change) -> None:
        """The nodes' reasons, and not the journal, tell `settle_drains` what to resume."""


KIND = DrainKind()
