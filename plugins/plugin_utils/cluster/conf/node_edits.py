"""Changes some of the nodes on a line, by splitting the line."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

from ..hostlist import HostlistError, compress_in_order, expand
from .editing import Changes, EditError, with_values
from .model import Record

# These keys hold one item for each node on the line.
_PARALLEL_KEYS = ("nodeaddr", "nodehostname", "bcastaddr", "port")


def split_record(record: Record, changes: Mapping[str, Changes]) -> list[str]:
    """The raw lines that give each node its changes, with the nodes in their old order."""
    names = expand(record.line.value)
    runs = [(change, list(run)) for change, run in itertools.groupby(names, lambda name: changes.get(name, {}))]
    if len(runs) == 1:
        return [with_values(record.line, runs[0][0])]
    parallel = _parallel_lists(record, len(names))
    raws = []
    start = 0
    for change, run in runs:
        shares = {key: _fold(key, items[start : start + len(run)]) for key, items in parallel.items()}
        own = {key: share for key, share in shares.items() if key.lower() not in map(str.lower, change)}
        raws.append(with_values(record.line, {"NodeName": compress_in_order(run), **own, **change}))
        start += len(run)
    return raws


def _parallel_lists(record: Record, node_count: int) -> dict[str, list[str]]:
    lists = {}
    for setting in filter(None, map(record.settings.get, _PARALLEL_KEYS)):
        bare_ports = setting.key.lower() == "port" and "[" not in setting.value
        try:
            items = expand(f"[{setting.value}]" if bare_ports else setting.value)
        except HostlistError as error:
            raise EditError(f"{setting.location}: {error}") from error
        if 1 < len(items) < node_count:
            raise EditError(f"{setting.location}: {setting.key} has {len(items)} items for {node_count} nodes")
        if len(items) > 1:
            lists[setting.key] = items
    return lists


def _fold(key: str, items: list[str]) -> str:
    if key.lower() == "port" and len(items) > 1:
        return "[" + compress_in_order(items).replace("[", "").replace("]", "") + "]"
    return compress_in_order(items)
