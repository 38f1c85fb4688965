"""Its findings come from the policy's waivers."""

from __future__ import annotations

from .model import Rule

RULE = Rule(
    id="waiver-expired",
    area="Policy",
    severity="warning",
    summary="A waiver's last day has passed. One that matches no finding is a note.",
    wrong="`until: 2020-01-01`",
    right="Fix the finding and remove the waiver, or give it a later `until`.",
    check=lambda _: (),
)
