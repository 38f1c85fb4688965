"""The role's variables, from its task files and the pages of the modules that they call."""

from __future__ import annotations

import re
from importlib import import_module
from typing import Any

import yaml

from ansible_collections.slurmward.policy.plugins.doc_fragments.options import ModuleDocFragment

from . import ROOT
from .markdown import table

Json = dict[str, Any]
_PREFIX = "slurmward.policy."


def _page(module: str) -> Json:
    source = import_module(f"ansible_collections.slurmward.policy.plugins.modules.{module}")
    page: Json = yaml.safe_load(source.DOCUMENTATION)
    for fragment in page["extends_documentation_fragment"]:
        text = getattr(
            ModuleDocFragment, fragment.removeprefix(f"{_PREFIX}options").strip(".").upper() or "DOCUMENTATION"
        )
        page["options"] = yaml.safe_load(text)["options"] | page.get("options", {})
    return page


def entry_points() -> dict[str, Json]:
    """The role has one for each playbook."""
    return {path.stem: _entry_point(path.stem) for path in sorted((ROOT / "playbooks").glob("*.yml"))}


def _entry_point(name: str) -> Json:
    tasks = yaml.safe_load((ROOT / "roles/slurmward/tasks" / f"{name}.yml").read_text())
    module, arguments = next((key, task[key]) for task in tasks for key in task if key.startswith(_PREFIX))
    page = _page(module.removeprefix(_PREFIX))
    variables = {
        option: found[0] for option, value in arguments.items() if (found := re.search(r"slurmward_\w+", str(value)))
    }
    options = {variable: _described(page["options"][option], variables) for option, variable in variables.items()}
    description = _described(page, variables)["description"][:1]
    return {"short_description": page["short_description"], "description": description, "options": options}


def _described(option: Json, variables: dict[str, str]) -> Json:
    lines = option["description"] if isinstance(option["description"], list) else [option["description"]]
    lines = [re.sub(r"O\((\w+)", lambda match: f"C({variables.get(match[1], match[1])}", line) for line in lines]
    return {**option, "description": lines}


def argument_specs() -> str:
    specs = {name: {**entry, "options": _specs(entry["options"])} for name, entry in entry_points().items()}
    text = yaml.dump({"argument_specs": {"main": specs["audit"], **specs}}, Dumper=_Dumper, sort_keys=False, width=110)
    return f"---\n# `make docs` writes this file, from the modules' pages.\n{text}"


def _specs(options: Json) -> Json:
    """The modules hold the defaults, and say what is missing: Ansible checks a spec on every host of the play."""
    specs = {}
    for name, option in options.items():
        spec = specs[name] = {key: option[key] for key in ("description", "type", "elements") if key in option}
        if default := _default(option):
            spec["description"] = [*spec["description"], f"The default is V({default})."]
        if "choices" in option:
            spec["choices"] = list(option["choices"])
    return specs


class _Dumper(yaml.SafeDumper):
    """As yamllint wants it: indented lists, and no anchors."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # type: ignore[no-untyped-call]

    def ignore_aliases(self, data: object) -> bool:
        return True


def _default(option: Json) -> str:
    default = option.get("default")
    return "" if default in (None, []) else str(default).lower() if isinstance(default, bool) else str(default)


def reference() -> str:
    entries = entry_points()
    users: dict[str, list[str]] = {}
    options: Json = {}
    for name, entry in entries.items():
        for variable, option in entry["options"].items():
            users.setdefault(variable, []).append(name)
            options.setdefault(variable, option)
    rows = (
        (
            f"`{variable}`",
            "all" if len(users[variable]) == len(entries) else ", ".join(users[variable]),
            _default(option) and f"`{_default(option)}`",
            _meaning(option),
        )
        for variable, option in sorted(options.items())
    )
    parts = ["## Variables", table(("Variable", "Playbooks", "Default", "Meaning"), rows)]
    for variable, option in sorted(options.items()):
        if isinstance(choices := option.get("choices"), dict):
            values = ((f"`{value}`", _markdown(text)) for value, text in choices.items())
            parts += [f"### {variable}", table(("Value", "Meaning"), values)]
    return "\n\n".join(parts)


def _meaning(option: Json) -> str:
    choices = option.get("choices")
    listed = [f"Takes {', '.join(f'`{c}`' for c in choices)}."] if isinstance(choices, list) else []
    return _markdown(" ".join(option["description"] + listed))


def _markdown(text: str) -> str:
    return re.sub(r"\b(?:[CVM]|RV)\(([^)]*)\)", r"`\1`", text)
