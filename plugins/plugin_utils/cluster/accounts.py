"""Accounts and users. Every cluster of a database shares them; only the default account is this cluster's own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .associations import (
    ACCOUNTS,
    DEFAULT_ACCOUNTS,
    DESCRIPTIONS,
    ORGANIZATIONS,
    ROOT,
    USERS,
    AssociationKey,
    association_key,
    associations_by_cluster,
)
from .fields import Field, Table
from .model import Cluster
from .output import free_text, sacctmgr_rows
from .record import Record
from .settings import DATABASE_CONFIG
from .values import Choice, Name, Text, Words

_STORED_TEXT = Text(stored_by_sacctmgr=True)
_LEVEL = Choice(("none", "operator", "administrator"), (("admin", "administrator"), ("superuser", "administrator")))

ACCOUNT = Table(
    Field("description", "Description", _STORED_TEXT, "Stored in lower case.", clear=""),
    Field("organization", "Organization", _STORED_TEXT, "Stored in lower case.", clear=""),
    Field("coordinators", "Coordinators", Words(Name()), "Users who manage it and the accounts below it."),
)
USER = Table(
    Field("default_account", "DefaultAccount", Name(), "The account of a job that names none."),
    Field("admin_level", "AdminLevel", _LEVEL, "none, operator or administrator.", default="none", clear="none"),
)


def users(cluster: Cluster) -> Mapping[str, Record]:
    """Everyone in the database, as USER records. Ask with `cluster.derive(users)`."""
    return cluster.objects("user", _parse_users)


def accounts(cluster: Cluster) -> Mapping[str, Record]:
    """Every account in the database, as ACCOUNT records. Ask with `cluster.derive(accounts)`."""
    return cluster.objects("account", _parse_accounts)


def blank_account(name: str, parent: str) -> Record:
    """As `sacctmgr add account` makes it."""
    return Record(description=name, organization=name if parent == ROOT else parent)


def keys(cluster: Cluster) -> dict[str, AssociationKey]:
    """Of this cluster's associations, by name."""
    return {name: association_key(name) for name in cluster.associations}


def memberships(associations: Iterable[AssociationKey]) -> dict[str, list[str]]:
    """Each user's accounts."""
    found: dict[str, list[str]] = {}
    for account, user, _ in associations:
        if user and account not in found.setdefault(user, []):
            found[user].append(account)
    return found


def other_clusters(cluster: Cluster) -> dict[str, dict[str, Record]]:
    return {name: found for name, found in cluster.derive(associations_by_cluster).items() if name != cluster.name}


def shared_with(cluster: Cluster) -> dict[tuple[str, str], str]:
    """For ("account", NAME) and ("user", NAME), another cluster on which it has an association."""
    return {
        ("user", key.user) if key.user else ("account", key.account): other
        for other, associations in other_clusters(cluster).items()
        for key in map(association_key, associations)
    }


def database_flag(cluster: Cluster, word: str) -> bool:
    """Whether slurmdbd.conf has a switch such as PreserveCaseUser on."""
    lines = cluster.output(DATABASE_CONFIG).lower().split("\n")
    return any(word.lower() in line and not line.endswith(("= no", "= 0")) for line in lines)


def marked_default(cluster: Cluster) -> set[AssociationKey]:
    """The associations that slurmdbd marks as default: some or all of those in each user's default account."""
    rows = sacctmgr_rows(cluster.result(DEFAULT_ACCOUNTS))
    return {AssociationKey(r["Account"], r["User"], r["Partition"]) for r in rows if r["Cluster"] == cluster.name}


def _parse_users(cluster: Cluster) -> dict[str, Record]:
    defaults = {key.user: key.account for key in sorted(cluster.derive(marked_default))}
    found = {}
    for row in sacctmgr_rows(cluster.result(USERS)):
        level = row["AdminLevel"].lower()
        found[row["User"]] = record = Record(admin_level=level if level in _LEVEL.options else "none")
        if row["User"] in defaults:
            record["default_account"] = defaults[row["User"]]
    return found


def _parse_accounts(cluster: Cluster) -> dict[str, Record]:
    rows = sacctmgr_rows(cluster.result(ACCOUNTS))
    listed = {row["Account"]: set(row["Coordinators"].split(",")) - {""} for row in rows}
    # Slurm lists the coordinators of the accounts above among an account's own.
    own = dict(listed)
    for associations in cluster.derive(associations_by_cluster).values():
        for name in own.keys() & associations.keys():
            own[name] = own[name] - listed.get(associations[name].text("parent"), set())
    descriptions, organizations = (free_text(cluster.output(read), list(own)) for read in (DESCRIPTIONS, ORGANIZATIONS))
    return {
        name: Record().with_values(
            {
                "description": descriptions.get(name),
                "organization": organizations.get(name),
                "coordinators": sorted(coordinators),
            }
        )
        for name, coordinators in own.items()
    }
