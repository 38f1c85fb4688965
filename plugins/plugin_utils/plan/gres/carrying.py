"""Takes what names an old GPU type over to the new name: tracking, limits and queued jobs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ...cluster.gpus import gpu_tres
from ...cluster.gres.hardware import gpu_types
from ...cluster.gres.requests import Request, cron_jobs, typed_requests
from ...cluster.gres.retyping import Retyping
from ...cluster.hostlist import expand
from ...cluster.model import Cluster
from ...cluster.nodes import Node
from ...cluster.record import Record, Value
from ..draft import Draft
from ..model import Change
from ..needs import TRACKED, require_words
from .changes import retyping_of


def carry_limits(draft: Draft, retyping: Retyping, item: str) -> None:
    """The old name keeps its caps: other nodes or clusters may still have it."""
    for old_type, new_type in retyping.lost.items():
        old, new = gpu_tres(old_type), gpu_tres(new_type)
        if new_type is None or old == new:
            continue
        why = f"Carried over from {old}."
        if old in draft.cluster.tracked_tres:
            require_words(draft, TRACKED, {new}, why, item)
        projected = draft.projected
        if new not in projected.tracked_tres or not projected.has_database:
            continue
        gone = old_type not in projected.derive(gpu_types)
        for kind, records in (("qos", projected.qos), ("association", projected.associations)):
            for name, record in records.items():
                carried = {field: _carried(field, value, old, new, gone) for field, value in record.items()}
                draft.propose(Change(kind, name, record, record.with_values(carried), item, why))


def _carried(field: str, value: Value, old: str, new: str, gone: bool) -> Value:
    if not isinstance(value, dict) or old not in value:
        return value
    if not field.startswith("min_"):
        return {new: value[old], **value}
    # No job could meet a minimum of both types.
    return {new if tres == old else tres: amount for tres, amount in value.items()} if gone else value


def repair_jobs(draft: Draft, changes: Sequence[Change], to_come: Collection[str] = ()) -> None:
    """`to_come` are the nodes that later batches will retype."""
    renames: dict[str, dict[str, str | None]] = {}
    for change in changes:
        for name in expand(change.name) if (lost := retyping_of(change).lost) else ():
            renames.setdefault(name, {}).update(lost)
    if not renames:
        return
    movers = _Movers(draft.projected, renames, frozenset(to_come))
    for request in draft.cluster.derive(typed_requests).values():
        if not (names := movers.new_names(request)):
            continue
        if request.job in draft.cluster.derive(cron_jobs):
            _leave_to_owner(draft, request, names)
        else:
            before, after = Record(request.fields), Record(request.renamed(names))
            draft.propose(Change("gres_job", request.job, before, after, changes[-1].item))


def _leave_to_owner(draft: Draft, request: Request, names: Mapping[str, str | None]) -> None:
    edits = ", ".join(f"gpu:{old} to " + (f"gpu:{new}" if new else "gpu") for old, new in sorted(names.items()))
    draft.wait(
        f"gres_job {request.job}",
        f"It names a GPU type that goes, and comes from the scrontab of {request.user}, so scontrol can't repair it.",
        f"Have {request.user} change {edits} with `scrontab -e`.",
    )


class _Movers:
    """Decides which queued jobs follow the new name."""

    def __init__(
        self, after: Cluster, renames: Mapping[str, Mapping[str, str | None]], to_come: frozenset[str]
    ) -> None:
        self._after, self._renames, self._to_come = after, renames, to_come
        self._answers: dict[tuple[object, ...], dict[str, str | None]] = {}

    def new_names(self, request: Request) -> dict[str, str | None]:
        names = (*request.types, None, *request.partitions, None, *request.required_nodes)
        key = (*names, request.node_count, request.choosy, request.stranded)
        if key not in self._answers:
            self._answers[key] = self._decide(request)
        return self._answers[key]

    def _decide(self, request: Request) -> dict[str, str | None]:
        partitions = (self._after.partitions.get(name, Record()) for name in request.partitions)
        usable = request.required_nodes or {name for partition in partitions for name in partition.words("nodes")}
        nodes = [node for node in map(self._after.nodes.get, usable) if node]
        renames = {old: new for node in nodes for old, new in self._renames.get(node.name, {}).items()}
        return {
            old: renames[old]
            for old in request.types & renames.keys()
            if self._follows(request, nodes, old, renames[old])
        }

    def _follows(self, request: Request, nodes: Sequence[Node], old: str, new: str | None) -> bool:
        still_old = {node.name for node in nodes if old in node.gpu_types}
        now_new = sum(new in node.gpu_types for node in nodes)
        if not still_old:
            return True
        if still_old <= self._to_come:
            # Halfway is when the queue should cross over, or the finished nodes would stand idle to the end.
            return not request.choosy and now_new >= max(len(still_old), request.node_count)
        return request.stranded and still_old.isdisjoint(self._to_come) and now_new >= request.node_count
