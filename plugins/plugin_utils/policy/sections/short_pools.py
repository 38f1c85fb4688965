"""The `short_pools` section."""

from __future__ import annotations

from dataclasses import dataclass

from ...cluster.fields import Field, Table
from ...cluster.pools import POOL_NAME
from ...cluster.record import Record
from ...cluster.units import DAY, MINUTE
from ...cluster.values import Choice, Count, Hosts, Name, Time
from ..document import Key, Node, entries
from ..objects import is_absent, parse_record, split_fields

METHODS = ("auto", "gpus", "nodes", "partition")

SHORT_POOL = Table(
    Field("partition", "", Name(lower=False), "The pool covers this partition's GPU nodes."),
    Field("nodes", "", Hosts(), "Or these nodes. With partition, some of its nodes."),
    Field("gpus_per_node", "", Count(lowest=1, highest=1024), "GPUs kept on each; all, on a node that has fewer."),
    Field("node_count", "", Count(lowest=1), "Or this many whole nodes."),
    Field("gpu_type", "", Name(lower=False), "Only GPUs of this type."),
    Field("cores_per_node", "", Count(lowest=1), "Cores kept with the GPUs. The default is their share of the node."),
    Field("max_time", "", Time(lowest=MINUTE, highest=180 * DAY), "The longest time limit of a short job."),
    Field("method", "", Choice(METHODS), "auto, gpus, nodes or partition.", default="auto"),
)


@dataclass(frozen=True)
class Pool:
    key: Key
    settings: Record | None  # None is absent
    keys: dict[str, Key]


def parse(section: Key, node: Node) -> dict[str, Pool]:
    pools = {}
    for key, value in entries(section, node, str.lower).values():
        if not POOL_NAME.fullmatch(key):
            raise key.error("a pool's name is up to 48 letters, digits, _ and -")
        pools[str(key)] = Pool(key, None, {}) if is_absent(key, value) else _pool(key, value)
    return pools


def _pool(key: Key, node: Node) -> Pool:
    settings = parse_record(SHORT_POOL, key, node, required=("max_time",))
    keys = {name: item[0] for name, item in split_fields(SHORT_POOL, key, node).items()}
    if not settings.keys() & {"partition", "nodes"}:
        raise key.error("give its partition or its nodes")
    if ("gpus_per_node" in settings) == ("node_count" in settings):
        raise key.error("give either gpus_per_node or node_count")
    if settings["method"] == "gpus" and "node_count" in settings:
        raise keys["node_count"].error("the method gpus takes gpus_per_node")
    if settings["method"] == "partition" and ("nodes" in settings or "partition" not in settings):
        raise keys["method"].error("this method caps a whole partition: give partition, and not nodes")
    if settings["method"] == "partition" and settings["partition"] == key:
        raise key.error("this method makes a partition of the pool's name, so choose another name")
    return Pool(key, settings, keys)
