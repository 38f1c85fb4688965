"""gres.conf: the devices that slurmd reports for a node."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakValueDictionary

from ....module_utils.conf_syntax import Line, Source
from ..hostlist import compress_in_order
from .checks import syntax_problems
from .editing import joined, pair_text, with_lines, with_values
from .gres_spec import parse_count
from .keys import GRES_RECORD_KEYS, GRES_SETTING_KEYS
from .model import HostlistBudget, Location, Problem, Setting, location_of, settings_on

SHARED_GRES = ("mps", "shard")


class GresLine(NamedTuple):
    name: str
    type: str | None
    count: int  # type: ignore[assignment]  # hides tuple.count
    files: tuple[str, ...]
    flags: frozenset[str]  # in lower case
    line: Line

    @property
    def location(self) -> Location:
        return location_of(self.line)


class _Contents:
    def __init__(self, source: Source) -> None:
        self.everywhere: list[GresLine] = []
        self.by_node: dict[str, list[GresLine]] = {}
        self.with_nodes: list[tuple[GresLine, list[str]]] = []
        self.autodetect: Setting | None = None
        self.autodetect_by_node: dict[str, Setting] = {}
        self._hostlists = HostlistBudget()
        self.problems = self._hostlists.problems
        for line in source.lines:
            if line.key == "autodetect":
                self.autodetect = settings_on(line)[0]
            elif line.key in GRES_RECORD_KEYS:
                self._add(line, {setting.key.lower(): setting for setting in settings_on(line, line.rest)})

    def _add(self, line: Line, settings: dict[str, Setting]) -> None:
        values = {key: setting.value for key, setting in settings.items()}
        if line.key == "name":
            self.everywhere.append(self._gres_line(line, line.value, values))
            return
        nodes = list(dict.fromkeys(self._hostlists.expand(line.value, line)))
        if "autodetect" in settings:
            self.autodetect_by_node.update(dict.fromkeys(nodes, settings["autodetect"]))
        if "name" in values:
            gres = self._gres_line(line, values["name"], values)
            self.with_nodes.append((gres, nodes))
            for node in nodes:
                self.by_node.setdefault(node, []).append(gres)

    def _gres_line(self, line: Line, name: str, values: dict[str, str]) -> GresLine:
        single, multiple = values.get("file", values.get("files")), values.get("multiplefiles")
        files = tuple(self._hostlists.expand(single or multiple or "", line))
        devices = 1 if multiple else len(files)
        count = parse_count(values["count"]) if "count" in values else devices or 1
        fault = None
        if single and multiple:
            fault = "File and MultipleFiles exclude each other"
        elif multiple and len(files) == 1:
            fault = "MultipleFiles names one file; use File"
        elif count is None:
            fault = f"Count={values['count'][:40]} is not a number"
        elif devices and count != devices and name not in SHARED_GRES:
            fault = f"Count={count} differs from the {devices} device(s) that the line names"
        if fault:
            self.problems.append(Problem("bad-value", fault, location_of(line)))
        flags = frozenset(filter(None, values.get("flags", "").lower().split(",")))
        return GresLine(name.lower(), values.get("type") or None, count or 0, files, flags, line)


class GresConf:
    """One gres.conf with its Includes. A file that is absent reads as an empty one."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.path = source.path
        self.exists = source.path in source.files
        self.used_files = list(source.files)

    @cached_property
    def _contents(self) -> _Contents:
        return _Contents(self._source)

    @cached_property
    def problems(self) -> list[Problem]:
        return syntax_problems(self._source, GRES_SETTING_KEYS, GRES_RECORD_KEYS) + self._contents.problems

    @cached_property
    def is_broken(self) -> bool:
        return any(problem.kind != "unknown-key" for problem in self.problems)

    def lines_for(self, node: str) -> list[GresLine]:
        """The lines that apply to a node, in Slurm's order: those with no NodeName come first."""
        return self._contents.everywhere + self._contents.by_node.get(node, [])

    def autodetect(self, node: str) -> Setting | None:
        """The AutoDetect setting in force on a node, or None if there is none or it is `off`."""
        setting = self._contents.autodetect_by_node.get(node, self._contents.autodetect)
        return setting if setting and setting.value.lower() != "off" else None

    def retyped_files(
        self, new_type: Callable[[str, GresLine], str | None], readers: Callable[[GresLine], Sequence[str]]
    ) -> dict[str, str]:
        """The files after each line has, for each node, the type that `new_type` gives.

        `readers` names the nodes that rely on a line with no NodeName. If they don't all get one type,
        that line becomes several, each with a NodeName.
        """
        replacements = {}
        unnamed = [(gres, readers(gres)) for gres in self._contents.everywhere]
        for gres, nodes in (*unnamed, *self._contents.with_nodes):
            by_type: dict[str | None, list[str]] = {}
            for node in nodes:
                by_type.setdefault(new_type(node, gres), []).append(node)
            if set(by_type) - {gres.type}:
                replacements[gres.line] = joined(_retyped(gres.line, by_type), self._source.files[gres.line.path])
        return with_lines(self._source.files, replacements)


_in_use: WeakValueDictionary[tuple[object, ...], GresConf] = WeakValueDictionary()


def shared_gres_conf(source: Source) -> GresConf:
    """Thousands of hosts may each hold the same long file, which is then parsed once."""
    return _in_use.setdefault((source.path, *source.files.items(), *source.faults), GresConf(source))


def _retyped(line: Line, by_type: Mapping[str | None, list[str]]) -> list[str]:
    if len(by_type) == 1:
        return [with_values(line, {"Type": next(iter(by_type))})]
    lists = {kind: compress_in_order(nodes) for kind, nodes in by_type.items()}
    if line.key == "nodename":
        return [with_values(line, {"NodeName": nodes, "Type": kind}) for kind, nodes in lists.items()]
    return [f"{pair_text('NodeName', nodes)} {with_values(line, {'Type': kind})}" for kind, nodes in lists.items()]
