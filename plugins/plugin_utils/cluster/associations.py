"""Associations, each with its own values and none inherited."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from .fields import Field, Table
from .output import sacctmgr_columns, sacctmgr_read, sacctmgr_rows
from .qos import SHARED_LIMITS, limit
from .record import Record
from .snapshot import Read
from .values import Count, Name, Tres, ValueType, Words

if TYPE_CHECKING:
    from .model import Cluster

ROOT = "root"


class _Share(ValueType):
    label = "number or parent"

    def parse(self, text: str) -> int | str:
        # Slurm stores `parent` as the next number up.
        return "parent" if text.lower() == "parent" else Count(highest=2**31 - 2).parse(text)

    def read(self, text: str) -> int | str:
        return int(text) if text.isdigit() else text


ASSOCIATION = Table(
    Field("parent", "ParentName", Name(), "The account above this one."),
    Field("fairshare", "Fairshare", _Share(), "Its shares, or `parent`.", default=1, aliases=("Share", "Shares")),
    Field("priority", "Priority", Count(), "Weight in job priority."),
    Field(
        "qos",
        "QOS",
        Words(Name()),
        "The QOS that may be used; +x and -x amend the list, be it its own or inherited.",
        clear="",
        aliases=("QOSLevel",),
    ),
    Field("default_qos", "DefaultQOS", Name(), "The QOS of a job that names none."),
    *SHARED_LIMITS,
    limit("max_tres_run_mins", "MaxTRESRunMins", Tres(), "Most TRES-minutes that a user's running jobs may have left."),
    limit("max_jobs", "MaxJobs", Count(), "Most running jobs of a user."),
    limit("max_jobs_accrue", "MaxJobsAccrue", Count(), "Most pending jobs of a user that gain age priority."),
    limit("max_submit_jobs", "MaxSubmitJobs", Count(), "Most running and pending jobs of a user.", "MaxSubmit"),
)

_COLUMNS = [
    "Cluster",
    "Account",
    "User",
    "Partition",
    *(field.keyword for field in ASSOCIATION if field.name != "parent"),
]


def association_read(name: str, *conditions: str) -> Read:
    options = ("woplimits", "wopinfo", "withrawqos", *conditions)
    return Read(name, sacctmgr_read("assoc", _COLUMNS, *options), private="users")


ASSOCIATIONS = association_read("associations")
# Asked for parents, slurmdbd makes a query at each change of parent. Among accounts alone there are few of those.
PARENTS = Read(
    "account_parents",
    sacctmgr_read("assoc", ["Cluster", "Account", "ParentName"], "woplimits", "user="),
    private="users",
)
# `show user` has the default account too, but takes quadratic time over it, and may give another cluster's.
DEFAULT_ACCOUNTS = Read(
    "default_accounts",
    sacctmgr_read("assoc", ["Cluster", "Account", "User", "Partition"], "onlydefaults", "woplimits", "wopinfo"),
    private="users",
)
USERS = Read("users", sacctmgr_read("user", ["User", "AdminLevel"]), private="users")
ACCOUNTS = Read("accounts", sacctmgr_read("account", ["Account", "Coordinators"], "withcoord"), private="accounts")
DESCRIPTIONS = Read("account_descriptions", sacctmgr_read("account", ["Account", "Description"]), private="accounts")
ORGANIZATIONS = Read("account_organizations", sacctmgr_read("account", ["Account", "Organization"]), private="accounts")
READS = (ASSOCIATIONS, PARENTS, DEFAULT_ACCOUNTS, USERS, ACCOUNTS, DESCRIPTIONS, ORGANIZATIONS)


class AssociationKey(NamedTuple):
    """An account's own association has no user."""

    account: str
    user: str = ""
    partition: str = ""

    @property
    def name(self) -> str:
        """`account`, `account/user` or `account/user/partition`: its name in plans and journals."""
        # No name that sacctmgr prints can hold a `|`, so that stands in for a slash within one.
        return "/".join([part.replace("/", "|") for part in self if part])


@cache
def association_key(name: str) -> AssociationKey:
    return AssociationKey(*[part.replace("|", "/") for part in name.split("/")])


def associations_by_cluster(cluster: Cluster) -> dict[str, dict[str, Record]]:
    """For every cluster in the database, since they share the QOS. Associations with the same values share a record."""
    result = cluster.result(ASSOCIATIONS)
    columns = sacctmgr_columns(result)[4:]
    found: dict[str, dict[str, Record]] = {}
    records: dict[str, Record] = {}
    for line in result["out"].split("\n")[:-1]:
        owner, account, user, partition, values = line.split("|", 4)
        if values not in records:
            records[values] = ASSOCIATION.read(zip(columns, values.split("|"), strict=False))
        found.setdefault(owner, {})[AssociationKey(account, user, partition).name] = records[values]
    for row in () if "ParentName" in columns else sacctmgr_rows(cluster.result(PARENTS)):
        tree, name = found.get(row["Cluster"], {}), AssociationKey(row["Account"]).name
        if name in tree and row["ParentName"]:
            tree[name] = Record(tree[name], parent=row["ParentName"])
    return found


def parse_associations(cluster: Cluster) -> dict[str, Record]:
    return cluster.derive(associations_by_cluster).get(cluster.name, {})
