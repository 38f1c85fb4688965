"""Plans the `prune` section: what the policy doesn't name is reported, or removed once nothing needs it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from ...cluster.access import lineage
from ...cluster.accounts import keys
from ...cluster.associations import ROOT
from ...cluster.pools import owned_by_pools, split_name
from ...cluster.record import Record
from ...cluster.snapshot import UnavailableError
from ...policy.sections.prune import Pruning
from ...prose import count
from ...rules.policy_unmanaged import RULE
from ..accounting.coverage import covered
from ..accounting.people import plan_people
from ..accounting.uses import is_held_as_default, jobs_by_association, qos_elsewhere, references
from ..draft import Draft
from ..guards.deletion import qos_users
from ..model import Change
from ..sacctmgr import is_nameable
from ..transition import Transition


def plan(draft: Draft, prunings: dict[str, Pruning]) -> None:
    """In this order, since each can be all that holds on to the next."""
    if "reservations" in prunings:
        _reservations(draft, prunings["reservations"])
    if "partitions" in prunings:
        _partitions(draft, prunings["partitions"])
    if "accounts" in prunings or "users" in prunings:
        _settle_associations(draft, _unnamed_associations(draft))
    if "qos" in prunings:
        _qos(draft, prunings["qos"])


def _reservations(draft: Draft, pruning: Pruning) -> None:
    existing, sections = draft.projected.reservations, draft.policy.sections
    named = [*sections.get("reservations", ()), *sections.get("short_pools", ())]
    names = [
        name for name in _unnamed(draft, "reservation", existing, named, pruning) if split_name(name)[0] not in named
    ]
    jobs = Counter(name for job in draft.cluster.jobs for name in job.reservation.split(",")) if names else Counter()
    _settle(draft, "reservation", {name: existing[name] for name in names}, pruning, jobs, {})


def _partitions(draft: Draft, pruning: Pruning) -> None:
    cluster, sections = draft.projected, draft.policy.sections
    named = [*sections.get("partitions", ()), *sections.get("short_pools", ())]
    found = {
        name: cluster.partitions[name] for name in _unnamed(draft, "partition", cluster.partitions, named, pruning)
    }
    if not found:
        return
    jobs = Counter(name for job in cluster.jobs for name in job.partitions)
    needs = {name: "it is the default partition" for name, record in found.items() if record["default"]}
    needs |= {name: "it is part of a short pool" for name in found if f"partition {name}" in owned_by_pools(cluster)}
    for name, record in cluster.reservations.items():
        needs |= dict.fromkeys(
            [record.text("partition"), *record.words("allowed_partitions")], f"reservation {name} names it"
        )
    for name, record in cluster.partitions.items():
        needs[record.text("alternate")] = f"it is the alternate of partition {name}"
    users = _partition_users(draft) if pruning.remove and cluster.has_database else {}
    needs |= {name: f"association {users[name.lower()]} is for it" for name in found if name.lower() in users}
    _settle(draft, "partition", found, pruning, jobs, needs)


def _partition_users(draft: Draft) -> dict[str, str]:
    """By partition, an association for it that this run won't prune."""
    cluster = draft.projected
    going = {name for name, pruning in _unnamed_associations(draft).items() if pruning.remove}
    return {key.partition.lower(): name for name, key in cluster.derive(keys).items() if name not in going}


def _qos(draft: Draft, pruning: Pruning) -> None:
    cluster = draft.projected
    named = ["normal", *draft.policy.sections.get("qos", ())]
    names = [
        n for n in _unnamed(draft, "qos", cluster.qos, named, pruning) if f"qos {n}" not in owned_by_pools(cluster)
    ]
    jobs: Counter[str] = Counter()
    needs: dict[str, str] = {}
    if names and pruning.remove:
        jobs.update(name for job in cluster.jobs for name in job.qos.split(","))
        needs = _qos_needs(draft, names, jobs)
    _settle(draft, "qos", {name: cluster.qos[name] for name in names}, pruning, jobs, needs)


