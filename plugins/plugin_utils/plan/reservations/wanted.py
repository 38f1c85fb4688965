"""The record that satisfies a policy's entry for a reservation, and is otherwise as near as can be to what stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ...cluster.model import Cluster
from ...cluster.record import Record, Value
from ...cluster.reservation_times import host_zone, is_unclear, same_end, same_start
from ...cluster.reservations import ACCESS_LISTS, OUTPUT_FLAGS, RECURRENCES, is_floating, recurrence
from ...cluster.units import MINUTE
from ...policy.document import Key
from ...policy.objects import Declared, Wants
from ...policy.sections.reservations import DENIALS, parse_moment
from .commands import needs_replacing

_PLAIN = ("partition", "features", "licenses", "burst_buffer", "groups", "purge_after", "max_start_delay", "comment")
_PURGE_DEFAULT = 5 * MINUTE


def wanted_record(cluster: Cluster, entry: Declared, found: Record | None) -> Record:
    wants, old = entry.wants, found or Record()
    record = old.with_values({name: wants[name].resolve(old.get(name)) or None for name in _PLAIN if name in wants})
    record = _with_flags(_with_access(record, wants), wants)
    record = _with_times(cluster, _with_resources(cluster, record, wants), entry, found)
    if fault := next(_faults(record), None):
        raise entry.key.error(fault)
    if found and "SPEC_NODES" not in record.words("flags") and needs_replacing(cluster, found, record):
        return record.with_values({"nodes": None})
    return record


def _with_access(record: Record, wants: Wants) -> Record:
    for denial, name in DENIALS.items():
        words = record.words(name)
        allowed, denied = [w for w in words if w[0] != "-"], [w[1:] for w in words if w[0] == "-"]
        if denial in wants:
            denied = cast("list[str]", wants[denial].resolve(denied) or [])
            allowed = [] if denied else allowed
        if name in wants:
            allowed = cast("list[str]", wants[name].resolve(allowed) or [])
        record = record.with_values({name: allowed or [f"-{word}" for word in denied]})
    if "users" in record and "groups" in record:
        return record.with_values({"users" if "groups" in wants and wants["groups"].resolve(None) else "groups": None})
    return record


def _with_flags(record: Record, wants: Wants) -> Record:
    slurms = set(OUTPUT_FLAGS).intersection(record.words("flags"))
    flags = set(record.words("flags")) - slurms
    if "flags" in wants:
        flags = set(cast("list[str]", wants["flags"].resolve(sorted(flags)) or []))
    flags |= {flag for name, flag in (("offset", "TIME_FLOAT"), ("purge_after", "PURGE_COMP")) if _given(wants, name)}
    idle = record.get("purge_after", _PURGE_DEFAULT) if "PURGE_COMP" in flags else None
    return record.with_values({"flags": sorted(flags | slurms), "purge_after": idle})


def _given(wants: Wants, name: str) -> Value:
    return wants[name].resolve(None) if name in wants else None


def _with_resources(cluster: Cluster, record: Record, wants: Wants) -> Record:
    per_node = _given(wants, "tres_per_node")
    amounts = dict(cast("dict[str, int]", per_node or _given(wants, "tres") or {}))
    if count := amounts.pop("node", None) or _given(wants, "node_count"):
        flags = [flag for flag in record.words("flags") if flag not in OUTPUT_FLAGS]
        record = (
            record if record.get("node_count") == count else record.with_values({"node_count": count, "flags": flags})
        )
    elif "nodes" in wants:
        record = _with_nodes(cluster, record, wants)
    if per_node:
        if "node_count" not in record:
            raise wants["tres_per_node"].key.error("give nodes or node_count with this")
        amounts = {name: amount * (record.number("node_count") or 1) for name, amount in amounts.items()}
    values: dict[str, Value] = {}
    if wants.keys() & {"tres", "tres_per_node"}:
        values = _from_tres(wants["tres_per_node" if per_node or "tres" not in wants else "tres"].key, amounts)
        if values["tres"] != record.tres("tres"):
            values.setdefault("core_count", None)
    if "core_count" in wants and (_given(wants, "core_count") or not values.get("tres", record.get("tres"))):
        values["core_count"] = _given(wants, "core_count")
    return record.with_values(values)


def _from_tres(key: Key, amounts: dict[str, int]) -> dict[str, Value]:
    gres = {name: amount for name, amount in amounts.items() if name.startswith("gres/") and amount}
    for name in {name.partition(":")[0] for name in gres if ":" in name}:
        typed = sum(amount for other, amount in gres.items() if other.startswith(f"{name}:"))
        if gres.setdefault(name, typed) != typed:
            raise key.error(f"give {name} by type or in all, not both")
    licenses = [f"{name[8:]}:{amount}" for name, amount in amounts.items() if name.startswith("license/")]
    for name in amounts:
        if name != "cpu" and not name.startswith(("gres/", "license/")):
            raise key.error(f"Slurm can't reserve {name} here: use cpu, node, gres/NAME or license/NAME")
    others: dict[str, Value] = {"core_count": amounts.get("cpu"), "licenses": sorted(licenses)}
    return {"tres": gres, **{name: value for name, value in others.items() if value}}


def _with_nodes(cluster: Cluster, record: Record, wants: Wants) -> Record:
    key, had = wants["nodes"].key, set(record.words("flags"))
    names = cast("list[str]", wants["nodes"].resolve(record.words("nodes")) or [])
    flags = had - set(OUTPUT_FLAGS) | ({"SPEC_NODES"} if names else set())
    if [name.upper() for name in names] == ["ALL"]:
        whole = cluster.partitions.get(record.text("partition")) if "PART_NODES" in flags else None
        flags |= set() if "PART_NODES" in flags else {"ALL_NODES"}
        # Slurm's ALL also has nodes that scontrol doesn't show.
        names = (
            record.words("nodes") if "ALL_NODES" in had & flags else whole.words("nodes") if whole else [*cluster.nodes]
        )
    elif "PART_NODES" in flags:
        raise key.error("the flag PART_NODES needs nodes: ALL")
    elif unknown := [name for name in names if name not in cluster.nodes]:
        raise key.unknown("node", cluster.nodes, unknown[0])
    return record.with_values({"nodes": sorted(names), "node_count": len(names) or None, "flags": sorted(flags)})


def _with_times(cluster: Cluster, record: Record, entry: Declared, found: Record | None) -> Record:
    wants = entry.wants
    start, end = (_instant(cluster, wants, name) for name in ("start", "end"))
    values: dict[str, Value] = {name: _given(wants, name) for name in ("offset", "duration") if name in wants}
    values = {name: value for name, value in values.items() if value is not None}
    if "TIME_FLOAT" in record.words("flags"):
        if start:
            raise wants["start"].key.error("a floating reservation starts at an offset, such as now+30m")
        values = {"start": None, "offset": record.get("offset", 0), **values}
    elif start:
        values |= {"start": start, "offset": None}
    elif _given(wants, "start"):
        running = found and (found.number("start") or cluster.now + 1) <= cluster.now
        values |= {"start": record.get("start") if running or recurrence(record) else None, "offset": None}
    elif "start" not in record:
        raise entry.key.error("give its start: a date and time, or now")
    record = record.with_values(values | ({"end": None} if "duration" in values else {}))
    if end:
        begins = record.number("start")
        if begins and end <= begins:
            raise wants["end"].key.error("this isn't after its start")
        record = record.with_values(
            {"duration": end - begins, "end": None} if begins else {"end": end, "duration": None}
        )
    return _keeping_times(cluster, record, found) if found else record


def _keeping_times(cluster: Cluster, record: Record, found: Record) -> Record:
    """Keeps a start that will do, since one that has passed can't be changed."""
    if "start" not in record or "start" not in found or not same_start(cluster, found, record):
        return record
    duration = record.number("duration") or 0
    if same_end(cluster, found, record):
        duration = found.number("duration") or 0
    elif not recurrence(record):
        duration += (record.number("start") or 0) - (found.number("start") or 0)
    return record.with_values({"start": found["start"], "duration": duration})


