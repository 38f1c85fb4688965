"""--constraint expressions."""

from __future__ import annotations

import re
from functools import lru_cache

_TOKEN = re.compile(r"[&,|()\[\]]|[^&,|()\[\]]+")
_MATCHING_OR = re.compile(r"\[([^\[\]&,*()]+)\]")


def names(expression: str) -> set[str]:
    return {token.partition("*")[0] for token in _TOKEN.findall(expression) if token not in "&,|()[]"} - {""}


def has_counts(expression: str) -> bool:
    """Whether it asks for so many nodes with a feature, and so leaves the other nodes free."""
    return "*" in expression


def alternatives(expression: str) -> list[str]:
    """`[a|b]` wants all nodes to have the same one, so each is tried alone."""
    found = _MATCHING_OR.search(expression)
    if not found:
        return [expression]
    return [expression[: found.start()] + name + expression[found.end() :] for name in found[1].split("|")]


@lru_cache(maxsize=65536)
def satisfied(expression: str, features: frozenset[str]) -> bool:
    """Slurm goes from left to right, and gives & no precedence over |."""
    if has_counts(expression):
        return True
    value, operator = True, "&"
    outer: list[tuple[bool, str]] = []
    for token in _TOKEN.findall(expression):
        if token in "&,|":
            operator = token
        elif token in "([":
            outer.append((value, operator))
            value, operator = True, "&"
        else:
            operand = token in features
            if token in ")]" and outer:
                operand, (value, operator) = value, outer.pop()
            value = (value or operand) if operator == "|" else (value and operand)
    return value
