"""The changes to users and accounts themselves: those that a policy asks for, and those that associations bring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...cluster.access import lineage
from ...cluster.accounts import ACCOUNT, USER, accounts, blank_account, keys, memberships, shared_with, users
from ...cluster.associations import association_key
from ...cluster.model import Cluster
from ...cluster.record import Record, differing
from ...cluster.units import ascii_lower
from ...policy.objects import Declared, satisfy_all
from ...prose import some
from ..draft import Draft
from ..model import Change
from .coverage import spelled

Asked = Mapping[str, list[Declared]]


def plan_people(draft: Draft, of_users: Asked, of_accounts: Asked) -> None:
    """Call it once the associations are proposed."""
    causes: dict[tuple[str, str], str] = {}
    for change in draft.changes:
        if change.kind == "association" and (change.before is None or change.after is None):
            key = association_key(change.name)
            causes.setdefault(("user", key.user) if key.user else ("account", key.account), change.subject)
    if causes or of_users:
        _plan_users(draft, of_users, {name: cause for (kind, name), cause in causes.items() if kind == "user"})
    if causes or of_accounts:
        _plan_accounts(draft, of_accounts, causes)


def _plan_users(draft: Draft, asked: Asked, causes: Mapping[str, str]) -> None:
    cluster, shared = draft.projected, draft.cluster.derive(shared_with)
    existing, member_of = cluster.derive(users), memberships(cluster.derive(keys).values())
    joining = causes.keys() - memberships(draft.cluster.derive(keys).values()).keys() if causes else set()
    for name in {**causes, **asked}:
        old = existing.get(name)
        if name in member_of:
            start = old or USER.defaults
            start = start.with_values({"default_account": member_of[name][0]}) if name in joining else start
            new: Record | None = _user(draft, name, start, asked.get(name, []), member_of[name])
        elif old and name in causes:
            # Slurm deletes a user along with their last association in the database.
            new = old.with_values({"default_account": None}) if ("user", name) in shared else None
        else:
            continue
        _propose(draft, Change("user", name, old, new), causes.get(name, ""))


def _user(draft: Draft, name: str, start: Record, asked: list[Declared], own_accounts: Sequence[str]) -> Record:
    record = _satisfy(draft, name, asked, start, "user")
    default = record.text("default_account")
    if not default or default in own_accounts:
        return record
    for want in (entry.wants["default_account"] for entry in asked if "default_account" in entry.wants):
        raise want.key.error(f"{name} wouldn't be in the account {default}, but only in {some(own_accounts)}")
    if len(own_accounts) > 1:
        message = f"It would lose its default account {default}, and could have any of {some(own_accounts)} instead."
        draft.refuse(f"user {name}", message, "Choose one with default_account.")
    return record.with_values({"default_account": own_accounts[0]})


def _plan_accounts(draft: Draft, asked: Asked, causes: Mapping[tuple[str, str], str]) -> None:
    cluster, shared = draft.projected, draft.cluster.derive(shared_with)
    existing, tree = cluster.derive(accounts), cluster.associations
    gone = {name for kind, name in causes if kind == "user"} - cluster.derive(users).keys()
    desired: dict[str, Record | None] = {}
    cause = {name: subject for (kind, name), subject in causes.items() if kind == "account"}
    for name in {**cause, **asked}:
        if name in tree:
            start = existing[name] if name in existing else blank_account(name, tree[name].text("parent"))
            desired[name] = _account(draft, cluster, name, start, asked.get(name, []))
        elif (name in cause or asked[name][0].absent) and ("account", name) not in shared:
            desired[name] = None
    for name, record in existing.items():
        if (lost := gone.intersection(record.words("coordinators"))) and (rest := desired.get(name, record)):
            desired[name] = rest.with_values({"coordinators": sorted(set(rest.words("coordinators")) - lost)})
            cause.setdefault(name, causes["user", min(lost)])
    final = {**existing, **desired}
    for name, new in desired.items():
        # Slurm shows no difference between a coordinator of an account and one of an account above it.
        above = lineage(cluster, name)[1:] if new and "coordinators" in new and name in tree else []
        inherited = {user for parent in above for user in (final.get(parent) or Record()).words("coordinators")}
        own = new.with_values({"coordinators": sorted(set(new.words("coordinators")) - inherited)}) if new else new
        _propose(draft, Change("account", name, existing.get(name), own), cause.get(name, ""))


def _account(draft: Draft, cluster: Cluster, name: str, start: Record, asked: list[Declared]) -> Record:
    lower = start.with_values({"coordinators": sorted(map(ascii_lower, start.words("coordinators")))})
    record = _satisfy(draft, name, asked, lower, "account")
    return record.with_values({"coordinators": sorted(spelled(cluster, user) for user in record.words("coordinators"))})


def _satisfy(draft: Draft, name: str, asked: list[Declared], start: Record, kind: str) -> Record:
    """A waiver is applied here, since the change may go on to serve an association that isn't waived."""
    record = satisfy_all(USER if kind == "user" else ACCOUNT, f"{kind} {name}", asked, start) if asked else start
    if record != start and draft.is_waived(f"{kind} {name}"):
        draft.waived.append(Change(kind, name, start, record))
        return start
    return record


def _propose(draft: Draft, change: Change, cause: str) -> None:
    if change.before == change.after:
        return
    other = draft.cluster.derive(shared_with).get((change.kind, change.name))
    everywhere = other and set(differing(change.before, change.after)) - {"default_account"}
    why = f"The cluster {other} shares this {change.kind}, and so this change." if everywhere else ""
    draft.propose(Change(change.kind, change.name, change.before, change.after, cause, why))
