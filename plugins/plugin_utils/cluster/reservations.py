"""Reservations. No field of a record moves with the clock: a floating one has an `offset`, and no `start`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils.wire import Json
from .fields import Field, Table
from .output import scontrol_pairs, scontrol_records
from .record import Record, Value
from .snapshot import Read
from .units import DAY, MINUTE, parse_time, read_tres
from .values import Choice, Count, Hosts, Name, Text, Time, Tres, Words

RESERVATIONS = Read("reservations", ("scontrol", "--oneliner", "show", "reservation"), private="reservations")
READS = (RESERVATIONS,)

YEAR = 365 * DAY  # what Duration=UNLIMITED means
RECURRENCES = ("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY")
FLAGS = (
    *RECURRENCES,
    *("ANY_NODES", "FLEX", "FORCE_START", "IGNORE_JOBS", "MAGNETIC", "MAINT", "NO_HOLD_JOBS_AFTER", "OVERLAP"),
    *("PART_NODES", "PURGE_COMP", "REPLACE", "REPLACE_DOWN", "STATIC_ALLOC", "TIME_FLOAT", "USER_DELETE"),
)
# Slurm sets these itself, for nodes given by name and as ALL.
OUTPUT_FLAGS = ("SPEC_NODES", "ALL_NODES")
_FLAG = Choice(
    FLAGS,
    (("LICENSE_ONLY", "ANY_NODES"), ("STATIC", "STATIC_ALLOC"), ("NO_HOLD_JOBS_AFTER_END", "NO_HOLD_JOBS_AFTER")),
)
ACCESS_LISTS = ("users", "groups", "accounts", "qos", "allowed_partitions")


@dataclass(frozen=True)
class Licenses(Words):
    def split(self, text: str) -> list[str]:
        return [word if ":" in word or word == "(null)" else f"{word}:1" for word in super().split(text)]


class Moment(Text):
    """Text in a policy, since only the cluster's time zone makes it an instant. Seconds since 1970 in a record."""

    label = "date and time"


_NAMES, _LOWER_NAMES = Words(Name(lower=False)), Words(Name())

RESERVATION = Table(
    Field("start", "StartTime", Moment(), "Such as 2027-03-01T08:00, on the Slurm host's clock; or now."),
    Field("end", "EndTime", Moment(), "In place of duration."),
    Field("duration", "Duration", Time(lowest=MINUTE), "Its length. Unlimited is a year."),
    Field("offset", "", Time(), "Makes it float: it always starts this far ahead. Also written `start: now+30m`."),
    Field("nodes", "Nodes", Hosts(), "Host list or ALL."),
    Field("node_count", "NodeCnt", Count(lowest=1), "How many nodes Slurm picks.", aliases=("NodeCount",)),
    Field("core_count", "CoreCnt", Count(lowest=1), "Cores in all, in place of whole nodes.", aliases=("CoreCount",)),
    Field("tres", "TRES", Tres(), "GRES in all, such as gres/gpu; also cpu, node and licences."),
    Field("tres_per_node", "TRESPerNode", Tres(), "GRES and cores on each node.", since=(23, 11)),
    Field("partition", "PartitionName", Name(lower=False), "Where its nodes come from."),
    Field("features", "Features", Text(), "What its nodes must have."),
    Field("licenses", "Licenses", Licenses(Name(lower=False)), "Such as matlab:4.", clear=""),
    Field("burst_buffer", "BurstBuffer", Text(), "Burst buffer space.", clear=""),
    Field("users", "Users", _NAMES, "Who may use it.", clear=""),
    Field("groups", "Groups", _NAMES, "Unix groups that may use it.", clear=""),
    Field("accounts", "Accounts", _LOWER_NAMES, "Accounts that may use it.", clear=""),
    Field("qos", "QOS", _LOWER_NAMES, "QOS that may use it.", clear="", since=(25, 11)),
    Field("allowed_partitions", "AllowedPartitions", _NAMES, "Partitions that may use it.", clear="", since=(25, 11)),
    Field("flags", "Flags", Words(_FLAG), "Any of " + ", ".join(FLAGS) + "."),
    Field("purge_after", "", Time(lowest=MINUTE), "With PURGE_COMP, how long it may stand idle."),
    Field("max_start_delay", "MaxStartDelay", Time(), "How long a job from outside may delay its own.", clear="0"),
    Field("comment", "Comment", Text(), "Free text.", clear="", since=(23, 2)),
)

