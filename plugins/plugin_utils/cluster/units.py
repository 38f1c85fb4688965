"""Times, sizes and words, to and from text."""

from __future__ import annotations

import math
import re
from fractions import Fraction

MINUTE, HOUR, DAY = 60, 3600, 86400
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?", re.ASCII)
_SPAN = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)[\s,]*", re.ASCII)
_TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_SIZE = re.compile(r"\+?(\d+(?:\.\d+)?)\s*(?:([kmgtp])(?:i?b)?)?", re.ASCII | re.IGNORECASE)


def is_memory(tres: str) -> bool:
    """Whether this TRES counts megabytes."""
    return tres == "mem" or tres.startswith("bb/")


def read_tres(text: str) -> dict[str, int]:
    amounts = {}
    for item in text.split(","):
        name, _, amount = item.rpartition("=")
        if amount.isdigit():
            amounts[name.lower()] = int(amount)
        elif found := _SIZE.fullmatch(amount):
            in_megabytes = is_memory(name)
            scale = Fraction(1024) ** ("kmgtp".index((found[2] or "m").lower()) + (-1 if in_megabytes else 1))
            # Slurm prints decimals only for a half, and loses a half of the next smaller unit.
            lost = scale / 2048 if found[1].endswith(".00") else 0
            amounts[name.lower()] = int(Fraction(found[1]) * scale + lost)
    return amounts


def parse_size(text: str, unit: str) -> int:
    """A whole number of `unit` ("m" for MB, "" for a count). K, M, G, T and P are powers of 1024, as in Slurm."""
    found = _SIZE.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", text)) if len(text) < 40 else None
    if not found:
        raise ValueError(f"{text!r} isn't " + ("a size such as 512M or 1.5G" if unit else "a whole number"))
    power = " kmgtp".index((found[2] or unit or " ").lower()) - " kmgtp".index(unit or " ")
    amount = Fraction(found[1]) * Fraction(1024) ** power
    if amount.denominator != 1 and not (unit and power > 0):
        raise ValueError(f"{text} isn't a whole number" + (" of megabytes" if unit else ""))
    return math.ceil(amount)


def parse_time(text: str, unit: int = MINUTE) -> int:
    """Seconds, from one of Slurm's forms or from `30m`, `1h30m`, `14 days`."""
    if text.isascii() and text.isdigit():
        return int(text) * unit
    if clock := _CLOCK.fullmatch(text):
        days, first, second, third = (int(part or 0) for part in clock.groups())
        if clock[1] is None and clock[4] is None:
            return first * MINUTE + second
        return days * DAY + first * HOUR + second * MINUTE + third
    spans = _SPAN.findall(text.lower()) if len(text) < 80 else []
    if not spans or _SPAN.sub("", text.lower()) or any(name not in _TIME_UNITS for _, name in spans):
        raise ValueError(f"{text!r} isn't a time such as 30m, 4h, 14d or 2-00:00:00")
    return math.ceil(sum(Fraction(number) * _TIME_UNITS[name] for number, name in spans))


def clock_time(seconds: int) -> str:
    days = f"{seconds // DAY}-" if seconds >= DAY else ""
    return f"{days}{seconds % DAY // HOUR:02d}:{seconds % HOUR // MINUTE:02d}:{seconds % MINUTE:02d}"


def show_time(seconds: int) -> str:
    parts = ((seconds // DAY, "d"), (seconds % DAY // HOUR, "h"), (seconds % HOUR // MINUTE, "m"), (seconds % 60, "s"))
    return "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"


def show_memory(megabytes: int) -> str:
    for unit, size in (("T", 1024**2), ("G", 1024)):
        if megabytes and megabytes % size == 0:
            return f"{megabytes // size}{unit}"
    return f"{megabytes}M"


def ascii_lower(text: str) -> str:
    return text.lower() if text.isascii() else re.sub("[A-Z]+", lambda match: match[0].lower(), text)


def fold(word: str) -> str:
    """Makes MaxWall, max_wall and max-wall the same word."""
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")
