"""GRES lists, as slurm.conf has them (`gpu:h100:8,shard:32`) and as scontrol prints them (`gpu:2(IDX:0,3)`)."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

_ANNOTATION = re.compile(r"\([^()]*\)")
_COUNT = re.compile(r"([0-9]{1,20})(?:([kmgtp])(ib|b)?)?", re.IGNORECASE | re.ASCII)
_NO_CONSUME = "no_consume"


class Gres(NamedTuple):
    name: str
    type: str | None
    count: int  # type: ignore[assignment]  # hides tuple.count


def parse_count(text: str) -> int | None:
    """A number with an optional unit: `G` and `GiB` are powers of 1024, and `GB` of 1000."""
    match = _COUNT.fullmatch(text)
    if not match:
        return None
    power = "kmgtp".index(match[2].lower()) + 1 if match[2] else 0
    base = 1000 if (match[3] or "").lower() == "b" else 1024
    return int(int(match[1]) * base**power)


def parse_gres(text: str | None) -> list[Gres]:
    return list(_parse(text or ""))


def gres_fault(text: str) -> str | None:
    """Why Slurm would misread this `Gres=` value, if it would."""
    for item in _items(text):
        last = item.rpartition(":")[2]
        if ":" in item and last[:1].isdigit() and parse_count(last) is None:
            return f"{last[:40]!r} in Gres={item[:80]} is not a count"
    return None


def with_types(text: str, new_type: Callable[[Gres], str | None]) -> str:
    """The same `Gres=` value with other types. All else keeps its spelling."""
    return ",".join(_with_type(item, new_type) for item in re.split(r",(?![^()]*\))", text))


def _items(text: str) -> list[str]:
    return [item.strip() for item in _ANNOTATION.sub("", text).split(",") if item.strip() not in ("", "N/A")]


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[Gres, ...]:
    return tuple(map(_parse_item, _items(text)))


def _parse_item(item: str) -> Gres:
    name, *fields = item.split(":")
    count = parse_count(fields[-1]) if fields else None
    if count is not None:
        fields.pop()
    kind = next((field for field in fields if field and field.lower() != _NO_CONSUME), None)
    return Gres(name, kind, 1 if count is None else count)


def _with_type(item: str, new_type: Callable[[Gres], str | None]) -> str:
    body, bracket, annotation = item.partition("(")
    gres = _parse_item(body)
    wanted = new_type(gres)
    if wanted == gres.type:
        return item
    name, *fields = body.split(":")
    if gres.type in fields:
        fields.remove(gres.type)
    if wanted:
        # Without a count, a type such as 2080ti would be taken for one.
        fields = [wanted, *(fields or ["1"])]
    return ":".join([name, *fields]) + bracket + annotation
