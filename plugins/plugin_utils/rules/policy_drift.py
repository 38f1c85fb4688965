"""Its findings come from the plan."""

from __future__ import annotations

from .model import Rule

RULE = Rule(
    id="policy-drift",
    area="Policy",
    severity="error",
    summary="The cluster differs from the policy, or a live audit couldn't check an item of it.",
    wrong="The policy says `max_wall: 2d`, and the QOS has no MaxWall.",
    right="Run remediate, or change the policy.",
    check=lambda _: (),
)
