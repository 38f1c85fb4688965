"""Which entries of the `accounts` section speak of each association."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...cluster.accounts import database_flag, keys, users
from ...cluster.associations import ROOT, AssociationKey
from ...cluster.model import Cluster
from ...cluster.units import ascii_lower
from ...policy.objects import is_pattern
from ...policy.sections.accounts import Entry


class Covered(NamedTuple):
    key: AssociationKey
    entries: list[Entry]  # the one that names it first, then the patterns
    absent: bool = False
    user_entries: tuple[Entry, ...] = ()


def covered(cluster: Cluster, declared: Mapping[str, Entry]) -> Iterator[Covered]:
    """Each association that the section names, and each existing one that a pattern of it matches."""
    tree: dict[str, dict[str, list[str]]] = {}
    for account, user, partition in cluster.derive(keys).values():
        members = tree.setdefault(account, {})
        if user:
            members.setdefault(user, []).append(partition)
    patterns = {name: entry for name, entry in declared.items() if is_pattern(name)}
    for account in dict.fromkeys([*(name for name in declared if name not in patterns), *tree]):
        own = declared.get(account)
        # A limit on root binds the whole cluster, which no pattern means.
        matching = [entry for pattern, entry in patterns.items() if account != ROOT and fnmatchcase(account, pattern)]
        if entries := [own, *matching] if own else matching:
            yield Covered(AssociationKey(account), entries, entries[0].absent)
            yield from _users(cluster, account, own, entries, tree.get(account, {}))


def spelled(cluster: Cluster, user: str) -> str:
    """A user's name as slurmdbd has it, or would store it."""
    lower = ascii_lower(user)
    if known := cluster.derive(_spellings).get(lower):
        return known
    return str(user) if user != lower and database_flag(cluster, "PreserveCaseUser") else lower


def _spellings(cluster: Cluster) -> dict[str, str]:
    return {ascii_lower(name): name for name in cluster.derive(users)}


def _users(
    cluster: Cluster, account: str, own: Entry | None, owners: list[Entry], existing: Mapping[str, list[str]]
) -> Iterator[Covered]:
    named = {spelled(cluster, entry.key): entry for entry in own.named.values()} if own else {}
    for user in {**named, **existing}:
        name, partitions = ascii_lower(user), existing.get(user, [])
        entries = [entry for owner in owners for entry in owner.about(name)]
        against = [entry for entry in entries if entry.absent]
        if (account, user) != (ROOT, ROOT):
            against += [owner for owner in owners if owner.absent or (owner.members_alone and not owner.about(name))]
        if against and user in named and not named[user].absent:
            raise named[user].key.error(f"this contradicts {against[0].key} at {against[0].key.where}")
        if against:
            yield from (Covered(AssociationKey(account, user, p), against, absent=True) for p in partitions)
        elif entries:
            yield from _associations(AssociationKey(account, user), named.get(user), entries, partitions)


def _associations(
    plain: AssociationKey, own: Entry | None, entries: list[Entry], existing: list[str]
) -> Iterator[Covered]:
    about_user = tuple(entries)
    if own or "" in existing:
        yield Covered(plain, entries, entries[0].members_alone, about_user)
    # A partition's association doesn't inherit from the plain one, so it would escape a pattern's limits.
    patterns = [entry for entry in entries if entry is not own and is_pattern(entry.key)]
    for partition in filter(None, dict.fromkeys([*(own.named if own else ()), *existing])):
        found = [member for entry in entries for member in entry.about(partition)]
        if found or patterns:
            absent = any(member.absent for member in found)
            yield Covered(plain._replace(partition=partition), found + patterns, absent, about_user)
