"""A reconfigure silently reverts what scontrol changed."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.divergence import live_only
from ...cluster.nodes import NODES
from ...cluster.partitions import PARTITIONS
from ...prose import some
from ..model import Precondition, Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    if not transition.reconfigures:
        return
    before = transition.before
    planned = {(change.subject, field) for change in transition.changes for field in ("", *change.fields)}
    remaining = {difference[:2] for difference in live_only(before, transition.after.conf)} - planned
    reverted = [difference for difference in live_only(before, before.conf) if difference[:2] in remaining]
    if reverted:
        unsure = " (or edits on disk: with HASH_VAL different they look alike)" if before.has_unapplied_edits else ""
        yield Risk(
            "revert_live_changes",
            transition.blame(),
            f"Reconfiguring would revert changes made with scontrol{unsure}: {some(reverted, separator='; ')}. "
            "To keep them, put them in the policy or in slurm.conf.",
        )
    yield Precondition("A partition", PARTITIONS, r"^(PartitionName=.*? State=\S+) .* (JobDefaults=.*?) TRES=")
    yield Precondition(
        "A node's weight or features", NODES, r"^(NodeName=\S+) .*?(AvailableFeatures=\S+) .*?( Weight=\d+)"
    )
