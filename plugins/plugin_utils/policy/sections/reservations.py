"""The `reservations` section."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ...cluster.fields import Field, Table
from ...cluster.pools import split_name
from ...cluster.reservations import RESERVATION, YEAR
from ...cluster.values import Name, Words
from ..document import Key, Node
from ..objects import Declared, is_pattern, parse_objects
from ..wants import Amounts, Exact

# A leading - means "remove" in a policy, so Slurm's denials have keys of their own.
DENIALS = {
    "deny_users": "users",
    "deny_accounts": "accounts",
    "deny_qos": "qos",
    "deny_partitions": "allowed_partitions",
}
RESERVATION_KEYS = Table(
    *RESERVATION,
    *(
        Field(
            name, "", RESERVATION[of].type, f"In place of {of}: all but these may use it.", since=RESERVATION[of].since
        )
        for name, of in DENIALS.items()
    ),
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:(?:t| +)(\d\d?)(:\d\d(?::\d\d)?) ?(z|[-+]\d\d:\d\d)?)?", re.ASCII)
_EITHER = (("end", "duration"), ("start", "offset"), ("nodes", "node_count"), ("tres", "tres_per_node"))


def parse(section: Key, node: Node) -> dict[str, Declared]:
    declared = parse_objects(RESERVATION_KEYS, section, node, Name(lower=False))
    for name, entry in declared.items():
        if is_pattern(name):
            raise entry.key.error("reservations take no patterns: name each one")
        if split_name(name)[1]:
            raise entry.key.error("names that end like this are kept for pools and replacements")
    return {name: _checked(entry) for name, entry in declared.items()}


def parse_moment(key: Key, text: str) -> datetime:
    if found := _MOMENT.fullmatch(text.lower()):
        day, hour, rest, zone = found.groups()
        with suppress(ValueError):
            moment = datetime.fromisoformat(
                f"{day}T{hour or 0:0>2}{rest or ':00'}{(zone or '').replace('z', '+00:00')}"
            )
            if 1971 <= moment.year <= 2100:
                return moment
    raise key.error(f"{text!r} isn't a date and time such as 2027-03-01T08:00:00")


def _checked(entry: Declared) -> Declared:
    wants = dict(entry.wants)
    for name, want in wants.items():
        amounts = want.wants.values() if isinstance(want, Amounts) else [want]
        if not isinstance(RESERVATION_KEYS[name].type, Words) and not all(isinstance(w, Exact) for w in amounts):
            raise want.key.error("give an exact value here")
    given = {name: want.resolve(None) for name, want in wants.items()}
    for one, other in (*_EITHER, *DENIALS.items(), ("users", "groups"), ("deny_users", "groups")):
        if given.get(one) is not None and given.get(other) is not None:
            raise wants[other].key.error(f"give {one} or {other}, not both")
    if "duration" in wants and given["duration"] is None and not given.get("end"):
        wants["duration"] = Exact(wants["duration"].key, YEAR)
    for name in ("start", "end"):
        text = str(given.get(name) or "").lower()
        if name == "start" and (ahead := re.fullmatch(r"now *\+ *(.+)", text)):
            wants["offset"] = _offset(wants.pop("start").key, ahead[1], floats="TIME_FLOAT" in str(given.get("flags")))
        elif text and (name, text) != ("start", "now"):
            parse_moment(wants[name].key, text)
    return replace(entry, wants=wants)


def _offset(key: Key, text: str, *, floats: bool) -> Exact:
    if not floats:
        raise key.error("this would be another time on every run: give a date, or add the flag TIME_FLOAT")
    try:
        # After now+, Slurm takes a bare number as seconds.
        return Exact(key, RESERVATION["offset"].type.parse(f"{text}s" if text.isdecimal() else text))
    except ValueError as error:
        raise key.error(str(error)) from None
