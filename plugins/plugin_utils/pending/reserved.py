"""Reservations that a job waits for, or waits behind."""

from __future__ import annotations

from ..cluster.reservation_times import show_moment
from ..cluster.reservations import is_floating, reserved_gpus, window
from ..cluster.units import MINUTE, clock_time, show_time
from ..prose import some
from .layout import Layout, Where
from .obstacle import Obstacle, Verdict, update
from .placement import in_the_way
from .request import UNLIMITED, Shape

_MARGIN = 2 * MINUTE  # for reading the advice, and for backfill's next pass


def not_begun(layout: Layout, name: str) -> Obstacle | None:
    record = (layout.reservations or {}).get(name)
    start = window(record, layout.cluster.now)[0] if record else 0
    if record is None or start <= layout.cluster.now or "FLEX" in record.words("flags"):
        return None
    message = f"Its reservation {name} begins at {show_moment(layout.cluster, start)}."
    return Obstacle("waits", "reservation-not-begun", message, until=start)


def in_front(layout: Layout, where: Where, shape: Shape, seconds: int) -> Obstacle:
    """`where` holds the job but for the reservations that it is `outside` of."""
    cluster = layout.cluster
    windows = {name: window(cluster.reservations[name], cluster.now) for name in in_the_way(layout, where, shape)}
    name = min(windows, key=lambda name: windows[name])
    record, (start, end) = cluster.reservations[name], windows[name]
    longest = _longest_time(layout, where, shape, [start for start, _ in windows.values()])
    asks = "unlimited time" if seconds == UNLIMITED else show_time(seconds)
    if is_floating(record):
        cause, longest = "kept-for-short-jobs", min(longest + _MARGIN, start - cluster.now) if longest else 0
        message = f"Asks {asks}; reservation {name} keeps what is idle for jobs of {show_time(start - cluster.now)}."
    else:
        cause = "maintenance" if "MAINT" in record.words("flags") else "reserved"
        span = f"from {show_moment(cluster, start)} to {show_moment(cluster, end)}"
        message = f"Asks {asks}, which runs into reservation {name}, {span}."
    if not longest:
        return Obstacle("waits", cause, message)
    message += f" The longest --time that would still start is {clock_time(longest)}."
    advice = "Shorten it only if it can finish in that time."
    return Obstacle("waits", cause, message, advice, update(f"TimeLimit={clock_time(longest)}"))


def _longest_time(layout: Layout, where: Where, shape: Shape, starts: list[int]) -> int:
    for start in sorted(starts, reverse=True):
        seconds = start - layout.cluster.now
        if (
            seconds >= _MARGIN + MINUTE
            and not layout.pool(where._replace(outside=layout.barred(seconds).now)).fit(shape).lack
        ):
            return (seconds - _MARGIN) // MINUTE * MINUTE
    return 0


def broken(layout: Layout, where: Where, shape: Shape, *, fits_now: bool) -> Obstacle | None:
    """Before 25.05.3, a reservation of GPUs can keep jobs off the node's other GPUs too, even on an idle node."""
    if layout.cluster.can("gpu_reservations_work") or not shape.gpus or where.inside:
        return None
    records = {name: record for name, record in (layout.reservations or {}).items() if reserved_gpus(record)[0]}
    touched = {node for record in records.values() for node in record.words("nodes")}

    def fits_elsewhere(state: str) -> bool:
        pool = layout.pool(where._replace(state=state))
        return not pool.only(pool.hardware.keys() - touched).fit(shape).lack

    if not records or fits_elsewhere("free" if fits_now else "up"):
        return None
    message = (
        f"{'The only room for it is on' if fits_now else 'It needs'} nodes where reservation {some(records)} holds "
        "GPUs. This Slurm release mishandles such reservations, and can keep jobs off the other GPUs too."
    )
    advice = "An administrator must replace the reservation; the audit gives the policy for that."
    verdict: Verdict = "waits" if fits_elsewhere("up") else "needs_admin" if fits_now else "unknown"
    return Obstacle(verdict, "gpu-reservation-broken", message, advice, rule="gpu-reservation-broken")
