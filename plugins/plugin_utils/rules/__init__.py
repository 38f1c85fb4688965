"""The built-in rules. Each file defines one, as RULE, and is named after its id. They never change the cluster."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from ..cluster.snapshot import UnavailableError
from ..discovery import module_names
from ._unchecked import unchecked
from .model import Finding, Rule

if TYPE_CHECKING:
    from ..cluster.model import Cluster


def rule_ids() -> list[str]:
    return [name.replace("_", "-") for name in module_names(__path__) if name != "model"]


def all_rules() -> list[Rule]:
    return [import_module(f".{name.replace('-', '_')}", __package__).RULE for name in rule_ids()]


def run_rules(cluster: Cluster) -> list[Finding]:
    findings: list[Finding] = []
    for rule in all_rules():
        try:
            findings.extend(rule.check(cluster))
        except UnavailableError as error:
            findings.append(unchecked(rule, f"cluster {cluster.name}", str(error)))
    return findings
