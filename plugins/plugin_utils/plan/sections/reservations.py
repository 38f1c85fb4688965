"""Plans the `reservations` section."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from ...cluster.hostlist import compress
from ...cluster.record import Record
from ...cluster.reservation_times import is_over, next_window, show_moment
from ...cluster.reservations import is_whole_nodes
from ...cluster.versions import show_version
from ...policy.objects import Declared, require_version
from ...policy.sections.reservations import RESERVATION_KEYS
from ..draft import Draft
from ..guards.reservation_gpus import without_room
from ..guards.reservation_jobs import harm
from ..kinds.reservation import leftover_swaps
from ..model import Change
from ..needs import TRACKED, require_words
from ..pools.room import end_of
from ..reservations.commands import needs_replacing
from ..reservations.wanted import wanted_record

_FLAGS_SINCE = {"USER_DELETE": (24, 5), "FORCE_START": (25, 5)}


def plan(draft: Draft, declared: dict[str, Declared]) -> None:
    cluster, projected = draft.cluster, draft.projected
    for name, entry in declared.items():
        require_version(RESERVATION_KEYS, entry.wants, cluster.version)
        found = cluster.reservations.get(name)
        wanted = None if entry.absent else wanted_record(projected, entry, found)
        if wanted and is_over(cluster, wanted):
            wanted = found  # Slurm purges one that has ended, so any that still stands was extended on purpose
        if wanted != found:
            _propose(draft, entry, Change("reservation", name, found, wanted))
        for twin, record in leftover_swaps(cluster, name).items():
            draft.propose(Change("reservation", twin, record, None, f"reservation {name}"))


def _propose(draft: Draft, entry: Declared, change: Change) -> None:
    cluster, old, new = draft.cluster, change.before, change.after
    if draft.is_waived(change.item):
        draft.propose(change)
    elif risk := harm(cluster, change):
        draft.wait(change.item, risk.message, "Run remediate again when those jobs have ended.")
    elif new is None:
        draft.propose(change)
    else:
        _check_release(draft, entry, new)
        draft.final_checks.append(partial(_check_references, draft, entry))
        made = old is None or needs_replacing(cluster, old, new)
        if made and "tres" in new and not _can_hold_gres(draft, change, new):
            return
        if not ((made or {"nodes", "start"} & set(change.fields)) and _waits_for_jobs(draft, change, new)):
            why = "Slurm can't change this in place, so it is replaced." if old and made else ""
            draft.propose(Change(change.kind, change.name, old, new, why=why))


def _check_release(draft: Draft, entry: Declared, record: Record) -> None:
    for flag, since in _FLAGS_SINCE.items():
        if flag in record.words("flags") and (draft.cluster.version or since) < since:
            raise entry.wants["flags"].key.error(f"{flag} needs Slurm {show_version(since)} or later")


def _can_hold_gres(draft: Draft, change: Change, record: Record) -> bool:
    cluster = draft.cluster
    if not cluster.can("gpu_reservations_work"):
        message = "Before Slurm 25.05.3 a reservation of GPUs blocks jobs or reserves nothing."
        draft.refuse(change.item, message, "Reserve whole nodes.")
        return False
    if full := without_room(cluster, record) if cluster.can("gpu_reservations_need_room") else []:
        message = f"Its GPUs won't be free by its start on {compress(full)}."
        draft.wait(change.item, message, "Start it later, or run remediate again when they are.")
        return False
    if untracked := record.tres("tres").keys() - draft.projected.tracked_tres:
        _require_on_nodes(draft, change.name, untracked)
        require_words(draft, TRACKED, untracked, "Slurm reserves only tracked GRES.", change.item)
    return True


def _require_on_nodes(draft: Draft, name: str, tres: Collection[str]) -> None:
    """slurmdbd never forgets a TRES, so a misspelt one mustn't reach it."""
    all_gres = {gres for node in draft.projected.nodes.values() for gres in node.gres}
    real = {f"gres/{word}".lower() for gres in all_gres for word in (gres.name, f"{gres.name}:{gres.type}")}
    for unknown in (word for word in tres if word not in real):
        raise draft.policy.sections["reservations"][name].key.unknown("node with the TRES", real, unknown)


def _waits_for_jobs(draft: Draft, change: Change, record: Record) -> bool:
    """Slurm would refuse it, and take the rest of the plan down with it."""
    cluster, flags = draft.cluster, record.words("flags")
    if "IGNORE_JOBS" in flags or "SPEC_NODES" not in flags or not is_whole_nodes(record):
        return False
    start, nodes = next_window(cluster, record)[0], set(record.words("nodes"))
    others = (job for job in cluster.jobs if job.running and job.reservation != change.name and end_of(job) > start)
    ends = [end_of(job) for job in others if not nodes.isdisjoint(job.nodes)]
    if ends:
        message = f"Running jobs hold its nodes past its start, until {show_moment(cluster, max(ends))} at the latest."
        draft.wait(change.item, message, "Add the flag IGNORE_JOBS, start it later, or run again when they have ended.")
    return bool(ends)


def _check_references(draft: Draft, entry: Declared) -> None:
    cluster = draft.projected
    for field, want in entry.wants.items():
        known: Collection[str]
        if "partition" in field:
            what, known = "partition", cluster.partitions
        elif field.endswith("qos"):
            what, known = "QOS", cluster.qos
        elif field.endswith("accounts") and cluster.has_database:
            what, known = "account", cluster.associations
        else:
            continue
        value = want.resolve(None) or []
        for name in value if isinstance(value, list) else [str(value)]:
            if name not in known:
                raise want.key.unknown(what, known, name)
