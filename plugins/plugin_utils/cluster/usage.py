"""What has been used: the controller's counters against its limits, and who ran jobs lately."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from .associations import AssociationKey
from .output import scontrol_pairs, scontrol_records
from .snapshot import Read

if TYPE_CHECKING:
    from .model import Cluster

HISTORY_DAYS = 14
COUNTERS = Read("counters", ("scontrol", "show", "assoc_mgr", "flags=assoc,qos"), private="usage", on_demand=True)
HISTORY = Read(
    "history",
    (
        *("sacct", "--allusers", "--allocations", "--noheader", "--parsable2"),
        *(f"--starttime=now-{HISTORY_DAYS}days", "--format=User,Account,Partition,QOS"),
    ),
    private="jobs",
    on_demand=True,
)
LICENSES = Read("licenses", ("scontrol", "--oneliner", "show", "licenses"))
READS = (COUNTERS, HISTORY, LICENSES)

_HOLDER = re.compile(r"\n(?:QOS=(\S+)\(\d+\)|ClusterName=\S+ Account=(\S+) UserName=([^\s(]*)\S* Partition=(\S*) .*)")
_MEMBER = re.compile(r"\n {6}([^\s(]+)\S*(?=\n)")
_FIGURE = re.compile(r"(?:([^=,]+)=)?\w+\(([\d.]+)\)")
_COUNTER_NAMES = {
    "grp_tres": "GrpTRES",
    "grp_tres_mins": "GrpTRESMins",
    "grp_tres_run_mins": "GrpTRESRunMins",
    "grp_wall": "GrpWall",
    "grp_jobs": "GrpJobs",
    "grp_submit_jobs": "GrpSubmitJobs",
    # An association counts its jobs once, for both of its limits.
    "max_jobs": "GrpJobs",
    "max_submit_jobs": "GrpSubmitJobs",
    **{
        f"{field}_per_{whom}": name + suffix
        for whom, suffix in (("user", "PU"), ("account", "PA"))
        for field, name in (
            ("max_tres", "MaxTRES"),
            ("max_tres_run_mins", "MaxTRESRunMins"),
            ("max_jobs", "MaxJobs"),
            ("max_submit_jobs", "MaxSubmitJobs"),
        )
    },
}


class Route(NamedTuple):
    user: str
    account: str
    partition: str
    qos: str


def recent_routes(cluster: Cluster) -> set[Route]:
    rows = (line.split("|") for line in set(cluster.output(HISTORY).splitlines()))
    return {
        Route(row[0], row[1], partition, row[3]) for row in rows if len(row) == 4 for partition in row[2].split(",")
    }


def spent_budgets(cluster: Cluster) -> dict[tuple[str, str, str], float]:
    """By (holder, field, TRES), as in a Limit: TRES-minutes for grp_tres_mins, and seconds for grp_wall."""
    counters = cluster.derive(Counters)
    return {
        (holder, field, tres): used
        for holder in counters.holders
        for field in ("grp_wall", "grp_tres_mins")
        for tres, used in counters.used(holder, field).items()
    }


class Counters:
    """The `used` of the controller's limit(used) figures. Each is parsed when asked for: there are millions."""

    def __init__(self, cluster: Cluster) -> None:
        parts = _HOLDER.split(cluster.output(COUNTERS))[1:]
        self.holders = {
            f"qos {qos}" if qos else f"association {AssociationKey(account, user, partition).name}": text
            for qos, account, user, partition, text in zip(*[iter(parts)] * 5, strict=True)
        }
        self._members = cache(self._split_members)
        self.used = cache(self._used)

    def _used(self, holder: str, field: str, member: str = "") -> dict[str, float]:
        """By TRES, or under "" for a count or a time. `member` is the user or account of a QOS's limit on each."""
        text = self.holders.get(holder, "")
        if member:
            text = self._members(holder, field.endswith("_user")).get(member, "")
        found = re.search(rf"\b{_COUNTER_NAMES[field]}=(\S+)", text)
        figures = _FIGURE.findall(found[1]) if found else []
        return {tres.lower(): float(used) * (60 if field == "grp_wall" else 1) for tres, used in figures}

    def _split_members(self, holder: str, users: bool) -> dict[str, str]:
        of_accounts, _, of_users = self.holders.get(holder, "").partition("\n    User Limits")
        parts = _MEMBER.split(of_users if users else of_accounts)[1:]
        return dict(zip(parts[::2], parts[1::2], strict=True))


class License(NamedTuple):
    total: int
    free: int


def parse_licenses(cluster: Cluster) -> dict[str, License]:
    records = map(scontrol_pairs, scontrol_records(cluster.output(LICENSES), "LicenseName"))
    return {
        pairs["LicenseName"]: License(int(pairs["Total"]), int(pairs["Free"]))
        for pairs in records
        if pairs.get("Total", "").isdigit()
    }
