"""Holds the imports in plugins/ to the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PLUGINS = ROOT / "plugins"
TABLE = (ROOT / "docs/architecture.md").read_text().partition("## Layers")[2].partition("\n## ")[0]
ROWS = [re.findall(r"`([\w/]+)(?:\.py|/)`", line.split("|")[1]) for line in TABLE.split("\n") if line.startswith("| `")]
RANK = {name: rank for rank, names in enumerate(ROWS) for name in names}
MODULES = {path: path.relative_to(PLUGINS).with_suffix("").parts for path in PLUGINS.rglob("*.py")}


def layer(parts):
    """What is in plugin_utils goes by its own name, and any other folder as `plugins/NAME`."""
    return parts[1] if parts[0] == "plugin_utils" else f"plugins/{parts[0]}"


def imports(path, parts):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = (*parts[: -node.level], *filter(None, (node.module or "").split(".")))
            yield from ((*package, alias.name) for alias in node.names)


def test_the_table_names_every_layer_and_no_other():
    assert RANK.keys() == set(map(layer, MODULES.values()))


def test_a_layer_imports_only_those_above_it():
    upstream = [
        f"{path.relative_to(ROOT)} imports {'.'.join(target)}"
        for path, parts in MODULES.items()
        for target in imports(path, parts)
        if layer(target) != layer(parts) and RANK[layer(target)] >= RANK[layer(parts)]
    ]
    assert not upstream
