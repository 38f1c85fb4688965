"""The `waivers` section."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

from ...cluster.fields import Field, Table
from ...cluster.values import Text, ValueType
from ...rules import rule_ids
from ..document import Key, Node, Pairs
from ..objects import parse_record, split_fields


class _Date(ValueType):
    label = "date"

    def parse(self, text: str) -> str:
        # Only a year in front, written in full, tells the day from the month.
        if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]00:00(?::00)?)?", text.strip()):
            with suppress(ValueError):
                return date(*map(int, found.groups())).isoformat()
        raise ValueError(f"{text!r} isn't a date such as 2027-06-30 (year, month, day)")


WAIVER = Table(
    Field("rule", "", Text(), "The rule's id."),
    Field("subject", "", Text(), "The finding's subject, or a pattern.", default="*"),
    Field("reason", "", Text(), "Why the finding is accepted."),
    Field("until", "", _Date(), "The last day on which it holds."),
)


@dataclass(frozen=True)
class Waiver:
    key: Key
    rule: str
    subject: str
    reason: str
    until: date

    def covers(self, rule: str, subject: str) -> bool:
        """The subject may be given whole (`qos normal`), by its name alone, or as a pattern."""
        wanted, subject = self.subject.lower(), subject.lower()
        names = (subject, subject.partition(" ")[2])
        return rule == self.rule and any(name == wanted or fnmatchcase(name, wanted) for name in names)


def parse(section: Key, node: Node) -> list[Waiver]:
    if node is None:
        return []
    if not isinstance(node, list):
        raise section.error("expected a list, each item starting with `- rule:`")
    return [_waiver(item[0][0] if isinstance(item, Pairs) and item else section, item) for item in node]


def _waiver(key: Key, node: Node) -> Waiver:
    record = parse_record(WAIVER, key, node, required=("rule", "reason", "until"))
    rule = record.text("rule").lower().replace("_", "-")
    if rule not in rule_ids():
        raise key.unknown("rule", rule_ids(), rule)
    if rule == "waiver-expired":
        raise key.error("waiver-expired can't be waived: renew or remove the waiver that it names")
    if not split_fields(WAIVER, key, node).get("subject", (key, "*"))[1]:
        raise key.error('the subject is empty; "*" waives every subject')
    subject = " ".join(record.text("subject").split())
    return Waiver(key, rule, subject, record.text("reason"), date.fromisoformat(record.text("until")))
