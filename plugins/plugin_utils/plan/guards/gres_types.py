"""A reconfigure kills the jobs on a GPU whose type or count changes, and exits 0."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.conf import parse_gres
from ...cluster.gpus import gpu_tres
from ...cluster.gres.hardware import GPU_GRES, counts, holds_gpus
from ...cluster.gres.requests import cron_jobs, typed_requests
from ...cluster.hostlist import compress, expand
from ...cluster.nodes import Node
from ...prose import count, some
from ..gres.changes import is_drain, retyping_of
from ..gres.preview import Occupancy
from ..gres.rollback import spared_jobs
from ..kinds.gres_drain import drains_unchanged
from ..model import Change, Precondition, Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    if transition.reconfigures:
        yield from _harm(transition)
    for change in transition.of_kind("gres", "gres_drain"):
        if change.kind == "gres" or is_drain(change):
            yield from _flags(transition, change)
    for change in transition.of_kind("gres"):
        yield from _reservations(transition, change)


def at_stake(transition: Transition) -> list[str]:
    return [change.subject for change in transition.of_kind("gres") if retyping_of(change).lost]


def _harm(transition: Transition) -> Iterator[Risk]:
    """Judged by the files, whoever edited them, and not by what the plan says of itself."""
    before, conf = transition.before, transition.after.conf
    planned = {name: change for change in transition.of_kind("gres") for name in expand(change.name)}
    edited = [
        name
        for name, entry in conf.nodes.items()
        if before.has_unapplied_edits
        or name not in before.conf.nodes
        or entry.value("Gres") != before.conf.nodes[name].value("Gres")
    ]
    nodes = filter(None, map(before.nodes.get, edited))
    harmed = [node for node in nodes if _kills(node, conf.nodes[node.name].value("Gres"))]
    spared = {
        c.subject for c in transition.of_kind("gres") if transition.undoing and spared_jobs(before, c) is not None
    }
    busy = [
        n.name for n in harmed if holds_gpus(n) and (n.name not in planned or planned[n.name].subject not in spared)
    ]
    if busy:
        jobs = [job.id for job in before.derive(Occupancy).jobs(busy)]
        message = f"The GPU types or counts of {compress(busy)} would change, which kills {count(len(jobs), 'job')}."
        yield Risk(
            None, transition.blame(*{planned[n].subject for n in busy if n in planned}), message, jobs, nodes=busy
        )
    elif exposed := [node.name for node in harmed if node.in_service and node.name not in planned]:
        message = (
            f"An edit on disk changes the GPU types or counts of {compress(exposed)}, which kills any job that starts "
            "there meanwhile. Drain them first, or take the edit back."
        )
        yield Risk(None, transition.blame(), message, nodes=exposed)


def _kills(node: Node, text: str | None) -> bool:
    wanted = parse_gres(text)
    types_lost = counts(node.gres).keys() - counts(wanted).keys() - {None}
    totals = ((sum(counts(gres, name).values()) for gres in (node.gres, wanted)) for name in GPU_GRES)
    return bool(types_lost) or any(old and old != new for old, new in totals)


def _flags(transition: Transition, change: Change) -> Iterator[Risk | Precondition]:
    before, retyping, subjects = transition.before, retyping_of(change), [change.subject]
    nodes = [node for node in map(before.nodes.get, expand(change.name)) if node]
    names = [node.name for node in nodes if node.in_service]
    if is_drain(change):
        yield Risk("drain_nodes", subjects, change.why, nodes=names)
    elif retyping.lost:
        yield drains_unchanged(change)
        if names and not transition.undoing:
            message = f"{compress(names)} will be drained for the moment of the change, which idles 0 GPU-hours."
            yield Risk("drain_nodes", subjects, message, nodes=names)
    if not retyping.lost:
        return
    queued = [request for request in before.derive(typed_requests).values() if request.types & retyping.lost.keys()]
    if queued or not transition.undoing:
        message = (
            f"Once no node has {some(f'gpu:{kind}' for kind in retyping.lost)}, Slurm refuses jobs that name it. "
            f"Queued jobs that do ({len(queued):,} now) will be repaired."
        )
        if queued and before.derive(cron_jobs).intersection(request.job for request in queued):
            message += " Those from a scrontab are left to their owners."
        if None in retyping.lost.values():
            message += " Caps on that type will no longer apply."
        yield Risk("strand_jobs", subjects, message, [r.job for r in queued], sorted({r.user for r in queued}))


def _reservations(transition: Transition, change: Change) -> Iterator[Risk]:
    """A reservation remembers its GPUs by type. It then looks the same, and holds none."""
    retyping, names = retyping_of(change), set(expand(change.name))
    voided = set(map(gpu_tres, retyping.lost))
    if retyping.adds_type or None in retyping.lost.values():
        voided.add("gres/gpu")
    renewed = {other.name for other in transition.of_kind("reservation")}
    for name, record in transition.before.reservations.items():
        if name not in renewed and voided & record.tres("tres").keys() and names & set(record.words("nodes")):
            message = f"The reservation {name} will hold no GPUs once their type changes: delete it and make it again."
            yield Risk("fragile_reservation", [change.subject], message)
