"""The rule reference."""

from __future__ import annotations

import textwrap

from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import all_rules
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules.model import Rule

from .markdown import table


def reference() -> str:
    rules = sorted(all_rules(), key=lambda rule: (rule.area, rule.id))
    parts = [table(("Rule", "Area", "Severity"), ((f"[{r.id}](#{r.id})", r.area, r.severity) for r in rules))]
    for area in dict.fromkeys(rule.area for rule in rules):
        parts += [f"## {area}", *(_entry(rule) for rule in rules if rule.area == area)]
    return "\n\n".join(parts)


def _entry(rule: Rule) -> str:
    examples = f"{_example('Wrong', rule.wrong)}\n{_example('Right', rule.right)}"
    return f"### {rule.id}\n\n{rule.severity.capitalize()}. {rule.summary}\n\n{examples}"


def _example(label: str, text: str) -> str:
    if "\n" in text:
        return f"- {label}:\n\n{textwrap.indent(text.strip(), ' ' * 6)}\n"
    return f"- {label}: {text}"
