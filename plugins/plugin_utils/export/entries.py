"""Records as a policy's entries."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ...module_utils.wire import Json
from ..cluster.fields import Field, Table
from ..cluster.record import Value
from ..cluster.values import Name
from ..policy.document import PolicyError, from_data, make_key
from ..policy.wants import parse_want

_KEY = make_key("export", "", 0, None)


class Entries:
    """Leaves out defaults, and notes what Slurm holds but a policy can't say."""

    def __init__(self) -> None:
        self.left_out: list[str] = []

    def of(self, subject: str, table: Table, record: Mapping[str, Value], defaults: Mapping[str, Value] = {}) -> Json:
        entry = {}
        for field in table if record != table.defaults else ():
            value = record.get(field.name)
            if value == defaults.get(field.name, field.default):
                continue
            if _reads_back(field, value):
                entry[field.name] = field.show(value)
            else:
                self.left_out.append(f"{field.name} of {subject}")
        return entry

    def can_name(self, subject: str, *names: str) -> bool:
        with suppress(ValueError):
            if all(Name(lower=False).parse(name) for name in names):
                return True
        self.left_out.append(subject)
        return False


def _reads_back(field: Field, value: Value) -> bool:
    if isinstance(value, list) and value[0][0] in "+-":
        value = sorted(word[1:] for word in value)
    try:
        return parse_want(field, _KEY, from_data(field.show(value), "")).resolve(None) == value
    except PolicyError:
        return False
