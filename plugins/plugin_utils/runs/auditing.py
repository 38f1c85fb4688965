"""An audit's work once the cluster is read: the plan, the rules, the waivers and the verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..ceilings.report import ceiling_notes, gpu_ceilings
from ..cluster.model import Cluster
from ..cluster.qos import LIMITS
from ..cluster.settings import CONFIG
from ..cluster.snapshot import UnavailableError
from ..plan.remediation import plan_remediation
from ..policy.model import Policy
from ..report.from_plan import drift_findings, plan_report
from ..report.model import Report
from ..report.policy_lines import with_policy_lines
from ..rules import run_rules
from ..rules.model import Finding
from ..waiving import apply_waivers
from .session import Session

_FAILING = {"error": ("error",), "warning": ("error", "warning"), "never": ()}


def judge(session: Session, policy: Policy, cluster: Cluster) -> Report:
    only = session.option("only")
    plan = plan_remediation(
        cluster, policy, allow=session.option("allow"), only=only, delivery=session.option("config_delivery")
    )
    report = plan_report("audit", plan, "planned")
    findings = [*drift_findings(plan), *plan.findings, *run_rules(cluster)]
    located = list(with_policy_lines(policy, findings))
    report.findings = apply_waivers(policy, cluster, located, complete=not only and not cluster.offline)
    report.extra = {"offline": cluster.offline, "policies": session.option("policy")}
    with _noting_if_unseen(report, cluster, "GPU ceilings"):
        report.gpu_ceilings = gpu_ceilings(cluster)
        report.notes += ceiling_notes(cluster)
    if session.option("report_dir"):
        _add_for_files(report, cluster)
    session.save_snapshot(cluster)
    failing = [f for f in report.findings if _counts(f, cluster) and f.severity in _FAILING[session.option("fail_on")]]
    report.failed = bool(failing)
    report.summary = report.tally()
    if away := _daemon_fault(cluster):
        report.fault, report.summary = f"{away}.", f"{away}. {report.summary}"
        report.failed = session.option("fail_on") != "never"
    return report


def _add_for_files(report: Report, cluster: Cluster) -> None:
    """What only the report's files show, and a run without them needn't pay for."""
    from ..pending.queue import explain_queue
    from ..report.gpu_use import gpu_use
    from ..report.trial import ready_policy

    report.fixes = ready_policy(cluster, report.findings)
    if cluster.offline:
        return
    with _noting_if_unseen(report, cluster, "The use of GPUs"):
        report.extra["gpus"] = gpu_use(cluster)
    with _noting_if_unseen(report, cluster, "Pending jobs"):
        report.jobs = explain_queue(cluster)


@contextmanager
def _noting_if_unseen(report: Report, cluster: Cluster, what: str) -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        if not cluster.offline and not _daemon_fault(cluster):
            report.notes.append(f"{what} can't be shown: {error}.")


def _counts(finding: Finding, cluster: Cluster) -> bool:
    """A policy item that a live audit couldn't check counts as drift."""
    unchecked_item = finding.status == "unchecked" and finding.rule == "policy-drift" and not cluster.offline
    return finding.status == "fail" or unchecked_item


def _daemon_fault(cluster: Cluster) -> str | None:
    """An audit that Slurm didn't answer mustn't pass, policy or no policy."""
    if cluster.offline:
        return None
    try:
        cluster.result(CONFIG)
        if cluster.has_database:
            cluster.result(LIMITS)
    except UnavailableError as error:
        return str(error)
    return None
