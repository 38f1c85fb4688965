"""Small pieces of messages."""

from __future__ import annotations

from collections.abc import Iterable


def some(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """The first few, and how many more."""
    texts = [str(item) for item in items]
    return separator.join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
