"""Sends a plan to the hosts, and reads back what it did."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json, digest
from ..cluster.model import Cluster
from ..cluster.reads import ALL_READS
from ..cluster.settings import CONFIG
from ..cluster.snapshot import UnavailableError
from ..plan.kind import kind_of
from ..plan.model import Phase
from ..plan.plan import Plan
from ..prose import count, some
from .session import Session

PROGRESS_EVERY = 10  # seconds
_ALREADY_CHECKED: Json = {"journal": None, "unchanged_files": {}, "preconditions": [], "candidates": []}


@dataclass
class Applied:
    revision: int  # of the journal
    failure: str | None


def orders_for(session: Session, plan: Plan, entry: Json) -> dict[str, Json]:
    """What each of the other hosts must write before the Slurm host goes on."""
    orders: dict[str, Json] = {}
    for edit in (edit for edit in plan.files if edit.host):
        conf = plan.transition.before.copies[edit.host].path
        order = orders.setdefault(
            edit.host, {"conf": conf, "run": entry["run"], "operator": session.operator, "edits": []}
        )
        order["edits"].append(edit.request())
    return orders


def announce(session: Session, plan: Plan, entry: Json) -> Json:
    """Check everything and write the journal before another host's file changes. Returns what resuming needs."""
    # Nodes are drained now, or a job could start on one while its host takes the new files.
    steps = [step.request() for step in plan.steps if step.phase == Phase.PREPARE]
    answer = session.ask("apply", **_request(session, plan, entry), steps=steps, on_success={}, reads=[])
    if answer["failure"]:
        raise SlurmwardError(f"{answer['failure'].rstrip('.')}. No file was changed. Run remediate again, or rollback.")
    return {"revision": answer["revision"]}


def require_own_journal(cluster: Cluster, resumed: Json | None) -> None:
    """The lock isn't held while other hosts write, so a run that starts meanwhile takes the work over."""
    if resumed and (cluster.journal or {}).get("revision") != resumed["revision"]:
        raise SlurmwardError("Another run took this one's work over. Run again when it has ended.")


def apply(session: Session, plan: Plan, entry: Json, on_success: Json) -> Applied:
    """Raises if the host stopped before its first write."""
    kinds = [kind_of(kind) for kind in {change.kind for change in plan.changes}]
    names = {CONFIG.name, *(read.name for kind in kinds for read in kind.reads)}
    steps, done = _steps(plan, entry), 0
    reads = [read.request() for read in ALL_READS if read.name in names]
    request = {
        **_request(session, plan, entry),
        "on_success": on_success,
        "reads": reads,
        "pause_after": PROGRESS_EVERY,
    }
    while not (answer := session.ask("apply", **request, steps=steps[done:]))["snapshot"]:
        done += answer["done"]
        session.say(f"{plan.transition.before.name}: {done} of {count(len(steps), 'step')} done")
        request |= _ALREADY_CHECKED | {"journal_revision": answer["revision"]}
    cluster = session.live_cluster(answer["snapshot"])
    return Applied(answer["revision"], answer["failure"] or _mismatch(plan, cluster))


def _request(session: Session, plan: Plan, entry: Json) -> Json:
    cluster = plan.transition.before
    if not cluster.privileged:
        raise SlurmwardError(f"{cluster.host['user']} has too few rights to change Slurm: run with become (-b).")
    own = [edit for edit in plan.files if not edit.host]
    if read_only := [edit.path for edit in own if edit.path in cluster.host["read_only"]]:
        raise SlurmwardError(f"{cluster.host['user']} can't replace {some(read_only)}: its folder is read-only.")
    guarded = cluster.disk.files if own or plan.transition.reconfigures else {}
    reads = {check.read.name: check.read.request() for check in plan.preconditions}
    return {
        "conf": cluster.snapshot.data["conf"],
        "run": entry["run"],
        "operator": session.operator,
        "journal": entry,
        "journal_revision": (cluster.journal or {}).get("revision"),
        "unchanged_files": {path: digest(text) for path, text in guarded.items()},
        "preconditions": [check.request(cluster) for check in plan.preconditions],
        "precondition_reads": list(reads.values()),
        "candidates": [edit.request() for edit in own],
    }


def _steps(plan: Plan, entry: Json) -> list[Json]:
    """The health check follows the reconfigure: this run's, or that of the interrupted run that it finishes."""
    cluster = plan.transition.before
    steps = [step.request() for step in plan.steps]
    if (
        "nodes_before" in entry
        and cluster.hash_matches is not None
        and (plan.transition.reconfigures or cluster.hash_matches)
    ):
        health = {
            "do": "health",
            "text": "check the controller and the nodes",
            "await_nodes": cluster.can("reconfigure_restarts"),
            "already_invalid": entry["nodes_before"]["invalid"],
        }
        steps.insert(sum(step.phase <= Phase.RECONFIGURE for step in plan.steps), health)
    return steps


def _mismatch(plan: Plan, cluster: Cluster) -> str | None:
    """Slurm's exit codes prove nothing, so each change is looked for in a fresh read."""
    changes = [c for c in plan.changes if plan.transition.reconfigures or not kind_of(c.kind).in_files]
    try:
        wrong = [change for change in changes if not kind_of(change.kind).is_at(cluster, change)]
    except UnavailableError as error:
        return f"The changes can't be read back: {error}."
    if not wrong:
        return None
    kind, name = kind_of(wrong[0].kind), wrong[0].name
    found = kind.current(cluster, name)
    shown = (
        {field: value for field, value in kind.show(name, found).items() if field in wrong[0].fields} if found else None
    )
    return f"Slurm took the commands, but {some(c.subject for c in wrong)} reads back otherwise: {shown}."
