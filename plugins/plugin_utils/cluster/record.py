"""A Slurm object's settings, in one spelling."""

from __future__ import annotations

from typing import cast

# Times are seconds and memory is MB. Lists are sorted. None is unset, and is never stored.
Value = None | bool | int | float | str | list[str] | dict[str, int]


class Record(dict[str, Value]):
    """Field name to value. It is plain JSON, so journals and reports hold it as it is."""

    def number(self, name: str) -> int | None:
        return cast("int | None", self.get(name))

    def factor(self, name: str) -> float | None:
        return cast("float | None", self.get(name))

    def text(self, name: str) -> str:
        return cast("str", self.get(name, ""))

    def words(self, name: str) -> list[str]:
        return cast("list[str]", self.get(name, []))

    def tres(self, name: str) -> dict[str, int]:
        return cast("dict[str, int]", self.get(name, {}))

    def with_values(self, values: dict[str, Value]) -> Record:
        return Record({name: value for name, value in {**self, **values}.items() if value or value == 0})


def differing(before: Record | None, after: Record | None) -> list[str]:
    """The names of the fields that aren't the same in both."""
    old, new = before or Record(), after or Record()
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]
