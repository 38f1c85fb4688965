"""A plan in the report's terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ...module_utils.wire import Json
from ..cluster.record import Record
from ..plan.file_edits import FileEdit
from ..plan.kind import kind_of
from ..plan.model import Change, Hold, Risk
from ..plan.plan import Plan
from ..prose import some
from ..rules.model import Finding, Severity, flow
from .model import Report, change_entry


def plan_report(run: str, plan: Plan, status: str) -> Report:
    report = Report.about(run, plan.transition.before)
    commands: dict[str, list[str]] = {}
    for step in plan.steps:
        for subject in step.subjects:
            commands.setdefault(subject, []).append(step.text)
    risks: dict[str, list[Risk]] = {}
    for risk in plan.risks:
        for subject in risk.subjects:
            risks.setdefault(subject, []).append(risk)
    for change in plan.changes:
        entry = change_entry(change.subject, status, item=change.item, note=change.why, **_sides(change))
        report.changes.append(
            entry | {"commands": commands.get(change.subject, [])} | _impact(plan, risks.pop(change.subject, []))
        )
    report.changes += [change_entry(subject, status) | _impact(plan, rest) for subject, rest in risks.items()]
    report.changes += [_held(hold) for hold in plan.holds if hold.status != "unchecked"]
    report.diffs = file_diffs(plan.files + plan.patch)
    report.commands = [step.script for step in plan.steps]
    report.plan = plan.digest if plan.changes or plan.patch else None
    return report


def file_diffs(edits: Iterable[FileEdit]) -> list[Json]:
    """One diff for all the hosts that get the same edit. The Slurm host is the empty name."""
    hosts: dict[tuple[str, str, str], list[str]] = {}
    for edit in edits:
        hosts.setdefault((edit.path, edit.before, edit.after), []).append(edit.host)
    return [{"path": key[0], "hosts": names, "diff": FileEdit("", *key).diff()} for key, names in hosts.items()]


def refusal(plan: Plan, expected_digest: str | None) -> str | None:
    """Why the plan mustn't be applied, and what would permit it."""
    if expected_digest and plan.changes and expected_digest.strip().lower() != plan.digest:
        return f"The plan is now {plan.digest}, not the {expected_digest} that was reviewed. Review it again."
    if not plan.refused:
        return None
    reasons = [f"{hold.subject}: {hold.message} {hold.fix}".strip() for hold in plan.holds if hold.status != "waiting"]
    reasons += [risk.message for risk in plan.unaccepted]
    flags = {risk.flag for risk in plan.unaccepted if risk.flag}
    accept = f" To accept the risk, pass -e slurmward_allow={','.join(sorted(flags | plan.allow))}" if flags else ""
    return some(dict.fromkeys(reasons), separator=" ") + accept


def drift_findings(plan: Plan) -> Iterator[Finding]:
    """One for each item of the policy that the cluster doesn't meet."""
    by_item: dict[str, list[Change]] = {}
    for change in (*plan.changes, *plan.waived):
        by_item.setdefault(change.item, []).append(change)
    flags: dict[str, set[str | None]] = {}
    for risk in plan.risks:
        for subject in risk.subjects:
            flags.setdefault(subject, set()).add(risk.flag)
    for item, changes in by_item.items():
        needed = {flag for change in changes for flag in flags.get(change.subject, ())}
        allow = f" with -e slurmward_allow={','.join(sorted(filter(None, needed)))}" if needed else ""
        fix = "Remediate would refuse this now: see the plan." if None in needed else f"Run remediate{allow}."
        yield Finding("policy-drift", "error", item, some(map(_describe, changes), separator=" "), fix)
    for hold in plan.holds:
        if hold.subject not in by_item and not (hold.subject == "config delivery" or hold.subject.startswith("copy ")):
            unchecked = hold.status == "unchecked"
            severity: Severity = "note" if unchecked and plan.transition.before.offline else "error"
            yield Finding(
                "policy-drift", severity, hold.subject, hold.message, hold.fix, "unchecked" if unchecked else "fail"
            )


def _describe(change: Change) -> str:
    name = "It" if change.item == change.subject else change.subject
    if change.before is None or change.after is None:
        text = f"{name} is missing." if change.before is None else f"{name} should be absent."
    else:
        fields = [
            f"{name if field == 'value' else field} is {_said(old)}, and should be {_said(new)}"
            for field, old, new in _sides(change)["differences"]
        ]
        text = some(fields, separator="; ") + "."
    return f"{text} {change.why}".strip()


def _said(value: Any) -> str:
    return "unset" if value is None else flow(value)


def _sides(change: Change) -> Json:
    """For an object that stays, only the fields that change."""
    kind = kind_of(change.kind)
    if change.before is None or change.after is None:
        whole = change.before or change.after or Record()
        own = Record({name: value for name, value in whole.items() if value != kind.table.defaults.get(name)})
        shown = kind.show(change.name, own)
        return {"before": shown if change.after is None else None, "after": shown if change.before is None else None}
    old, new = (kind.show(change.name, record) for record in (change.before, change.after))
    names = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    before, after = ({name: side.get(name) for name in names} for side in (old, new))
    return {"before": before, "after": after, "differences": _differences(before, after)}


def _differences(before: Json, after: Json) -> list[list[Any]]:
    """[field, old, new] for each value that differs, down to a single TRES."""
    found = []
    for name, old in before.items():
        new = after[name]
        if not isinstance(old, dict) and not isinstance(new, dict):
            found.append([name, old, new])
            continue
        from deepdiff import DeepDiff

        was, becomes = old or {}, new or {}
        keys = DeepDiff(was, becomes, threshold_to_diff_deeper=0).affected_root_keys
        found += [[f"{name} {key}", was.get(key), becomes.get(key)] for key in sorted(keys)]
    return found


def _impact(plan: Plan, risks: list[Risk]) -> Json:
    impact = [
        {
            "flag": r.flag,
            "accepted": r.flag in plan.allow,
            "message": r.message,
            "jobs": r.jobs,
            "users": r.users,
            "nodes": r.nodes,
        }
        for r in risks
    ]
    return {"risks": sorted({risk.flag for risk in risks if risk.flag}), "impact": impact}


def _held(hold: Hold) -> Json:
    return change_entry(
        hold.subject, hold.status, before=hold.before, after=hold.after, note=hold.message, fix=hold.fix
    )
