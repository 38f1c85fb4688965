"""The types of Slurm's values: how people spell them, how Slurm prints them, and how to write them safely."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from .hostlist import compress, expand
from .record import Value
from .units import (
    MINUTE,
    ascii_lower,
    clock_time,
    fold,
    is_memory,
    parse_size,
    parse_time,
    read_tres,
    show_memory,
    show_time,
)

UNSET_WORDS = frozenset({"", "-1", "unlimited", "infinite", "none", "n/a", "(null)"})


class ValueType:
    """Each method that takes text raises ValueError with a message for the user."""

    label = "text"
    ordered = False  # whether {min:, max:} makes sense

    def parse(self, text: str) -> Value:
        """From a policy."""
        raise NotImplementedError

    def read(self, text: str) -> Value:
        """From Slurm's output or config."""
        return None if text.lower() in UNSET_WORDS else self.parse(text)

    def write(self, value: Value) -> str:
        """For a Slurm command or config file."""
        return str(value)

    def show(self, value: Value) -> Any:
        """As a policy would say it."""
        return value


@dataclass(frozen=True)
class Count(ValueType):
    lowest: int = 0
    highest: int = 2**32 - 3
    label = "number"
    ordered = True

    def parse(self, text: str) -> int:
        number = int(text) if len(text) < 20 and text.isascii() and text.isdigit() else parse_size(text, "")
        if not self.lowest <= number <= self.highest:
            raise ValueError(f"{text} is outside {self.lowest} to {self.highest}")
        return number


@dataclass(frozen=True)
class Factor(ValueType):
    lowest: float = 0
    label = "decimal"
    ordered = True

    def parse(self, text: str) -> float:
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d)?", text, re.ASCII | re.IGNORECASE):
            raise ValueError(f"{text!r} isn't a decimal number such as 0.5")
        number = round(float(text), 6)
        if not self.lowest <= number < 2**31:
            raise ValueError(f"{text} is outside {self.lowest:f} to {2**31}")
        return number

    def write(self, value: Value) -> str:
        return f"{value:f}".rstrip("0").rstrip(".")


class Memory(ValueType):
    label = "size"
    ordered = True

    def parse(self, text: str) -> int:
        return parse_size(text, "m")

    def show(self, value: Value) -> str:
        return show_memory(cast("int", value))


