"""The `gres` section: the type of each node's GPUs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...cluster.fields import Field, Table
from ...cluster.values import Count, Switch
from ..document import Key, Node, Pairs, entries, scalar
from ..objects import parse_record, split_fields

GRES = Table(
    Field("require_types", "", Switch(), "Every GPU must have a type.", default=False),
    Field("drain_batch", "", Count(lowest=1), "Most nodes drained at once; else a tenth of the GPU nodes, at least 8."),
)
_TYPE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,127}")


@dataclass(frozen=True)
class Types:
    """For the nodes that `key` names: `only` for all their GPUs, or else `renames` from old type to new."""

    key: Key
    only: str | None = None
    renames: dict[str | None, str | None] | None = None


@dataclass(frozen=True)
class GresPolicy:
    key: Key
    require_types: bool
    drain_batch: int | None
    types: list[Types]


def parse(section: Key, node: Node) -> GresPolicy:
    fields = split_fields(GRES, section, node, others=("types",))
    declared = entries(*fields.pop("types", (section, None)), null_erases=True)
    own = parse_record(GRES, section, Pairs(fields.values()))
    types = [_types(*item) for item in declared.values()]
    policy = GresPolicy(section, bool(own.get("require_types")), own.number("drain_batch"), types)
    for item in types if policy.require_types else ():
        if None in (item.renames.values() if item.renames else [item.only]):
            raise item.key.error("null removes the type, which require_types forbids")
    return policy


def _types(key: Key, node: Node) -> Types:
    if not isinstance(node, Pairs):
        return Types(key, only=_type(key, node))
    pairs = entries(key, node, null_erases=True).values()
    renames: dict[str | None, str | None] = {_type(old, old): _type(old, new) for old, new in pairs}
    for old, _ in pairs:
        new = renames[old]
        if new in renames and renames[new] != new:
            raise old.error(f"{new} is renamed too, so a second run would rename these GPUs again")
    return Types(key, renames=renames)


def _type(key: Key, node: Node) -> str | None:
    if node is None:
        return None
    text = scalar(key, node)
    if not _TYPE.fullmatch(text) or text.lower() == "no_consume":
        raise key.error(f"{text!r} isn't a GPU type: give just its name, such as h100, in letters, digits and _ . + -")
    return text
