"""Finds what Slurm's parser would reject. Messages quote no free-text value, since it could be a secret."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

from ....module_utils.conf_syntax import BYTE_ORDER_MARK, WHITESPACE, Line, Source
from .keys import Key
from .model import Location, Problem, location_of, pairs

_BOOLEANS = {"yes", "up", "true", "1", "no", "down", "false", "0"}
_NUMBER = re.compile(
    r"\s*([-+]?)(?:0x([0-9a-f]{1,20})|(0[0-7]{0,30})|([1-9][0-9]{0,20})|)(k?)", re.ASCII | re.IGNORECASE
)
_BITS = {"uint16": 16, "uint32": 32, "uint64": 64, "signed": 63}
_MAX_SUGGESTIONS = 100

Keys = Mapping[str, Key]


def syntax_problems(source: Source, setting_keys: Keys, record_keys: Mapping[str, Keys]) -> list[Problem]:
    problems = [Problem("include", fault.message, location_of(fault.line)) for fault in source.faults]
    unreadable = set()
    for path, text in source.files.items():
        if text.startswith(BYTE_ORDER_MARK):
            message = "the file starts with a byte-order mark, which Slurm can't read; save it as plain UTF-8"
            problems.append(Problem("syntax", message, Location(path, 1)))
        if problem := _not_text(path, text):
            problems.append(problem)
            unreadable.add(path)
    for line in source.lines:
        if line.path not in unreadable:
            problems += _line_problems(line, setting_keys, record_keys, len(problems) < _MAX_SUGGESTIONS)
    return problems


@lru_cache(maxsize=1024)
def value_fault(key: Key, value: str) -> str | None:
    """Why Slurm's parser would refuse this value, if it would."""
    if key.kind == "boolean" and value.lower() not in _BOOLEANS:
        return f"{key.name} must be YES or NO, not {value[:40]!r}"
    if key.kind not in _BITS or value.lower() in ("infinite", "unlimited"):
        return None
    number = _NUMBER.fullmatch(value)
    if not number or (number[1] == "-" and key.kind != "signed") or (number[5] and key.kind in ("uint16", "signed")):
        return f"{key.name} must be a whole number with no unit, not {value[:40]!r}"
    size = int(number[2] or "0", 16) + int(number[3] or "0", 8) + int(number[4] or "0")
    if (size * 1024 if number[5] else size) >> _BITS[key.kind]:
        return f"{key.name}={value} is too large: the most is {2 ** _BITS[key.kind] - 1}"
    return None


def _not_text(path: str, text: str) -> Problem | None:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        return Problem("syntax", "the file holds NUL bytes, as UTF-16 does; save it as UTF-8", Location(path, line))
    if "\n" not in text and "\r" in text.rstrip():
        message = "lines end in a carriage return alone, so Slurm reads them as one; save the file with LF endings"
        return Problem("syntax", message, Location(path, 1))
    return None


def _line_problems(line: Line, setting_keys: Keys, record_keys: Mapping[str, Keys], suggest: bool) -> Iterator[Problem]:
    end = line.rest
    if line.key and not line.is_include:
        keys = record_keys.get(line.key)
        if keys and "=" in line.value:
            message = "the name holds `=`: it is missing, or its quotes take in the keys after it"
            yield Problem("syntax", message, location_of(line))
        found = pairs(line.text, line.rest) if keys else [next(pairs(line.text))]
        for pair in found:
            end = pair.end()
            key = (keys or setting_keys).get(pair[1].lower())
            if key is None:
                yield Problem("unknown-key", _unknown(pair[1], keys or setting_keys, suggest), location_of(line))
                if not keys:
                    return  # a later release may have a new kind of object, with keys of its own
            elif key.kind != "text" and (fault := value_fault(key, pair[3] or pair[2])):
                yield Problem("bad-value", fault, location_of(line))
    if line.text[end:].strip(WHITESPACE):
        yield Problem("syntax", _leftover(line, line.text[end:].strip(WHITESPACE)), location_of(line))


def _unknown(name: str, keys: Keys, suggest: bool) -> str:
    nearest = difflib.get_close_matches(name[:80].lower(), keys, n=1) if suggest else []
    hint = f"; did you mean {keys[nearest[0]].name}?" if nearest else ""
    return f"no Slurm release from 22.05 to 26.05 has the key {name[:80]} here{hint}"


def _leftover(line: Line, leftover: str) -> str:
    odd = next((char for char in line.text if not char.isascii()), None)
    if odd:
        return f"Slurm can't read this line, which holds the character {unicodedata.name(odd, 'of another encoding')}"
    if leftover.lower().split()[:1] == ["include"] and not line.key:
        return "Include must start in the first column and name a file"
    if leftover.endswith("=") and " " not in leftover.rstrip(" ="):
        return 'a key has no value; remove it, or write ""'
    if not line.key:
        return "this line is neither Key=value, an Include nor a comment"
    return "text follows the last value: put quotes around a value with spaces, and each setting on its own line"
