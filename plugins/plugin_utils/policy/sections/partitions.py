"""The `partitions` section."""

from __future__ import annotations

from ...cluster.partitions import PARTITION
from ...cluster.values import Name
from ..document import Key, Node
from ..objects import Declared, parse_objects


def parse(section: Key, node: Node) -> dict[str, Declared]:
    declared = parse_objects(PARTITION, section, node, Name(lower=False))
    for name, entry in declared.items():
        if name.upper() == "DEFAULT":
            raise entry.key.error('DEFAULT is no partition; to cover them all, use the pattern "*"')
    return declared
