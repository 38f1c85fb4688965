"""The policy reference's tables of fields."""

from __future__ import annotations

from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.describe import default, keyword, since, takes

from .markdown import table
from .sections import SHAPES, Shape


def reference() -> str:
    sections = list(dict.fromkeys(shape.section for shape in SHAPES))
    in_order = sorted(SHAPES, key=lambda shape: (sections.index(shape.section), len(shape.path)))
    return "\n\n".join(["## Sections", *map(_entry, in_order)])


def _entry(shape: Shape) -> str:
    earlier = [field for other in SHAPES if other.path == shape.same_as for field in other.table]
    about = shape.about
    if earlier:
        lacking = ", ".join(f"`{field.name}`" for field in earlier if field not in list(shape.table))
        about += f" It takes the keys of `{shape.same_as}`, less {lacking}."
    rows = [
        (f"`{field.name}`", keyword(field), takes(field), default(field), f"{field.doc} {since(field)}".strip())
        for field in shape.table
        if field not in earlier
    ]
    rows += [
        (f"`{key}`", "", "mapping", "", schema["description"])
        for key, schema in shape.others.items()
        if key not in shape.table.fields and "description" in schema
    ]
    keys = table(("Key", "Slurm's keyword", "Takes", "Unset means", "Meaning"), rows) if rows else ""
    return f"### `{shape.path}`\n\n{about}\n\n{keys}".strip()
