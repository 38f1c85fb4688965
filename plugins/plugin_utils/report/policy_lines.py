"""Points each drift finding at the line of the policy that asks for the thing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from ..cluster.units import fold
from ..policy.document import Key, Node, Pairs
from ..policy.model import Policy
from ..policy.objects import is_pattern
from ..rules.model import Finding

# A subject's first word is its section, or the singular of it; these are the exceptions.
_SECTIONS = {"association": "accounts", "user": "accounts", "pool": "short_pools"}
_Index = dict[str, tuple[Key, Node]]


def with_policy_lines(policy: Policy, findings: Iterable[Finding]) -> Iterator[Finding]:
    finder = _Finder(policy)
    for finding in findings:
        key = finder.find(finding.subject) if finding.rule == "policy-drift" and not finding.file else None
        yield replace(finding, file=key.path, line=key.line) if key and key.line else finding


class _Finder:
    def __init__(self, policy: Policy) -> None:
        self.trees = policy.trees
        self._indexes: dict[int, tuple[_Index, list[tuple[Key, Node]]]] = {}

    def find(self, subject: str) -> Key | None:
        """None for what the policy needs but doesn't name."""
        kind, _, name = subject.partition(" ")
        if kind == "policy":
            return self.trees[name][0] if name in self.trees else None
        section = next((s for s in (_SECTIONS.get(kind), kind, f"{kind}s") if s in self.trees), None)
        if section is None:
            return None
        section_key, node = self.trees[section]
        first, *below = name.split("/")
        key, node = self._named(node, first) or (None, None)
        if below and (users := self._named(node, "users")):
            key = (self._named(users[1], below[0]) or users)[0]
        return key or (None if section == "config" else section_key)

    def _named(self, node: Node, name: str) -> tuple[Key, Node] | None:
        if not isinstance(node, Pairs):
            return None
        if id(node) not in self._indexes:
            self._indexes[id(node)] = {fold(item[0]): item for item in node}, [i for i in node if is_pattern(i[0])]
        named, patterns = self._indexes[id(node)]
        return named.get(fold(name)) or next((item for item in patterns if fnmatchcase(name, item[0])), None)
