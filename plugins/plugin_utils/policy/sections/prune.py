"""The `prune` section."""

from __future__ import annotations

from dataclasses import dataclass

from ...cluster.fields import Field, Table
from ...cluster.values import Choice, Text, Words
from ..document import Key, Node, Pairs
from ..objects import parse_record, split_fields
from ..wants import parse_value

MODE = Choice(("ignore", "report", "remove"))
PRUNE = Table(
    Field("qos", "", MODE, "QOS that the policy doesn't name: ignore, report or remove."),
    Field("accounts", "", MODE, "Accounts that the policy doesn't name, with their users."),
    Field("users", "", MODE, "Users' associations that the policy doesn't name."),
    Field("reservations", "", MODE, "Reservations that the policy doesn't name."),
    Field("partitions", "", MODE, "Partitions that the policy doesn't name."),
)
# Each key of PRUNE takes a mode, or this.
PRUNE_ENTRY = Table(
    Field("mode", "", MODE, "ignore, report or remove."),
    Field("keep", "", Words(Text()), "Names or patterns to leave alone."),
)


@dataclass(frozen=True)
class Pruning:
    key: Key
    remove: bool
    keep: tuple[str, ...] = ()


def parse(section: Key, node: Node) -> dict[str, Pruning]:
    found = {}
    for name, (key, value) in split_fields(PRUNE, section, node).items():
        if isinstance(value, Pairs):
            record = parse_record(PRUNE_ENTRY, key, value, required=["mode"])
            mode, keep = record["mode"], tuple(record.words("keep"))
        else:
            mode, keep = "ignore" if value is None else parse_value(MODE, key, value), ()
        if mode != "ignore":
            found[name] = Pruning(key, mode == "remove", keep)
    return found
