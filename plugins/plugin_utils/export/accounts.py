"""The account tree as the `accounts` section."""

from __future__ import annotations

from ...module_utils.wire import Json
from ..cluster.access import lineage
from ..cluster.accounts import ACCOUNT, accounts, blank_account, keys, memberships, users
from ..cluster.associations import ASSOCIATION, ROOT, AssociationKey
from ..cluster.model import Cluster
from ..cluster.record import Record
from .entries import Entries


def export_accounts(cluster: Cluster, entries: Entries) -> Json:
    """Each account follows its parent."""
    named = _nameable(cluster, entries)
    section: Json = {}
    for name in sorted((key.name for key in named if not key.user), key=lambda name: lineage(cluster, name)[::-1]):
        if all(above in section for above in lineage(cluster, name)[1:]):
            section[name] = _account(cluster, name, entries)
        else:
            entries.left_out.append(f"association {name}")
    members = sorted(key for key in named if key.user and key.account in section)
    member_of = memberships(members)
    for key in members:
        own = entries.of(f"association {key.name}", ASSOCIATION, cluster.associations[key.name])
        listed = section[key.account].setdefault("users", {})
        if key.user not in listed:
            listed[key.user] = _user(cluster, key, member_of[key.user]) | (
                {"partitions_only": True} if key.partition else own
            )
        if key.partition:
            listed[key.user].setdefault("partitions", {})[key.partition] = own
    return section


def _nameable(cluster: Cluster, entries: Entries) -> list[AssociationKey]:
    """Besides odd names, an association can outlive its partition, and then no job can use it."""
    partitions = {"", *(name.lower() for name in cluster.partitions)}
    found = []
    for name, key in cluster.derive(keys).items():
        if key.partition not in partitions:
            entries.left_out.append(f"association {name}, whose partition is gone")
        elif entries.can_name(f"association {name}", *name.split("/")):
            found.append(key)
    return found


def _account(cluster: Cluster, name: str, entries: Entries) -> Json:
    record = cluster.associations[name]
    blank = blank_account(name, record.text("parent") or ROOT)
    blank = blank.with_values({"description": "default root account"}) if name == ROOT else blank
    own = entries.of(f"association {name}", ASSOCIATION, record)
    details = entries.of(f"account {name}", ACCOUNT, cluster.derive(accounts).get(name, blank), blank)
    here = cluster.derive(users)
    # Someone who is only on another cluster couldn't be made a coordinator where this policy is applied afresh.
    if outsiders := [user for user in details.get("coordinators", ()) if "default_account" not in here.get(user, ())]:
        entries.left_out.append(f"coordinators of account {name} who aren't on this cluster")
        details["coordinators"] = [f"+{user}" for user in details["coordinators"] if user not in outsiders]
        details = {field: value for field, value in details.items() if value != []}
    return {**({"parent": own["parent"]} if "parent" in own else {}), **details, **own}


def _user(cluster: Cluster, key: AssociationKey, own_accounts: list[str]) -> Json:
    """What belongs to the user themselves stands once, under their default account."""
    record = cluster.derive(users).get(key.user, Record())
    default = record.text("default_account")
    if key.account != (default if default in own_accounts else own_accounts[0]):
        return {}
    entry = {"default_account": default} if key.account == default and len(own_accounts) > 1 else {}
    if key.user != ROOT and record.get("admin_level", "none") != "none":
        entry["admin_level"] = record.text("admin_level")
    return entry
