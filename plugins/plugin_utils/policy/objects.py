"""Sections that name objects and their fields."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..cluster.fields import Table
from ..cluster.record import Record, Value
from ..cluster.units import ascii_lower, fold
from ..cluster.values import Name
from ..cluster.versions import Version, show_version
from .document import Key, Node, entries
from .wants import Exact, Want, parse_value, parse_want

Wants = dict[str, Want]


@dataclass(frozen=True)
class Declared:
    """One object of a section, or a pattern."""

    key: Key
    wants: Wants
    absent: bool = False


def split_fields(table: Table, owner: Key, node: Node, others: Collection[str] = ()) -> dict[str, tuple[Key, Node]]:
    """A mapping's items by field name, whatever the spelling. `others` are keys that the caller reads itself."""
    other_names = {fold(name): name for name in others}

    def field_name(key: Key) -> str:
        if fold(key) in other_names:
            return other_names[fold(key)]
        field = table.find(key)
        if field is None:
            raise key.unknown("key", [*table.fields, *others])
        return field.name

    return entries(owner, node, field_name, null_erases=True)


def parse_wants(table: Table, owner: Key, node: Node) -> Wants:
    return {name: parse_want(table[name], *item) for name, item in split_fields(table, owner, node).items()}


def parse_record(table: Table, owner: Key, node: Node, required: Iterable[str] = ()) -> Record:
    """For the policy's own settings, which take exact values only."""
    wants = parse_wants(table, owner, node)
    for want in wants.values():
        if not isinstance(want, Exact):
            raise want.key.error("give an exact value here")
    record = resolve(table, wants, None)
    for name in required:
        if name not in record:
            raise owner.error(f"{name} is missing")
    return record


def is_absent(key: Key, node: Node) -> bool:
    if isinstance(node, str) and node.strip().lower() != "absent":
        raise key.error(f"expected its settings or `absent`, not {node!r}")
    return isinstance(node, str)


def is_pattern(name: str) -> bool:
    return re.search(r"[*?\[]", name) is not None


def parse_objects(table: Table, section: Key, node: Node, names: Name) -> dict[str, Declared]:
    def object_name(key: Key) -> str:
        if is_pattern(key):
            return ascii_lower(key) if names.lower else str(key)
        return str(parse_value(names, key, key))

    declared = {}
    for name, (key, value) in entries(section, node, object_name).items():
        absent = is_absent(key, value)
        if absent and is_pattern(name):
            raise key.error("a pattern can't be absent: name each one")
        declared[name] = Declared(key, {} if absent else parse_wants(table, key, value), absent)
    return declared


def resolve(table: Table, wants: Wants, current: Record | None) -> Record:
    record = table.defaults if current is None else current
    return record.with_values({name: want.resolve(record.get(name)) for name, want in wants.items()})


def desired_objects(
    table: Table, declared: Mapping[str, Declared], existing: Mapping[str, Record]
) -> Iterator[tuple[str, list[Declared], Record | None]]:
    """Each object that the section covers, the entries that cover it, and what it should be (None: absent)."""
    patterns = {name: entry for name, entry in declared.items() if is_pattern(name)}
    for name in {**dict.fromkeys(name for name in declared if name not in patterns), **dict.fromkeys(existing)}:
        own = [declared[name]] if name in declared else []
        if own and own[0].absent:
            yield name, own, None
            continue
        covering = own + [entry for pattern, entry in patterns.items() if fnmatchcase(name, pattern)]
        if covering:
            yield name, covering, satisfy_all(table, name, covering, existing.get(name))


def satisfy_all(table: Table, name: str, covering: list[Declared], record: Record | None) -> Record:
    for entry in covering:
        record = resolve(table, entry.wants, record)
    final = record or Record()
    for entry in covering[:-1]:
        for field, want in entry.wants.items():
            if want.resolve(final.get(field)) != final.get(field):
                other = next(other for other in reversed(covering) if field in other.wants)
                raise want.key.error(f"for {name}, this contradicts the pattern {other.key} at {other.key.where}")
    return final


def inheriting(covering: Iterable[Declared], values: Mapping[str, Value]) -> list[Declared]:
    """So that a bound judges what an unset field inherits: writing a `max` over a lower value would raise it."""
    return [
        replace(entry, wants={name: want.inheriting(values.get(name)) for name, want in entry.wants.items()})
        for entry in covering
    ]


def require_version(table: Table, wants: Wants, version: Version | None) -> None:
    for name, want in wants.items():
        if version and version < table[name].since:
            needed, running = show_version(table[name].since), show_version(version)
            raise want.key.error(f"needs Slurm {needed} or later, and this cluster runs {running}")
