"""The syntax that Slurm's config files share: logical lines and Include, as in its parse_config.c.

The host uses this to find the files to send, and the control node to read them.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

MAX_BYTES = 64 * 1024 * 1024
MAX_INCLUDE_DEPTH = 32
MAX_INCLUDES = 20_000

BYTE_ORDER_MARK = "\ufeff"
WHITESPACE = " \t\n\r\f\v"
PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?=\s|\Z)', re.ASCII)
ESCAPE = re.compile(r"\\(.?)", re.DOTALL)

_PHYSICAL_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ESCAPE_OR_COMMENT = re.compile(r"\\.|#", re.DOTALL)
_INCLUDE = re.compile(r"include\s+(\S*)", re.ASCII | re.IGNORECASE)


class Line(NamedTuple):
    """A logical line: `raw` is as written, and `text` has no comments, continuations or escapes."""

    path: str
    number: int
    offset: int
    raw: str
    text: str
    key: str  # in lower case: the first key, "include" for the directive, or "" if there is none
    value: str
    rest: int  # where the text goes on after the first value

    @property
    def is_include(self) -> bool:
        return self.key == "include" and _INCLUDE.match(self.text) is not None


class Fault(NamedTuple):
    line: Line
    message: str


def physical_lines(text: str) -> list[str]:
    """Only a line feed ends a line, unlike in `str.splitlines`."""
    return _PHYSICAL_LINE.findall(text)


def comment_start(physical: str) -> int:
    """A `#` starts a comment even inside quotes, unless it is escaped."""
    if "\\" not in physical:
        found = physical.find("#")
        return len(physical) if found < 0 else found
    return next((mark.start() for mark in _ESCAPE_OR_COMMENT.finditer(physical) if mark[0] == "#"), len(physical))


def code_of(physical: str) -> tuple[str, bool]:
    """The part of a physical line that Slurm reads, and whether the next line continues it."""
    code = physical[: comment_start(physical)]
    if "\\" in code:
        trimmed = code.rstrip(WHITESPACE)
        if (len(trimmed) - len(trimmed.rstrip("\\"))) % 2:
            return trimmed[:-1], True
    return code, False


@lru_cache(maxsize=32)
def logical_lines(path: str, text: str) -> tuple[Line, ...]:
    """The lines of one file that say something. Cached, so that an edit re-reads only its own file."""
    lines = []
    start = end = int(text.startswith(BYTE_ORDER_MARK))
    parts: list[str] = []
    for number, physical in enumerate(physical_lines(text[start:]), 1):
        end += len(physical)
        code, continues = code_of(physical)
        parts.append(ESCAPE.sub(r"\1", code) if "\\" in code else code)
        if continues and end < len(text):
            continue
        joined = "".join(parts)
        if joined.strip(WHITESPACE):
            lines.append(Line(path, number - len(parts) + 1, start, text[start:end], joined, *_first_pair(joined)))
        start, parts = end, []
    return tuple(lines)


def _first_pair(text: str) -> tuple[str, str, int]:
    include = _INCLUDE.match(text)
    if include:
        return "include", include[1], include.end()
    pair = PAIR.match(text)
    return (pair[1].lower(), pair[3] or pair[2], pair.end()) if pair else ("", "", 0)


def beside(path: str, name: str) -> str:
    return str(PurePosixPath(path).parent / name)


class Source:
    """A config file with its Includes followed: `lines` in the order in which Slurm reads them.

    `read` gives a file's text, or None. Slurm 22.05 looks for a relative Include beside the file that
    names it (`includes_beside_parent`), and later releases beside slurm.conf.
    """

    def __init__(
        self,
        path: str,
        read: Callable[[str], str | None],
        *,
        offline: bool = False,
        includes_beside_parent: bool = False,
    ) -> None:
        self.path = path
        self.files: dict[str, str] = {}
        self.lines: list[Line] = []
        self.faults: list[Fault] = []
        self.missing: list[str] = []
        self._read = read
        self._offline = offline
        self._includes_beside_parent = includes_beside_parent
        self._cluster_name: str | None = None
        self._includes = 0
        self._size = 0
        self._given_up = False
        text = read(path)
        if text is not None:
            self._take(path, text, ())

    def _take(self, path: str, text: str, parents: tuple[str, ...]) -> None:
        self.files[path] = text
        self._size += len(text)
        chain = (*parents, posixpath.normpath(path))
        for line in logical_lines(path, text):
            self.lines.append(line)
            if line.key == "clustername":
                self._cluster_name = line.value.lower()
            elif line.key == "include" and line.is_include and not self._given_up:
                refusal = self._include(line, chain)
                if refusal:
                    self.faults.append(Fault(line, refusal))

    def _include(self, line: Line, chain: tuple[str, ...]) -> str | None:
        name = line.value
        if not name:
            return "Include names no file"
        if "*" in name:
            return f"Include {name} is a pattern, which Slurm doesn't expand"
        if "%c" in name:
            if self._cluster_name is None:
                return f"Include {name} uses %c, which needs a ClusterName line before it"
            name = name.replace("%c", self._cluster_name[:256])
        candidates = list(self._candidates(name, line.path))
        for path in candidates:
            text = self._read(path)
            if text is not None:
                return self._enter(path, text, chain)
        self.missing.append(candidates[-1])
        return f"Include {name}: {candidates[-1]} is missing or can't be read"

    def _candidates(self, name: str, parent: str) -> Iterator[str]:
        if self._offline and name.startswith("/"):
            # The checkout stands for some folder on that path: try the longest ending first.
            parts = posixpath.normpath(name).lstrip("/").split("/")[-MAX_INCLUDE_DEPTH:]
            for first in range(len(parts)):
                yield beside(self.path, "/".join(parts[first:]))
        else:
            yield beside(parent if self._includes_beside_parent else self.path, name)

    def _enter(self, path: str, text: str, chain: tuple[str, ...]) -> str | None:
        self._includes += 1
        if posixpath.normpath(path) in chain:
            refusal = f"Include loop: {path} is already being read"
        elif len(chain) > MAX_INCLUDE_DEPTH:
            refusal = f"Includes are nested more than {MAX_INCLUDE_DEPTH} deep"
        elif self._includes > MAX_INCLUDES:
            refusal = f"there are more than {MAX_INCLUDES:,} Includes"
        elif self._size + len(text) > MAX_BYTES:
            refusal = f"the included files add up to more than {MAX_BYTES >> 20} MiB"
        else:
            self._take(path, text, chain)
            return None
        self._given_up = True
        return refusal
