"""Each Slurm field is described once. Parsing, validation, commands, the schema and the reference derive from it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .record import Record, Value
from .units import fold
from .values import Tres, ValueType
from .versions import OLDEST, Version


@dataclass(frozen=True)
class Field:
    name: str  # in the policy
    keyword: str  # in Slurm's commands or config
    type: ValueType
    doc: str = ""
    default: Value = None  # what unset reads as; None is unlimited
    clear: str = "-1"  # what to write to unset it
    since: Version = OLDEST
    aliases: tuple[str, ...] = ()
    limit: bool = False  # does nothing unless limits are enforced
    unset: float = math.inf  # what it amounts to, where it has no default and nothing to inherit

    def show(self, value: Value) -> Any:
        return None if value is None else self.type.show(value)

    def assignment(self, old: Value, new: Value) -> str:
        """The `Keyword=value` argument that takes this field from `old` to `new`."""
        if isinstance(self.type, Tres):
            # TRES lists merge, so name what differs, and clear each amount that goes.
            before, after = (value if isinstance(value, dict) else {} for value in (old, new))
            amounts = {name: after.get(name, -1) for name in {**before, **after} if before.get(name) != after.get(name)}
            return f"{self.keyword}={self.type.write(amounts)}"
        return f"{self.keyword}={self.clear if new is None else self.type.write(new)}"


class Table:
    """The fields of one kind of object."""

    def __init__(self, *fields: Field) -> None:
        self.fields = {field.name: field for field in fields}
        self._spellings = {
            fold(word): field for field in fields for word in (field.keyword, *field.aliases, field.name) if word
        }
        self.defaults = Record().with_values({field.name: field.default for field in fields})

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields.values())

    def __getitem__(self, name: str) -> Field:
        return self.fields[name]

    def find(self, spelling: str) -> Field | None:
        return self._spellings.get(fold(spelling))

    def read(self, pairs: Iterable[tuple[str, str]]) -> Record:
        """A record from Slurm's keywords and their text. Keywords of no field are passed over."""
        values = {field.name: field.type.read(text) for key, text in pairs if text and (field := self.find(key))}
        return self.defaults.with_values({name: value for name, value in values.items() if value is not None})

    def show(self, record: Mapping[str, Value]) -> dict[str, Any]:
        return {name: self.fields[name].show(value) if name in self.fields else value for name, value in record.items()}
