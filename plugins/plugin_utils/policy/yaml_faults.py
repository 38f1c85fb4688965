"""Says in an admin's words what libyaml stumbled over."""

from __future__ import annotations

import re

from yaml import MarkedYAMLError

# What a line can hold that breaks the parse, and is hard to see or to guess from libyaml's message.
_IN_THE_TEXT = (
    (r"^\s*```", "``` is a Markdown fence; remove that line"),
    (r"^(<{7}|={7}|>{7})", "this is a merge conflict's marker"),
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^( *-?|[^#:]*:)[\u00a0\u2007\u202f\u3000]", "it has a no-break or wide space; type a plain space in its place"),
    (r"^\s*[\w/.-]+:[^\s:]+\s*$", "put a space after the colon"),
)
# By how libyaml's problem begins.
_PROBLEMS = (
    ("mapping values are not allowed", "it is indented too far, or a value with `: ` in it needs quotes"),
    ("did not find expected key", "it isn't indented like the lines before it, or has text after a closing quote"),
    ("did not find expected '-'", "it isn't indented like the list before it"),
    ("could not find expected ':'", "a key needs a colon, and a space after it"),
    ("did not find expected ',' or", "a bracket that opens here isn't closed, or a comma is missing"),
    ("found unexpected end of stream", "a quote that opens here isn't closed"),
    ("did not find expected alphabetic or numeric", "quote a pattern or value that starts with * or &"),
)
_FOUND_LATER = ("could not find expected ':'", "did not find expected ',' or", "found unexpected end of stream")


def explain(error: MarkedYAMLError, content: bytes) -> tuple[int, str]:
    """The line to look at, from 1, and what is wrong there."""
    problem = error.problem or ""
    at = (error.context_mark if problem.startswith(_FOUND_LATER) else error.problem_mark).line
    lines = content.decode("utf-8-sig", "replace").split("\n", at + 1)
    # A key that didn't read as one runs on into the next line of text, and only there breaks.
    before = (number for number in reversed(range(min(at, len(lines)))) if lines[number].partition("#")[0].strip())
    for number in (at, next(before, at)):
        for pattern, cause in _IN_THE_TEXT:
            if number < len(lines) and re.search(pattern, lines[number]):
                return number + 1, cause
    known = next((cause for start, cause in _PROBLEMS if problem.startswith(start)), None)
    return at + 1, known or f"{problem} {error.context or ''}".strip()
