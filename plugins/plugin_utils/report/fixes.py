"""The findings' fixes as one policy file. Risky ones are commented out, and explained."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.wire import Json
from ..rules.model import Finding
from .views import as_yaml, plain

OFF = "#> "
_HEADER = f"""\
Each audit rewrites this file, so copy it before you edit it. Preview it with
remediate --check --diff, alone or as the last file of slurmward_policy.
A line that starts with {OFF}is a risky fix: read why above it. To take it, remove the
mark from all of that fix's lines, and from those that they are nested under."""

Path = tuple[str, ...]


@dataclass
class _Setting:
    value: Any
    on: bool
    findings: list[Finding] = field(default_factory=list)


def fixes_file(title: str, findings: Sequence[Finding]) -> str:
    """Where two fixes disagree, the earlier finding's wins."""
    tree: Json = {}
    left_out = [finding for finding in findings if not finding.policy]
    safe_first = sorted((f for f in with_shared_cautions(findings) if f.policy), key=lambda f: bool(f.caution))
    left_out += [finding for finding in safe_first if not _add(tree, finding)]
    lines = [*_comment(title), *(f"# {line}" for line in _HEADER.split("\n")), "version: 1"]
    for name, section in tree.items():
        lines += ["", *_lines(name, section, "", [])]
    if left_out:
        lines += ["", "# These need a step that this file doesn't hold:"]
    for finding in left_out:
        lines += _comment(f"- {finding.rule}, {finding.subject}: {finding.fix}", hanging="  ")
    return "\n".join(lines) + "\n"


def with_shared_cautions(findings: Sequence[Finding]) -> list[Finding]:
    """A setting that one rule calls risky is no safer because another offers it too."""
    settings = [[repr(leaf) for leaf in _leaves(finding.policy or {}, ())] for finding in findings]
    cautions = {leaf: f.caution for f, leaves in zip(findings, settings, strict=True) if f.caution for leaf in leaves}
    return [
        replace(f, caution=f.caution or next((cautions[leaf] for leaf in leaves if leaf in cautions), ""))
        for f, leaves in zip(findings, settings, strict=True)
    ]


def _add(tree: Json, finding: Finding) -> bool:
    """All of the fix, or none of it."""
    on = not finding.caution
    settings = {path: _merged(_at(tree, path), value, on) for path, value in _leaves(finding.policy or {}, ())}
    for path, setting in settings.items() if all(settings.values()) else ():
        branch = tree
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = setting
        branch[path[-1]].findings.append(finding)
    return all(settings.values())


def _leaves(fragment: Json, above: Path) -> Iterator[tuple[Path, Any]]:
    for name, value in fragment.items():
        if isinstance(value, dict) and value and not _is_bounds(value):
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _at(tree: Json, path: Path) -> _Setting | Json | None:
    """What is there already. A value on the way is given as an empty branch, which nothing merges with."""
    found: Any = tree
    for name in path:
        if isinstance(found, _Setting):
            return {}
        if (found := found.get(name)) is None:
            return None
    return found  # type: ignore[no-any-return]


def _merged(earlier: _Setting | Json | None, value: Any, on: bool) -> _Setting | None:
    if earlier is None:
        return _Setting(value, on)
    if not isinstance(earlier, _Setting):
        return None
    old = earlier.value
    if old == value:
        return earlier
    if earlier.on == on and _is_amendment(old) and _is_amendment(value):
        return _Setting(list(dict.fromkeys(old + value)), on, earlier.findings)
    return None


def _is_bounds(value: Json) -> bool:
    return value.keys() <= {"min", "max"}


def _is_amendment(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(str(item).startswith(("+", "-")) for item in value)


def _is_on(node: _Setting | Json) -> bool:
    return node.on if isinstance(node, _Setting) else any(map(_is_on, node.values()))


def _lines(name: str, node: _Setting | Json, indent: str, explained: list[str]) -> Iterator[str]:
    """`explained` holds the reasons last given, which the next setting of the same fix needn't repeat."""
    # A key left with nothing under it would mean null, which clears a limit.
    start = f"{'' if _is_on(node) else OFF}{indent}{as_yaml(name)}:"
    if not isinstance(node, _Setting):
        yield start
        yield from (line for item in node.items() for line in _lines(*item, indent + "  ", explained))
        return
    reasons = _reasons(node)
    if reasons != explained:
        yield from (line for reason in reasons for line in _comment(reason, indent))
        explained[:] = reasons
    yield f"{start} {as_yaml(node.value)}"


def _reasons(setting: _Setting) -> list[str]:
    first = {finding.rule: finding for finding in reversed(setting.findings)}
    cautions = () if setting.on else dict.fromkeys(finding.caution for finding in first.values())
    found = [f"{finding.rule}, {finding.subject}: {finding.message}" for finding in reversed(first.values())]
    return found + [f"Risky: {caution}" for caution in cautions]


def _comment(text: str, indent: str = "", hanging: str = "") -> list[str]:
    start = f"{indent}# "
    return textwrap.wrap(
        plain(text),
        100,
        initial_indent=start,
        subsequent_indent=start + hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
