"""QOS, as sacctmgr has them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .fields import Field, Table
from .output import free_text, sacctmgr_read, sacctmgr_rows
from .record import Record
from .snapshot import Read
from .values import Choice, Count, Factor, Name, Text, Time, Tres, ValueType, Words

if TYPE_CHECKING:
    from .model import Cluster

FLAGS = (
    "DenyOnLimit",
    "EnforceUsageThreshold",
    "NoDecay",
    "NoReserve",
    "OverPartQOS",
    "PartitionMaxNodes",
    "PartitionMinNodes",
    "PartitionTimeLimit",
    "Relative",
    "RequiresReservation",
    "UsageFactorSafe",
)
PREEMPT_MODE = Choice(
    ("off", "cancel", "requeue", "suspend", "gang", "within", "priority"),
    (("cluster", "off"), ("false", "off"), ("on", "suspend")),  # Ansible reads an unquoted off as false
)
# Slurm ends a running job that reaches one of these, unless enforcement is `safe`.
USAGE_LIMITS = ("grp_tres_mins", "grp_wall", "max_tres_mins_per_job")


def limit(name: str, keyword: str, value_type: ValueType, doc: str, *aliases: str) -> Field:
    return Field(
        name, keyword, value_type, doc, aliases=aliases, limit=True, unset=0 if name.startswith("min_") else math.inf
    )


# The limits that associations have too.
SHARED_LIMITS = (
    limit("max_tres_per_job", "MaxTRESPerJob", Tres(), "Most that one job may hold.", "MaxTRES", "MaxTRESPJ"),
    limit("max_tres_per_node", "MaxTRESPerNode", Tres(), "Most that one job may hold on a node.", "MaxTRESPN"),
    limit("grp_tres", "GrpTRES", Tres(), "Most that all jobs may hold together."),
    limit("grp_tres_mins", "GrpTRESMins", Tres(), "Budget of TRES-minutes for all jobs, past ones too."),
    limit("grp_tres_run_mins", "GrpTRESRunMins", Tres(), "Most TRES-minutes that running jobs may have left."),
    limit(
        "max_tres_mins_per_job",
        "MaxTRESMinsPerJob",
        Tres(),
        "Most TRES-minutes per job.",
        "MaxTRESMins",
        "MaxTRESMinsPJ",
    ),
    limit("max_wall", "MaxWall", Time(), "Longest time limit of a job.", "MaxWallDurationPerJob"),
    limit("grp_wall", "GrpWall", Time(), "Budget of wall time for all jobs, past ones too."),
    limit("grp_jobs", "GrpJobs", Count(), "Most running jobs."),
    limit("grp_jobs_accrue", "GrpJobsAccrue", Count(), "Most pending jobs that gain age priority."),
    limit("grp_submit_jobs", "GrpSubmitJobs", Count(), "Most running and pending jobs.", "GrpSubmit"),
    limit("min_prio_threshold", "MinPrioThresh", Count(), "Least priority to reserve resources.", "MinPrioThreshold"),
)


def _per(whom: str, suffix: str) -> list[Field]:
    limits = (
        ("max_tres", "MaxTRES", Tres(), "Most that one {} may hold."),
        ("max_tres_run_mins", "MaxTRESRunMins", Tres(), "Most TRES-minutes that one {}'s running jobs may have left."),
        ("max_jobs", "MaxJobs", Count(), "Most running jobs of one {}."),
        ("max_jobs_accrue", "MaxJobsAccrue", Count(), "Most pending jobs of one {} that gain age priority."),
        ("max_submit_jobs", "MaxSubmitJobs", Count(), "Most running and pending jobs of one {}."),
    )
    return [
        limit(f"{name}_per_{whom}", keyword + suffix, kind, doc.format(whom), keyword.replace("tJobs", "t") + suffix)
        for name, keyword, kind, doc in limits
    ]


QOS = Table(
    *_per("user", "PU"),
    *_per("account", "PA"),
    *SHARED_LIMITS,
    limit("min_tres_per_job", "MinTRESPerJob", Tres(), "Least that a job must ask for.", "MinTRES"),
    Field("flags", "Flags", Words(Choice(FLAGS)), "Any of " + ", ".join(FLAGS) + "."),
    Field("priority", "Priority", Count(), "Weight in job priority.", default=0),
    Field("preempt", "Preempt", Words(Name()), "The QOS that this one can preempt.", clear=""),
    Field(
        "preempt_mode",
        "PreemptMode",
        Words(PREEMPT_MODE, "OFF"),
        "How its jobs are preempted. `off` means the cluster's PreemptMode, and doesn't spare them.",
        clear="cluster",
    ),
    Field("preempt_exempt_time", "PreemptExemptTime", Time(step=1), "Run time before preemption.", unset=0),
    Field("grace_time", "GraceTime", Time(unit=1, step=1, clock=False), "Notice before preemption.", default=0),
    Field("usage_factor", "UsageFactor", Factor(), "Scales the usage that its jobs are charged.", default=1.0),
    Field(
        "usage_threshold", "UsageThreshold", Factor(), "Least fair share to start.", aliases=("UsageThres",), unset=0
    ),
    Field("limit_factor", "LimitFactor", Factor(lowest=1e-6), "Scales associations' TRES limits.", unset=1),
    Field("description", "Description", Text(stored_by_sacctmgr=True), "Stored in lower case.", clear=""),
)

_COLUMNS = ["Name", "ID", *(field.keyword for field in QOS if field.name != "description")]
LIMITS = Read("qos", sacctmgr_read("qos", _COLUMNS))
DESCRIPTIONS = Read("qos_descriptions", sacctmgr_read("qos", ["Name", "Description"]))
KNOWN_TRES = Read("tres", sacctmgr_read("tres", ["Type", "Name"]))
READS = (LIMITS, DESCRIPTIONS, KNOWN_TRES)


def parse_qos(cluster: Cluster) -> dict[str, Record]:
    rows = {row["Name"]: row for row in sacctmgr_rows(cluster.result(LIMITS))}
    for name, text in free_text(cluster.output(DESCRIPTIONS), list(rows)).items():
        rows[name]["Description"] = text
    return {name: QOS.read(row.items()) for name, row in rows.items()}


def known_tres(cluster: Cluster) -> set[str]:
    """The TRES that slurmdbd accepts in a limit: all that any cluster ever tracked."""
    return {f"{row['Type']}/{row['Name']}".rstrip("/").lower() for row in sacctmgr_rows(cluster.result(KNOWN_TRES))}
