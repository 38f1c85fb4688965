"""Who may run where: associations, their inherited QOS lists, and partitions' access lists."""

from __future__ import annotations

from .associations import AssociationKey, association_key
from .model import Cluster


def association_for(cluster: Cluster, user: str, account: str, partition: str) -> str | None:
    """The association that a job runs under: the one for its partition, or else the plain one."""
    names = (AssociationKey(account, user, partition.lower()).name, AssociationKey(account, user).name)
    return next((name for name in names if user and name in cluster.associations), None)


def lineage(cluster: Cluster, association: str) -> list[str]:
    """The association and the accounts above it, up to root."""
    key = association_key(association)
    names = [association]
    parent = key.account if key.user else cluster.associations[association].text("parent")
    while parent in cluster.associations and parent not in names:
        names.append(parent)
        parent = cluster.associations[parent].text("parent")
    return names


def allowed_qos(cluster: Cluster, association: str) -> set[str]:
    allowed: set[str] = set()
    for name in reversed(lineage(cluster, association)):
        words = cluster.associations[name].words("qos")
        allowed = {word for word in words if word[0] not in "+-"} or allowed
        allowed = (allowed | {w[1:] for w in words if w[0] == "+"}) - {w[1:] for w in words if w[0] == "-"}
    return allowed & cluster.qos.keys()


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
    if qos in rules.words("deny_qos") or (qos and "allow_qos" in rules and qos not in rules.words("allow_qos")):
        return f"partition {partition} doesn't take QOS {qos}"
    accounts = set(lineage(cluster, association)) if association and cluster.can("account_lists_inherit") else {account}
    if not accounts.isdisjoint(rules.words("deny_accounts")) or (
        "allow_accounts" in rules and accounts.isdisjoint(rules.words("allow_accounts"))
    ):
        return f"partition {partition} doesn't take account {account}"
    return None
