"""Rollback: undo the last remediation, on request or because it failed."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json, digest
from ..cluster.conf import Problem, SlurmConf
from ..cluster.model import Cluster
from ..plan.file_edits import FileEdit
from ..plan.journal import last_run, store, with_writes
from ..plan.kind import kind_of
from ..plan.undo import plan_undo
from ..prose import some
from ..report.from_plan import file_diffs, plan_report, refusal
from ..report.model import Report
from . import applying, options
from .session import Session

ARGUMENTS = {**options.SITE, **options.WRITING}
# Going back to what was in force moments ago surprises nobody.
_RETURNING = ("lock_out_users", "strand_jobs", "enable_preemption", "fragile_reservation")
# What a reconfigure does besides, and no undo takes back.
_LASTING = {
    "activate_disk_edits": "The edits that were on disk are now in effect.",
    "revert_live_changes": "The changes made with scontrol stay reverted.",
}
_BY_HAND = "Correct it by hand, and run rollback again."


def run(session: Session, resumed: Json | None = None) -> Report:
    cluster = session.read_cluster()
    session.require_named_cluster(cluster)
    applying.require_own_journal(cluster, resumed)
    journal = last_run(cluster)
    if journal is None and cluster.host["uid"] != 0:
        raise SlurmwardError(f"{cluster.host['user']} has too few rights to read the journal: run with become (-b).")
    if journal is None or journal["state"] == "rolled_back":
        return Report.about("rollback", cluster, "There is no remediation to undo.")
    notes = (resumed or {}).get("notes", [])
    if fault := cluster.snapshot.data.get("client_fault"):
        repair = _repair(session, cluster, journal, fault)
        if session.check_mode:
            return repair
        cluster, notes = session.read_cluster(), repair.notes
    report = _undo(session, cluster, session.option("allow"), automatic=False, delivered=resumed is not None)
    if notes:
        report.notes += notes
        report.resume["notes"], report.changed = notes, True
        report.summary = report.summary.replace("nothing was changed", "only the broken files were replaced")
    return report


def undo_failed_run(session: Session, failed: Json, *, delivered: bool = False) -> Report:
    """`failed` holds the `failure`, the journal's `revision` and the report's `changes`."""
    cluster = session.read_cluster()
    try:
        applying.require_own_journal(cluster, failed)
        undone = _undo(session, cluster, [*session.option("allow"), *_RETURNING], automatic=True, delivered=delivered)
    except SlurmwardError as error:
        undone = Report.about("rollback", cluster, str(error))
        undone.failed = True
    if undone.orders:
        return undone.pause(undone.orders, failed | undone.resume)
    report = Report.about("remediate", cluster, "")
    staying = {entry["subject"]: entry for entry in undone.changes if entry["status"] == "waiting"}
    for entry in failed["changes"]:
        stays = staying.get(entry["item"])
        status = "waiting" if undone.failed or stays else "rolled_back"
        note = stays["note"] if stays else "It may be partly applied." if undone.failed else entry["note"]
        report.changes.append(entry if entry["status"] == "waiting" else {**entry, "status": status, "note": note})
    accepted = {flag for entry in failed["changes"] for flag in entry["risks"]}
    lasting = [
        text for flag, text in _LASTING.items() if flag in accepted and "scontrol reconfigure" in undone.commands
    ]
    if undone.failed:
        outcome = f"Undoing failed too: {undone.summary} Mend that, then run remediate to finish or rollback to undo."
    elif staying:
        outcome = f"It was undone, except for {some(staying)}. Run remediate to finish, or rollback to undo the rest."
    else:
        outcome = "The run's own changes were undone." if lasting else "Everything was restored."
    report.failed, report.changed = True, undone.failed or bool(staying)
    report.summary = " ".join([f"Remediation failed: {failed['failure'].rstrip('.')}.", outcome, *lasting])
    return report


def _undo(session: Session, cluster: Cluster, allow: Iterable[str], *, automatic: bool, delivered: bool) -> Report:
    journal = last_run(cluster)
    if journal is None:
        raise SlurmwardError("The journal is gone.")
    plan, staying = plan_undo(cluster, journal, allow, automatic=automatic)
    report = plan_report("rollback", plan, "planned")
    report.notes.append(f"Run {journal['run']}, by {journal['operator']}.")
    if why := refusal(plan, None if automatic else session.option("expect_plan")):
        return report.refuse(why)
    if session.check_mode:
        report.changed = bool(plan.steps or plan.files)
        return report.conclude("to undo")
    entry = {**with_writes(journal, plan), "state": "undoing"}
    if orders := applying.orders_for(session, plan, entry):
        if not delivered:
            return report.pause(orders, applying.announce(session, plan, entry))
        report.wait("config delivery", f"The files of {some(orders)} weren't restored.", "Run rollback again.")
    unloaded = cluster.hash_matches is None and any(kind_of(change.kind).in_files for change in plan.changes)
    outcome: Json = {"state": "applied" if staying else "rolled_back", "in_transit": {}}
    if unloaded or orders:
        outcome = {}
    elif staying:
        outcome |= {"changes": store(staying), "state": "undoing" if automatic else "applied"}
        if not any(kind_of(change.kind).in_files for change in staying):
            outcome["files"] = []  # they are back, and others may edit them again
    if unloaded:
        message = "The files are restored, but slurmctld doesn't answer, so it hasn't read them."
        report.wait("slurmctld", message, "Start it, and run rollback again to finish.")
    applied = applying.apply(session, plan, entry, outcome)
    report.changed = bool(plan.steps or delivered)
    if applied.failure:
        report.failed, report.summary = True, applied.failure
        return report
    report.mark("planned", "rolled_back")
    return report.conclude("undone")


def _repair(session: Session, cluster: Cluster, journal: Json, fault: str) -> Report:
    """No client works until slurm.conf parses, so first put back the broken files as the run left them."""
    edits = _repairs(cluster.disk, journal, fault)
    report = Report.about("rollback", cluster, "The files must be repaired first; the rest is planned after that.")
    report.changed, report.diffs = True, file_diffs(edits)
    report.notes.append(f"{fault}. Replaced {some(e.path for e in edits)}; the broken text is among the run's backups.")
    if not session.check_mode:
        order = {"conf": cluster.disk.path, "run": journal["run"], "operator": session.operator}
        original = {file["path"]: file["before"] for file in journal["files"] if not file["host"]}
        session.ask("deliver", **order, edits=[edit.request() | {"secrets_of": original[edit.path]} for edit in edits])
    return report


def _repairs(disk: SlurmConf, journal: Json, fault: str) -> list[FileEdit]:
    versions = journal.get("in_transit", {}).get("", {})
    written = {
        file["path"]: journal["texts"][versions.get(file["path"], [file["after"]])[0]]
        for file in journal["files"]
        if not file["host"] and file["path"] in disk.files
    }
    blamed = {problem.location.path for problem in _unparsable(disk)} | _blamed_by_slurm(disk, fault)
    suspects = sorted(blamed or disk.used_files)
    if foreign := [path for path in suspects if path not in written]:
        where = f"The fault {'is' if blamed else 'may be'} in {some(foreign)}, which the last run didn't write"
        raise SlurmwardError(f"{fault}. {where}. {_BY_HAND}")
    edits = [FileEdit("", path, disk.files[path], written[path]) for path in suspects]
    edits = [edit for edit in edits if digest(edit.before) != digest(edit.after)]
    if left := _unparsable(disk.with_files({**disk.files, **{edit.path: edit.after for edit in edits}})):
        why = f"The last run's text wouldn't mend that ({left[0].location}: {left[0].message})"
        raise SlurmwardError(f"{fault}. {why}. {_BY_HAND}")
    if not edits:
        raise SlurmwardError(f"{fault}. Nothing in {some(suspects)} has changed since the last run. {_BY_HAND}")
    return edits


def _unparsable(conf: SlurmConf) -> list[Problem]:
    return [problem for problem in conf.problems if problem.kind in ("syntax", "bad-value", "include")]


def _blamed_by_slurm(conf: SlurmConf, fault: str) -> set[str]:
    """Only Slurm knows which keys this release has, and it names such a key without its file."""
    keys = "|".join(re.findall(r"unrecognized key: (\w+)", fault)) or "(?!)"
    setting = re.compile(rf"(?:^|\s)(?:{keys})\s*=", re.IGNORECASE)
    named = {path for path in conf.used_files if f"Parse error in file {path} line" in fault}
    return named | {line.path for line in conf.lines if setting.search(line.text)}
