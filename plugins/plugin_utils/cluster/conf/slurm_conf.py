"""slurm.conf with its Includes: what it says, and edits that change only the bytes concerned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from ....module_utils.conf_syntax import Line, Source, beside
from ..hostlist import MAX_HOSTS, compress, expand
from .checks import Keys, syntax_problems, value_fault
from .editing import Changes, EditError, joined, only_comments, pair_text, with_lines, with_new_line, with_values
from .grammar import PARTITION_FORMS, SETTING_FORMS, form_problems
from .gres_conf import GresConf, shared_gres_conf
from .gres_spec import gres_fault
from .keys import NODE_KEYS, PARTITION_KEYS, RECORD_KEYS, SETTING_KEYS
from .model import Entry, HostlistBudget, Location, Problem, Record, Setting, location_of, settings_on
from .node_edits import split_record


class SlurmConf:
    """Immutable: each editor returns a new one. Parsing is lazy and never raises; see `problems`.

    `offline` and `includes_beside_parent` say where an Include is looked for: see `Source`.
    """

    def __init__(
        self, files: Mapping[str, str], path: str, *, offline: bool = False, includes_beside_parent: bool = False
    ) -> None:
        self.files = files
        self.path = path
        self._lookup = {"offline": offline, "includes_beside_parent": includes_beside_parent}

    def with_files(self, files: Mapping[str, str]) -> SlurmConf:
        return SlurmConf(files, self.path, **self._lookup)

    def source(self, name: str) -> Source:
        """A file beside slurm.conf, such as cgroup.conf."""
        return Source(beside(self.path, name), self.files.get, **self._lookup)

    @cached_property
    def _source(self) -> Source:
        return Source(self.path, self.files.get, **self._lookup)

    @cached_property
    def _lines(self) -> dict[str, list[Line]]:
        lines: dict[str, list[Line]] = {}
        for line in self._source.lines:
            if line.key not in ("", "include"):
                lines.setdefault(line.key, []).append(line)
        return lines

    @property
    def used_files(self) -> list[str]:
        return list(self._source.files)

    @property
    def lines(self) -> list[Line]:
        return self._source.lines

    @cached_property
    def gres(self) -> GresConf:
        return shared_gres_conf(self.source("gres.conf"))

    def has_same_text(self, other: SlurmConf) -> bool:
        """Whether slurm.conf and its Includes are the same, wherever they are."""
        return list(self._source.files.values()) == list(other._source.files.values())

    @cached_property
    def settings(self) -> dict[str, Setting]:
        """By lower-case key. Of a repeated key the last wins, with no merging."""
        return {key: settings_on(lines[-1])[0] for key, lines in self._lines.items() if key not in RECORD_KEYS}

    def get(self, key: str) -> Setting | None:
        return self.settings.get(key.lower())

    def value(self, key: str) -> str | None:
        setting = self.get(key)
        return setting.value if setting else None

    def all(self, key: str) -> list[Setting]:
        return [settings_on(line)[0] for line in self._lines.get(key.lower(), [])]

    @cached_property
    def repeated(self) -> dict[str, list[Setting]]:
        """Each key that is set more than once although only its last value counts, by lower-case key."""
        repeats = (key for key in self.settings if len(self._lines[key]) > 1)
        return {key: self.all(key) for key in repeats if key in SETTING_KEYS and SETTING_KEYS[key].kind != "several"}

    def records(self, key: str) -> Iterator[Record]:
        """The lines that start with this key, DEFAULT lines aside."""
        defaults: dict[str, Setting] = {}
        for line in self._lines.get(key, []):
            record = Record(line, defaults)
            if key in ("nodename", "partitionname") and line.value.upper() == "DEFAULT":
                defaults = record.passed_on()
            else:
                yield record

    @cached_property
    def _nodes(self) -> tuple[dict[str, Entry], list[Problem]]:
        hostlists = HostlistBudget(MAX_HOSTS)
        named = ((hostlists.expand(record.line.value, record.line), record) for record in self.records("nodename"))
        nodes, duplicates = _entries("node", named)
        return nodes, hostlists.problems + duplicates

    @cached_property
    def _partitions(self) -> tuple[dict[str, Entry], list[Problem]]:
        return _entries("partition", (([record.line.value], record) for record in self.records("partitionname")))

    @property
    def nodes(self) -> dict[str, Entry]:
        return self._nodes[0]

    @property
    def partitions(self) -> dict[str, Entry]:
        return self._partitions[0]

    @cached_property
    def node_sets(self) -> dict[str, Entry]:
        return _entries("NodeSet", (([record.line.value], record) for record in self.records("nodeset")))[0]

    @cached_property
    def _nodes_by_feature(self) -> dict[str, list[str]]:
        nodes: dict[str, list[str]] = {}
        for name, node in self.nodes.items():
            for feature in (node.value("Features") or "").split(","):
                nodes.setdefault(feature, []).append(name)
        return nodes

    def resolve_nodes(self, text: str) -> list[str]:
        """The names in a host list that may be ALL or name NodeSets. They needn't exist. Raises HostlistError."""
        if text.upper() == "ALL":
            return list(self.nodes)
        names = dict.fromkeys(expand(text))
        # One pass in the file's order, as in Slurm: a NodeSet can name only those that follow it.
        for name, node_set in self.node_sets.items():
            if name in names:
                del names[name]
                members, feature = node_set.value("Nodes") or "", node_set.value("Feature")
                names.update(dict.fromkeys(self._nodes_by_feature.get(feature, []) if feature else []))
                names.update(dict.fromkeys(self.nodes if members.upper() == "ALL" else expand(members)))
        return list(names)

    def partition_nodes(self, name: str) -> list[str]:
        """A partition's nodes; none if its host list is wrong, which `problems` reports."""
        try:
            return self.resolve_nodes(self.partitions[name].value("Nodes") or "")
        except ValueError:
            return []

    @cached_property
    def problems(self) -> list[Problem]:
        """What would stop Slurm from loading slurm.conf. Those of gres.conf are in `gres.problems`."""
        if self.path not in self.files:
            return [Problem("include", f"{self.path} is missing or can't be read", Location(self.path, 1))]
        problems = syntax_problems(self._source, SETTING_KEYS, RECORD_KEYS) + self._nodes[1] + self._partitions[1]
        if not self.lines and not problems:
            problems.append(Problem("syntax", "the file has no settings", Location(self.path, 1)))
        problems += form_problems(SETTING_FORMS, [self.settings])
        problems += form_problems(PARTITION_FORMS, (entry.settings for entry in self.partitions.values()))
        for gres in dict.fromkeys(node.get("Gres") for node in self.nodes.values()):
            if gres and (fault := gres_fault(gres.value)):
                problems.append(Problem("bad-value", fault, gres.location))
        # Nodes that an unread file or a refused list would define aren't worth a message each.
        nodes_complete = not self._source.faults and not self._nodes[1]
        return problems + (self._reference_problems() if nodes_complete else [])

    @property
    def cautions(self) -> list[Problem]:
        """Slurm reads on past such a name into what earlier lines left in its buffer, and usually fails."""
        message = "Include's file name isn't followed by a newline or a space, which Slurm often fails to read"
        includes = (line for line in self.lines if line.key == "include" and line.is_include)
        return [Problem("include", message, location_of(line)) for line in includes if line.rest == len(line.text)]

    def _reference_problems(self) -> list[Problem]:
        hostlists = HostlistBudget()
        for entry in (*self.node_sets.values(), *self.partitions.values()):
            text = entry.value("Nodes") or ""
            if text.upper() == "ALL" or "{" in text:
                continue
            names = hostlists.expand(text, entry.record.line)
            unknown = [name for name in names if name not in self.nodes and name not in self.node_sets]
            if unknown and (entry.record.line.key == "partitionname" or entry.name in self._sets_in_use):
                message = f"{entry.name} names {compress(unknown)[:200]}, which no NodeName line defines"
                hostlists.problems.append(Problem("unknown-node", message, entry.location))
        return hostlists.problems

    @cached_property
    def _sets_in_use(self) -> set[str]:
        lists = (partition.value("Nodes") or "" for partition in self.partitions.values())
        return {name for text in lists for name in text.replace(",", " ").split()}

    def with_settings(self, changes: Changes) -> SlurmConf:
        """Sets cluster-wide keys where their winning values stand. None removes every occurrence."""
        _check_values(changes, SETTING_KEYS)
        conf = self
        for key, value in changes.items():
            conf = conf._with_setting(key, value)
        return conf

    def _with_setting(self, key: str, value: str | None) -> SlurmConf:
        if key.lower() in (*RECORD_KEYS, "include"):
            raise EditError(f"{key} is not a cluster-wide setting")
        lines = self._lines.get(key.lower(), [])
        if value is None:
            return self.with_files(with_lines(self.files, {line: only_comments(line) for line in lines}))
        if len(lines) > 1 and key.lower() in SETTING_KEYS and key.lower() not in self.repeated:
            raise EditError(f"{location_of(lines[-1])}: {key} has several lines, all of which count")
        if lines:
            return self.with_files(with_lines(self.files, {lines[-1]: with_values(lines[-1], {key: value})}))
        own = (line for line in reversed(self._source.lines) if line.path == self.path and line.key in SETTING_KEYS)
        return self.with_files(with_new_line(self.files, self.path, next(own, None), pair_text(key, value)))

    def with_partition(self, name: str, changes: Changes) -> SlurmConf:
        """Sets keys on a partition's own line. A new partition follows the last one, and inherits as it would."""
        _check_values(changes, PARTITION_KEYS)
        if name in self.partitions:
            line = self.partitions[name].record.line
            files = with_lines(self.files, {line: with_values(line, changes)})
        elif name.upper() in ("", "DEFAULT"):
            raise EditError(f"a partition can't be called {name!r}")
        else:
            values = {"PartitionName": name, **changes}
            text = " ".join(pair_text(key, value) for key, value in values.items() if value is not None)
            others = self._lines.get("partitionname")
            files = with_new_line(self.files, self.path, others[-1] if others else None, text)
        edited = self.with_files(files)
        _check_result(edited.partitions.get(name), name, changes)
        return edited

    def without_partition(self, name: str) -> SlurmConf:
        lines = (record.line for record in self.records("partitionname") if record.line.value == name)
        return self.with_files(with_lines(self.files, {line: only_comments(line) for line in lines}))

    def with_nodes(self, names: Iterable[str], changes: Changes) -> SlurmConf:
        """Sets keys for these nodes alone, splitting the lines that they share with others."""
        return self.with_each_node(dict.fromkeys(names, changes))

    def with_each_node(self, changes: Mapping[str, Changes]) -> SlurmConf:
        unknown = [name for name in changes if name not in self.nodes]
        if unknown:
            raise EditError(f"{self.path} has no NodeName line for {compress(unknown)}")
        needed = {name: change for name, change in changes.items() if _unmet(self.nodes[name], change)}
        for change in needed.values():
            _check_values(change, NODE_KEYS)
        replacements = {
            record.line: joined(split_record(record, needed), self.files[record.line.path])
            for record in dict.fromkeys(self.nodes[name].record for name in needed)
        }
        edited = self.with_files(with_lines(self.files, replacements))
        for name, change in needed.items():
            _check_result(edited.nodes.get(name), name, change)
        return edited


