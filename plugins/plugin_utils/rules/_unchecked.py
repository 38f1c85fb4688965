"""The finding for a subject that a rule couldn't judge."""

from __future__ import annotations

from .model import Finding, Rule


def unchecked(rule: Rule, subject: str, why: str) -> Finding:
    return Finding(rule.id, "note", subject, f"Not checked: {why}.", "", "unchecked")
