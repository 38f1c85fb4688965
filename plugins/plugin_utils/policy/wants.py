"""What a policy asks of one field, and the value that satisfies it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from typing import Any, cast

from ..cluster.fields import Field
from ..cluster.record import Value
from ..cluster.values import Name, Time, Tres, ValueType, Words, tres_name, tres_type
from .document import QUOTE_NAMES, Key, Node, Pairs, entries, make_key, scalar

_CLEARING_WORDS = ("-1", "unlimited", "infinite")


@dataclass(frozen=True)
class Want:
    key: Key  # for errors that only the cluster can reveal

    def resolve(self, current: Value) -> Value:
        """The value nearest to `current` that satisfies this. None is unset."""
        raise NotImplementedError

    def inheriting(self, value: Value) -> Want:
        """The same, for an object that gets `value` from elsewhere while the field is unset."""
        return self


@dataclass(frozen=True)
class Exact(Want):
    value: Value
    clears: bool = False  # `null`: the value is the default, and no file need say so

    def resolve(self, current: Value) -> Value:
        return self.value


@dataclass(frozen=True)
class Bounds(Want):
    lowest: float | None
    highest: float | None
    unset: float  # what an unset field amounts to

    def resolve(self, current: Value) -> Value:
        amount = self.unset if current is None else cast("float", current)
        if self.lowest is not None and amount < self.lowest:
            return self.lowest
        return self.highest if self.highest is not None and amount > self.highest else current

    def inheriting(self, value: Value) -> Want:
        return replace(self, unset=value) if isinstance(value, (int, float)) else self


@dataclass(frozen=True)
class Amendment(Want):
    type: Words
    add: frozenset[str]
    remove: frozenset[str]

    def resolve(self, current: Value) -> Value:
        if current is None and self.type.everything == "ALL":
            if self.remove:
                raise self.key.error(
                    "it is ALL now, so nothing can be taken out: list what stays, or use the deny list"
                )
            return None
        return self.type.collect((set(cast("list[str]", current or [])) | self.add) - self.remove)


@dataclass(frozen=True)
class Amounts(Want):
    """TRES that the policy doesn't name are left alone."""

    wants: dict[str, Want]

    def resolve(self, current: Value) -> Value:
        amounts: dict[str, Any] = dict(cast("dict[str, int]", current or {}))
        amounts |= {name: want.resolve(amounts.get(name)) for name, want in self.wants.items()}
        return {name: amount for name, amount in amounts.items() if amount is not None} or None

    def inheriting(self, value: Value) -> Want:
        amounts = value if isinstance(value, dict) else {}
        return replace(self, wants={name: want.inheriting(amounts.get(name)) for name, want in self.wants.items()})


def is_bounded(want: Want) -> bool:
    return any(map(is_bounded, want.wants.values())) if isinstance(want, Amounts) else isinstance(want, Bounds)


def is_null(want: Want) -> bool:
    return isinstance(want, Exact) and want.clears


def parse_want(field: Field, key: Key, node: Node) -> Want:
    if node is None or _clears(field, key, node):
        return Exact(key, field.default, clears=True)
    if isinstance(field.type, Tres):
        return _amounts(field, key, node)
    if isinstance(field.type, Words):
        return _words(field.type, key, node)
    if isinstance(node, Pairs) and field.type.ordered:
        return _bounds(field, key, node)
    return Exact(key, parse_value(field.type, key, node))


def parse_value(value_type: ValueType, key: Key, node: Node) -> Value:
    text = _text(value_type, key, node)
    # A template can turn the number back into text. Where a bare number is seconds, both readings agree.
    in_minutes = isinstance(value_type, Time) and value_type.unit > 1
    if in_minutes and not key.line and re.fullmatch(r"[6-9]\d|[1-9]\d\d+", text):
        raise key.error(
            f"the number {text} is ambiguous, since Ansible turns an unquoted 12:00:00 into 43200. "
            'Give the unit, as in 12h or 90m, or put quotes around "12:00:00" where it is first written.'
        )
    try:
        return value_type.parse(text)
    except ValueError as error:
        raise key.error(str(error)) from None


