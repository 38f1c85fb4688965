"""What a config file says, and where."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from ....module_utils.conf_syntax import PAIR, Line
from ..hostlist import MAX_HOSTS, HostlistError, expand

MAX_NAMES = 5 * MAX_HOSTS

# Keys that Slurm accepts on a PartitionName=DEFAULT line but never passes on.
_NOT_INHERITED = {
    "partitionname": {
        "disablerootjobs",
        "exclusivetopo",
        "exclusiveuser",
        "powerdownonidle",
        "selecttypeparameters",
        "suspendtime",
    }
}

ProblemKind = Literal["syntax", "unknown-key", "bad-value", "include", "duplicate", "unknown-node", "ignored"]


class Location(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Setting(NamedTuple):
    key: str  # as it is spelt in the file
    value: str
    location: Location


class Problem(NamedTuple):
    """What stops Slurm from loading the file. An `unknown-key` may suit a later release, and `ignored` stops one."""

    kind: ProblemKind
    message: str
    location: Location


def location_of(line: Line) -> Location:
    return Location(line.path, line.number)


def pairs(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The `key=value` pairs of a logical line, up to the first text that isn't one."""
    while pair := PAIR.match(text, start):
        yield pair
        start = pair.end()


def settings_on(line: Line, start: int = 0) -> list[Setting]:
    location = location_of(line)
    return [Setting(pair[1], pair[3] or pair[2], location) for pair in pairs(line.text, start)]


class Record:
    """A line that describes an object, such as `NodeName=g[1-4] CPUs=8`, with the DEFAULT values before it."""

    def __init__(self, line: Line, defaults: Mapping[str, Setting]) -> None:
        self.line = line
        self.defaults = defaults

    @cached_property
    def own(self) -> dict[str, Setting]:
        return {setting.key.lower(): setting for setting in settings_on(self.line, self.line.rest)}

    @cached_property
    def settings(self) -> dict[str, Setting]:
        """By lower-case key. A value given under an older name is found under today's too."""
        own, defaults = self.own, self.defaults
        merged = {**defaults, **own}
        if self.line.key == "nodename":
            features = own.get("feature") or own.get("features") or defaults.get("feature")
            renamed = {"features": features, "cpus": merged.get("cpus") or merged.get("procs")}
        else:
            renamed = dict.fromkeys(("prioritytier", "priorityjobfactor"), merged.get("priority"))
            renamed["oversubscribe"] = merged.get("oversubscribe") or merged.get("shared")
        merged.update((key, setting) for key, setting in renamed.items() if setting)
        return merged

    def repeated(self) -> list[list[Setting]]:
        """The values of each key that the line has more than once."""
        if self.line.text.count("=") <= len(self.own) + 1:
            return []
        by_key: dict[str, list[Setting]] = {}
        for setting in settings_on(self.line, self.line.rest):
            by_key.setdefault(setting.key.lower(), []).append(setting)
        return [settings for settings in by_key.values() if len(settings) > 1]

    def passed_on(self) -> dict[str, Setting]:
        """The defaults that hold after this DEFAULT line."""
        skipped = _NOT_INHERITED.get(self.line.key, set())
        return {**self.defaults, **{key: setting for key, setting in self.own.items() if key not in skipped}}


class Entry(NamedTuple):
    """One node or partition."""

    name: str
    record: Record

    @property
    def location(self) -> Location:
        return location_of(self.record.line)

    @property
    def settings(self) -> dict[str, Setting]:
        return self.record.settings

    def get(self, key: str) -> Setting | None:
        return self.record.settings.get(key.lower())

    def value(self, key: str) -> str | None:
        setting = self.get(key)
        return setting.value if setting else None


class HostlistBudget:
    """Expands a file's host lists within one limit for them all, and notes those that are wrong."""

    def __init__(self, limit: int = MAX_NAMES) -> None:
        self.problems: list[Problem] = []
        self._limit = limit
        self._used = 0

    def expand(self, text: str, line: Line) -> list[str]:
        if self._used > self._limit:
            return []
        try:
            names = expand(text)
            self._used += len(names)
            if self._used > self._limit:
                raise HostlistError(f"the host lists add up to more than {self._limit:,} names")
        except HostlistError as error:
            self.problems.append(Problem("bad-value", str(error), location_of(line)))
            return []
        return names
