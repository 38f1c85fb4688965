"""Takes what names an old GPU type over to the new name: tracking, limits and queued jobs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...cluster.gres.hardware import gpu_types
from ...cluster.gres.requests import Request, typed_requests
from ...cluster.gres.retyping import Retyping
from ...cluster.hostlist import expand
from ...cluster.model import Cluster
from ...cluster.record import Record, Value
from ..draft import Draft
from ..model import Change
from ..needs import TRACKED, require_words
from .changes import retyping_of


def carry_limits(draft: Draft, retyping: Retyping, item: str) -> None:
    """The old name keeps its caps: other nodes or clusters may still have it."""
    for old_type, new_type in retyping.lost.items():
        old, new = (f"gres/gpu:{kind}".lower() for kind in (old_type, new_type))
        if new_type is None or old == new or old not in draft.cluster.tracked_tres:
            continue
        why = f"Carried over from {old}."
        require_words(draft, TRACKED, {new}, why, item)
        projected = draft.projected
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


def repair_jobs(draft: Draft, changes: Sequence[Change]) -> None:
    renames: dict[str, dict[str, str | None]] = {}
    for change in changes:
        for name in expand(change.name) if (lost := retyping_of(change).lost) else ():
            renames.setdefault(name, {}).update(lost)
    if not renames:
        return
    movers = _Movers(draft.projected, renames)
    for request in draft.cluster.derive(typed_requests).values():
        if names := movers.new_names(request):
            before, after = Record(request.fields), Record(request.renamed(names))
            draft.propose(Change("gres_job", request.job, before, after, changes[-1].item))


class _Movers:
    """A queued job follows once half of the nodes that it could use have the new type, and it fits on those."""

    def __init__(self, after: Cluster, renames: Mapping[str, Mapping[str, str | None]]) -> None:
        self._after, self._renames = after, renames
        self._answers: dict[tuple[object, ...], dict[str, str | None]] = {}

    def new_names(self, request: Request) -> dict[str, str | None]:
        key = (*request.types, None, *request.partitions, request.node_count, *request.required_nodes)
        if key not in self._answers:
            self._answers[key] = self._decide(request)
        return self._answers[key]

    def _decide(self, request: Request) -> dict[str, str | None]:
        partitions = (self._after.partitions.get(name, Record()) for name in request.partitions)
        usable = request.required_nodes or {name for partition in partitions for name in partition.words("nodes")}
        nodes = [node for node in map(self._after.nodes.get, usable) if node]
        renames = {old: new for node in nodes for old, new in self._renames.get(node.name, {}).items()}
        names = {}
        for old in request.types & renames.keys():
            still_old = sum(old in node.gpu_types for node in nodes)
            now_new = sum(renames[old] in node.gpu_types for node in nodes)
            if not still_old or (now_new >= max(still_old, request.node_count) and not request.required_nodes):
                names[old] = renames[old]
        return names
