"""What each association that the policy covers should be, and which waiver holds it back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...cluster.access import lineage_in
from ...cluster.associations import ASSOCIATION, ROOT
from ...cluster.record import Record, Value
from ...policy.objects import Declared, inheriting, satisfy_all
from ...policy.wants import is_bounded
from ..draft import Draft
from ..model import Change
from .coverage import Covered


def desired_changes(draft: Draft, existing: Mapping[str, Record], items: Sequence[Covered]) -> Iterator[Change]:
    """One for each item, in their order. Some change nothing."""
    accounts = {item.key.name: item for item in items if not item.key.user}
    placed = {name: _desired(item, existing, {}) for name, item in accounts.items()}
    waived = {name for name in accounts if draft.is_waived(f"association {name}")}
    tree = {
        **existing,
        **{name: new for name, new in placed.items() if new and not (name in waived and name in existing)},
    }
    for name in sorted(accounts.keys() & tree.keys(), key=lambda name: len(lineage_in(tree, name))):
        placed[name] = new = _desired(accounts[name], existing, tree)
        if new and name not in waived:
            tree[name] = new
    # An account that a waiver keeps from being made, or deleted, takes what is below it along.
    held = {name for name in waived if name not in existing or placed[name] is None}
    for item in items:
        name = item.key.name
        before, after = existing.get(name), _desired(item, existing, tree) if item.key.user else placed[name]
        follows = held and (before is None or after is None) and item.key.account in tree
        above = lineage_in(tree, item.key.account) if follows else []
        owner = next((a for a in above if a in held and (a in existing) == (after is None)), name)
        yield Change("association", name, before, after, f"association {owner}" if owner != name else "")


def _desired(item: Covered, existing: Mapping[str, Record], tree: Mapping[str, Record]) -> Record | None:
    if item.absent:
        return None
    name = item.key.name
    current = existing.get(name)
    if current is None:
        current = ASSOCIATION.defaults if item.key.user else ASSOCIATION.defaults.with_values({"parent": ROOT})
    asking: list[Declared] = [entry for entry in item.entries if entry.wants]
    bounded = {field for entry in asking for field, want in entry.wants.items() if is_bounded(want)} if tree else ()
    if bounded:
        above = [tree[other] for other in lineage_in(tree, name)[1:]]
        asking = inheriting(asking, {field: _inherited(field, above) for field in bounded})
    return satisfy_all(ASSOCIATION, name, asking, current) if asking else current


def _inherited(field: str, above: Sequence[Record]) -> Value:
    """From the nearest account that has it, TRES by TRES. A group limit isn't inherited: each level has its own."""
    values = [] if field.startswith("grp_") else [record[field] for record in above if field in record]
    if values and isinstance(values[0], dict):
        return {tres: amount for record in reversed(above) for tres, amount in record.tres(field).items()}
    return values[0] if values else None
