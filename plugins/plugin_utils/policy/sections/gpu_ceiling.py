"""The `gpu_ceiling` section: the most GPUs that any one user may be able to hold."""

from __future__ import annotations

from ...cluster.fields import Field, Table
from ...cluster.record import Record
from ...cluster.values import Count, Name, Words
from ..document import Key, Node
from ..objects import parse_record

GPU_CEILING = Table(
    Field("max", "", Count(), "Most GPUs that one user can hold at once, by any mix of QOS, accounts and partitions."),
    Field("except", "", Words(Name(lower=False)), "Users who may hold more."),
)


def parse(section: Key, node: Node) -> tuple[Key, Record] | None:
    return None if node is None else (section, parse_record(GPU_CEILING, section, node, required=("max",)))