_READ_AS_IS = ("nodes", "partition", "features", "licenses", "burst_buffer", *ACCESS_LISTS, "max_start_delay")
_CLOCK_SLACK = 5  # an offset can lose a second or so between scontrol and slurmctld


def parse_reservations(result: Json, cores_of: Callable[[str], int]) -> dict[str, Record]:
    """`cores_of` a host list tells a reservation of some cores while its CoreIDs aren't shown; it may be 0."""
    reservations = {}
    for text in scontrol_records(result["out"], "ReservationName"):
        fields, _, comment = text.partition(" Comment=")
        pairs = scontrol_pairs(fields)
        # A name can hold spaces, and a line of some comment can look like the start of a record.
        name = re.match(r"ReservationName=(.*?) StartTime=\d", fields)
        if name and "TRES" in pairs:
            partial = " CoreIDs=" in fields or 0 < int(pairs["CoreCnt"]) < cores_of(pairs["Nodes"])
            record = _record(pairs, result["at"], partial=partial)
            reservations[name[1]] = record.with_values({"comment": comment.removesuffix("\n")})
    return reservations


def _record(pairs: dict[str, str], now: float, *, partial: bool) -> Record:
    flags = dict(flag.partition("=")[::2] for flag in pairs["Flags"].split(",") if flag)
    values = {name: RESERVATION[name].type.read(pairs.get(RESERVATION[name].keyword, "")) for name in _READ_AS_IS}
    values |= {
        "flags": sorted(_FLAG.spelling(flag) or flag for flag in flags),
        "purge_after": parse_time(flags["PURGE_COMP"]) if flags.get("PURGE_COMP") else None,
        "node_count": int(pairs["NodeCnt"]) or None,
        "core_count": int(pairs["CoreCnt"]) if partial else None,
        "tres": {name: amount for name, amount in read_tres(pairs["TRES"]).items() if name.startswith("gres/")},
    }
    start = int(pairs["StartTime"])
    end = int(pairs["EndTime"]) if pairs["EndTime"].isdigit() else start + YEAR
    return Record().with_values(values | _times(start, end, now, floating="TIME_FLOAT" in flags))


def _times(start: int, end: int, now: float, *, floating: bool) -> dict[str, Value]:
    if not floating:
        return {"start": start, "duration": end - start}
    offset = max(0, int(start - now + _CLOCK_SLACK)) // MINUTE * MINUTE
    # A Duration is whole minutes. What is left until a fixed EndTime shrinks by the second.
    if end == start or (end - start) % MINUTE:
        return {"offset": offset, "end": end}
    return {"offset": offset, "duration": end - start}


def is_floating(record: Record) -> bool:
    return "offset" in record


def is_whole_nodes(record: Record) -> bool:
    return "core_count" not in record and "tres" not in record


def recurrence(record: Record) -> str | None:
    return next((flag for flag in record.words("flags") if flag in RECURRENCES), None)


def window(record: Record, now: int) -> tuple[int, int]:
    """Its start and end as seen at `now`; for a recurring one, those of the current or next turn."""
    start = now + (record.number("offset") or 0) if is_floating(record) else record.number("start") or now
    end = record.number("end") or start + (record.number("duration") or YEAR)
    return min(start, end), end


def reserved_gpus(record: Record) -> tuple[int, str | None]:
    """How many GPUs it holds in all, and their type if it names one. Whole nodes aren't counted."""
    tres = record.tres("tres")
    typed = {name.partition(":")[2]: amount for name, amount in tres.items() if name.startswith("gres/gpu:")}
    return tres.get("gres/gpu", sum(typed.values())), next(iter(typed)) if len(typed) == 1 else None


def cores_per_node(record: Record) -> int:
    """Slurm shows only the total, which is taken to be spread evenly."""
    return (record.number("core_count") or 0) // len(record.words("nodes"))
