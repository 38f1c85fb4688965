"""What still needs an association or a QOS that is to go."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from ...cluster.access import association_for
from ...cluster.accounts import keys, marked_default, other_clusters
from ...cluster.associations import AssociationKey, association_key
from ...cluster.model import Cluster
from ...cluster.partitions import parse_partitions
from ...cluster.snapshot import Read
from ...cluster.units import ascii_lower


def jobs_by_association(cluster: Cluster) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for job in cluster.jobs:
        spellings = {job.user, ascii_lower(job.user)}
        names = {association_for(cluster, user, job.account, p) for user in spellings for p in job.partitions}
        # A job from before its partition's association was added is still booked to the plain one.
        names |= {association_for(cluster, user, job.account, "") for user in spellings if not job.pending}
        for name in filter(None, names | {job.account}):
            found.setdefault(name, []).append(job.id)
    return found


def is_held_as_default(cluster: Cluster, key: AssociationKey) -> bool:
    """Whether slurmdbd refuses to delete it, even though the user stays in the account by another association."""
    strict = cluster.can("keeps_default_associations") and not cluster.can("splits_default_account")
    return strict and key in cluster.derive(marked_default)


def references(cluster: Cluster, doomed: Collection[str]) -> Iterator[tuple[str, str]]:
    """(association, what names it), for accounts, and for users who would have no association left."""
    staying = {key.user for name, key in cluster.derive(keys).items() if name not in doomed}
    last = {key.user: name for name in doomed if (key := association_key(name)).user and key.user not in staying}
    lists = [("partition", cluster.partitions, field) for field in ("allow_accounts", "deny_accounts")]
    for kind, objects, field in (*lists, ("reservation", cluster.reservations, "accounts")):
        for holder, record in objects.items():
            yield from ((n, f"{kind} {holder}") for word in record.words(field) if (n := word.lstrip("-")) in doomed)
    for holder, record in cluster.reservations.items():
        names = (word.lstrip("-") for word in record.words("users"))
        yield from ((last[name], f"reservation {holder}") for name in names if name in last)


def qos_elsewhere(cluster: Cluster) -> dict[str, str]:
    """By QOS, a use by another cluster that the database doesn't show. That controller couldn't restart without it."""
    found: dict[str, str] = {}
    for other in other_clusters(cluster):
        there = f"--clusters={other}"
        partitions = ("scontrol", there, "--all", "--oneliner", "show", "partition")
        queue = ("squeue", there, "--all", "--noheader", "--format=qos=%q")
        jobs = cluster.output(Read(f"queue of {other}", queue, on_demand=True))
        for listed in re.findall(r"^qos=(\S+)", jobs, re.MULTILINE):
            found |= dict.fromkeys(listed.split(","), f"jobs of cluster {other}")
        output = cluster.output(Read(f"partitions of {other}", partitions, on_demand=True))
        for name, record in parse_partitions(output).items():
            named = (record.text("qos"), *record.words("allow_qos"), *record.words("deny_qos"))
            found |= dict.fromkeys(named, f"partition {name} of cluster {other}")
    return found
