"""How one kind of object is read, edited and written. Each file in kinds/ defines one, as KIND."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from ..cluster.conf import SlurmConf
from ..cluster.fields import Table
from ..cluster.model import Cluster
from ..cluster.record import Record
from ..cluster.snapshot import Read
from .model import Change, Precondition, Step

if TYPE_CHECKING:
    from .draft import Draft
    from .transition import Transition

CHANGED_SINCE = "Someone has changed it since that run, and undoing would overwrite that."


class Kind:
    table: ClassVar[Table] = Table()
    reads: ClassVar[Sequence[Read]] = ()  # that `current` needs
    in_files: ClassVar[bool] = False  # changed by `edit` and a reconfigure

    def current(self, cluster: Cluster, name: str) -> Record | None:
        raise NotImplementedError

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        """Whether the object is as the change leaves it. This is the read-back."""
        found = self.current(cluster, change.name)
        if found is None or change.after is None:
            return found is None and change.after is None
        return all(found.get(name) == change.after.get(name) for name in change.fields)

    def edit(self, conf: SlurmConf, change: Change) -> SlurmConf:
        """The files with the change made. Making it twice is the same as once."""
        return conf

    def edit_copy(self, conf: SlurmConf, change: Change, nodes: Sequence[str]) -> SlurmConf:
        """The same for a file such as gres.conf, of which the host that serves `nodes` has a version of its own."""
        return conf

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterable[Step]:
        """The commands for all of a plan's changes of this kind."""
        return ()

    def preconditions(self, changes: Sequence[Change]) -> Iterable[Precondition]:
        return ()

    def show(self, name: str, record: Record) -> dict[str, Any]:
        return self.table.show(record)

    def reviewed(self, change: Change) -> object:
        """What the plan's digest covers. It mustn't vary with the clock."""
        return [change.before, change.after]

    def undo(self, draft: Draft, change: Change) -> None:
        """Propose the way back from a journal's change, unless someone else has changed the object since."""
        back = change.reversed()
        if self.in_files:
            # The files are restored whole. A value that only the controller's memory held doesn't come back.
            draft.add(replace(back, after=self.current(draft.projected, change.name)))
        elif not self.is_at(draft.cluster, back):
            found = self.current(draft.cluster, change.name)
            if not (self.is_at(draft.cluster, change) or (draft.interrupted and found is not None)):
                draft.refuse(change.subject, CHANGED_SINCE)
            elif found is None or back.after is None:
                draft.add(Change(change.kind, change.name, found, back.after, change.owner))
            else:
                restored = found.with_values({name: back.after.get(name) for name in change.fields})
                draft.add(Change(change.kind, change.name, found, restored, change.owner))


@cache
def kind_of(name: str) -> Kind:
    kind: Kind = import_module(f".kinds.{name}", __package__).KIND
    return kind
