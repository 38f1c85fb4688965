"""The GPU type that a queued job asks for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...cluster.gres.requests import GPU_REQUESTS, typed_requests
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..kind import Kind
from ..model import Change, Phase, Step, command
from ..transition import Transition

if TYPE_CHECKING:
    from ..draft import Draft

_JOBS_PER_COMMAND = 500
_MOVED_ON = r"no longer pending|Invalid job id|already (?:finished|complet)"


class JobKind(Kind):
    reads = (GPU_REQUESTS,)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        request = cluster.derive(typed_requests).get(name)
        return Record(request.fields) if request else None

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        """A job that has started or gone meanwhile needs no repair."""
        return self.current(cluster, change.name) != change.before

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        """The update also lifts the hold that Slurm puts on a job with BadConstraints, and no other hold."""
        groups: dict[tuple[str, ...], list[Change]] = {}
        for change in sorted(changes, key=lambda change: int(change.name)):
            values = tuple(f"{field}={(change.after or Record()).text(field)}" for field in change.fields)
            groups.setdefault(values, []).append(change)
        for values, group in groups.items():
            for start in range(0, len(group), _JOBS_PER_COMMAND):
                some = group[start : start + _JOBS_PER_COMMAND]
                argv = ("scontrol", "update", f"JobId={','.join(change.name for change in some)}", *values)
                yield command(Phase.JOBS, [change.subject for change in some], *argv, tolerate=_MOVED_ON)

    def undo(self, draft: Draft, change: Change) -> None:
        """Undoing the type repairs whichever jobs then name it."""


KIND = JobKind()
