"""Folders in which each file is one rule, guard or kind."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


def module_names(folders: Iterable[str]) -> list[str]:
    """The modules of a package, from its `__path__`. Those that start with _ are shared helpers."""
    return sorted(path.stem for folder in folders for path in Path(folder).glob("[a-z]*.py"))
