"""A validated policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from ..cluster.units import fold
from .document import Key, Node, Pairs, PolicyError, entries, make_key, scalar

VERSION = "1"

# In the order in which they are planned. Each is parsed by policy/sections/NAME.py and planned by
# plan/sections/NAME.py, which are imported only when a policy uses them.
SECTIONS = (
    "config",
    "backfill",
    "gres",
    "qos",
    "accounts",
    "partitions",
    "reservations",
    "short_pools",
    "prune",
    "gpu_ceiling",
)
_KEYS = {fold(name): name for name in ("version", *SECTIONS, "waivers")}


@dataclass(frozen=True)
class Policy:
    sections: dict[str, Any] = field(default_factory=dict)  # what each section's `parse` returned
    waivers: list[Any] = field(default_factory=list)
    trees: dict[str, tuple[Key, Node]] = field(default_factory=dict)  # each section as written, for its lines


def parse_policy(documents: Sequence[tuple[str, Node]]) -> Policy:
    """From (path, tree) pairs; later ones win."""
    merged = []
    waivers = []
    for path, document in documents:
        if not document:
            raise PolicyError(f"{path}:1: the policy is empty")
        for name, (key, node) in entries(make_key("policy", path, 1, None), document, _section_name).items():
            if name == "version":
                _check_version(key, node)
            elif name == "waivers":
                waivers += _parse_section(name, key, node)
            else:
                merged.append((key, node))
    found = entries(make_key("policy", "", 0, None), Pairs(merged), _section_name)
    return Policy({name: _parse_section(name, *found[name]) for name in SECTIONS if name in found}, waivers, found)


def _section_name(key: Key) -> str:
    if fold(key) not in _KEYS:
        raise key.unknown("section", _KEYS.values())
    return _KEYS[fold(key)]


def _check_version(key: Key, node: Node) -> None:
    if scalar(key, node).removesuffix(".0") != VERSION:
        raise key.error(f"this release reads policy version {VERSION}, not {node}")


def _parse_section(name: str, key: Key, node: Node) -> Any:
    return import_module(f".sections.{name}", __package__).parse(key, node)
