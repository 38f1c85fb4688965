"""Users who can run jobs now, and couldn't afterwards."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.access import denial
from ...cluster.model import Cluster
from ...cluster.snapshot import UnavailableError
from ...cluster.usage import HISTORY_DAYS, Route, recent_routes
from ...prose import some
from ..model import Change, Risk
from ..transition import Transition

_ACCESS_FIELDS = {"qos", "parent", "allow_qos", "deny_qos", "allow_accounts", "deny_accounts"}
# Whom these shut out can't be worked out from Slurm's data.
_OPAQUE_LISTS = ("allow_groups", "alloc_nodes")
_OPAQUE_SWITCHES = ("root_only", "req_resv")


def check(transition: Transition) -> Iterator[Risk]:
    before, after = transition.before, transition.after
    enforced = sorted((after.enforced - before.enforced) & {"associations", "limits", "qos", "wckeys"})
    changes = [change for change in transition.of_kind("association", "partition") if _narrows_access(change)]
    yield from filter(None, map(_opaque, transition.of_kind("partition")))
    if not enforced and not changes:
        return
    routes, source = _routes(before)
    locked = {route: why for route in sorted(routes) if (why := denial(after, *route)) and not denial(before, *route)}
    if not enforced and not locked:
        return
    subjects = [change.subject for change in changes] + ["config AccountingStorageEnforce"] * bool(enforced)
    what = f"Enforcing {', '.join(enforced)} refuses jobs that accounting doesn't permit. " if enforced else ""
    whom = f"these would be locked out: {some(dict.fromkeys(locked.values()), separator='; ')}" if locked else ""
    queued = [job for job in before.jobs if job.pending]
    yield Risk(
        "lock_out_users",
        transition.blame(*subjects),
        f"{what}Going by {source}, {whom or 'nobody would be locked out'}.",
        jobs=[j.id for j in queued if all(Route(j.user, j.account, p, j.qos) in locked for p in j.partitions)],
        users=sorted({route.user for route in locked}),
    )


def _narrows_access(change: Change) -> bool:
    if change.before is None:
        # A new association for one partition takes the place of the user's plain one there.
        return change.kind == "association" and change.name.count("/") == 2
    if change.after is None:
        return change.kind == "association"
    return not _ACCESS_FIELDS.isdisjoint(change.fields)


def _opaque(change: Change) -> Risk | None:
    old, new = change.before, change.after
    if old is None or new is None:
        return None
    fields = [name for name in _OPAQUE_SWITCHES if new[name] and not old[name]]
    fields += [n for n in _OPAQUE_LISTS if n in new and (n not in old or set(old.words(n)) - set(new.words(n)))]
    message = f"Partition {change.name} would refuse jobs that it takes now, by {' and '.join(fields)}."
    return Risk("lock_out_users", [change.subject], message) if fields else None


def _routes(cluster: Cluster) -> tuple[set[Route], str]:
    queue = {Route(job.user, job.account, name, job.qos) for job in cluster.jobs for name in job.partitions}
    try:
        return queue | recent_routes(cluster), f"the queue and the last {HISTORY_DAYS} days"
    except UnavailableError as error:
        return queue, f"the queue alone ({error})"
