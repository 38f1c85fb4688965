"""Plans the `partitions` section."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from ...cluster.conf import EditError
from ...cluster.model import Cluster
from ...cluster.partitions import PARTITION, defined_partitions
from ...cluster.record import Record, Value
from ...cluster.settings import SAFE_KEYS
from ...cluster.units import MINUTE
from ...policy.document import Key
from ...policy.objects import Declared, Wants, desired_objects, inheriting, is_pattern, require_version, satisfy_all
from ...policy.wants import Exact, is_null
from ..draft import Draft
from ..kinds.partition import inherited_by_new
from ..model import Change

_EXCLUSIVE = (
    ("def_mem_per_cpu", "def_mem_per_node"),
    ("max_mem_per_cpu", "max_mem_per_node"),
    ("allow_qos", "deny_qos"),
    ("allow_accounts", "deny_accounts"),
)


def plan(draft: Draft, declared: dict[str, Declared]) -> None:
    live, in_file = draft.cluster.partitions, defined_partitions(draft.conf)
    declared = {name: _in_cluster_terms(draft, entry) for name, entry in declared.items()}
    existing = {**in_file, **live}
    new = {name: inherited_by_new(draft.conf, name) for name in declared.keys() - existing if not is_pattern(name)}
    starting, cluster = new | existing, draft.projected
    for name, covering, desired in desired_objects(PARTITION, declared, starting):
        wants = {field: want for entry in reversed(covering) for field, want in entry.wants.items()}
        key = covering[0].key
        if desired is not None:
            asking = inheriting(covering, _inherited(cluster, desired))
            desired = satisfy_all(PARTITION, name, asking, starting[name])  # noqa: PLW2901
            require_version(PARTITION, wants, draft.cluster.version)
            _check_consistent(key, name, wants, desired, is_new=name in new)
            draft.final_checks.append(partial(_check_references, draft, wants, desired))
        if name not in in_file and name not in declared:
            if desired != live[name]:
                message = f"It breaks the pattern {key}, and exists only in the controller's memory."
                draft.wait(f"partition {name}", message, "Name it in the policy, which writes it to slurm.conf.")
            continue
        try:
            change = _change(name, live.get(name), in_file.get(name), desired, wants)
            draft.propose(replace(change, cleared=[field for field, want in wants.items() if is_null(want)]))
        except EditError as error:
            raise key.error(str(error)) from None
        if desired and "default" in wants and desired["default"] and not draft.is_waived(f"partition {name}"):
            _make_only_default(draft, name, wants["default"].key, declared)


def _inherited(cluster: Cluster, partition: Record) -> dict[str, Value]:
    """What it gets for the fields that it leaves unset."""
    values = {
        field.name: cluster.typed_setting(field.keyword) for field in PARTITION if field.keyword in SAFE_KEYS.fields
    }
    overrun = (cluster.setting("OverTimeLimit") or "0").partition(" ")[0]
    return values | {
        "default_time": partition.get("max_time"),
        "over_time_limit": int(overrun) * MINUTE if overrun.isdecimal() else math.inf,
    }


def _change(name: str, live: Record | None, in_file: Record | None, desired: Record | None, wants: Wants) -> Change:
    """Both the controller and the file must have each value, or a restart would change it."""
    if desired is None or live is None:
        return Change("partition", name, live or (None if desired else in_file), desired)
    if in_file is None:
        return (
            Change("partition", name, live, desired)
            if live != desired
            else Change("partition", name, None, desired, why="It exists only in the controller's memory.")
        )
    only_on_disk = {field: in_file.get(field) for field in wants if live.get(field) == desired.get(field)}
    return Change("partition", name, live.with_values(only_on_disk), desired)


def _in_cluster_terms(draft: Draft, entry: Declared) -> Declared:
    """Resolves ALL and NodeSets, and what `null` means for fields that follow the cluster's setting."""
    wants = dict(entry.wants)
    nodes = wants.get("nodes")
    if isinstance(nodes, Exact) and isinstance(nodes.value, list):
        wants["nodes"] = Exact(nodes.key, sorted(set(draft.conf.resolve_nodes(",".join(nodes.value)))))
    mode = wants.get("preempt_mode")
    if isinstance(mode, Exact) and mode.value is None:
        modes = [word for word in (draft.cluster.setting("PreemptMode") or "off").lower().split(",") if word != "gang"]
        wants["preempt_mode"] = Exact(mode.key, sorted(modes) or ["off"], clears=True)
    for name, want in wants.items():
        if "_mem_per_" in name and isinstance(want, Exact) and want.value == 0:
            wants[name] = Exact(want.key, None)
    return replace(entry, wants=wants)


def _check_consistent(key: Key, name: str, wants: Wants, desired: Record, *, is_new: bool) -> None:
    if is_new and "nodes" not in wants:
        raise key.error("there is no such partition. Check the name, or give its `nodes` to create it.")
    for pair in _EXCLUSIVE:
        if all(field in desired for field in pair):
            raise key.error(f"for {name}, Slurm takes only one of {' and '.join(pair)}: set the other to null")
    times = wants.keys() & {"default_time", "max_time"}
    if times and (desired.number("default_time") or 0) > (desired.number("max_time") or math.inf):
        raise wants[min(times)].key.error(
            f"for {name}, default_time would exceed max_time, so untimed jobs never start"
        )


def _check_references(draft: Draft, wants: Wants, desired: Record) -> None:
    cluster = draft.projected

    def require(field: str, what: str, known: Collection[str]) -> None:
        value = desired.get(field)
        for name in value if isinstance(value, list) else [str(value)] if value else []:
            if name not in known:
                raise wants[field].key.unknown(what, known, name)

    if "nodes" in wants:
        require("nodes", "node", cluster.conf.nodes.keys() | cluster.nodes.keys())
    if "alternate" in wants:
        require("alternate", "partition", cluster.partitions)
    for field in () if cluster.offline else wants.keys() & {"qos", "allow_qos", "deny_qos"}:
        require(field, "QOS", cluster.qos)
    # Slurm lets everyone in if none of the allowed accounts exists.
    checkable = "allow_accounts" in wants and cluster.has_database and not cluster.offline
    if checkable and cluster.associations.keys().isdisjoint(desired.words("allow_accounts")):
        require("allow_accounts", "account", [name for name in cluster.associations if "/" not in name])


def _make_only_default(draft: Draft, name: str, key: Key, declared: dict[str, Declared]) -> None:
    """Slurm takes the last line that says Default=YES."""
    for other, entry in draft.conf.partitions.items():
        if other != name and (entry.value("Default") or "").lower() in ("yes", "true", "up", "1"):
            wanted = declared[other].wants.get("default") if other in declared else None
            if wanted and wanted.resolve(False):
                raise key.error(f"{other} is the default partition too, at {wanted.key.where}")
            draft.set_conf(draft.conf.with_partition(other, {"Default": "NO"}))
            if (before := draft.cluster.partitions.get(other)) and before["default"]:
                after = draft.projected.partitions[other]
                draft.add(Change("partition", other, before, after, f"partition {name}"))
