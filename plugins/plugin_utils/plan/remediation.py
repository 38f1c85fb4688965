"""The plan that takes a cluster to its policy."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from importlib import import_module

from ..cluster.conf import EditError
from ..cluster.model import Cluster
from ..cluster.snapshot import UnavailableError
from ..policy.document import PolicyError
from ..policy.model import Policy
from .delivery import propose_catching_up
from .draft import Draft
from .file_edits import FileEdit
from .model import Hold, Risk
from .needs import plan_needs, postpone_untracked
from .plan import Plan, finish


def plan_remediation(
    cluster: Cluster, policy: Policy, *, allow: Iterable[str] = (), only: Collection[str] = (), delivery: str = "auto"
) -> Plan:
    draft = Draft(cluster, policy, allow)
    for name, section in policy.sections.items():
        if section and (not only or name in only):
            planner = import_module(f".sections.{name}", __package__)
            _attempt(draft, f"policy {name}", partial(planner.plan, draft, section))
    _attempt(draft, "policy limits", partial(plan_needs, draft))
    for check in draft.final_checks:
        _attempt(draft, "policy references", check)
    patch, harm = _patch(draft) if delivery == "patch" and draft.edits_files else ([], [])
    _attempt(draft, "policy limits", partial(postpone_untracked, draft))
    draft.set_aside_waived_holds()
    if policy.sections and delivery in ("auto", "copy"):
        propose_catching_up(draft)
    plan = finish(draft, delivery)
    plan.patch = patch
    plan.risks += harm
    return plan


def _patch(draft: Draft) -> tuple[list[FileEdit], list[Risk]]:
    from .patching import leave_files_to_others

    return leave_files_to_others(draft)


def _attempt(draft: Draft, subject: str, work: Callable[[], None]) -> None:
    try:
        work()
    except UnavailableError as error:
        hold = Hold(subject, "unchecked", f"Not checked: {error}.")
        draft.holds += [hold] * (hold not in draft.holds)
    except PolicyError as error:
        words = set(re.findall(r"[\w.-]*\w", str(error)))
        if unmade := [c.item for c in draft.waived if c.before is None and not words.isdisjoint(c.name.split("/"))]:
            draft.refuse(subject, f"{error} A waiver keeps {unmade[0]} from being made.", "Waive what needs it too.")
            return
        # A file that can't be read hides nodes and partitions, and the policy isn't to blame for naming them.
        faults = [p for p in draft.cluster.conf.problems if p.kind != "unknown-key"] if draft.cluster.offline else []
        if not faults:
            raise
        draft.holds.append(Hold(subject, "unchecked", f"Not checked: {faults[0].location}: {faults[0].message}."))
    except EditError as error:
        draft.refuse(subject, f"The config files can't be edited for this: {error}.", "Make the edit by hand.")
