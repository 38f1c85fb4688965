"""Pending: why each queued job waits, how one job ended, or what would become of a request. It only reads."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from ..cluster import associations, jobs, nodes, partitions, qos, reservations, settings, usage
from ..cluster.jobs import Job
from ..cluster.model import Cluster
from ..cluster.reads import USUAL_READS
from ..cluster.snapshot import UnavailableError
from ..cluster.units import parse_time, show_time
from ..pending import text
from ..pending.entries import by_cause
from ..pending.obstacle import VERDICTS
from ..pending.queue import explain_queue, visible_jobs
from ..prose import count, some
from ..report.model import Report
from ..report.views import plain
from . import options
from .session import Session

ARGUMENTS = {
    **options.SITE,
    **options.SOURCES,
    "job": {"type": "list", "elements": "str", "default": []},
    "user": {"type": "list", "elements": "str", "default": []},
    "partition": {"type": "list", "elements": "str", "default": []},
    "request": {"type": "raw"},
    "fail_after": {"type": "str"},
}
_READS = (
    *(read for part in (settings, partitions, nodes, reservations, jobs, qos) for read in part.READS),
    *(associations.ASSOCIATIONS, associations.PARENTS, usage.COUNTERS, usage.LICENSES),
)
_JOB_ID = re.compile(r"(\d{1,10})(?:_(\d{1,10})|\+\d{1,4}|_\[[\d,:%-]+\])?", re.ASCII)


@dataclass(frozen=True)
class Filter:
    """An empty part lets everything through."""

    ids: list[str]
    users: list[str]
    partitions: list[str]

    def __call__(self, job: Job) -> bool:
        return (
            (not self.users or job.user in self.users)
            and (not self.partitions or any(name in self.partitions for name in job.partitions))
            and (not self.ids or any(_names(name, job) for name in self.ids))
        )


def run(session: Session) -> Report:
    wanted = Filter(
        *([word.strip() for word in session.option(name) if word.strip()] for name in ("job", "user", "partition"))
    )
    if bad := next((name for name in wanted.ids if not _JOB_ID.fullmatch(name)), None):
        raise SlurmwardError(f"slurmward_job: {bad[:60]!r} isn't a job id such as 123, 123_4 or 123+1.")
    threshold = _threshold(session.option("fail_after"))
    report = _request(session, wanted) if session.option("request") else _queue(session, wanted)
    overdue = [
        job
        for job in report.jobs
        if job["verdict"] in VERDICTS[:2] and threshold is not None and job["age"] >= threshold
    ]
    if overdue:
        report.failed = True
        report.summary += f" Stuck for {show_time(threshold or 0)} or more: {some((job['id'] for job in overdue), 10)}."
    return report


def _threshold(given: str | None) -> int | None:
    if given is None:
        return None
    try:
        # Ansible reads an unquoted 12:00:00 as the number 43200, so a bare number could be either unit.
        if given.strip().isdecimal() and int(given):
            raise ValueError(f"{given} needs a unit, such as 30m, 12h or 2d")
        return parse_time(given.strip())
    except ValueError as error:
        raise SlurmwardError(f"slurmward_fail_after: {error}.") from None


def _request(session: Session, wanted: Filter) -> Report:
    from ..pending.proposal import explain_proposal, parse_proposal

    if wanted.ids or wanted.partitions or len(wanted.users) > 1:
        raise SlurmwardError(
            "slurmward_request goes with one slurmward_user, and no slurmward_job or slurmward_partition."
        )
    parts = parse_proposal(session.option("request"), "".join(wanted.users))
    cluster = session.read_cluster((*USUAL_READS, settings.DATABASE_CONFIG, usage.COUNTERS))
    entries, notes = explain_proposal(cluster, parts)
    session.save_snapshot(cluster)
    report = _report(cluster, entries, [], notes)
    worst = min((entry["verdict"] for entry in entries), key=VERDICTS.index)
    report.summary = f"Nothing was submitted. The verdict on the request: {worst}."
    return report


def _queue(session: Session, wanted: Filter) -> Report:
    cluster = session.read_cluster(_READS)
    checkable = [] if cluster.hides(partitions.PARTITIONS) else wanted.partitions
    if unknown := [name for name in checkable if name not in cluster.partitions]:
        raise SlurmwardError(f"slurmward_partition: there is no {unknown[0]}, only {some(cluster.partitions, 20)}.")
    entries = explain_queue(cluster, wanted)
    started, notes = _started(cluster, wanted.ids)
    session.save_snapshot(cluster)
    report = _report(cluster, entries, started, notes)
    if len(wanted.ids) == 1 and (one := [*entries, *started][:1]):
        ticket = "\n".join(map(plain, text.ticket(cluster, one[0])))
        report.extra["ticket"] = ticket
        report.text += f"\n\nFor a support ticket:\n\n{ticket}"
    return report


def _started(cluster: Cluster, ids: list[str]) -> tuple[list[Json], list[str]]:
    """Accounting's word on those of the jobs asked for that aren't pending."""
    queued = [job for job in cluster.derive(visible_jobs) if job.pending] if ids else []
    started, notes = [], []
    for name in (name for name in ids if not any(_names(name, job) for job in queued)):
        from ..pending.ended import explain_started

        try:
            found = explain_started(cluster, name)
            notes += [f"Job {name} isn't pending, and accounting shows no such job."] * (not found)
            started += found
        except UnavailableError as error:
            notes.append(f"Job {name} isn't pending, and its record can't be read: {error}.")
    return started, notes


def _names(name: str, job: Job) -> bool:
    if name in (job.id, job.number, job.family):
        return True
    family, _, task = name.partition("_")
    return family == job.family and task.isdecimal() and any(int(task) in span for span in job.array_tasks)


def _report(cluster: Cluster, entries: list[Json], started: list[Json], notes: list[str]) -> Report:
    groups = by_cause(entries)
    tally: Counter[str] = Counter()
    for group in groups:
        tally[group["verdict"]] += group["jobs"]
    verdicts = ", ".join(f"{number:,} {verdict}" for verdict, number in tally.items())
    report = Report.about(
        "pending", cluster, count(tally.total(), "pending job") + f": {verdicts}" * bool(groups) + "."
    )
    report.jobs, report.notes = entries, notes + _hidden(cluster)
    report.extra = {"causes": groups, "started": started, "ticket": ""}
    lines = [*text.overview(cluster, groups, entries), *text.started(started)]
    report.text = "\n".join(map(plain, lines)).rstrip("\n")
    return report


def _hidden(cluster: Cluster) -> list[str]:
    what = {
        jobs.JOBS: "other users' jobs",
        nodes.NODES: "nodes",
        partitions.PARTITIONS: "partitions",
        reservations.RESERVATIONS: "reservations",
        usage.COUNTERS: "usage against limits",
        associations.ASSOCIATIONS: "associations and their limits",
    }
    hidden = []
    for read, words in what.items():
        try:
            hidden += [words] * ((read.daemon != "slurmdbd" or cluster.has_database) and cluster.hides(read))
        except UnavailableError as error:
            return [f"Not all could be read: {error}."]
    note = f"PrivateData hides these from {cluster.host.get('user')}: {'; '.join(hidden)}. Use become (-b)."
    return [note] * bool(hidden)
