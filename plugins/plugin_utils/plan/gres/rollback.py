"""Undoing a retyping is a retyping, and rollback ends any that is under way."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ...cluster.gres.hardware import holds_gpus
from ...cluster.gres.retyping import drained_by_us
from ...cluster.hostlist import expand
from ...cluster.model import Cluster
from ...cluster.snapshot import UnavailableError
from ..draft import Draft
from ..model import Change
from .carrying import repair_jobs
from .changes import drain, is_drain, resume, retyping_of
from .preview import Occupancy


def spared_jobs(cluster: Cluster, back: Change) -> list[str] | None:
    """The jobs on the nodes, if all began before an unfinished run gave them a type: those survive its removal."""
    journal = cluster.journal or {}
    if journal.get("state") not in ("applying", "undoing") or not retyping_of(back.reversed()).adds_type:
        return None
    names = set(expand(back.name))
    jobs = [job for job in cluster.jobs if job.running and not names.isdisjoint(job.nodes)]
    return [job.id for job in jobs] if all((job.start or cluster.now) < journal["started"] for job in jobs) else None


def is_in_force(cluster: Cluster, change: Change) -> bool:
    """A run can fail before its reconfigure."""
    entry = cluster.conf.nodes.get(expand(change.name)[0])
    return entry is not None and entry.value("Gres") == retyping_of(change).after


def blocking_nodes(cluster: Cluster, change: Change) -> list[str]:
    """The nodes whose jobs undoing this change would harm."""
    back = change.reversed()
    retyping = retyping_of(back)
    if not is_in_force(cluster, change):
        return []
    nodes = filter(None, map(cluster.nodes.get, expand(change.name)))
    busy = [node.name for node in nodes if holds_gpus(node) and retyping.disturbs(node)]
    return [] if busy and spared_jobs(cluster, back) is not None else busy


def undo_types(draft: Draft, change: Change) -> None:
    if busy := blocking_nodes(draft.cluster, change):
        fix = "Run rollback again when they have ended."
        if "drain_nodes" not in draft.allow:
            fix += " To keep new jobs off the nodes meanwhile, run it now with -e slurmward_allow=drain_nodes."
        draft.wait(change.item, draft.cluster.derive(Occupancy).awaited(busy), fix)
    elif is_in_force(draft.cluster, change):
        draft.add(change.reversed())


def settle_drains(draft: Draft, changes: Sequence[Change], *, automatic: bool) -> None:
    """Drains the nodes that the undo waits for, and resumes the others that we drained.

    After a failed run, only what that run drained for a later batch is resumed: an earlier run's drains stay.
    """
    cluster = draft.cluster
    with suppress(UnavailableError):  # the undo's own changes report a controller that is away
        ours = {node.name for node in cluster.nodes.values() if drained_by_us(node)}
        reverting = [change for change in draft.changes if change.kind == "gres"]
        ours -= {name for change in reverting for name in expand(change.name)}
        repair_jobs(draft, reverting)
        if automatic:
            ours -= _drained_earlier(cluster, changes)
        else:
            ours -= _drain_for_undo(draft)
        if ours:
            draft.add(resume(ours))


def _drained_earlier(cluster: Cluster, changes: Sequence[Change]) -> set[str]:
    by_this_run = {name for change in changes if is_drain(change) for name in expand(change.name)}
    retyped = {name for change in changes if change.kind == "gres" for name in expand(change.name)}
    already = set((cluster.journal or {}).get("nodes_before", {}).get("drained", ()))
    return cluster.nodes.keys() - by_this_run - (retyped - already)


def _drain_for_undo(draft: Draft) -> set[str]:
    """The files go back whole, so all of the run's nodes must be empty at one time."""
    cluster = draft.cluster
    staying = [change for change in draft.staying if change.kind == "gres"]
    if not any(blocking_nodes(cluster, change) for change in staying):
        return set()
    for change in staying if "drain_nodes" in draft.allow else ():
        names = [name for name in expand(change.name) if name in cluster.nodes and cluster.nodes[name].in_service]
        if names:
            preview = cluster.derive(Occupancy).preview(names)
            draft.add(drain(names, change.item, retyping_of(change.reversed()), preview))
    return {name for change in staying for name in expand(change.name)}
