"""An association of this cluster: an account's place in the tree, or a user's in an account."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...cluster.access import allowed_qos, lineage
from ...cluster.accounts import keys, marked_default, users
from ...cluster.associations import ASSOCIATION, ASSOCIATIONS, PARENTS, association_key
from ...cluster.model import Cluster
from ...cluster.projection import Projection
from ...cluster.record import Record
from ..accounting.qos_lists import FIELDS, by_depth, must_clear, qos_steps
from ..accounting.writer import Writer, set_default_accounts
from ..draft import Draft
from ..journal import stored_changes
from ..kind import Kind
from ..limit_order import LimitOrder
from ..model import Change, Phase, Step
from ..sacctmgr import Assignments, assignments, naming
from ..transition import Transition


class AssociationKind(Kind):
    table = ASSOCIATION
    reads = (ASSOCIATIONS, PARENTS)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.associations.get(name)

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        writer, after = Writer(transition), transition.after
        final = {change.name: change.after for change in changes if change.after is not None}
        start = {change.name: change.before for change in changes if change.before and change.after}
        doomed = [change.name for change in changes if change.after is None]
        moving = [name for name, old in start.items() if old.get("parent") != final[name].get("parent")]
        order, staying = LimitOrder(transition), [change for change in changes if change.name in final]
        early = {change.name: order.early(change, change.before or Record()) for change in staying}
        middle = {change.name: order.middle(change, early[change.name]) for change in staying}
        yield from writer.modify_many(Phase.ACCOUNTS, _limits(start, early), start)
        # Other accounts are added last, when what they inherit is settled. These are needed for the moves.
        homes = {home for name in moving for home in lineage(after, name) if home in final and home not in start}
        bare = {name: early[name].with_values(dict.fromkeys(FIELDS)) for name in _in_order(after, sorted(homes))}
        yield from writer.add(Phase.ACCOUNTS, bare)
        for level in by_depth(after, moving):
            yield from writer.modify(Phase.ACCOUNTS, {n: (naming("Parent", [final[n].text("parent")]),) for n in level})
        yield from qos_steps(writer, start | bare, doomed)
        new = _in_order(after, [name for name in final if name not in start and name not in homes])
        yield from writer.add(Phase.ACCOUNTS, {name: early[name] for name in new})
        yield from writer.modify_many(Phase.LIMIT_ORDER, _limits(early, middle), final)
        yield from writer.modify_many(Phase.LATE_LIMITS, _limits(middle, final), final)
        yield from _deletions(writer, doomed) if doomed else ()

    def undo(self, draft: Draft, change: Change) -> None:
        old, found = change.before, draft.cluster.associations.get(change.name)
        if not (old and found and change.after and "qos" in change.fields):
            super().undo(draft, change)
        elif draft.interrupted and "default_qos" in old and "default_qos" not in found:
            # An undo was cut short between clearing the list, which takes the default along, and amending it.
            super().undo(draft, replace(change, after=change.after.with_values({"default_qos": None})))
        elif pinned := _pinned(draft.cluster, change.name, found, old):
            super().undo(draft, replace(change, before=old.with_values({"qos": pinned})))
        else:
            super().undo(draft, change)


def _limits(old: Mapping[str, Record], new: Mapping[str, Record]) -> dict[str, Assignments]:
    apart = dict.fromkeys((*FIELDS, "parent"))
    return {
        name: assignments(ASSOCIATION, record.with_values(apart), new[name].with_values(apart))
        for name, record in old.items()
        if record != new[name]
    }


def _in_order(cluster: Cluster, names: Sequence[str]) -> list[str]:
    """Accounts from the top down; then users, each first in the account that is to be their default."""

    def is_secondary(name: str) -> bool:
        key = association_key(name)
        return cluster.derive(users).get(key.user, Record()).text("default_account") != key.account

    accounts = [name for level in by_depth(cluster, (name for name in names if "/" not in name)) for name in level]
    return accounts + sorted((name for name in names if "/" in name), key=is_secondary)


def _deletions(writer: Writer, doomed: Sequence[str]) -> Iterator[Step]:
    staying = {key.user for key in writer.after.derive(keys).values()}
    marked = {key.name for key in writer.before.derive(marked_default)}
    leaving: dict[str, list[str]] = {}
    dropped: list[str] = []
    # Older releases refuse a command that deletes both a default association and another.
    at_once = writer.before.can("keeps_default_associations")
    for name in (name for name in doomed if "/" in name):
        user = association_key(name).user
        (dropped if user in staying or not (at_once or name in marked) else leaving.setdefault(user, [])).append(name)
    # Setting a default account marks all of its associations, and Slurm won't delete a marked one.
    yield from writer.delete(Phase.ACCOUNTS, (name for name in dropped if name not in marked))
    defaults = [association_key(name) for name in dropped if name in marked]
    # Where the default account stays, the mark must first reach the associations that stay in it.
    people = writer.after.derive(users)
    kept = {
        key.user: key.account
        for key in defaults
        if people.get(key.user, Record()).get("default_account") == key.account
    }
    yield from set_default_accounts(writer.before, kept)
    yield from writer.delete(Phase.DELETE_ASSOCIATIONS, (key.name for key in defaults))
    yield from writer.dismiss(Phase.DELETE_ASSOCIATIONS, leaving)
    for level in by_depth(writer.before, (name for name in doomed if "/" not in name), upwards=True):
        yield from writer.delete(Phase.DELETE_ASSOCIATIONS, level)


def _pinned(cluster: Cluster, name: str, found: Record, old: Record) -> list[str]:
    """The old list spelt out, where clearing this one would take a default QOS from an association below."""
    if "parent" not in old or not must_clear(found.words("qos"), old.words("qos")):
        return []
    then = cluster.derive(_before_the_run)
    allowed = allowed_qos(then, name)
    needed = then.derive(_defaults_below).get(name, set()) - allowed_qos(then, old.text("parent"))
    return sorted(allowed) if needed & allowed else []


def _before_the_run(cluster: Cluster) -> Cluster:
    changes = stored_changes(cluster.journal or {"changes": []})
    overlay = {kind: {c.name: c.before for c in changes if c.kind == kind} for kind in ("association", "qos")}
    return Projection(cluster, overlay, None)


def _defaults_below(cluster: Cluster) -> dict[str, set[str]]:
    below: dict[str, set[str]] = {}
    for name, record in cluster.associations.items():
        for above in lineage(cluster, name)[1:] if "default_qos" in record else ():
            below.setdefault(above, set()).add(record.text("default_qos"))
    return below


KIND = AssociationKind()
