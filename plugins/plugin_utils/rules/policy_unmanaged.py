"""Its findings come from the plan."""

from __future__ import annotations

from .model import Rule

RULE = Rule(
    id="policy-unmanaged",
    area="Policy",
    severity="warning",
    summary="An object that the policy doesn't name, of a kind that its `prune` section covers.",
    wrong="The policy says `prune: {qos: report}`, and doesn't name the QOS `old`.",
    right="Add `old` to the policy or to `keep`, or delete it.",
    check=lambda _: (),
)
