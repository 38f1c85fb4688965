"""Changes QOS lists and default QOS in an order that slurmdbd takes.

It refuses any command after which an association lacks its default QOS. So where accounts hand these down,
every list is first widened to hold both the old and the new, then the defaults move, and then the lists narrow.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from ...cluster.access import allowed_qos, lineage
from ...cluster.associations import ASSOCIATION
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..model import Phase, Step
from ..sacctmgr import assignments
from .writer import Writer

FIELDS = ("qos", "default_qos")


def by_depth(cluster: Cluster, names: Iterable[str], *, upwards: bool = False) -> Iterator[list[str]]:
    """The associations, one level of the tree at a time."""
    depths = {name: len(lineage(cluster, name)) for name in names}
    ordered = sorted(depths, key=depths.__getitem__, reverse=upwards)
    return (list(level) for _, level in groupby(ordered, key=depths.__getitem__))


def is_relative(words: list[str]) -> bool:
    """Whether the list follows the parent's."""
    return all(word[0] in "+-" for word in words)


def must_clear(old: list[str], new: list[str]) -> bool:
    """A +x or -x can be added or reversed, but goes only with the whole list."""
    amends = is_relative(old) and {word[1:] for word in old} <= {word[1:] for word in new}
    return bool(new) and is_relative(new) and not amends


def qos_steps(writer: Writer, current: Mapping[str, Record], doomed: Iterable[str]) -> Iterator[Step]:
    """`current` holds the associations that stay, and `doomed` names those that are deleted later."""
    before, after = writer.before, writer.after
    state = {name: _part(record) for name, record in current.items()}
    final = {name: new for name, old in state.items() if (new := _part(after.associations[name])) != old}
    records = (*before.associations.values(), *after.associations.values()) if final else ()
    stages = [(after, final, False)]
    if any("/" not in name for name in final) and any("default_qos" in record for record in records):
        in_the_way = {name: part for name in doomed if (part := _part(before.associations[name]))}
        state |= in_the_way
        wide = {name: _widened(before, after, name, state[name], new) for name, new in final.items()}
        moved = {name: wide[name].with_values({"default_qos": new.get("default_qos")}) for name, new in final.items()}
        stages[:0] = [
            (before, dict.fromkeys(in_the_way, Record()), True),
            (after, wide, False),
            (after, {name: record for name, record in moved.items() if "default_qos" in record}, True),
            (after, moved, False),
        ]
    for tree, targets, upwards in stages:
        for level in by_depth(tree, targets, upwards=upwards):
            cleared = {n: Record() for n in level if must_clear(state[n].words("qos"), targets[n].words("qos"))}
            for batch in (cleared, {name: targets[name] for name in level}):
                updates = {name: assignments(ASSOCIATION, state[name], new) for name, new in batch.items()}
                yield from writer.modify(Phase.ACCOUNTS, updates)
                state |= batch


def _part(record: Record) -> Record:
    return Record({field: record[field] for field in FIELDS if field in record})


def _widened(before: Cluster, after: Cluster, name: str, old: Record, new: Record) -> Record:
    was, becomes = old.words("qos"), new.words("qos")
    if was == becomes:
        return old
    if becomes and is_relative(becomes) and is_relative(was):
        added = {word for word in becomes if word[0] == "+"}
        return old.with_values({"qos": sorted(added | {word for word in was if f"+{word[1:]}" not in added})})
    nearest = next(above for above in lineage(after, name) if above in before.associations)
    return old.with_values({"qos": sorted(allowed_qos(before, nearest) | allowed_qos(after, name))})
