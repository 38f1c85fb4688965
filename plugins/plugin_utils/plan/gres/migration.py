"""Decides which nodes get their new type in this run, which are drained for a later one, and which wait."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ...cluster.gres.hardware import holds_gpus
from ...cluster.gres.retyping import Retyping, closed_by_others, drained_by_us
from ...cluster.hostlist import compress, expand
from ...cluster.model import Cluster
from ..draft import Draft
from ..journal import is_open
from ..kind import kind_of
from ..model import Hold
from .carrying import carry_limits, repair_jobs
from .changes import drain, last_type_changes, resume, retyping_of, type_change
from .preview import Occupancy

MIN_BATCH = 8


class Due(NamedTuple):
    node: str
    item: str  # of the policy
    retyping: Retyping
    on_disk: bool = False  # someone has already edited slurm.conf, and not reconfigured


class Batch(NamedTuple):
    ready: list[str]  # empty, and either closed or to be closed for a moment
    to_drain: list[str]


def migrate(draft: Draft, due: Sequence[Due], batch_size: int | None) -> None:
    cluster = draft.cluster
    waived = set(filter(draft.is_waived, {item.item for item in due}))
    draft.waived += [type_change(names, how, item) for (item, how), names in _groups(due).items() if item in waived]
    due = [item for item in due if item.item not in waived]
    if cluster.offline:
        _propose(draft, due)
        return
    due = _less_manual(draft, due)
    last = last_type_changes(cluster)
    unfinished = last if is_open(cluster.journal) else []
    gentle: list[Due] = []
    harsh: list[Due] = []
    for item in due:
        node = cluster.nodes.get(item.node)
        (harsh if node and item.retyping.disturbs(node) else gentle).append(item)
    batch = choose_batch(cluster, [item.node for item in harsh], batch_size)
    # Other hosts may already hold an unfinished run's files, so that run's nodes go first, and alone.
    ready = {name for change in unfinished for name in expand(change.name)} & set(batch.ready) or set(batch.ready)
    _propose(draft, [*gentle, *(item for item in harsh if item.node in ready)])
    for change in unfinished:
        if "gres_conf" in change.fields:
            draft.propose(change)
    _hold(draft, [item for item in harsh if item.node not in ready], set(batch.to_drain))
    made = [change for change in draft.changes if change.kind == "gres"]
    for change in (*unfinished, *made):
        carry_limits(draft, retyping_of(change), change.item)
    repair_jobs(draft, [*last, *made], {item.node for item in harsh} - ready)


def resume_settled(draft: Draft, names: Iterable[str]) -> None:
    """These nodes have their declared type, so any that we drained is left over from a migration."""
    if drained := [node.name for node in map(draft.cluster.nodes.get, names) if node and drained_by_us(node)]:
        draft.propose(resume(drained))


def choose_batch(cluster: Cluster, names: Collection[str], size: int | None) -> Batch:
    """At no moment are more than `size` nodes out of service on our account."""
    size = size or max(MIN_BATCH, sum(1 for node in cluster.nodes.values() if node.gpus()) // 10)
    nodes = [cluster.nodes[name] for name in names]
    ours = [node for node in nodes if drained_by_us(node)]
    empty = [node.name for node in nodes if node.in_service and not holds_gpus(node)]
    busy = [node.name for node in nodes if node.in_service and holds_gpus(node)]
    closed = [node.name for node in nodes if not holds_gpus(node) and (drained_by_us(node) or closed_by_others(node))]
    soonest = sorted(busy, key=cluster.derive(Occupancy).free_at) if busy else []
    return Batch(closed + empty[: max(0, size - len(ours))], soonest[: max(0, size - sum(map(holds_gpus, ours)))])


def _less_manual(draft: Draft, due: Sequence[Due]) -> list[Due]:
    if not draft.cluster.can("reconfigure_restarts"):
        manual = list(due)
        message = "This Slurm takes a new GPU type only when its daemons restart, so this is a manual step."
        fix = "Drain the nodes until no GPU job is left, edit Gres= and gres.conf, and restart slurmctld and slurmd."
    else:
        manual = [item for item in due if item.on_disk and item.retyping.lost]
        message = "slurm.conf already has the new type, and a reconfigure would kill the GPU jobs under the old one."
        fix = "Take that edit back, and run remediate to migrate."
    for (item, retyping), names in _groups(manual).items():
        draft.holds.append(_waiting(item, retyping, f"{compress(names)}: {message}", fix))
    held = set(manual)
    return [item for item in due if item not in held]


def _propose(draft: Draft, due: Sequence[Due]) -> None:
    """Each edit reads the files again, so nodes that change alike share one, whichever items declare them."""
    for (_, retyping), names in _groups(item._replace(item="") for item in due).items():
        draft.set_conf(kind_of("gres").edit(draft.conf, type_change(names, retyping, "")))
    for (item, retyping), names in _groups(due).items():
        draft.add(type_change(names, retyping, item))


def _hold(draft: Draft, due: Sequence[Due], to_drain: set[str]) -> None:
    cluster = draft.cluster
    for (item, retyping), names in _groups(due).items():
        occupancy = cluster.derive(Occupancy)
        if now := [name for name in names if name in to_drain]:
            draft.propose(drain(now, item, retyping, occupancy.preview(names)))
        draft.holds.append(_waiting(item, retyping, occupancy.awaited(names), "Run remediate again, as they end."))


def _waiting(item: str, retyping: Retyping, message: str, fix: str) -> Hold:
    return Hold(item, "waiting", message, fix, {"gres": retyping.before}, {"gres": retyping.after})


def _groups(due: Iterable[Due]) -> dict[tuple[str, Retyping], list[str]]:
    groups: dict[tuple[str, Retyping], list[str]] = {}
    for item in due:
        groups.setdefault((item.item, item.retyping), []).append(item.node)
    return groups
