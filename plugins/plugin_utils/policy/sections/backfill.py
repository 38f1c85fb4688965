"""The `backfill` section: tokens of SchedulerParameters."""

from __future__ import annotations

from ...cluster.scheduler import SCHEDULER
from ..document import Key, Node
from ..objects import Wants, parse_wants


def parse(section: Key, node: Node) -> Wants:
    return parse_wants(SCHEDULER, section, node)
