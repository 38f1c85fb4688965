"""A policy as a tree whose keys know their file and line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeAlias

from ...module_utils.errors import SlurmwardError

QUOTE_NAMES = "Put quotes around a name like 007 or no."


class PolicyError(SlurmwardError):
    """The policy is at fault."""


class Key(str):
    __slots__ = ("layer", "line", "path")
    path: str
    line: int  # 0 in a module's arguments
    layer: object  # keys of one layer can't repeat; a later layer overrides an earlier one

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def error(self, cause: str) -> PolicyError:
        return PolicyError(f"{self.where}: {self}: {cause}")

    def unknown(self, what: str, known: Iterable[str], word: str | None = None) -> PolicyError:
        """The error for a name that doesn't exist, with the nearest that does."""
        names = {name.lower(): name for name in known}
        nearest = get_close_matches((word or self).lower(), names, n=1, cutoff=0.4)
        hint = f" Did you mean {names[nearest[0]]}?" if nearest else ""
        if not nearest and 0 < len(names) <= 12:
            hint = f" Use one of {', '.join(names.values())}."
        return self.error(f"there is no {what} {word}.{hint}" if word else f"unknown {what}.{hint}")


class Pairs(tuple[tuple[Key, "Node"], ...]):
    """A YAML mapping. Read it with `entries`."""


# A number or a boolean is a module argument that Ansible has already converted.
Node: TypeAlias = "Pairs | list[Node] | str | int | float | None"


def make_key(text: str, path: str, line: int, layer: object) -> Key:
    key = Key(text.strip())
    key.path, key.line, key.layer = path, line, layer
    return key


def entries(
    owner: Key, node: Node, name_of: Callable[[Key], str] = str, *, null_erases: bool = False
) -> dict[str, tuple[Key, Node]]:
    """A mapping's items by `name_of(key)`. Between files maps merge and anything else is replaced."""
    if node is None:
        return {}
    if not isinstance(node, Pairs):
        raise owner.error("expected `key: value` lines here, with a space after each colon")
    found: dict[str, tuple[Key, Node]] = {}
    for key, value in node:
        name = name_of(key)
        if name not in found:
            found[name] = key, value
            continue
        earlier_key, earlier = found[name]
        if earlier_key.layer is key.layer:
            raise key.error(f"duplicate key; it is already set at {earlier_key.where}")
        if isinstance(earlier, Pairs) and isinstance(value, Pairs):
            found[name] = key, Pairs(earlier + value)
        else:
            found[name] = key, earlier if value is None and not null_erases else value
    return found


def scalar(key: Key, node: Node) -> str:
    if node is None or isinstance(node, (list, Pairs)):
        raise key.error("expected a single value here")
    return str(node).lower() if isinstance(node, bool) else str(node).strip()


def from_data(data: Any, path: str, layer: object = None) -> Node:
    """From a module's arguments."""
    if isinstance(data, Mapping):
        for key in (key for key in data if not isinstance(key, str)):
            raise PolicyError(f"{path}: expected a name, not {key!r}. {QUOTE_NAMES}")
        return Pairs((make_key(str(key), path, 0, layer), from_data(data[key], f"{path}.{key}")) for key in data)
    if isinstance(data, (list, tuple)):
        return [from_data(item, path) for item in data]
    return data if data is None or isinstance(data, (int, float)) else "".join(str(data))
