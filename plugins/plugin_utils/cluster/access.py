"""Who may run where: associations, their inherited QOS lists, and partitions' access lists."""

from __future__ import annotations

from collections.abc import Mapping

from .associations import AssociationKey, association_key
from .model import Cluster
from .record import Record


def association_for(cluster: Cluster, user: str, account: str, partition: str) -> str | None:
    """The association that a job runs under: the one for its partition, or else the plain one."""
    names = (AssociationKey(account, user, partition.lower()).name, AssociationKey(account, user).name)
    return next((name for name in names if user and name in cluster.associations), None)


def lineage(cluster: Cluster, association: str) -> list[str]:
    """The association and the accounts above it, up to root. One for a partition doesn't descend from the plain one."""
    return lineage_in(cluster.associations, association)


def lineage_in(tree: Mapping[str, Record], association: str) -> list[str]:
    key = association_key(association)
    names = [association]
    parent = key.account if key.user else tree[association].text("parent")
    while parent in tree and parent not in names:
        names.append(parent)
        parent = tree[parent].text("parent")
    return names


def allowed_qos(cluster: Cluster, association: str) -> set[str]:
    allowed: set[str] = set()
    for name in reversed(lineage(cluster, association)):
        if words := cluster.associations[name].words("qos"):
            allowed = {word for word in words if word[0] not in "+-"} or allowed
            allowed = (allowed | {w[1:] for w in words if w[0] == "+"}) - {w[1:] for w in words if w[0] == "-"}
    return {name for name in allowed if name in cluster.qos}


def stored_default_qos(cluster: Cluster, association: str) -> str:
    """The nearest DefaultQOS on the way up to root, if any."""
    inherited = (cluster.associations[name].text("default_qos") for name in lineage(cluster, association))
    return next(filter(None, inherited), "")


def default_qos(cluster: Cluster, association: str) -> str:
    """The QOS of a job that names none. It needn't be one that the association may use."""
    allowed = allowed_qos(cluster, association)
    # The controller forgets a DefaultQOS that isn't granted, and falls back as if there were none.
    if (stored := stored_default_qos(cluster, association)) in allowed:
        return stored
    if len(allowed) == 1:
        return min(allowed)
    return cluster.associations.get("root", Record()).text("default_qos") or "normal"


def takes_qos(partition: Record, qos: str) -> bool:
    return qos in partition.words("allow_qos") if "allow_qos" in partition else qos not in partition.words("deny_qos")


def takes_account(cluster: Cluster, partition: Record, account: str) -> bool:
    if "allow_accounts" not in partition and "deny_accounts" not in partition:
        return True
    accounts = {account}
    if cluster.can("account_lists_inherit"):
        if "associations" not in cluster.enforced:
            return True  # since the lists became associations, they are read only when those are enforced
        allowed = partition.words("allow_accounts")
        if allowed and cluster.associations.keys().isdisjoint(allowed):
            return True  # Slurm drops the names that it doesn't know, and takes an empty list for none
        accounts.update(lineage(cluster, account) if account in cluster.associations else ())
    if "allow_accounts" in partition:
        return not accounts.isdisjoint(partition.words("allow_accounts"))
    return accounts.isdisjoint(partition.words("deny_accounts"))


def unix_groups(cluster: Cluster) -> dict[str, frozenset[str]]:
    """The members with an association, for those groups in AllowGroups that the Slurm host could look up."""
    return {name: frozenset(users) for name, users in cluster.snapshot.data.get("unix_groups", {}).items()}


def takes_user(cluster: Cluster, partition: Record, user: str) -> bool:
    """A group whose members aren't known is taken to include them."""
    known, groups = cluster.derive(unix_groups), partition.words("allow_groups")
    return not groups or any(name not in known or user in known[name] for name in groups)


def partitions_with_qos(cluster: Cluster) -> dict[str, list[str]]:
    """Each QOS that a partition names as its own, and those partitions."""
    found: dict[str, list[str]] = {}
    for name, partition in cluster.partitions.items():
        if "qos" in partition:
            found.setdefault(partition.text("qos"), []).append(name)
    return found


def for_partitions_only(cluster: Cluster, qos: str) -> bool:
    """A Relative QOS that a partition uses can't be a job's."""
    return "Relative" in cluster.qos.get(qos, Record()).words("flags") and qos in cluster.derive(partitions_with_qos)


def denial(cluster: Cluster, user: str, account: str, partition: str, qos: str) -> str | None:
    """Why a job like this may not run, if so. Unix groups aren't known here."""
    rules = cluster.partitions.get(partition)
    if rules is None:
        return f"there is no partition {partition}"
    if not cluster.has_database:
        return None
    association = association_for(cluster, user, account, partition)
    if association is None and "associations" in cluster.enforced:
        return f"{user} has no association" + (f" with account {account}" if account else "")
    if association and qos and "qos" in cluster.enforced and qos not in allowed_qos(cluster, association):
        return f"{user} isn't granted QOS {qos} in account {account}"
    if for_partitions_only(cluster, qos):
        return f"QOS {qos} is Relative and a partition's, so no job may name it"
    if qos and not takes_qos(rules, qos):
        return f"partition {partition} doesn't take QOS {qos}"
    if not takes_account(cluster, rules, account):
        return f"partition {partition} doesn't take account {account}"
    return None