def _qos_needs(draft: Draft, names: list[str], jobs: Mapping[str, int]) -> dict[str, str]:
    try:
        needs = {name: f"it is used by {use}" for name, use in draft.cluster.derive(qos_elsewhere).items()}
    except UnavailableError as error:
        return dict.fromkeys(names, f"another cluster may use it ({error})")
    transition = Transition(draft.cluster, draft.projected, draft.changes, reconfigures=False)
    uses = {name: list(qos_users(transition, name)) for name in names}
    # A QOS that goes doesn't keep those that it can preempt.
    while True:
        going = {f"QOS {n}" for n in names if n not in needs and n not in jobs and not draft.is_waived(f"qos {n}")}
        kept = {n: use for n in names if n not in needs for use in uses[n] if use not in going}
        if not kept:
            return needs
        needs |= {name: f"it is used by {use}" for name, use in kept.items()}


def _unnamed_associations(draft: Draft) -> dict[str, Pruning]:
    cluster = draft.projected
    of_accounts, of_users = map(draft.policy.sections["prune"].get, ("accounts", "users"))
    named = {item.key.name for item in covered(cluster, draft.policy.sections.get("accounts", {}))}
    # An account that is only some named account's parent is left as it is, with its users.
    parents = {above for name in named & cluster.associations.keys() for above in lineage(cluster, name)} | {ROOT}
    parents -= named
    found: dict[str, Pruning] = {}
    spared = []
    for name, key in cluster.derive(keys).items():
        pruning = of_users if key.account in named else of_accounts
        if name in named or key.account in parents or key.user == ROOT or pruning is None:
            continue
        kept_account = of_accounts and key.account not in named and _matches(key.account, of_accounts.keep)
        spellings = (key.user, f"{key.account}/{key.user}", name) if key.user else ()
        if kept_account or (of_users and any(_matches(spelling, of_users.keep) for spelling in spellings)):
            spared.append(name)
        else:
            found[name] = pruning
    holding = {above for name in spared for above in lineage(cluster, name)}
    return {name: pruning for name, pruning in found.items() if name not in holding}


def _settle_associations(draft: Draft, found: Mapping[str, Pruning]) -> None:
    cluster = draft.projected
    doomed = {name for name, pruning in found.items() if pruning.remove}
    jobs = {name: len(ids) for name, ids in draft.cluster.derive(jobs_by_association).items()} if doomed else {}
    needs = {name: f"{holder} names it" for name, holder in references(cluster, doomed)} if doomed else {}
    staying = {key[:2] for name, key in cluster.derive(keys).items() if name not in doomed or name in jobs}
    for name in doomed:
        key = cluster.derive(keys)[name]
        if not all(is_nameable(part) for part in key if part):
            needs[name] = "sacctmgr can't be given its name"
        elif key[:2] in staying and is_held_as_default(draft.cluster, key):
            needs[name] = "this Slurm keeps the associations of a user's default account"
        elif key.user and key.account in doomed and draft.is_waived(f"association {key.account}"):
            needs[name] = "its account's drift is waived"
        elif key.user and key.account in needs:
            needs[name] = f"its account stays, as {needs[key.account]}"
    for name in cluster.associations if doomed else ():
        if name not in doomed or name in jobs or name in needs or draft.is_waived(f"association {name}"):
            for above in lineage(cluster, name)[1:]:
                needs.setdefault(above, f"{name} below it stays")
    for pruning in set(found.values()):
        records = {name: cluster.associations[name] for name in found if found[name] is pruning}
        _settle(draft, "association", records, pruning, jobs, needs)
    plan_people(draft, {}, {})


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def _unnamed(draft: Draft, kind: str, existing: Iterable[str], named: list[str], pruning: Pruning) -> Iterator[str]:
    planned = {change.name for change in draft.changes if change.kind == kind}.union(named)
    return (name for name in existing if name not in planned and not _matches(name, (*named, *pruning.keep)))


def _settle(
    draft: Draft,
    kind: str,
    found: Mapping[str, Record],
    pruning: Pruning,
    jobs: Mapping[str, int],
    needs: Mapping[str, str],
) -> None:
    fix = f"Add it to the policy, or to prune.{pruning.key}.keep."
    for name, record in found.items():
        subject = f"{kind} {name}"
        if not pruning.remove:
            draft.findings.append(RULE.finding(subject, "The policy doesn't name it.", fix))
        elif name in jobs:
            message = f"The policy doesn't name it, but it stays while it has {count(jobs[name], 'job')}."
            draft.wait(subject, message, "Run again when they have ended.")
        elif name in needs:
            message = f"The policy doesn't name it, but it stays because {needs[name]}."
            draft.findings.append(RULE.finding(subject, message, fix))
        else:
            draft.propose(Change(kind, name, record, None, why="The policy doesn't name it."))
