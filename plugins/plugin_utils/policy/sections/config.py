"""The `config` section: any cluster-wide key of slurm.conf."""

from __future__ import annotations

from ....module_utils.masking import mask
from ...cluster.conf import KNOWN_KEYS, known_key
from ...cluster.fields import Field
from ...cluster.settings import SAFE_KEYS
from ...cluster.units import fold
from ...cluster.values import Count, Text, Time
from ..document import Key, Node, Pairs, entries, scalar
from ..objects import Wants
from ..wants import Exact, Want, parse_want

_OWN_SECTION = {"SchedulerParameters": "backfill", "PartitionName": "partitions", "NodeName": "gres"}


def parse(section: Key, node: Node) -> Wants:
    return {name: _want(name, *item) for name, item in entries(section, node, _keyword, null_erases=True).items()}


def _keyword(key: Key) -> str:
    safe = SAFE_KEYS.find(key)
    keyword = safe.name if safe else known_key(key) or known_key(fold(key))
    if keyword is None:
        raise key.unknown("slurm.conf key", KNOWN_KEYS)
    if keyword in _OWN_SECTION:
        raise key.error(f"use the section `{_OWN_SECTION[keyword]}` for this")
    return keyword


def _want(keyword: str, key: Key, node: Node) -> Want:
    if keyword in SAFE_KEYS.fields:
        field = SAFE_KEYS[keyword]
        unset = isinstance(node, str) and node.strip().lower() == "none" and not isinstance(field.type, Time)
        return parse_want(field, key, None if unset else node)
    if isinstance(node, Pairs):
        return parse_want(Field(keyword, keyword, Count()), key, node)
    text = ",".join(scalar(key, item) for item in node) if isinstance(node, list) else node
    if text is not None and mask(f"{keyword}={text}")[1]:
        raise key.error("this holds a secret, which never leaves the Slurm host and so can't be compared")
    return Exact(key, None) if text is None else parse_want(Field(keyword, keyword, Text()), key, text)
