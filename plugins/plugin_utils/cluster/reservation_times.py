"""Reservations against the calendar of the Slurm host. Slurm repeats them by the wall clock."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo

from .model import Cluster
from .record import Record
from .reservations import is_floating, recurrence, window
from .units import DAY, HOUR

_PERIODS = {"HOURLY": HOUR, "WEEKLY": 7 * DAY}
_DAYS = {"WEEKDAY": range(5), "WEEKEND": (5, 6)}


def host_zone(cluster: Cluster) -> tzinfo:
    """By name, so that a date beyond a daylight-saving change is right; failing that, today's offset."""
    from zoneinfo import ZoneInfo

    offset = timedelta(seconds=cluster.host.get("utc_offset", 0))
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(cluster.host.get("timezone", "").lstrip(":").removeprefix("posix/"))
        if datetime.fromtimestamp(cluster.now, zone).utcoffset() == offset:
            return zone
    return timezone(offset)


def local(cluster: Cluster, moment: int) -> datetime:
    return datetime.fromtimestamp(moment, cluster.derive(host_zone))


def is_unclear(moment: datetime) -> bool:
    """Whether a daylight-saving change skips or repeats this time of day."""
    return moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()


def show_moment(cluster: Cluster, moment: int) -> str:
    """As a policy would say it."""
    time = local(cluster, moment)
    return (time if is_unclear(time) else time.replace(tzinfo=None)).isoformat()


def next_window(cluster: Cluster, record: Record) -> tuple[int, int]:
    """The start and end that it would get if it were made now."""
    start, end = window(record, cluster.now)
    repeat = recurrence(record)
    if repeat is None:
        return start, end
    earliest = cluster.now - (end - start if "FORCE_START" in record.words("flags") else 0)
    period = timedelta(seconds=_PERIODS.get(repeat, DAY))
    turn = local(cluster, start)
    turn += max(0, timedelta(seconds=earliest - start) // period - 1) * period
    while turn.timestamp() <= earliest or turn.weekday() not in _DAYS.get(repeat, range(7)):
        turn += period
    return int(turn.timestamp()), int(turn.timestamp()) + end - start


def is_over(cluster: Cluster, record: Record) -> bool:
    return next_window(cluster, record)[1] <= cluster.now


def same_start(cluster: Cluster, found: Record, wanted: Record) -> bool:
    """A recurring one compares by phase. One that was made late can't start in the past, and needn't."""
    if is_floating(found) or is_floating(wanted):
        return found.get("offset") == wanted.get("offset")
    starts = [window(record, cluster.now)[0] for record in (found, wanted)]
    if repeat := recurrence(wanted):
        return (_wall(cluster, starts[0]) - _wall(cluster, starts[1])) % _PERIODS.get(repeat, DAY) == 0
    return starts[0] == starts[1] or max(starts) <= cluster.now


def same_end(cluster: Cluster, found: Record, wanted: Record) -> bool:
    (start, end), (wanted_start, wanted_end) = (window(record, cluster.now) for record in (found, wanted))
    if "end" in wanted or ("start" in wanted and not recurrence(wanted)):
        return end == wanted_end
    # The turn that spans a daylight-saving change is an hour off.
    return wanted_end - wanted_start in (end - start, _wall(cluster, end) - _wall(cluster, start))


def _wall(cluster: Cluster, moment: int) -> int:
    return int(local(cluster, moment).replace(tzinfo=timezone.utc).timestamp())
