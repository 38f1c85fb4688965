"""Reads a policy's YAML. Scalars stay text, so `12:00:00`, `007` and `no` mean what their field says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

# Ansible's own libyaml. The one in ruamel.yaml is older, and rejects {gres/gpu:h100: 2} and {max_wall: 12:00:00}.
from ansible.module_utils.common.yaml import SafeLoader  # type: ignore[attr-defined]
from yaml import MarkedYAMLError, YAMLError, parse

from .document import Key, Node, Pairs, PolicyError, make_key
from .yaml_faults import explain

MAX_BYTES = 32 * 1024**2
MAX_DEPTH = 20
MAX_VALUES = 5_000_000  # with aliases expanded


def from_yaml(content: bytes, path: str) -> Node:
    if len(content) > MAX_BYTES:
        raise PolicyError(f"{path}: larger than the limit of {MAX_BYTES // 1024**2} MB")
    try:
        return _Builder(path, parse(content, SafeLoader)).document()
    except MarkedYAMLError as error:
        line, cause = explain(error, content)
        raise PolicyError(f"{path}:{line}: not valid YAML: {cause}") from None
    except YAMLError as error:
        line = content.count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise PolicyError(f"{path}:{line}: not plain UTF-8 text: {getattr(error, 'reason', error)}") from None


class _Builder:
    def __init__(self, path: str, events: Iterator[Any]) -> None:
        self.path, self.events = path, events
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.values = 0

    def document(self) -> Node:
        roots = [
            (event, self.node(next(self.events), 0)) for event in self.events if _kind(event) == "DocumentStartEvent"
        ]
        roots = [root for root in roots if root[1] is not None]
        if len(roots) > 1:
            raise self.error(roots[1][0], "a second YAML document starts here; remove the `---`")
        return roots[0][1] if roots else None

    def error(self, event: Any, cause: str) -> PolicyError:
        return PolicyError(f"{self.path}:{event.start_mark.line + 1}: {cause}")

    def node(self, event: Any, depth: int) -> Node:
        kind, first = _kind(event), self.values
        self.values += 1
        if kind == "AliasEvent":
            return self.alias(event)
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise self.error(event, f"a policy is plain data, and can't hold the tag {event.tag}")
        if depth > MAX_DEPTH:
            raise self.error(event, f"nested deeper than the limit of {MAX_DEPTH}")
        node: Node
        if kind == "ScalarEvent":
            node = None if not event.style and event.value in ("", "~", "null", "Null", "NULL") else event.value
        elif kind == "SequenceStartEvent":
            node = [self.node(item, depth + 1) for item in self.until("SequenceEndEvent")]
        else:
            node = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = node, self.values - first
        return node

    def alias(self, event: Any) -> Node:
        if event.anchor not in self.anchors:
            raise self.error(event, f"*{event.anchor} names no anchor; quote a pattern that starts with *")
        node, size = self.anchors[event.anchor]
        self.values += size
        if self.values > MAX_VALUES:
            raise self.error(event, f"its aliases expand to more than the limit of {MAX_VALUES:,} values")
        return node

    def mapping(self, depth: int) -> Pairs:
        inherited: list[tuple[Key, Node]] = []
        own = []
        for event in self.until("MappingEndEvent"):
            if _kind(event) != "ScalarEvent":
                raise self.error(event, "a key must be plain text; a policy isn't templated, so {{ }} has no meaning")
            value = self.node(next(self.events), depth)
            if event.value != "<<":
                own.append((make_key(event.value, self.path, event.start_mark.line + 1, self), value))
                continue
            for base in value[::-1] if isinstance(value, list) else [value]:
                if not isinstance(base, Pairs):
                    raise self.error(event, "<< takes a mapping, or a list of them")
                layer = object()
                inherited += [(make_key(key, key.path, key.line, layer), item) for key, item in dict(base).items()]
        # YAML's merge is shallow: a later key replaces the whole value.
        names = {key for key, _ in own}
        return Pairs([*{key: (key, item) for key, item in inherited if key not in names}.values(), *own])

    def until(self, end: str) -> Iterator[Any]:
        while _kind(event := next(self.events)) != end:
            yield event


def _kind(event: Any) -> str:
    return type(event).__name__
