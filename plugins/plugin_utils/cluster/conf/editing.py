"""Rewrites single lines, so that comments, spacing, continuations and line endings stay as they are."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping

from ....module_utils.conf_syntax import WHITESPACE, Line, code_of, comment_start, physical_lines
from .model import location_of, pairs

Changes = Mapping[str, str | None]

_KEY = re.compile(r"[A-Za-z0-9_.]+")
_CHARACTER = re.compile(r"\\.|[^\\]", re.DOTALL)


class EditError(ValueError):
    """The change can't be written so that Slurm reads it as meant."""


def pair_text(key: str, value: str) -> str:
    """`key=value` as it must stand in a file."""
    return _escaped(_pair(key, value))


def with_values(line: Line, changes: Changes) -> str:
    """The line's raw text with these keys set, or removed for None. Of a repeated key, the last is set."""
    found = list(pairs(line.text))
    end = found[-1].end()
    if line.text[end:].strip(WHITESPACE):
        raise EditError(f"{location_of(line)}: this line has a syntax error, so it can't be edited")
    splices: list[tuple[int, int, str]] = []
    added = ""
    for key, value in changes.items():
        matching = [pair for pair in found if pair[1].lower() == key.lower()]
        if value is None:
            splices += [(pair.start(), pair.end(), "") for pair in matching]
        elif matching:
            splices += _value_splices(line, matching[-1], value)
        else:
            added += " " + _pair(key, value)
    return _spliced(line, [*splices, (end, end, added)])


def only_comments(line: Line) -> str:
    """What is left of a line that is removed."""
    return "".join(physical[comment_start(physical) :] for physical in physical_lines(line.raw))


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def terminated(raw: str, newline: str) -> str:
    """The text with whatever a following line needs: a file may end without a newline, or in a backslash."""
    if raw and not raw.endswith("\n"):
        raw += newline
    last = raw[raw.rfind("\n", 0, -1) + 1 :]
    return raw + newline if code_of(last)[1] else raw


def joined(raws: list[str], file_text: str) -> str:
    """Several lines in the place of one."""
    return "".join(terminated(raw, newline_of(file_text)) for raw in raws[:-1]) + raws[-1]


def with_lines(files: Mapping[str, str], replacements: Mapping[Line, str]) -> dict[str, str]:
    """The files with these lines replaced."""
    by_path: dict[str, list[Line]] = {}
    for line in replacements:
        by_path.setdefault(line.path, []).append(line)
    edited = dict(files)
    for path, lines in by_path.items():
        spans = ((line.offset, line.offset + len(line.raw), replacements[line]) for line in lines)
        edited[path] = _replace_spans(files[path], spans)
    return edited


def with_new_line(files: Mapping[str, str], path: str, after: Line | None, new: str) -> dict[str, str]:
    """The files with a line added after another, or else at the end of `path`."""
    path = after.path if after else path
    if path not in files:
        raise EditError(f"{path} couldn't be read, so it can't be edited")
    text = files[path]
    place = after.offset + len(after.raw) if after else len(text)
    newline = newline_of(text)
    return {**files, path: terminated(text[:place], newline) + new + newline + text[place:]}


def _pair(key: str, value: str) -> str:
    if not _KEY.fullmatch(key):
        raise EditError(f"{key!r} is not a valid key")
    return f"{key}={_quoted(key, value, keep_quotes=False)}"


def _quoted(key: str, value: str, *, keep_quotes: bool) -> str:
    if '"' in value or not value.isprintable():
        raise EditError(f"the value of {key} holds a double quote or a control character, which Slurm can't read")
    return f'"{value}"' if keep_quotes or not value or " " in value else value


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("#", "\\#")


def _value_splices(line: Line, pair: re.Match[str], value: str) -> Iterator[tuple[int, int, str]]:
    if (pair[3] or pair[2]) == value:
        return
    start = pair.start(3) if pair[3] else pair.start(2) - 1
    new = _quoted(pair[1], value, keep_quotes=not pair[3])
    if line.raw.count("\n", 0, -1) == 0:
        yield start, pair.end(), new
        return
    # A list that is spread over several lines keeps its layout: only the items that differ are touched.
    before, after = re.split("(?<=,)", line.text[start : pair.end()]), re.split("(?<=,)", new)
    for tag, first, last, new_first, new_last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        end = start + sum(map(len, before[first:last]))
        if tag != "equal":
            yield start, end, "".join(after[new_first:new_last])
        start = end


def _spliced(line: Line, splices: list[tuple[int, int, str]]) -> str:
    """Applies replacements, given by their place in the logical text, to the raw text."""
    places = _raw_places(line.raw)
    spans = []
    for start, end, new in splices:
        at = places[start][0] if start < end or start == 0 else places[start - 1][1]
        spans.append((at, at, _escaped(new)))
        spans += [(*place, "") for place in places[start:end]]
    return _replace_spans(line.raw, spans)


def _raw_places(raw: str) -> list[tuple[int, int]]:
    """Where each character of the logical text stands in the raw text."""
    places = []
    offset = 0
    for physical in physical_lines(raw):
        places += [(offset + char.start(), offset + char.end()) for char in _CHARACTER.finditer(code_of(physical)[0])]
        offset += len(physical)
    return places


def _replace_spans(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    pieces = []
    position = 0
    for start, end, new in sorted(spans, key=lambda span: span[:2]):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]
