"""The cluster before and after a plan: all that guards and kinds see, whether the plan remediates or undoes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..cluster.model import Cluster
from .kind import kind_of
from .model import Change

RECONFIGURE = "reconfigure"


@dataclass(frozen=True)
class Transition:
    before: Cluster
    after: Cluster
    changes: Sequence[Change]
    reconfigures: bool
    undoing: bool = False

    def of_kind(self, *kinds: str) -> list[Change]:
        return [change for change in self.changes if change.kind in kinds]

    def blame(self, *subjects: str) -> list[str]:
        """Those of `subjects` that the plan changes; failing that, the changes that call for the reconfigure."""
        changed = {change.subject for change in self.changes}
        in_files = [change.subject for change in self.changes if kind_of(change.kind).in_files]
        return [subject for subject in subjects if subject in changed] or in_files or sorted(changed) or [RECONFIGURE]
