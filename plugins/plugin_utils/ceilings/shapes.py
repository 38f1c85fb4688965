"""A job's form on one route, with the counts that it is held to and those that it adds to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from ..cluster.access import lineage
from ..cluster.limits import Limit, qos_order
from ..cluster.model import Cluster
from ..cluster.selection import is_linear
from .forms import JOBS, Form, forms_in
from .rights import Route

_JOB_COUNTS = ("jobs", "submit_jobs")
# The fields that limit a sum over jobs.
_METERED = frozenset(
    {"grp_tres", *(f"{whose}_{name}" for whose in ("grp", "max") for name in _JOB_COUNTS)}
    | {f"max_{name}_per_{whom}" for name in ("tres", *_JOB_COUNTS) for whom in ("user", "account")}
)


class Meter(NamedTuple):
    """A count that the controller keeps. A job adds to every one on its path, even where that limit is cancelled."""

    holder: str
    account: str  # for a QOS's per-account limits
    unit: str  # a TRES, or JOBS


@dataclass(eq=False, slots=True)
class Shape:
    route: Route
    form: Form
    checks: dict[Meter, Limit]
    payers: list[tuple[str, str]]  # the holder and account of each meter that it adds to


def counted_tres(cluster: Cluster) -> frozenset[str]:
    """Those on which a limit bites. The empty name stands for limits on counts and times."""
    return cluster.tracked_tres | {""} if "limits" in cluster.enforced else frozenset()


def shapes_for(cluster: Cluster, route: Route) -> Iterator[Shape]:
    checks: dict[Meter, Limit] = {}
    per_job = []
    counted = cluster.derive(counted_tres)
    for limit in route.limits:
        if limit.tres not in counted:
            continue
        if limit.field in _METERED and limit.tres.startswith("gres/") and cluster.derive(is_linear):
            per_job.append(Limit("", "max_tres_per_job", limit.tres, limit.amount))
        elif limit.field in _METERED:
            meter = _meter(route, limit)
            if meter not in checks or limit.amount < checks[meter].amount:
                checks[meter] = limit
        if limit.field not in _METERED or limit.tres == "node":
            per_job.append(Limit("", *limit[1:]))
    for form in cluster.derive(_known_forms)(route.partition, tuple(per_job)):
        own = {meter: limit for meter, limit in checks.items() if meter.unit in form.units}
        yield Shape(route, form, own, _payers(cluster, route))


def _known_forms(cluster: Cluster) -> Callable[[str, tuple[Limit, ...]], list[Form]]:
    return cache(partial(forms_in, cluster))


def _meter(route: Route, limit: Limit) -> Meter:
    # An association's job count may be inherited, but it is the user's own that is counted.
    own = limit.field in ("max_jobs", "max_submit_jobs")
    account = route.account if limit.field.endswith("_per_account") else ""
    return Meter(f"association {route.association}" if own else limit.holder, account, limit.tres or JOBS)


def _payers(cluster: Cluster, route: Route) -> list[tuple[str, str]]:
    if not route.association:
        return []
    order = qos_order(cluster, route.qos, route.partition)
    levels = [(f"association {name}", "") for name in lineage(cluster, route.association)]
    return levels + [(f"qos {name}", account) for name in order for account in ("", route.account)]
