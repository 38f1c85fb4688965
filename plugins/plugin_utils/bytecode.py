"""Has Python cache the engine's bytecode, as it does for any package. Ansible's loader compiles it on every run."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_PLUGINS = __name__.rsplit(".", 2)[0]
_ENGINE = (f"{_PLUGINS}.plugin_utils.", f"{_PLUGINS}.module_utils.")


class _EngineFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        if not path or not name.startswith(_ENGINE):
            return None
        spec = FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)
        return spec if spec and spec.loader else None  # a folder with no __init__.py is left to Ansible


def cache_bytecode() -> None:
    if _EngineFinder not in sys.meta_path:
        sys.meta_path.insert(0, _EngineFinder)
