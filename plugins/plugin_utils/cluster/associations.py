"""Associations, each with its own values and none inherited."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .fields import Field, Table
from .output import sacctmgr_read, sacctmgr_rows
from .qos import SHARED_LIMITS, limit
from .record import Record
from .snapshot import Read
from .values import Count, Name, Words

if TYPE_CHECKING:
    from .model import Cluster

ASSOCIATION = Table(
    *SHARED_LIMITS,
    limit("max_jobs", "MaxJobs", Count(), "Most running jobs of a user."),
    limit("max_jobs_accrue", "MaxJobsAccrue", Count(), "Most pending jobs of a user that gain age priority."),
    limit("max_submit_jobs", "MaxSubmitJobs", Count(), "Most running and pending jobs of a user.", "MaxSubmit"),
    Field("parent", "ParentName", Name(), "The account above this one."),
    Field("qos", "QOS", Words(Name()), "The QOS that may be used; +x and -x amend the parent's list.", clear=""),
    Field("default_qos", "DefaultQOS", Name(), "The QOS of a job that names none."),
)

_COLUMNS = ["Cluster", "Account", "User", "Partition", *(field.keyword for field in ASSOCIATION)]
ASSOCIATIONS = Read("associations", sacctmgr_read("assoc", _COLUMNS, "woplimits", "withrawqos"), private="users")
READS = (ASSOCIATIONS,)


class AssociationKey(NamedTuple):
    """An account's own association has no user."""

    account: str
    user: str = ""
    partition: str = ""

    @property
    def name(self) -> str:
        """`account`, `account/user` or `account/user/partition`: its name in plans and journals."""
        return "/".join(filter(None, self))


def associations_by_cluster(cluster: Cluster) -> dict[str, dict[str, Record]]:
    """For every cluster in the database, since they share the QOS."""
    found: dict[str, dict[str, Record]] = {}
    for row in sacctmgr_rows(cluster.result(ASSOCIATIONS)):
        key = AssociationKey(row["Account"], row["User"], row["Partition"])
        found.setdefault(row["Cluster"], {})[key.name] = ASSOCIATION.read(row.items())
    return found


def parse_associations(cluster: Cluster) -> dict[str, Record]:
    return cluster.derive(associations_by_cluster).get(cluster.name, {})


def association_key(name: str) -> AssociationKey:
    return AssociationKey(*name.split("/", 2))
