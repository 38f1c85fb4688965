"""Which findings the policy's waivers accept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING

from .cluster.model import Cluster
from .policy.model import Policy
from .rules.model import Finding

if TYPE_CHECKING:
    from .policy.sections.waivers import Waiver


def waiver_for(policy: Policy, cluster: Cluster, rule: str, subject: str) -> Waiver | None:
    return next((w for w in policy.waivers if w.covers(rule, subject) and w.until >= _today(cluster)), None)


def apply_waivers(policy: Policy, cluster: Cluster, findings: Sequence[Finding], *, complete: bool) -> list[Finding]:
    """Marks what is waived, and adds a finding for each waiver that has ended or, in a complete audit, is unused."""
    marked = []
    for finding in findings:
        # What couldn't be seen stays unchecked: nobody has accepted it.
        waiver = finding.status == "fail" and waiver_for(policy, cluster, finding.rule, finding.subject)
        marked.append(
            replace(finding, status="waived", waiver=f"{waiver.reason} (until {waiver.until})") if waiver else finding
        )
    return marked + list(_stale(policy, cluster, findings, complete))


def _stale(policy: Policy, cluster: Cluster, findings: Sequence[Finding], complete: bool) -> Iterator[Finding]:
    unchecked = {finding.rule for finding in findings if finding.status == "unchecked"}
    for waiver in policy.waivers:
        subject = f"waiver {waiver.rule} {waiver.subject}".removesuffix(" *")
        about = Finding("waiver-expired", "warning", subject, "", file=waiver.key.path, line=waiver.key.line or None)
        used = any(waiver.covers(finding.rule, finding.subject) for finding in findings)
        if waiver.until < _today(cluster):
            message = f"The waiver for {waiver.subject} ended on {waiver.until}: {waiver.reason}"
            yield replace(
                about, message=message, fix="Fix the finding and remove the waiver, or give it a later `until`."
            )
        elif complete and not used and waiver.rule not in unchecked:
            message = f"The waiver for {waiver.subject} matches no finding: {waiver.reason}"
            yield replace(about, severity="note", message=message, fix="Remove the waiver, or correct its subject.")


def _today(cluster: Cluster) -> date:
    return datetime.fromtimestamp(cluster.now + cluster.host.get("utc_offset", 0), timezone.utc).date()
