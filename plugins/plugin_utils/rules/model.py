"""Rules and their findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ..cluster.conf import Location
    from ..cluster.model import Cluster

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    subject: str  # such as `qos normal`
    message: str  # the thing, and this cluster's numbers
    fix: str = ""  # the next step, in words or as policy lines
    status: Literal["fail", "waived", "unchecked"] = "fail"
    file: str | None = None
    line: int | None = None
    policy: dict[str, Any] | None = None  # a policy fragment that clears it
    caution: str = ""  # why `policy` shouldn't be applied unread
    waiver: str = ""


@dataclass(frozen=True)
class Rule:
    id: str
    area: str
    severity: Severity
    summary: str  # what it finds, in one sentence
    wrong: str  # an example for the reference
    right: str
    check: Callable[[Cluster], Iterable[Finding]]

    def finding(
        self,
        subject: str,
        message: str,
        fix: str = "",
        *,
        policy: dict[str, Any] | None = None,
        caution: str = "",
        at: Location | None = None,
        severity: Severity | None = None,
    ) -> Finding:
        """Without `fix`, the fix is `policy` written as lines."""
        fix = fix or "; ".join(policy_lines(policy or {}))
        file, line = (at.path, at.line) if at else (None, None)
        return Finding(self.id, severity or self.severity, subject, message, fix, "fail", file, line, policy, caution)


def policy_lines(fragment: dict[str, Any], prefix: str = "") -> list[str]:
    """Such as `qos.normal.max_tres_per_user: {gres/gpu: 2}`."""
    lines = []
    for key, value in fragment.items():
        if isinstance(value, dict) and value and "tres" not in key and not value.keys() <= {"min", "max"}:
            lines += policy_lines(value, f"{prefix}{key}.")
        else:
            lines.append(f"{prefix}{key}: {flow(value)}")
    return lines


def flow(value: Any) -> str:
    """A value in YAML's one-line style."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
