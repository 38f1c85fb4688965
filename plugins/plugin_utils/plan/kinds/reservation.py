"""A reservation in the controller."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from ...cluster.model import Cluster
from ...cluster.pools import free_name, split_name
from ...cluster.record import Record
from ...cluster.reservation_times import is_over, same_end, same_start
from ...cluster.reservations import OUTPUT_FLAGS, RESERVATION, RESERVATIONS, is_floating
from ..kind import Kind
from ..model import Change, Phase, Precondition, Step, command
from ..reservations.commands import creation, deletion, needs_replacing, updates
from ..transition import Transition

if TYPE_CHECKING:
    from ..draft import Draft

_TIMES = ("start", "end", "duration", "offset")


class ReservationKind(Kind):
    table = RESERVATION
    reads = (RESERVATIONS,)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.reservations.get(name)

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        found, wanted = self.current(cluster, change.name), change.after
        if found is None or wanted is None:
            return found is None and (wanted is None or is_over(cluster, wanted))
        fields = set(change.fields) - set(_TIMES) - _left_to_slurm(wanted)
        timely = set(change.fields).isdisjoint(_TIMES) or (
            same_start(cluster, found, wanted) and same_end(cluster, found, wanted)
        )
        return timely and all(found.get(name) == wanted.get(name) for name in fields)

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        """A pool's new reservations come before its old ones go. Any other that goes first makes room."""
        leaving_partition = {change.owner for change in transition.of_kind("partition") if change.after is None}
        for change in sorted(changes, key=_turn):
            # Before the reconfigure that lifts the cap which has kept these GPUs so far.
            early = change.owner and change.owner in leaving_partition and change.after is not None
            for argv in _commands(transition.before, change):
                gone = "reservation is invalid" if argv[1] == "delete" else None
                step = command(Phase.ACCOUNTS if early else Phase.RESERVATIONS, [change.subject], *argv, tolerate=gone)
                # After a reconfigure, nodes count as busy until they have answered.
                yield replace(step, action={**step.action, "retry": "nodes are busy"})

    def preconditions(self, changes: Sequence[Change]) -> Iterator[Precondition]:
        names = "|".join(re.escape(change.name) for change in changes)
        pattern = rf"^ReservationName=({names}) StartTime=.*? (Flags=\S*).*? (Users=.*?) State="
        yield Precondition("A reservation in the plan", RESERVATIONS, pattern)

    def show(self, name: str, record: Record) -> dict[str, Any]:
        flags = [flag for flag in record.words("flags") if flag not in OUTPUT_FLAGS]
        shown = self.table.show(record.with_values({"flags": flags}))
        for field in shown.keys() & {"start", "end"}:
            shown[field] = datetime.fromtimestamp(shown[field], timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        return shown | ({"nodes": "ALL"} if "ALL_NODES" in record.words("flags") else {})

    def reviewed(self, change: Change) -> object:
        """What stands already has a start that moves if it recurs, and a staging one follows the jobs."""
        staging = split_name(change.name)[1] == "stage"
        moving = ["start"] if staging or "start" not in change.fields else []
        before = change.before and change.before.with_values({"start": None})
        return [before, change.after and change.after.with_values(dict.fromkeys(moving))]

    def undo(self, draft: Draft, change: Change) -> None:
        cluster, back = draft.cluster, change.reversed()
        for name, record in leftover_swaps(cluster, change.name).items():
            draft.add(Change("reservation", name, record, None, change.item))
        if split_name(change.name)[1] == "swap" or self.is_at(cluster, back):
            return
        found = self.current(cluster, change.name)
        if not (self.is_at(cluster, change) or draft.interrupted):
            draft.refuse(change.subject, "Someone has changed it since that run, and undoing would overwrite that.")
        elif back.after is None or (found is None and change.after is not None and is_over(cluster, back.after)):
            draft.add(replace(back, before=found, after=None))
        else:
            restored = (
                found.with_values({name: back.after.get(name) for name in change.fields}) if found else back.after
            )
            draft.add(replace(back, before=found, after=None if is_over(cluster, restored) else restored))


def leftover_swaps(cluster: Cluster, name: str) -> dict[str, Record]:
    """What stood in for a reservation while an interrupted run replaced it."""
    return {other: record for other, record in cluster.reservations.items() if split_name(other) == (name, "swap")}


def _left_to_slurm(record: Record) -> set[str]:
    """The fields that Slurm fills in itself."""
    flags = record.words("flags")
    chosen = {name for name in ("node_count", "partition") if name not in record}
    if "SPEC_NODES" not in flags:
        chosen.add("nodes")
    elif "ALL_NODES" in flags or "PART_NODES" in flags:
        chosen |= {"nodes", "node_count"}
    return chosen | ({"core_count"} if "tres" in record and "core_count" not in record else set())


def _turn(change: Change) -> int:
    if change.after is None:
        return 3 if change.owner else 0
    return 1 if (change.before is None) == bool(change.owner) else 2


def _commands(cluster: Cluster, change: Change) -> list[list[str]]:
    name, old, new = change.name, change.before, change.after
    if new is None:
        return [deletion(name)]
    if old is None:
        return [creation(cluster, name, new)]
    if not needs_replacing(cluster, old, new):
        return list(updates(cluster, name, old, new))
    replacement = [deletion(name), creation(cluster, name, new)]
    if not is_floating(new) and ("SPEC_NODES" not in new.words("flags") or new.keys() & {"licenses", "burst_buffer"}):
        return replacement  # a twin would be given other nodes, or take the licences twice
    # Slurm can't rename, so a twin holds the nodes meanwhile. No job may be drawn into it.
    twin = free_name(name, "swap", cluster.reservations)
    flags = sorted({*new.words("flags"), "OVERLAP"} - {"MAGNETIC"})
    return [creation(cluster, twin, new.with_values({"flags": flags})), *replacement, deletion(twin)]


KIND = ReservationKind()
