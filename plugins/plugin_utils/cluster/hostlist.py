"""Slurm's host lists, such as ``r2i[4-7]n[0-8],login1``.

Expansion follows Slurm's hostlist.c. ClusterShell's NodeSet can't do it: it sorts, drops repeats,
and reads ``!``, ``&``, ``^`` and ``@`` as operators, whereas order matters to Slurm.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_HOSTS = 1_000_000
MAX_RANGE = 65_536  # Slurm's own limit for one `low-high`
MAX_NAME_LENGTH = 1024

_PLAIN_NAME = re.compile(r"[^\t\n ,]+")
_PATTERN = re.compile(r"(?:[^\t\n ,\[\]]|\[[^\[\]]*\]|[\[\]])+")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"(\s*[0-9]{1,19})(?:-\s*([0-9]{1,19}))?", re.ASCII)


class HostlistError(ValueError):
    """A host list that Slurm would reject, or one that is too large."""


class _Range(NamedTuple):
    numbers: range
    width: int


class _Pattern(NamedTuple):
    """One comma-separated item: there is one more literal than there are brackets."""

    literals: list[str]
    brackets: list[list[_Range]]

    def size(self) -> int:
        return math.prod(sum(len(part.numbers) for part in bracket) for bracket in self.brackets)


def expand(text: str) -> list[str]:
    """The names in a host list, in Slurm's order and with repeats kept."""
    if "[" not in text:
        names = _PLAIN_NAME.findall(text)
        _check_size(len(names), text)
        return names
    patterns = [_parse_pattern(item) for item in _PATTERN.findall(text)]
    _check_size(sum(pattern.size() for pattern in patterns), text)
    return [name for pattern in patterns for name in _names(pattern)]


def compress(names: Iterable[str]) -> str:
    """The shortest usual spelling of a set of names: sorted, without repeats."""
    return compress_in_order(sorted(set(names), key=_sort_key))


def compress_in_order(names: Iterable[str]) -> str:
    """A host list that expands to exactly these names, in this order."""
    return ",".join(_fold(prefix, numbers) for prefix, numbers in _ascending_runs(names))


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _check_size(size: int, text: str) -> None:
    if size > MAX_HOSTS:
        raise HostlistError(f"the host list {_shown(text)} has more than {MAX_HOSTS:,} names")


def _parse_pattern(item: str) -> _Pattern:
    pieces = _BRACKET.split(item)
    literals = pieces[::2]
    if any("[" in literal or "]" in literal for literal in literals):
        raise HostlistError(f"the brackets in the host list {_shown(item)} don't pair up")
    if sum(map(len, literals)) + len(literals) > MAX_NAME_LENGTH:
        raise HostlistError(f"the names in {_shown(item)} are longer than {MAX_NAME_LENGTH} characters")
    brackets = [[_parse_range(part, item) for part in body.split(",")] for body in pieces[1::2]]
    return _Pattern(literals, brackets)


def _parse_range(part: str, item: str) -> _Range:
    match = _RANGE.fullmatch(part)
    if not match:
        raise HostlistError(f"{_shown(part)} in the host list {_shown(item)} is not a number or a range")
    low, high = int(match[1]), int(match[2] or match[1])
    if low > high:
        raise HostlistError(f"the range {part} in the host list {_shown(item)} runs backwards")
    if high - low >= MAX_RANGE:
        raise HostlistError(f"the range {part} in the host list {_shown(item)} has more than {MAX_RANGE:,} names")
    return _Range(range(low, high + 1), len(match[1]))


def _names(pattern: _Pattern) -> list[str]:
    head, *tails = pattern.literals
    if not tails:
        return [head]
    *outer, last = (
        [f"{str(number).zfill(part.width)}{tail}" for part in bracket for number in part.numbers]
        for bracket, tail in zip(pattern.brackets, tails, strict=True)
    )
    # Slurm varies the last bracket fastest, then the first, the second and so on.
    prefixes = (head + "".join(reversed(choice)) for choice in itertools.product(*reversed(outer)))
    return [prefix + ending for prefix in prefixes for ending in last]


def _split_number(name: str) -> tuple[str, str]:
    prefix = name.rstrip("0123456789")
    digits = name[len(prefix) :]
    return (prefix, digits) if len(digits) < 19 else (name, "")


def _sort_key(name: str) -> tuple[str, int, str]:
    prefix, digits = _split_number(name)
    return prefix, len(digits), digits


def _ascending_runs(names: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Neighbours that share a prefix and that one bracket would keep in order."""
    run_prefix = ""
    run: list[str] = []
    for name in names:
        prefix, digits = _split_number(name)
        if run and not (prefix == run_prefix and run[-1] and (len(run[-1]), run[-1]) < (len(digits), digits)):
            yield run_prefix, run
            run = []
        run_prefix = prefix
        run.append(digits)
    if run:
        yield run_prefix, run


def _fold(prefix: str, numbers: list[str]) -> str:
    if len(numbers) == 1:
        return prefix + numbers[0]
    from ClusterShell.RangeSet import RangeSet

    folded = []
    for start in range(0, len(numbers), MAX_RANGE):
        ranges = RangeSet()
        ranges.update(numbers[start : start + MAX_RANGE])  # the constructor would parse each number, slowly
        folded.append(str(ranges))
    return f"{prefix}[{','.join(folded)}]"
