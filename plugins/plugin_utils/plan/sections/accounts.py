"""Plans the `accounts` section."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from ...cluster.access import lineage
from ...cluster.accounts import users
from ...cluster.associations import ASSOCIATION, ROOT
from ...cluster.model import Cluster
from ...cluster.record import Record
from ...policy.objects import Declared
from ...policy.sections.accounts import Entry
from ...policy.wants import Want
from ..accounting.coverage import Covered, covered, spelled
from ..accounting.desired import desired_changes
from ..accounting.people import plan_people
from ..draft import Draft
from ..needs import declare_limits


def plan(draft: Draft, declared: dict[str, Entry]) -> None:
    cluster = draft.projected
    existing = cluster.associations
    if ROOT not in existing:
        fix = f"Start slurmctld, which registers it, or run `sacctmgr add cluster {cluster.name}`."
        draft.refuse("policy accounts", f"slurmdbd doesn't know the cluster {cluster.name}.", fix)
        return
    of_users: dict[str, list[Declared]] = {}
    of_accounts: dict[str, list[Declared]] = {}
    changed: dict[str, Covered] = {}
    items = list(covered(cluster, declared))
    for item, change in zip(items, desired_changes(draft, existing, items), strict=True):
        for entry in (entry for entry in item.entries if entry.wants and change.after is not None):
            declare_limits(draft, change.item, ASSOCIATION, entry.wants, change.after or Record())
        if change.before != change.after:
            draft.propose(change)
            changed[change.name] = item
        if item.absent and not item.key.user:
            of_accounts[item.key.account] = [Declared(item.entries[0].key, {}, absent=True)]
        for entry in item.user_entries if item.key.user else item.entries:
            if entry.shared and not item.absent:
                asked = (of_users if item.key.user else of_accounts).setdefault(item.key.user or item.key.account, [])
                asked.append(Declared(entry.key, entry.shared))
    _check_tree(draft.projected, changed)
    plan_people(draft, of_users, of_accounts)
    draft.final_checks.append(partial(_check_references, draft, changed, of_accounts))


def _want(item: Covered, field: str) -> Want | None:
    return next((entry.wants[field] for entry in item.entries if field in entry.wants), None)


def _check_tree(cluster: Cluster, changed: Mapping[str, Covered]) -> None:
    tree = cluster.associations
    placed = {name: want for name, item in changed.items() if name in tree and (want := _want(item, "parent"))}
    for name, want in placed.items():
        if tree[name].text("parent") not in tree or "/" in tree[name].text("parent"):
            raise want.key.unknown("account", (other for other in tree if "/" not in other), tree[name].text("parent"))
    for name, want in placed.items():
        chain = lineage(cluster, name)
        if tree[chain[-1]].text("parent") == name:
            raise want.key.error(f"the accounts would form a loop: {' under '.join([*chain, name])}")


def _check_references(draft: Draft, changed: Mapping[str, Covered], of_accounts: Mapping[str, list[Declared]]) -> None:
    cluster = draft.projected
    for name, item in changed.items():
        if name not in cluster.associations:
            continue
        record = cluster.associations[name]
        for field, words in (("qos", record.words("qos")), ("default_qos", record.text("default_qos").split())):
            for qos in (word.lstrip("+-") for word in words):
                if qos not in cluster.qos and (want := _want(item, field)):
                    raise want.key.unknown("QOS", cluster.qos, qos)
        is_new = name not in draft.cluster.associations
        if is_new and item.key.partition and item.key.partition not in map(str.lower, cluster.partitions):
            raise item.entries[0].key.unknown("partition", cluster.partitions)
    wants = [e.wants["coordinators"] for entries in of_accounts.values() for e in entries if "coordinators" in e.wants]
    for want in wants:
        for user in Record(names=want.resolve(None) or []).words("names"):
            if spelled(cluster, user) not in cluster.derive(users):
                raise want.key.error(f"{user} can't be a coordinator without being a user of some account")
