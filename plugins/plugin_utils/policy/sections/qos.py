"""The `qos` section."""

from __future__ import annotations

from ...cluster.qos import QOS
from ...cluster.values import Name
from ..document import Key, Node
from ..objects import Declared, parse_objects


def parse(section: Key, node: Node) -> dict[str, Declared]:
    return parse_objects(QOS, section, node, Name())