def _instant(cluster: Cluster, wants: Wants, name: str) -> int | None:
    text = str(_given(wants, name) or "now")
    if text.lower() == "now":
        return None
    moment = parse_moment(wants[name].key, text)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=cluster.derive(host_zone))
        if is_unclear(moment):
            example = moment.isoformat()
            raise wants[name].key.error(f"daylight saving skips or repeats this time: add its offset, as in {example}")
    return int(moment.timestamp())


def _faults(record: Record) -> Iterator[str]:
    """The most particular first."""
    flags, given = set(record.words("flags")), record.keys()
    if flags & {"REPLACE", "REPLACE_DOWN"} and flags & {"SPEC_NODES", "MAINT", "STATIC_ALLOC"}:
        yield "REPLACE and REPLACE_DOWN go with node_count, and without MAINT or STATIC_ALLOC"
    if "PART_NODES" in flags and not ("partition" in given and "SPEC_NODES" in flags):
        yield "the flag PART_NODES needs a partition and nodes: ALL"
    if recurrence(record) and is_floating(record):
        yield "a floating reservation can't recur"
    if recurrence(record) and "start" not in given:
        yield "a recurring reservation needs a date and time as its start"
    if len(flags.intersection(RECURRENCES)) > 1:
        yield "it can recur in only one way"
    needs_no_nodes = "ANY_NODES" in flags and given & {"licenses", "burst_buffer"}
    if not given & {"nodes", "node_count", "core_count", "tres"} and not needs_no_nodes:
        yield "give nodes, node_count, core_count or tres; or licenses with the flag ANY_NODES"
    if given.isdisjoint(ACCESS_LISTS):
        yield "give users, groups or accounts that may use it, or deny_users"
    if not given & {"duration", "end"}:
        yield "give its duration or its end"
