"""Another host's config files, left behind by an earlier run. Delivery writes them."""

from __future__ import annotations

from ...cluster.model import Cluster
from ...cluster.record import Record
from ..kind import Kind
from ..model import Change
from .config import valued


class CopyKind(Kind):
    in_files = True

    def current(self, cluster: Cluster, name: str) -> Record:
        copy = cluster.copies.get(name)
        same = copy and [copy.files[p] for p in copy.used_files] == [
            cluster.conf.files[p] for p in cluster.conf.used_files
        ]
        return valued("current" if same else "outdated")

    def undo(self, draft: object, change: Change) -> None:
        """A host that has caught up stays so."""


KIND = CopyKind()
