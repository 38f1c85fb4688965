"""The run behind `qos`, `partition` and the other modules that each hold one section of a policy."""

from __future__ import annotations

from ..cluster import associations
from ..cluster.reads import ALL_READS
from ..policy.task import task_policy
from ..report.model import Report
from . import options
from .remediate import converge
from .session import Session

# A module used alone writes no reports, and the role isn't there to stage it.
SITE = {name: option for name, option in options.SITE.items() if name not in ("report_dir", "staged")}
# What a task may give beside its section.
OPTIONS = {**SITE, **options.WRITING, **options.DELIVERY}
ARGUMENTS = {**OPTIONS, "section": {"type": "str"}, "given": {"type": "dict"}}

ASSOCIATION_READS = (associations.ASSOCIATIONS.name, associations.PARENTS.name)
# Enough to find that nothing has to change. The guards fetch the rest if something does.
READS = {
    "config": (),
    "backfill": (),
    "gres": ("nodes",),
    "qos": ("qos", "qos_descriptions"),
    "accounts": ("qos", "qos_descriptions", *(read.name for read in associations.READS)),
    "partitions": ("partitions",),
    "reservations": ("reservations", "partitions", "nodes"),
    "short_pools": ("reservations", "partitions", "nodes", "jobs", "qos", "qos_descriptions"),
}


def run(session: Session) -> Report:
    section = session.option("section")
    policy = task_policy(section, session.option("given"))
    names = {"config", *READS[section]}
    if section in ("partitions", "reservations"):
        # The QOS and accounts that they name must exist.
        fields = {field for entry in policy.sections[section].values() for field in entry.wants}
        names.update(READS["qos"] if any(field.endswith("qos") for field in fields) else ())
        names.update(ASSOCIATION_READS if any(field.endswith("accounts") for field in fields) else ())
    cluster = session.read_cluster([read for read in ALL_READS if read.name in names])
    return converge(session, cluster, policy)
