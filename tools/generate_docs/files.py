"""Each generated file, and what makes its text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from . import ROOT, fields, role, rules, schema

MARKER = "<!-- `make docs` writes the rest of this page. -->\n"


def _page(name: str, generated: Callable[[], str]) -> str:
    """What stands above the marker is written by hand."""
    by_hand, marker, _ = (ROOT / name).read_text().partition(MARKER)
    if not marker:
        raise SystemExit(f"{name} has lost the line {MARKER}")
    return f"{by_hand}{MARKER}\n{generated().strip()}\n"


_PAGES = {"docs/policy.md": fields.reference, "docs/rules.md": rules.reference, "docs/variables.md": role.reference}
FILES: dict[str, Callable[[], str]] = {
    "docs/policy.schema.json": lambda: schema.as_text(schema.policy_schema()) + "\n",
    "roles/slurmward/meta/argument_specs.yml": role.argument_specs,
    **{name: partial(_page, name, generated) for name, generated in _PAGES.items()},
}