def _text(value_type: ValueType, key: Key, node: Node) -> str:
    text = scalar(key, node)
    if isinstance(value_type, Name) and not isinstance(node, str):
        raise key.error(f"expected a name, not {node!r}. {QUOTE_NAMES}")
    return text


def _clears(field: Field, key: Key, node: Node) -> bool:
    word = str(node).strip().lower() if isinstance(node, (str, int)) else ""
    if word not in _CLEARING_WORDS or not (field.type.ordered or isinstance(field.type, Tres)):
        return False
    # -1 is sacctmgr's word for unset. For slurm.conf's keys, which keep their names in a policy, it isn't.
    means_unset = word == "-1" and field.name != field.keyword
    if not means_unset and (field.default is not None or field.unset < math.inf):
        raise key.error(f"a policy can't make this {word}: give a value, or null for Slurm's default")
    return True


def _bounds(field: Field, key: Key, node: Node) -> Bounds:
    found: dict[str, Any] = {}
    for name, (bound, value) in entries(key, node, str.lower, null_erases=True).items():
        if name not in ("min", "max"):
            raise bound.unknown("bound", ("min", "max"))
        found[name] = None if value is None else parse_value(field.type, bound, value)
    lowest, highest = found.get("min"), found.get("max")
    if lowest is None and highest is None:
        raise key.error("give a value, or min or max")
    if lowest is not None and highest is not None and lowest > highest:
        raise key.error("min is above max")
    return Bounds(key, lowest, highest, field.unset)


def _amounts(field: Field, key: Key, node: Node) -> Amounts:
    if not isinstance(node, Pairs):
        items = [scalar(key, item) for item in node] if isinstance(node, list) else scalar(key, node).split(",")
        if not all("=" in item for item in items):
            raise key.error("expected amounts such as {gres/gpu: 4} or gres/gpu=4,cpu=8")
        pairs = (item.split("=", 1) for item in items)
        node = Pairs((make_key(name, key.path, key.line, key.layer), amount) for name, amount in pairs)
    wants = {
        name: parse_want(Field(name, name, tres_type(name), unset=field.unset), tres, amount)
        for name, (tres, amount) in entries(key, node, _tres_name, null_erases=True).items()
    }
    return Amounts(key, wants)


def _tres_name(key: Key) -> str:
    if re.fullmatch(r"gres/\w+(:.+)?:\d+", key) and ":" in key.rpartition(":")[0]:
        raise key.error("put a space between the colon and the amount")
    try:
        return tres_name(key)
    except ValueError as error:
        raise key.error(str(error)) from None


def _words(words: Words, key: Key, node: Node) -> Want:
    if isinstance(node, Pairs):
        raise key.error("expected a list here")
    texts = [_text(words.item, key, item) for item in (node if isinstance(node, list) else [node])]
    by_sign: dict[str, set[str]] = {}
    for text in texts:
        # Split at commas outside brackets, so that each item keeps its own sign.
        for item in filter(None, (item.strip() for item in re.findall(r"(?:\[[^\]]*\]?|[^,\[])+", text))):
            sign = item[0] if item[0] in "+-" else ""
            try:
                parsed = {str(words.item.parse(word)) for word in words.split(item[len(sign) :])}
            except ValueError as error:
                raise key.error(str(error)) from None
            by_sign.setdefault(sign, set()).update(parsed)
    if set(by_sign) <= {""}:
        return Exact(key, words.collect(by_sign.get("", ())))
    add, remove = frozenset(by_sign.get("+", ())), frozenset(by_sign.get("-", ()))
    if "" in by_sign:
        raise key.error("either list every item, or give each a + or a -")
    if add & remove:
        raise key.error(f"{min(add & remove)} is both added and removed")
    return Amendment(key, words, add, remove)
