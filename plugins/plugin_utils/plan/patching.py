"""`patch` delivery: another tool edits the files, and what needs those edits waits for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..cluster.hostlist import compress, expand
from .draft import Draft
from .file_edits import FileEdit, edits_between
from .gres.changes import retyping_of
from .guards import run_guards
from .kind import kind_of
from .model import Change, Hold, Risk
from .transition import Transition

_FIX = "Apply the patch with the tool that owns the files, reconfigure, and run again."


def leave_files_to_others(draft: Draft) -> tuple[list[FileEdit], list[Risk]]:
    """The patch, and the harm of applying it that no flag permits. Lesser risks are told with what waits."""
    patch = edits_between("", draft.cluster.disk, draft.conf)
    risks = [*_judge(draft), *_unfenced_retyping(draft)]
    waiting = _postpone(draft, [change for change in draft.changes if kind_of(change.kind).in_files], risks)
    draft.set_conf(None)
    harmful = {subject for risk in risks if risk.flag is None for subject in risk.subjects}
    while early := _too_early(draft, harmful):
        waiting |= _postpone(draft, early, risks)
    return patch, [risk for risk in risks if risk.flag is None and not waiting.isdisjoint(risk.subjects)]


def _judge(draft: Draft) -> list[Risk]:
    transition = Transition(draft.cluster, draft.projected, draft.changes, draft.edits_files)
    return [] if draft.cluster.offline else run_guards(transition)[0]


def _unfenced_retyping(draft: Draft) -> Iterator[Risk]:
    """Nodes that are idle now needn't be when the patch is applied."""
    for change in draft.changes:
        if change.kind == "gres" and retyping_of(change).lost and not draft.cluster.offline:
            nodes = filter(None, map(draft.cluster.nodes.get, expand(change.name)))
            if names := [node.name for node in nodes if node.in_service]:
                message = f"The patch would kill any GPU job that starts on {compress(names)}. Drain them first."
                yield Risk(None, [change.subject], message, nodes=names)


def _too_early(draft: Draft, harmful: set[str]) -> list[Change]:
    """Changes to live objects that are harmless, or possible, only with the patch."""
    subjects = {subject for risk in _judge(draft) if risk.flag is None for subject in risk.subjects} - harmful
    return [change for change in draft.changes if change.subject in subjects or _lacks_partition(draft, change)]


def _lacks_partition(draft: Draft, change: Change) -> bool:
    named = change.after.text("partition") if change.kind == "reservation" and change.after else ""
    return bool(named) and named not in draft.cluster.partitions


def _postpone(draft: Draft, causes: Sequence[Change], risks: Sequence[Risk]) -> set[str]:
    """Takes the policy items of `causes` out of the plan, and returns the subjects that went."""
    items, subjects = {change.item for change in causes}, {change.subject for change in causes}
    # What a line in the patch names, such as a partition's QOS, must exist before the patch is applied.
    changes = [c for c in draft.changes if c.subject in subjects or (c.item in items and (c.before or c.kind != "qos"))]
    for change in changes:
        kind = kind_of(change.kind)
        before, after = (record and kind.show(change.name, record) for record in (change.before, change.after))
        told = [risk.message for risk in risks if risk.flag and change.subject in risk.subjects]
        message = " ".join(["It needs a change to the config files.", *told])
        draft.holds.append(Hold(change.item, "waiting", message, _FIX, before, after))
    draft.drop(change.subject for change in changes)
    return {change.subject for change in changes}
