"""JSON Schema for the values and the mappings of fields that a Table describes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster import values
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.fields import Field, Table
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.describe import facts

Json = dict[str, Any]
SCALAR: Json = {"type": ["string", "number", "boolean"]}
NULL: Json = {"type": "null"}


def ref(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def either(*schemas: Json) -> Json:
    return {"anyOf": list(schemas)}


def _text(pattern: str) -> Json:
    return {"type": "string", "pattern": f"^(?:{pattern})$"}


def any_spelling(words: Iterable[str]) -> str:
    """JSON Schema has no flag for letter case. Between words, the parser takes _, - or nothing."""
    marked = (re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", word).lower() for word in words)
    spelt = ("".join(_any_case(letter) for letter in word) for word in dict.fromkeys(marked))
    return "|".join(spelt)


def _any_case(letter: str) -> str:
    return f"[{letter.upper()}{letter}]" if letter.isalpha() else "[-_ ]?" if letter in "-_" else re.escape(letter)


def word(options: Iterable[str], synonyms: Iterable[str] = ()) -> Json:
    """The enum is what an editor offers."""
    return either({"enum": list(options)}, _text(any_spelling([*options, *synonyms])))


def _bounds(kind: str) -> Json:
    side = either(ref(kind), NULL)
    return {
        "type": "object",
        "properties": {"min": side, "max": side},
        "patternProperties": {f"^(?:{any_spelling(['min', 'max'])})$": side},
        "additionalProperties": False,
        "minProperties": 1,
    }


_NUMBER = r"\d+(?:\.\d+)?"
_KINDS = {
    "size": either({"type": "integer", "minimum": 0}, _text(r"\+?[\d_]+(?:\.\d+)? *(?:[KMGTPkmgtp](?:[Ii]?[Bb])?)?")),
    "decimal": either({"type": "number", "minimum": 0}, _text(r"[\d.]+(?:[Ee][-+]?\d)?")),
    "time": either(
        {"type": "integer", "minimum": 0},
        _text(r"(?:\d+-)?\d+(?::\d+){0,2}"),
        _text(rf"(?:{_NUMBER} *[SMHDWsmhdw][A-Za-z]*[ ,]*)+"),
    ),
}
_SWITCH_WORDS = ("true", "yes", "on", "up", "1", "false", "no", "off", "down", "0")
_AMOUNT = either(ref("size"), ref("size_bounds"), ref("unlimited"), NULL)
DEFINITIONS = {
    **_KINDS,
    **{f"{kind}_bounds": _bounds(kind) for kind in _KINDS},
    "unlimited": either({"const": -1}, word(["unlimited"], ["infinite"]), {"const": "-1"}),
    "switch": either({"enum": [True, False, 0, 1]}, _text(any_spelling(_SWITCH_WORDS))),
    "absent": word(["absent"]),
    "tres": either(
        {
            "type": "object",
            "properties": dict.fromkeys(("gres/gpu", "cpu", "mem", "node", "billing"), _AMOUNT),
            "patternProperties": {
                f"^(?:{any_spelling(['cpu', 'mem', 'energy', 'node', 'billing', 'vmem', 'pages'])})$": _AMOUNT,
                f"^(?:{any_spelling(['gres', 'license', 'bb', 'fs', 'ic'])})/.": _AMOUNT,
            },
            "additionalProperties": False,
        },
        _text(".+=.+"),
        {"type": "array", "items": _text(".+=.+")},
        ref("unlimited"),
    ),
}
_KIND_OF_TYPE = {values.Count: "size", values.Memory: "size", values.Factor: "decimal", values.Time: "time"}


def forms(value_type: values.ValueType, *, exact: bool) -> list[Json]:
    """A type that has no rule here takes any single value, and the parser judges it."""
    if kind := _KIND_OF_TYPE.get(type(value_type)):
        return [ref(kind), ref("unlimited"), *([] if exact else [ref(f"{kind}_bounds")])]
    match value_type:
        case values.Switch():
            return [ref("switch")]
        case values.Tres():
            return [ref("tres")]
        case values.Choice(options, synonyms):
            spelt = [synonym for synonym, _ in synonyms]
            switches = [{"const": text == "true"} for text in ("true", "false") if text in spelt]
            return [word(options, spelt), *switches, *([{"type": "integer"}] * any(map(str.isdigit, spelt)))]
        case values.Words():
            return _list_forms(value_type.item)
    return [SCALAR, *([{"type": "object"}] if value_type.ordered and not exact else [])]


def _list_forms(item: values.ValueType) -> list[Json]:
    if not isinstance(item, values.Choice):
        return [SCALAR, {"type": "array", "items": SCALAR}]
    spelt = [*item.options, *(synonym for synonym, _ in item.synonyms)]
    text = _text(f"(?:[-+]?(?:{any_spelling(spelt)})(?: *, *|$))*")
    one = either({"enum": list(item.options)}, text, *([{"type": "integer"}] if any(map(str.isdigit, spelt)) else []))
    return [one, {"type": "array", "items": one}, *([{"const": False}] if "false" in spelt else [])]


def field_schema(field: Field, *, exact: bool = False) -> Json:
    return {"description": f"{field.doc} {facts(field)}".strip(), **either(*forms(field.type, exact=exact), NULL)}


def mapping(name: str, table: Table, others: Json, *, exact: bool = False) -> Json:
    """The definition `name`: a Table's fields in any of their spellings, and `others`, which add keys or replace."""
    properties = {field.name: field_schema(field, exact=exact) for field in table} | others
    spellings = {key: [key] for key in others} | {f.name: [f.name, f.keyword, *f.aliases] for f in table}
    return {
        "type": ["object", "null"],
        "properties": properties,
        "patternProperties": {
            f"^(?:{any_spelling(filter(None, words))})$": ref(f"{name}/properties/{key}")
            for key, words in spellings.items()
        },
        "additionalProperties": False,
    }


def by_name(definition: str) -> Json:
    return {"type": ["object", "null"], "additionalProperties": either(ref(definition), ref("absent"))}
