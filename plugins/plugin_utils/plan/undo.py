"""The plan that undoes a journal's run. It passes the same guards; what they stop stays applied."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...module_utils.wire import Json, digest
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.snapshot import UnavailableError
from ..policy.model import Policy
from .draft import Draft
from .gres.rollback import settle_drains
from .journal import is_open, stored_changes
from .kind import kind_of
from .model import Change, Hold, Phase, command
from .plan import Plan, finish


def plan_undo(cluster: Cluster, journal: Json, allow: Iterable[str], *, automatic: bool) -> tuple[Plan, list[Change]]:
    """The plan, and the journal's changes that it leaves. In an automatic undo nothing refuses: it stays instead."""
    changes = stored_changes(journal)
    staying: dict[str, Hold] = {}
    while True:
        draft = Draft(cluster, Policy(), allow)
        draft.automatic, draft.interrupted = automatic, automatic or is_open(journal)
        draft.staying = [change for change in changes if change.item in staying]
        restore = _restore_files(draft, journal)
        for change in reversed(changes):
            if change.item not in staying:
                _undo(draft, change)
        settle_drains(draft, changes, automatic=automatic)
        items = {change.subject: change.item for change in (*draft.changes, *changes)}
        # The guards are asked only once the candidate has what stays for reasons of its own.
        held = _newly_held((h for h in draft.holds if automatic or h.status == "waiting"), items, staying)
        if not held:
            plan = finish(draft, journal.get("delivery") or "auto", undoing=True, restore=restore)
            stopped = (
                Hold(subject, "waiting", f"It stays applied. {risk.message}")
                for risk in plan.unaccepted
                if risk.flag is None or automatic
                for subject in risk.subjects
            )
            if not (held := _newly_held(stopped, items, staying)):
                plan.holds += staying.values()
                _resume_invalidated(plan, journal)
                return plan, draft.staying
        staying |= held


def _newly_held(holds: Iterable[Hold], items: Mapping[str, str], staying: Mapping[str, Hold]) -> dict[str, Hold]:
    """By policy item. `items` gives that of each change's subject."""
    by_item = {items.get(hold.subject, hold.subject): hold for hold in holds}
    new = set(items.values()) - staying.keys()
    return {item: Hold(item, "waiting", hold.message, hold.fix) for item, hold in by_item.items() if item in new}


def _undo(draft: Draft, change: Change) -> None:
    try:
        kind_of(change.kind).undo(draft, change)
    except UnavailableError as error:
        draft.wait(change.item, f"It can't be undone now: {error}.", "Run rollback again when Slurm answers.")


def _restore_files(draft: Draft, journal: Json) -> dict[str, dict[str, str]]:
    """Sets the Slurm host's candidate, and returns the texts that other hosts get back."""
    cluster, texts = draft.cluster, journal["texts"]
    restore: dict[str, dict[str, str]] = {}
    for file in journal["files"]:
        host, path = file["host"], file["path"]
        conf = cluster.copies.get(host) if host else cluster.conf
        if conf is None:
            continue  # delivery names the hosts that it can't reach
        if digest(conf.files.get(path, "")) in texts:
            # A host that had a version of the Slurm host's file follows it, and so isn't left outdated again.
            if not (host and path in conf.used_files and file["before"] in journal["known"]):
                restore.setdefault(host, {})[path] = texts[file["before"]]
        else:
            where = f"{host}:{path}" if host else path
            message = f"Someone has edited {where} since that run, and undoing would overwrite that."
            draft.refuse(f"file {where}", message, "Take their edit back first, or undo the run's edit by hand.")
    staying = [change for change in draft.staying if kind_of(change.kind).in_files]
    in_files = [change for change in journal["changes"] if kind_of(change["kind"]).in_files]
    if staying and len(staying) == len(in_files) and not draft.interrupted:
        return {}  # the files are as they are to stay, and need no reconfigure
    if own := restore.pop("", None):
        conf = cluster.conf.with_files({**cluster.conf.files, **own})
        for change in staying:
            conf = kind_of(change.kind).edit(conf, change)
        draft.set_conf(conf)
    elif journal["files"] or in_files:
        draft.set_conf(cluster.conf)
    if staying:
        # slurm.conf then isn't the original, so the hosts take the Slurm host's.
        return {
            h: {p: t for p, t in files.items() if p not in cluster.copies[h].used_files} for h, files in restore.items()
        }
    return restore


def _resume_invalidated(plan: Plan, journal: Json) -> None:
    """A node that the run made invalid stays drained after its files are right again."""
    before = journal.get("nodes_before")
    if before and plan.transition.reconfigures and is_open(journal):
        nodes = plan.transition.before.nodes.values()
        names = {node.name for node in nodes if "INVALID_REG" in node.state} - {*before["invalid"], *before["drained"]}
        if names:
            argv = ("scontrol", "update", f"NodeName={compress(names)}", "State=RESUME")
            plan.steps.append(command(Phase.FINISH, [], *argv, tolerate="Invalid node state"))