def _entries(noun: str, named: Iterable[tuple[list[str], Record]]) -> tuple[dict[str, Entry], list[Problem]]:
    entries: dict[str, Entry] = {}
    problems = []
    for names, record in named:
        repeated = None
        for name in names:
            if name in entries:
                repeated = entries[name]
            else:
                entries[name] = Entry(name, record)
        if repeated:
            message = f"{noun} {repeated.name} is already defined at {repeated.location}"
            problems.append(Problem("duplicate", message, location_of(record.line)))
    return entries, problems


def _check_values(changes: Changes, keys: Keys) -> None:
    for key, value in changes.items():
        if value is not None and key.lower() in keys and (fault := value_fault(keys[key.lower()], value)):
            raise EditError(fault)


def _unmet(entry: Entry, changes: Changes) -> list[str]:
    return [key for key, value in changes.items() if entry.value(key) != value]


def _check_result(entry: Entry | None, name: str, changes: Changes) -> None:
    """A DEFAULT line, or the same key under an older name, can outweigh an edit."""
    if entry is None:
        raise EditError(f"the line for {name} wouldn't read back as it was written")
    for key in _unmet(entry, changes):
        winner = entry.get(key)
        cause = f"{winner.key}={winner.value} at {winner.location} would still apply" if winner else "it has no effect"
        raise EditError(f"{key} of {name} can't be changed on its own line: {cause}")
