"""What the journal says of a run. docs/formats.md describes it; the host only stores it."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json, digest
from ..cluster.model import Cluster
from ..cluster.record import Record
from .model import Change
from .plan import Plan, steps_for
from .transition import Transition

FORMAT = 1
_VERSIONS_REMEMBERED = 500


def last_run(cluster: Cluster) -> Json | None:
    journal = cluster.journal
    if journal and "damaged" in journal:
        raise SlurmwardError(f"The journal is damaged ({journal['damaged']}). Move it away to go on without it.")
    if journal and journal["format"] > FORMAT:
        raise SlurmwardError(f"The journal has format {journal['format']}, from a later release of slurmward.policy.")
    return journal


def is_open(journal: Json | None) -> bool:
    """Whether its run, or the undoing of it, was interrupted or isn't finished."""
    return journal is not None and journal["state"] in ("applying", "undoing")


def stored_changes(journal: Json) -> list[Change]:
    def record(values: Json | None) -> Record | None:
        return None if values is None else Record(values)

    return [
        Change(c["kind"], c["name"], record(c["before"]), record(c["after"]), c["owner"]) for c in journal["changes"]
    ]


def store(changes: Iterable[Change]) -> list[Json]:
    return [
        {name: getattr(change, name) for name in ("kind", "name", "before", "after", "owner")} for change in changes
    ]


def entry_for_remediation(plan: Plan, run: str, operator: str) -> Json:
    """An unfinished run is continued in its own entry, so that one rollback undoes both, and nobody else's edit."""
    cluster = plan.transition.before
    previous = last_run(cluster) or {}
    entry: Json = previous
    if not is_open(previous or None) or _edited_since(cluster, previous):
        entry = {"format": FORMAT, "run": run, "cluster": cluster.name, "started": cluster.now, "operator": operator}
        entry |= {"changes": [], "files": [], "texts": {}, "undo_commands": [], "known": previous.get("known", [])}
        entry |= {"reconfigure_owed": True} if previous.get("reconfigure_owed") else {}
    changes = {change.subject: change for change in stored_changes(entry)}
    for change in plan.changes:
        changes[change.subject] = _continued(changes.get(change.subject), change)
    files = {(file["host"], file["path"]): file for file in entry["files"]}
    for edit in plan.files:
        earlier = files.get(
            (edit.host, edit.path), {"host": edit.host, "path": edit.path, "before": digest(edit.before)}
        )
        files[edit.host, edit.path] = {**earlier, "after": digest(edit.after)}
    back = [change.reversed() for change in plan.changes]
    undo = steps_for(Transition(plan.transition.after, cluster, back, plan.transition.reconfigures, undoing=True))
    return {
        **with_writes(entry, plan),
        "state": "applying",
        "delivery": plan.delivery or entry.get("delivery"),
        "changes": store(changes.values()),
        "files": list(files.values()),
        "undo_commands": list(dict.fromkeys([step.script for step in undo] + entry["undo_commands"])),
    }


def with_writes(entry: Json, plan: Plan) -> Json:
    """Adds the texts that the plan replaces and writes, and which of them the controller runs meanwhile."""
    cluster = plan.transition.before
    if not plan.files and not plan.transition.reconfigures:
        return entry
    texts = {digest(text): text for edit in plan.files for text in (edit.before, edit.after)}
    running, candidate = cluster.conf.files, plan.transition.after.conf.files
    own = {
        path: list(dict.fromkeys(digest(files[path]) for files in (running, cluster.disk.files, candidate)))
        for path in running
    }
    in_transit = {host: dict(paths) for host, paths in entry.get("in_transit", {}).items() if cluster.in_transit}
    for edit in (edit for edit in plan.files if edit.host):
        versions = (cluster.copies[edit.host].files[edit.path], edit.before, edit.after)
        in_transit.setdefault(edit.host, {})[edit.path] = list(dict.fromkeys(map(digest, versions)))
    known = [*entry["known"], *(version for versions in own.values() for version in versions)]
    if cluster.hash_matches is not None and not (is_open(cluster.journal) and "nodes_before" in entry):
        states = {
            state: [n.name for n in cluster.nodes.values() if state in n.state] for state in ("INVALID_REG", "DRAIN")
        }
        entry = {**entry, "nodes_before": {"invalid": states["INVALID_REG"], "drained": states["DRAIN"]}}
    return {
        **entry,
        "texts": entry["texts"] | texts,
        "in_transit": in_transit | {"": own},
        "foreign_edits": cluster.has_unapplied_edits,
        "known": list(dict.fromkeys(reversed(known)))[:_VERSIONS_REMEMBERED][::-1],
    }


def _edited_since(cluster: Cluster, journal: Json) -> bool:
    hosts = {"": cluster.disk, **cluster.disk_copies}
    return any(
        digest(hosts[file["host"]].files.get(file["path"], "")) not in journal["texts"]
        for file in journal["files"]
        if file["host"] in hosts
    )


def _continued(earlier: Change | None, change: Change) -> Change:
    if earlier is None:
        return change
    before = earlier.before
    if before is not None and change.before is not None:
        before = change.before.with_values({name: before.get(name) for name in earlier.fields})
    return Change(change.kind, change.name, before, change.after, change.owner)
