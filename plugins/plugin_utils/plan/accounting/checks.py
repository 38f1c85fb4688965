"""The work of the guard `accounting`. No flag permits any of these."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ....module_utils.wire import select
from ...cluster.access import allowed_qos, lineage, stored_default_qos
from ...cluster.accounts import keys, memberships, shared_with, users
from ...cluster.associations import ACCOUNTS, ASSOCIATIONS, PARENTS, ROOT, USERS, association_key, association_read
from ...cluster.model import Cluster
from ...cluster.qos import USAGE_LIMITS
from ...cluster.snapshot import Read
from ...prose import count, some
from ..model import Precondition, Risk
from ..sacctmgr import LOAD_ABOVE, naming
from ..transition import Transition
from .qos_lists import FIELDS
from .uses import is_held_as_default, jobs_by_association, qos_elsewhere, references

_JOB_ACCOUNTS = Read("job_accounts", ("squeue", "--all", "--noheader", "--format=%a/%u"))
_FEW = 100  # accounts, which are quicker to read by name


def faults(transition: Transition) -> Iterator[Risk]:
    doomed = {change.name for change in transition.of_kind("association") if change.after is None}
    if doomed:
        yield from _in_use(transition, doomed)
    if transition.of_kind("association", "account", "user"):
        yield from _orphans(transition)
        yield from _people(transition, doomed)
        yield from _default_qos(transition)
        yield from _moves_counting_on_safe(transition)
    for change in transition.of_kind("qos"):
        if change.after is None and (use := transition.before.derive(qos_elsewhere).get(change.name)):
            yield Risk(None, [change.subject], f"QOS {change.name} can't be deleted while it is used by {use}.")


def preconditions(transition: Transition) -> Iterator[Precondition]:
    before, changes = transition.before, transition.of_kind("association")
    touched = sorted({association_key(change.name).account for change in changes})
    doomed = {change.name for change in changes if change.after is None}
    # A load file would put an account back under the parent that it lists.
    if doomed or len(changes) > LOAD_ABOVE or any("parent" in change.fields for change in changes):
        yield Precondition("The account tree", PARENTS, rf"^{re.escape(before.name)}\|.*")
    if doomed or len(touched) > _FEW:
        # A deletion takes along whatever has been added below it, and may rest on what other clusters have.
        clusters = r"[^|]*" if doomed else re.escape(before.name)
        yield Precondition("An association", ASSOCIATIONS, rf"^{clusters}\|.*")
    elif touched:
        pattern = rf"^{re.escape(before.name)}\|{_any_of(touched)}\|.*"
        read = association_read("some_associations", naming("cluster", [before.name]), naming("account", touched))
        yield Precondition(
            "An account in the plan", read, pattern, expected=[*select(pattern, before.output(ASSOCIATIONS))]
        )
    for kind, read in (("account", ACCOUNTS), ("user", USERS)):
        if names := [change.name for change in transition.of_kind(kind)]:
            yield Precondition(f"The list of {kind}s", read, rf"^{_any_of(names)}\|.*" if len(names) <= _FEW else ".+")
    if doomed:
        queued = [f"{job.account}/{job.user}" for job in before.jobs]
        pattern = rf"^{_any_of({association_key(name).account for name in doomed})}/.*"
        yield Precondition("Who has jobs in those accounts", _JOB_ACCOUNTS, pattern, may_shrink=True, expected=queued)


def _any_of(names: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(names)))})"


def _in_use(transition: Transition, doomed: set[str]) -> Iterator[Risk]:
    jobs = transition.before.derive(jobs_by_association)
    for name in sorted(doomed):
        if name in (ROOT, f"{ROOT}/{ROOT}"):
            yield Risk(None, [f"association {name}"], "Slurm needs root, so it is never deleted.")
        elif name in jobs:
            message = f"The association {name} can't be deleted while it has {count(len(jobs[name]), 'job')}."
            yield Risk(None, [f"association {name}"], message, jobs[name])
    for name, holder in references(transition.after, doomed):
        yield Risk(None, [f"association {name}"], f"The association {name} can't be deleted while {holder} names it.")


def _orphans(transition: Transition) -> Iterator[Risk]:
    tree = transition.after.associations
    below: dict[str, list[str]] = {}
    for name, key in transition.after.derive(keys).items():
        parent = key.account if key.user else tree[name].text("parent")
        if parent and parent not in tree and "/" not in parent:
            below.setdefault(parent, []).append(name)
    for parent, names in below.items():
        subjects = [f"association {name}" for name in ([parent] if parent in transition.before.associations else names)]
        message = f"There would be no account {parent} for {some(names)}: move or delete what is below it too."
        yield Risk(None, subjects, message)


def _people(transition: Transition, doomed: set[str]) -> Iterator[Risk]:
    before, after = transition.before, transition.after
    member_of = memberships(after.derive(keys).values())
    for change in transition.of_kind("account", "user"):
        here = change.name in (member_of if change.kind == "user" else after.associations)
        other = before.derive(shared_with).get((change.kind, change.name))
        if change.after is None and (here or other):
            where = after.name if here else other
            yield Risk(None, [change.subject], f"The {change.subject} still has associations on the cluster {where}.")
        elif change.subject == f"user {ROOT}" and "admin_level" in change.fields:
            yield Risk(None, [change.subject], "Slurm treats root as an administrator, whatever the database says.")
    for key in map(association_key, sorted(doomed)):
        record = after.derive(users).get(key.user)
        if key.user not in member_of or not record or record.text("default_account") != key.account:
            continue
        if key.account not in member_of[key.user] or is_held_as_default(before, key):
            message = f"Slurm won't delete {key.name} while {key.account} is the default account of {key.user}."
            yield Risk(None, [f"association {key.name}"], f"{message} Give them another default account first.")


def _default_qos(transition: Transition) -> Iterator[Risk]:
    before, after = transition.before, transition.after
    changes = [change for change in transition.of_kind("association") if change.after]
    causes = {change.name for change in changes if not {*FIELDS, "parent"}.isdisjoint(change.fields)}
    if not causes or not any("default_qos" in record for record in after.associations.values()):
        return
    broken: dict[tuple[str, str], list[str]] = {}
    for name in after.associations:
        cause = next((above for above in lineage(after, name) if above in causes), None)
        lacking = cause and _lacking_default(after, name)
        if cause and lacking and (name not in before.associations or lacking != _lacking_default(before, name)):
            broken.setdefault((cause, lacking), []).append(name)
    for (cause, qos), names in broken.items():
        message = f"{some(names)} wouldn't be allowed their default QOS {qos}: add it to qos, or set default_qos."
        yield Risk(None, [f"association {cause}"], message)


def _lacking_default(cluster: Cluster, name: str) -> str:
    default = stored_default_qos(cluster, name)
    return "" if not default or default in allowed_qos(cluster, name) else default


def _moves_counting_on_safe(transition: Transition) -> Iterator[Risk]:
    """Accounts move before the reconfigure that would spare their running jobs."""
    before, after = transition.before, transition.after
    if "limits" not in before.enforced or "safe" not in after.enforced - before.enforced:
        return
    for change in transition.of_kind("association"):
        if change.before and change.after and "parent" in change.fields:
            above = lineage(after, change.name)[1:]
            if any(limit in after.associations[name] for name in above for limit in USAGE_LIMITS):
                message = f"{change.name} would come under a budget before `safe` is enforced: apply `config` first."
                yield Risk(None, [change.subject], message)
