"""Changes to a partition that end its jobs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...cluster.hostlist import compress
from ...cluster.model import Cluster
from ...cluster.snapshot import Read
from ...prose import count, some
from ..model import Phase, Precondition, Risk, Step, assurance
from ..transition import Transition

_JOB_PARTITIONS = Read("job_partitions", ("squeue", "--all", "--noheader", "--format=,%P,"))


def at_stake(transition: Transition) -> list[str]:
    changes = transition.of_kind("partition")
    return [c.subject for c in changes if c.after is None or {"nodes", "over_time_limit"} & set(c.fields)]


def check(transition: Transition) -> Iterator[Risk | Precondition | Step]:
    before, after = transition.before, transition.after
    # While slurmctld is down, it is its next start that reads the files.
    if not (transition.reconfigures or (after.from_files and before.hash_matches is None)):
        return
    keeps_live = "keeppartinfo" in (after.setting("ReconfigFlags") or "").lower()
    planned = {change.name for change in transition.of_kind("partition")}
    removed = []
    for name, old in before.partitions.items():
        new, blame = after.partitions.get(name), transition.blame(f"partition {name}")
        if new == old or (keeps_live and name not in planned):
            continue
        jobs = [job for job in before.jobs if name in job.partitions]
        if new is None:
            removed.append(name)
            yield Precondition(f"The queue of partition {name}", _JOB_PARTITIONS, f",{re.escape(name)},", expected=())
            if jobs:
                message = f"Reconfiguring would remove partition {name}, and with it {count(len(jobs), 'job')}."
                yield Risk(None, blame, f"{message} Let them end, or keep it in the policy.", [job.id for job in jobs])
            continue
        gone = {node for node in set(old.words("nodes")) - set(new.words("nodes")) if not _is_dynamic(before, node)}
        if losing := [job.id for job in jobs if job.running and not gone.isdisjoint(job.nodes)]:
            message = f"Partition {name} would lose {compress(gone)} under {count(len(losing), 'running job')}."
            yield Risk(None, blame, f"{message} Drain those nodes, and run again when the jobs have ended.", losing)
        if _overrun(after, name) < _overrun(before, name):
            cutoff = before.now + 120 - _overrun(after, name)
            if late := [job.id for job in jobs if job.running and job.end and job.end <= cutoff]:
                message = f"A lower over_time_limit would end {count(len(late), 'job')} now overrunning in {name}."
                yield Risk(None, blame, message, late)
    if removed:
        forbid = f",(?:{'|'.join(map(re.escape, removed))}),"
        otherwise = f"A job has entered partition {some(removed)}, which the reconfigure would remove."
        yield assurance(Phase.LAST_LOOK, [], *_JOB_PARTITIONS.argv, forbid=forbid, otherwise=otherwise)


def _is_dynamic(cluster: Cluster, node: str) -> bool:
    return node in cluster.nodes and cluster.nodes[node].dynamic


def _overrun(cluster: Cluster, partition: str) -> float:
    own = cluster.partitions[partition].number("over_time_limit")
    minutes = (cluster.setting("OverTimeLimit") or "0").partition(" ")[0]
    return own if own is not None else int(minutes) * 60 if minutes.isdecimal() else float("inf")
