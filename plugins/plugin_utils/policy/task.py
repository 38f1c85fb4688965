"""A module's arguments as a policy of one section."""

from __future__ import annotations

from typing import Any

from ...module_utils.wire import Json
from .document import QUOTE_NAMES, PolicyError, from_data
from .model import Policy, parse_policy

# These hold named objects. The others hold settings.
OBJECT_SECTIONS = ("qos", "accounts", "partitions", "reservations", "short_pools")


def task_policy(section: str, arguments: Json) -> Policy:
    """`arguments` hold the whole section under its own name, or else one object or some settings."""
    return parse_policy([("task", from_data({section: _body(section, arguments)}, "task"))])


def _body(section: str, arguments: Json) -> Any:
    has_objects = section in OBJECT_SECTIONS
    if section in arguments:
        if others := sorted(arguments.keys() - {section}):
            raise PolicyError(f"task: {others[0]} is no option beside `{section}`, which holds the whole section")
        body = arguments[section]
        if not isinstance(body, (dict, list) if has_objects else dict):
            raise PolicyError(f"task: {section}: expected a mapping here, not {body!r}")
        return _by_name(section, body) if isinstance(body, list) else body
    if not arguments or (has_objects and "name" not in arguments):
        raise PolicyError(f"task: give {'`name` for one, or' if has_objects else 'some settings, or'} `{section}`")
    return _by_name(section, [arguments]) if has_objects else arguments


def _by_name(section: str, items: list[Any]) -> Json:
    objects: Json = {}
    for item in items:
        if not isinstance(item, dict) or "name" not in item:
            raise PolicyError(f"task: {section}: each item of the list needs a `name`")
        fields = dict(item)
        name = fields.pop("name")
        if not isinstance(name, str):
            raise PolicyError(f"task: name: expected one name, not {name!r}. {QUOTE_NAMES}")
        if name in objects:
            raise PolicyError(f"task: {section}: {name} is in the list twice")
        objects[name] = _stated(section, name, fields)
    return objects


def _stated(section: str, name: str, fields: Json) -> Json | str:
    state = str(fields.pop("state", "present"))
    if state.lower() == "absent":
        if fields:
            raise PolicyError(f"task: state: absent deletes all of {name}, so it can't go with {next(iter(fields))}")
        return "absent"
    if state.lower() == "present":
        return fields
    if section != "partitions":
        raise PolicyError(f"task: state: {state!r} is neither present nor absent")
    return {**fields, "state": state}  # Slurm's own: UP, DOWN and so on
