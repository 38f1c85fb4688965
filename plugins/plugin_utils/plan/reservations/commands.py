"""scontrol's arguments for a reservation, and which changes Slurm really makes in place."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.hostlist import compress
from ...cluster.model import Cluster
from ...cluster.record import Record, differing
from ...cluster.reservation_times import is_unclear, local, next_window
from ...cluster.reservations import (
    ACCESS_LISTS,
    OUTPUT_FLAGS,
    RECURRENCES,
    RESERVATION,
    is_floating,
    is_whole_nodes,
    recurrence,
    window,
)
from ...cluster.units import MINUTE, clock_time

# slurmctld takes its own clock from the start that scontrol sends. One second lost would keep out a job of max_time.
_OFFSET_MARGIN = 5
_AS_IS = ("partition", "features", "licenses", "burst_buffer", *ACCESS_LISTS, "max_start_delay", "comment")
_REMOVABLE = {*RECURRENCES, "ANY_NODES", "FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "PURGE_COMP", "STATIC_ALLOC"}
_ADDABLE = _REMOVABLE | {"NO_HOLD_JOBS_AFTER", "OVERLAP", "REPLACE", "REPLACE_DOWN"}
_EITHER_WAY = {"USER_DELETE", "ALL_NODES"}


def needs_replacing(cluster: Cluster, old: Record, new: Record) -> bool:
    """Slurm refuses some of these updates, and answers `Reservation updated.` to others while doing nothing."""
    fields = set(differing(old, new))
    was, now = set(old.words("flags")), set(new.words("flags"))
    return any(
        (
            fields & {"offset", "tres", "core_count", "features", "partition"},
            fields >= {"users", "groups"},
            fields & {"nodes", "node_count"} and not is_whole_nodes(old),
            # A pool's comment changes with the GPUs' types, and then it must pick its GPUs again.
            fields & {"duration", "end", "comment"} and is_floating(old),
            "start" in fields and window(old, cluster.now)[0] <= cluster.now,
            not (was - now <= _REMOVABLE | _EITHER_WAY and now - was <= _ADDABLE | _EITHER_WAY),
            any(name in old and name in new and _denies(old, name) != _denies(new, name) for name in ACCESS_LISTS),
            not cluster.can("reservation_denials_update")
            and any(_denies(old, name) for name in fields.intersection(ACCESS_LISTS)),
        )
    )


def creation(cluster: Cluster, name: str, record: Record) -> list[str]:
    flags = [_flag(flag, record) for flag in record.words("flags") if flag not in OUTPUT_FLAGS]
    return [
        *("scontrol", "create", f"ReservationName={name}"),
        *_times(cluster, record),
        *_nodes(record),
        *_share(cluster, record),
        *(RESERVATION[field].assignment(None, record[field]) for field in _AS_IS if field in record),
        *([f"Flags={','.join(flags)}"] if flags else []),
    ]


def updates(cluster: Cluster, name: str, old: Record, new: Record) -> Iterator[list[str]]:
    """Flags go first and alone, since Slurm checks the new ones against those that it had."""
    fields = differing(old, new)
    was, now = (set(record.words("flags")) - set(OUTPUT_FLAGS) for record in (old, new))
    added = sorted(now - was | ({"PURGE_COMP"} & now if "purge_after" in fields else set()))
    values = [_assignment(field, old, new) for field in _AS_IS if field in fields]
    if "start" in fields:
        values += _times(cluster, new)
    elif "duration" in fields:
        values.append(_length(cluster, *window(new, cluster.now)))
    if {"nodes", "node_count"} & set(fields) or ("ALL_NODES" in old.words("flags")) != _all_nodes(new):
        values += _nodes(new)
    values += [f"Flags+={','.join(_flag(flag, new) for flag in added)}"] if added else []
    for arguments in ([f"Flags-={','.join(sorted(was - now))}"] if was - now else [], values):
        if arguments:
            yield ["scontrol", "update", f"ReservationName={name}", *arguments]


def deletion(name: str) -> list[str]:
    return ["scontrol", "delete", f"ReservationName={name}"]


def _times(cluster: Cluster, record: Record) -> list[str]:
    start, end = next_window(cluster, record)
    if "start" not in record:
        ahead = f"+{(record.number('offset') or 0) + _OFFSET_MARGIN}" if is_floating(record) else ""
        length = f"EndTime={_moment(cluster, end)}" if "end" in record else _length(cluster, start, end)
        return [f"StartTime=now{ahead}", length]
    if start <= cluster.now and not recurrence(record):
        return ["StartTime=now", f"EndTime={_moment(cluster, end)}"]
    return [f"StartTime={_moment(cluster, start)}", _length(cluster, start, end)]


def _length(cluster: Cluster, start: int, end: int) -> str:
    """Slurm rounds a Duration up to minutes."""
    return f"EndTime={_moment(cluster, end)}" if (end - start) % MINUTE else f"Duration={clock_time(end - start)}"


def _moment(cluster: Cluster, moment: int) -> str:
    time = local(cluster, moment)
    zone_is_known = hasattr(time.tzinfo, "key")
    return time.strftime("%Y-%m-%dT%H:%M:%S") if zone_is_known and not is_unclear(time) else f"uts{moment}"


def _all_nodes(record: Record) -> bool:
    return "ALL_NODES" in record.words("flags")


def _nodes(record: Record) -> list[str]:
    if _all_nodes(record) or "PART_NODES" in record.words("flags"):
        return ["Nodes=ALL"]
    if "SPEC_NODES" in record.words("flags"):
        return [f"Nodes={compress(record.words('nodes'))}"]
    return [f"NodeCnt={record['node_count']}"] if "node_count" in record else []


def _share(cluster: Cluster, record: Record) -> list[str]:
    """What it takes of its nodes, where that isn't all."""
    tres, cores, nodes = record.tres("tres"), record.number("core_count"), record.number("node_count")
    # Slurm adds the untyped total to what it shows of typed GRES.
    amounts = {name: n for name, n in tres.items() if not any(other.startswith(f"{name}:") for other in tres)}
    if not amounts:
        if cores and nodes and "SPEC_NODES" in record.words("flags") and not cluster.can("gpu_reservations"):
            return ["CoreCnt=" + ",".join(str((cores + index) // nodes) for index in range(nodes))]
        return [f"CoreCnt={cores}"] if cores else []
    amounts |= {"cpu": cores} if cores else {}
    if nodes and not any(amount % nodes for amount in amounts.values()):
        return ["TRESPerNode=" + ",".join(f"{name}={amount // nodes}" for name, amount in amounts.items())]
    return [RESERVATION["tres"].assignment(None, amounts)]


def _flag(flag: str, record: Record) -> str:
    idle = record.number("purge_after")
    return f"{flag}={idle // MINUTE}" if flag == "PURGE_COMP" and idle else flag


def _denies(record: Record, name: str) -> bool:
    return any(word.startswith("-") for word in record.words(name))


def _assignment(name: str, old: Record, new: Record) -> str:
    if name in ACCESS_LISTS and name in new and _denies(old, name):
        # In an update, -name adds a denial and +name lifts one.
        was, now = set(old.words(name)), set(new.words(name))
        return (
            f"{RESERVATION[name].keyword}={','.join([*sorted(now - was), *(f'+{w[1:]}' for w in sorted(was - now))])}"
        )
    return RESERVATION[name].assignment(old.get(name), new.get(name))
