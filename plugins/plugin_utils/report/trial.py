"""Plans the offered fixes before they are written out, so that remediate takes the file as it stands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils.errors import SlurmwardError
from ..cluster.model import Cluster
from ..plan.remediation import plan_remediation
from ..policy.model import parse_policy
from ..policy.yaml_tree import from_yaml
from ..rules.model import Finding
from .fixes import fixes_file, with_shared_cautions
from .from_plan import refusal
from .views import SEVERITIES, when


def ready_policy(cluster: Cluster, findings: Sequence[Finding]) -> str:
    """A fix that remediate would refuse becomes a risky one, with the refusal as its reason."""
    failing = [f for f in findings if f.status == "fail" and f.rule not in ("policy-drift", "waiver-expired")]
    failing = with_shared_cautions(sorted(failing, key=lambda finding: SEVERITIES.index(finding.severity)))
    safe = [finding for finding in failing if finding.policy and not finding.caution]
    if safe and _objection(cluster, safe):
        objections = _objections_by_rule(cluster, safe)
        failing = [replace(f, caution=f.caution or objections.get(f.rule, "")) for f in failing]
    return fixes_file(f"Fixes for the cluster {cluster.name}, from its audit of {when(cluster.now)}.", failing)


def _objections_by_rule(cluster: Cluster, safe: list[Finding]) -> dict[str, str]:
    taken: list[Finding] = []
    objections = {}
    for rule in dict.fromkeys(finding.rule for finding in safe):
        trying = taken + [finding for finding in safe if finding.rule == rule]
        if objection := _objection(cluster, trying):
            objections[rule] = f"Remediate would refuse it now. {objection}"
        else:
            taken = trying
    return objections


def _objection(cluster: Cluster, findings: list[Finding]) -> str | None:
    try:
        policy = parse_policy([("fixes", from_yaml(fixes_file("", findings).encode(), "fixes"))])
        # How files reach the nodes is a question for any policy, and not a fault of these fixes.
        plan = plan_remediation(cluster, policy, delivery="shared")
    except SlurmwardError as error:
        return str(error).split(": ", 1)[-1]
    if cluster.offline:
        plan.holds = [hold for hold in plan.holds if hold.status != "unchecked"]
    return refusal(plan, None)
