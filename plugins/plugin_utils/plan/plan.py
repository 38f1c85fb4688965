"""A finished plan: the same one serves the preview and the change."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ...module_utils.wire import digest
from ..cluster.hosts import choose_delivery
from ..cluster.snapshot import UnavailableError
from ..rules.model import Finding
from .delivery import copy_edits, delivery_faults
from .draft import Draft
from .file_edits import FileEdit, edits_between
from .guards import run_guards
from .kind import kind_of
from .model import Change, Hold, Phase, Precondition, Risk, Step
from .transition import Transition


@dataclass
class Plan:
    transition: Transition
    allow: frozenset[str]
    holds: list[Hold]
    findings: list[Finding]
    waived: list[Change]
    delivery: str | None = None
    files: list[FileEdit] = field(default_factory=list)
    patch: list[FileEdit] = field(default_factory=list)  # with `patch` delivery, for someone else to make
    risks: list[Risk] = field(default_factory=list)
    preconditions: list[Precondition] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def changes(self) -> Sequence[Change]:
        return self.transition.changes

    @property
    def unaccepted(self) -> list[Risk]:
        return [risk for risk in self.risks if risk.flag not in self.allow]

    @property
    def refused(self) -> bool:
        return bool(self.unaccepted) or any(hold.status != "waiting" for hold in self.holds)

    @property
    def digest(self) -> str:
        """Identifies what would change, and not whom it would touch: the queue moves on while a plan is reviewed."""
        changes = {change.subject: kind_of(change.kind).reviewed(change) for change in self.changes}
        files = {edit.path: digest(edit.after) for edit in self.files + self.patch if not edit.host}
        return digest(json.dumps([self.transition.before.name, changes, files], sort_keys=True))[:12]


def finish(
    draft: Draft, delivery: str, *, undoing: bool = False, restore: Mapping[str, Mapping[str, str]] | None = None
) -> Plan:
    """Adds the files, the guards' verdicts and the steps."""
    cluster = draft.cluster
    in_files = [change for change in draft.changes if kind_of(change.kind).in_files]
    owed = bool((cluster.journal or {}).get("reconfigure_owed")) and delivery != "patch"
    differs = (draft.edits_files and draft.conf.files != cluster.conf.files) or any(
        not texts.items() <= cluster.copies[host].files.items() for host, texts in (restore or {}).items()
    )
    reconfigures = (differs or owed or (bool(in_files) and not undoing)) and cluster.hash_matches is not None
    if reconfigures:
        draft.set_conf(draft.conf)
    transition = Transition(cluster, draft.projected, draft.changes, reconfigures, undoing)
    plan = Plan(transition, draft.allow, list(draft.holds), draft.findings, draft.waived)
    if draft.edits_files or cluster.in_transit:
        plan.files = edits_between("", cluster.disk, draft.conf)
    if cluster.offline:
        return plan
    if plan.files or in_files or restore or cluster.in_transit:
        _deliver(plan, draft, delivery, draft.staying if undoing else in_files, restore or {})
    risks, preconditions, looks = run_guards(transition)
    plan.risks += risks
    plan.preconditions = preconditions + [
        precondition for kind, changes in _by_kind(transition) for precondition in kind_of(kind).preconditions(changes)
    ]
    plan.steps = steps_for(transition, [edit for edit in plan.files if not edit.host], looks)
    return plan


def _deliver(
    plan: Plan, draft: Draft, delivery: str, changes: Sequence[Change], restore: Mapping[str, Mapping[str, str]]
) -> None:
    cluster, transition = draft.cluster, plan.transition
    try:
        plan.delivery = choose_delivery(cluster, delivery)
        if plan.delivery == "copy":
            plan.files += copy_edits(draft, changes, restore)
        faults = list(delivery_faults(draft, plan.delivery, transition.blame(), undoing=transition.undoing))
    except UnavailableError as error:
        faults = [Hold("config delivery", "unchecked", f"Not checked: {error}.")]
    if plan.files:
        plan.risks += [fault for fault in faults if isinstance(fault, Risk)]
        plan.holds += [fault for fault in faults if isinstance(fault, Hold)]


def steps_for(transition: Transition, files: Sequence[FileEdit] = (), looks: Sequence[Step] = ()) -> list[Step]:
    steps = [step for kind, changes in _by_kind(transition) for step in kind_of(kind).steps(changes, transition)]
    in_files = [change.subject for change in transition.changes if kind_of(change.kind).in_files]
    steps += [Step(Phase.FILES, in_files, f"write {e.path}", {"do": "write", "edit": e.request()}) for e in files]
    if transition.reconfigures:
        steps.append(Step(Phase.RECONFIGURE, in_files, "scontrol reconfigure", {"do": "reconfigure"}))
    return sorted([*steps, *looks], key=lambda step: step.phase)


def _by_kind(transition: Transition) -> list[tuple[str, list[Change]]]:
    changes = sorted(transition.changes, key=lambda change: change.kind)
    return [(kind, list(group)) for kind, group in groupby(changes, key=lambda change: change.kind)]
