"""The policy's JSON Schema. It requires no key, since another file of the policy may hold it."""

from __future__ import annotations

import json
import re

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.fields import Table
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import VERSION

from .sections import SHAPES, Shape
from .value_schemas import DEFINITIONS, Json, by_name, mapping, ref

_AUDITED = {"description": "Compared with the cluster, and never written."}


def policy_schema() -> Json:
    # A section's first shape is its outermost.
    sections = {shape.section: _section(shape) for shape in reversed(SHAPES)}
    version = {"description": "The policy format.", "enum": [int(VERSION), VERSION]}
    top = mapping("policy", Table(), {"version": version, **dict(sorted(sections.items()))})
    shapes = {shape.path.removesuffix("[]"): _fields(shape) for shape in SHAPES}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A policy for slurmward.policy",
        "allOf": [ref("policy")],
        "definitions": {"policy": {**top, "type": "object"}, **shapes, **DEFINITIONS, "audited": _AUDITED},
    }


def _fields(shape: Shape) -> Json:
    return mapping(shape.path.removesuffix("[]"), shape.table, shape.others, exact=shape.exact)


def _section(shape: Shape) -> Json:
    layouts = {
        "named": by_name(shape.path),
        "list": {"type": ["array", "null"], "items": ref(shape.section)},
        "plain": {"allOf": [ref(shape.path)]},
    }
    return {"description": re.sub(r" See \[.*", "", shape.about), **layouts[shape.layout]}


def as_text(node: object, depth: int = 0) -> str:
    """One line for each key of the policy, so that a new field is a small diff."""
    if depth > 3 or not isinstance(node, dict):
        return json.dumps(node)
    lines = ",\n".join(
        f"{' ' * (depth + 1)}{json.dumps(key)}: {as_text(item, depth + 1)}" for key, item in node.items()
    )
    return f"{{\n{lines}\n{' ' * depth}}}"
