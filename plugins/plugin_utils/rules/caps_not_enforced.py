"""Limits are stored, and AccountingStorageEnforce lets jobs past them."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.rights import TOTAL_CAPS, all_rights
from ..cluster.limits import stored_limits
from ..cluster.model import Cluster
from ..cluster.selection import is_linear
from ..prose import some
from ._caps import show, stored_gpu_limits
from ._places import where
from .model import Finding, Rule, Severity

KEY = "AccountingStorageEnforce"


def check(cluster: Cluster) -> Iterator[Finding]:
    stored = cluster.derive(stored_gpu_limits) if is_linear(cluster) and not cluster.offline else []
    if caps := [limit for limit in stored if limit.field in TOTAL_CAPS]:
        yield RULE.finding(
            "config SelectType",
            f"select/linear keeps no count of the GPUs that jobs hold, so {caps[0].holder} {show(caps[0])} limits "
            "each job and not their sum.",
            "Cap `node` instead, or move to select/cons_tres at a maintenance stop.",
            at=where(cluster, "SelectType"),
            severity="warning",
        )
    missing = sorted({"limits", "qos"} - cluster.enforced)
    if not cluster.has_database or not missing or not (found := _consequence(cluster)):
        return
    severity, consequence = found
    now = ",".join(sorted(cluster.enforced)) or "unset"
    yield RULE.finding(
        f"config {KEY}",
        f"{KEY} lacks {' and '.join(missing)} (it is {now}), so {consequence}.",
        policy={"config": {KEY: [f"+{word}" for word in missing]}},
        caution="Slurm will refuse users with no association, and QOS that aren't granted. Needs lock_out_users.",
        at=where(cluster, KEY),
        severity=severity,
    )


def _consequence(cluster: Cluster) -> tuple[Severity, str] | None:
    if cluster.offline:
        return "warning", "whatever caps the database holds can be passed"
    limits, on_gpus = cluster.derive(stored_limits), cluster.derive(stored_gpu_limits)
    if not limits:
        return None
    severity: Severity = "error" if on_gpus else "warning"
    if "limits" not in cluster.enforced:
        named = [f"{limit.holder} {show(limit)}" for limit in on_gpus] or sorted({limit.holder for limit in limits})
        return severity, f"no job is held to the stored limits, such as those of {some(named, 3)}"
    grants = {grant.qos for rights in cluster.derive(all_rights) for grant in rights.grants.values()}
    if withheld := sorted({name for granted in grants for name in cluster.qos.keys() - granted}):
        return severity, f"anyone can swap their limits for those of a QOS that they aren't granted: {some(withheld)}"
    return "warning", "any QOS that is added will be open to everyone, in place of their own limits"


RULE = Rule(
    id="caps-not-enforced",
    area="Caps",
    severity="error",
    summary="Limits are stored, but AccountingStorageEnforce lacks `limits` or `qos`. "
    "With no GPU cap it is a warning, as are GPU caps under select/linear.",
    wrong="`AccountingStorageEnforce=associations`, or `safe`, which doesn't imply `qos`.",
    right="`AccountingStorageEnforce=associations,limits,qos`",
    check=check,
)
