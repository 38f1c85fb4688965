"""Writing through sacctmgr. Each command costs a commit, so equal writes share one, and many go in a load file."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..cluster.accounts import users
from ..cluster.fields import Table
from ..cluster.model import Cluster
from ..cluster.record import Record, differing
from .model import Phase, Step, command

G = TypeVar("G", bound=Hashable)
T = TypeVar("T")
Assignments = tuple[str, ...]

LOAD_ABOVE = 50  # commands: a load costs about as much as this many, whatever it changes
_MOST_NAMES = 200  # in one command
_LONGEST_LINE = 4094  # bytes that sacctmgr reads of a load file's line


def sacctmgr(phase: Phase, subjects: Sequence[str], *words: str) -> Step:
    return command(phase, subjects, "sacctmgr", "--immediate", *words)


def naming(keyword: str, names: Iterable[str]) -> str:
    """`keyword=a,b`. Every name reaches a command through here, since sacctmgr takes an empty one for everyone."""
    unique = list(dict.fromkeys(names))
    if not unique or not all(map(is_nameable, unique)):
        raise ValueError(f"sacctmgr would misread {keyword}={unique!r}")
    return f"{keyword}={','.join(unique)}"


def is_nameable(name: str) -> bool:
    return re.fullmatch(r"""[^\s,'"\\][^,'"\\\n]*""", name) is not None


def assignments(table: Table, old: Record, new: Record) -> Assignments:
    return tuple(table[field].assignment(old.get(field), new.get(field)) for field in sorted(differing(old, new)))


def grouped(pairs: Iterable[tuple[G, T]]) -> Iterator[tuple[G, list[T]]]:
    """The items that share each key, in batches that fit a command."""
    groups: dict[G, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    for key, items in groups.items():
        for start in range(0, len(items), _MOST_NAMES):
            yield key, items[start : start + _MOST_NAMES]


def load_line(entity: str, name: str, values: Iterable[str] = ()) -> str:
    quoted = ["{}='{}'".format(*value.split("=", 1)) for value in values]
    return ":".join([f"{entity} - '{name}'", *quoted]).replace("#", r"\#")


def load(phase: Phase, subjects: Sequence[str], lines: Sequence[str], cluster: Cluster) -> Step | None:
    """A partial file, which merges into what is there. None where sacctmgr wouldn't take it."""
    if cluster.host["user"] not in cluster.derive(users) or any(len(line.encode()) > _LONGEST_LINE for line in lines):
        return None
    return command(phase, subjects, "sacctmgr", "--immediate", "load", file="\n".join(lines) + "\n")
