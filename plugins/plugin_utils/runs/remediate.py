"""Remediate: apply the plan, read it back, and undo it if that fails."""

from __future__ import annotations

import os
from pathlib import Path

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..cluster.settings import CONFIG
from ..plan.journal import entry_for_remediation, is_open, last_run
from ..plan.plan import Plan
from ..plan.remediation import plan_remediation
from ..policy.model import Policy
from ..prose import count
from ..report.from_plan import plan_report, refusal
from ..report.model import Report
from . import applying, options
from .rollback import undo_failed_run
from .session import Session, write_local

ARGUMENTS = {**options.SITE, **options.SOURCES, **options.POLICY, **options.WRITING, **options.DELIVERY}


def run(session: Session, resumed: Json | None = None) -> Report:
    """With `resumed`, other hosts have just been given their files."""
    if not session.option("policy"):
        raise SlurmwardError("There is nothing to remediate without a policy: pass -e slurmward_policy=FILE.")
    if session.option("snapshot") and not session.check_mode:
        raise SlurmwardError("A snapshot can't be changed: add --check to preview the plan for it.")
    if resumed and "failure" in resumed:
        return undo_failed_run(session, resumed, delivered=True)
    policy, cluster = session.policy_and_cluster()
    session.save_snapshot(cluster)
    session.require_named_cluster(cluster)
    applying.require_own_journal(cluster, resumed)
    try:
        return converge(session, cluster, policy, resumed)
    except SlurmwardError as error:
        if resumed is None:
            raise
        return undo_failed_run(session, {**resumed, "failure": str(error)})


def converge(session: Session, cluster: Cluster, policy: Policy, resumed: Json | None = None) -> Report:
    cluster.result(CONFIG)
    journal = last_run(cluster)
    allow, only, delivery = (session.option(name) for name in ("allow", "only", "config_delivery"))
    if delivery == "patch" and cluster.in_transit:
        raise SlurmwardError(
            "An interrupted run has edited the config files, and `patch` delivery edits none. "
            "First finish that run with the delivery that it used, or run rollback."
        )
    plan = plan_remediation(cluster, policy, allow=allow, only=only or (), delivery=delivery)
    report = plan_report("remediate", plan, "planned")
    if why := refusal(plan, session.option("expect_plan")):
        if resumed:
            raise SlurmwardError(why)
        return report.refuse(why)
    if session.check_mode:
        report.changed = bool(plan.steps or plan.files)
        return report.conclude("to make")
    _write_patch(session, plan, report)
    if not plan.steps and not plan.files and not is_open(journal):
        return report.conclude("made")
    entry = entry_for_remediation(plan, session.run_id, session.operator)
    if orders := applying.orders_for(session, plan, entry):
        if resumed:
            faults = "; ".join(f"{host}: {session.copies[host].get('error', 'unchanged')}" for host in orders)
            raise SlurmwardError(f"The files didn't reach every host ({faults}).")
        announced = applying.announce(session, plan, entry)
        return report.pause(orders, {**announced, "changes": report.changes, "diffs": report.diffs})
    applied = applying.apply(session, plan, entry, {"state": "applied", "in_transit": {}})
    if applied.failure:
        failed = {"failure": applied.failure, "revision": applied.revision, "changes": report.changes}
        return undo_failed_run(session, failed)
    report.diffs = resumed["diffs"] if resumed else report.diffs
    report.changed = bool(plan.steps or resumed)
    report.mark("planned", "applied")
    _leave_waiting(report)
    return report.conclude("made")


def _leave_waiting(report: Report) -> None:
    """A setting that is written, and awaits a restart, isn't in effect."""
    settings = [entry for entry in report.changes if entry["subject"].startswith("config ")]
    holds = {entry["subject"]: entry for entry in settings if entry["status"] == "waiting"}
    for entry in settings:
        if entry["status"] == "applied" and (hold := holds.get(entry["subject"])):
            report.changes.remove(hold)
            entry.update({key: hold[key] for key in ("status", "note", "fix")})


def _write_patch(session: Session, plan: Plan, report: Report) -> None:
    if not plan.patch:
        return
    folder = os.path.dirname(plan.transition.before.conf.path)
    patch = ""
    for edit in plan.patch:
        name = os.path.relpath(edit.path, folder)
        text = edit.diff(f"a/{name}", f"b/{name}")
        # A masked line wouldn't match the real file, so it can't serve as context.
        patch += edit.diff(f"a/{name}", f"b/{name}", context=0) if "[hidden-" in text else text
    path = Path(session.option("patch_path") or Path(session.option("report_dir") or ".") / f"{report.cluster}.patch")
    if not session.claim(path):
        raise SlurmwardError(
            f"Another cluster writes its patch to {path}. Give each host its own slurmward_patch_path."
        )
    write_local(path, patch)
    report.notes.append(
        f"Wrote the edits to {count(len(plan.patch), 'file')} as {path}: apply it in {folder} with patch -p1."
    )