@dataclass(frozen=True)
class Time(ValueType):
    unit: int = MINUTE  # of a bare number
    step: int = MINUTE  # Slurm rounds up to this
    lowest: int = 0
    highest: int = 2**31 - 1
    clock: bool = True  # whether Slurm takes D-HH:MM:SS here, or only a bare number
    label = "time"
    ordered = True

    def parse(self, text: str) -> int:
        seconds = math.ceil(parse_time(text, self.unit) / self.step) * self.step
        if not self.lowest <= seconds <= self.highest:
            raise ValueError(f"{text} is outside {show_time(self.lowest)} to {show_time(self.highest)}")
        return seconds

    def read(self, text: str) -> int | None:
        return None if text.lower() in UNSET_WORDS else math.ceil(parse_time(text, self.unit) / self.step) * self.step

    def write(self, value: Value) -> str:
        seconds = cast("int", value)
        return clock_time(seconds) if self.clock else str(seconds // self.unit)

    def show(self, value: Value) -> str:
        return show_time(cast("int", value))


class Switch(ValueType):
    label = "true or false"

    def parse(self, text: str) -> bool:
        if text.lower() not in ("true", "yes", "on", "up", "1", "false", "no", "off", "down", "0"):
            raise ValueError(f"{text!r} is neither true nor false")
        return text.lower() in ("true", "yes", "on", "up", "1")

    def write(self, value: Value) -> str:
        return "YES" if value else "NO"


@dataclass(frozen=True)
class Choice(ValueType):
    options: tuple[str, ...]
    synonyms: tuple[tuple[str, str], ...] = ()
    label = "word"

    def parse(self, text: str) -> str:
        found = self.spelling(text)
        if found is None:
            raise ValueError(f"{text!r} isn't one of {', '.join(self.options)}")
        return found

    def read(self, text: str) -> str | None:
        return self.spelling(text) or (None if text.lower() in UNSET_WORDS else text)

    def spelling(self, text: str) -> str | None:
        pairs = [(option, option) for option in self.options] + list(self.synonyms)
        return next((option for word, option in pairs if fold(word) == fold(text)), None)


@dataclass(frozen=True)
class Name(ValueType):
    """The name of a Slurm object. Commands would read a comma as two names, and an empty name as everyone."""

    lower: bool = True
    label = "name"

    def parse(self, text: str) -> str:
        if not re.fullmatch(r"\w[\w.@+$/:-]{0,127}", text):
            raise ValueError(f"{text!r} isn't a usable name: start with a letter or digit, and use only those and _.-")
        return ascii_lower(text) if self.lower else text

    def read(self, text: str) -> str | None:
        if text in ("", "N/A", "(null)"):
            return None
        return ascii_lower(text) if self.lower else text


@dataclass(frozen=True)
class Text(ValueType):
    stored_by_sacctmgr: bool = False

    def parse(self, text: str) -> str:
        if re.search(r"[\x00-\x1f\x7f]", text):
            raise ValueError("it holds a line break or another control character")
        if not self.stored_by_sacctmgr:
            return text
        if "\\" in text:
            raise ValueError("slurmdbd doesn't store a backslash as it is")
        return re.sub("['\"]", "`", ascii_lower(text))

    def read(self, text: str) -> str | None:
        if text in ("", "(null)"):
            return None
        # What slurmdbd itself wrote has capitals, which no command can write back.
        return ascii_lower(text) if self.stored_by_sacctmgr else text


@dataclass(frozen=True)
class Words(ValueType):
    """A set of names or flags."""

    item: ValueType
    everything: str | None = None  # the word that Slurm prints when the list is unset
    label = "list"

    def split(self, text: str) -> list[str]:
        return [word for word in re.split(r"\s*,\s*", text.strip()) if word]

    def parse(self, text: str) -> list[str] | None:
        return self.collect(self.item.parse(word) for word in self.split(text))

    def read(self, text: str) -> list[str] | None:
        return self.collect(self.item.read(word) for word in self.split(text))

    def collect(self, items: Iterable[Value]) -> list[str] | None:
        words = sorted({str(item) for item in items if item is not None})
        return None if len(words) == 1 and words[0].upper() == self.everything else words or None

    def write(self, value: Value) -> str:
        return ",".join(cast("list[str]", value))


@dataclass(frozen=True)
class Hosts(Words):
    item: ValueType = Name(lower=False)
    label = "host list"

    def split(self, text: str) -> list[str]:
        return [] if text == "(null)" else expand(",".join(text.split()))

    def write(self, value: Value) -> str:
        return compress(cast("list[str]", value))

    def show(self, value: Value) -> str:
        return self.write(value)


class Tres(ValueType):
    """Amounts by trackable resource, such as `cpu=8,mem=1.5G,gres/gpu:h100=2`."""

    label = "TRES"

    def read(self, text: str) -> dict[str, int] | None:
        return read_tres(text) or None

    def write(self, value: Value) -> str:
        return ",".join(f"{name}={amount}" for name, amount in cast("dict[str, int]", value).items())

    def show(self, value: Value) -> dict[str, Any]:
        return {name: tres_type(name).show(amount) for name, amount in cast("dict[str, int]", value).items()}


def tres_name(text: str) -> str:
    name = ascii_lower(text)
    if re.fullmatch(r"cpu|mem|energy|node|billing|vmem|pages|(gres|license|bb|fs|ic)/[\w.@:+-]+", name, re.ASCII):
        return name
    hint = f"; did you mean gres/{name}?" if name.startswith(("gpu", "shard", "mps")) else ""
    raise ValueError(f"{text!r} isn't a TRES such as cpu, mem, node or gres/gpu{hint}")


def tres_type(name: str) -> ValueType:
    return Memory() if is_memory(name) else Count(highest=2**63 - 1)
