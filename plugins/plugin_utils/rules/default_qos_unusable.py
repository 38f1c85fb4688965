"""A job that names no QOS gets the default one, even if it can't run with it."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.report import submit_plugins
from ..ceilings.rights import Rights, all_rights
from ..cluster.model import Cluster
from ..prose import some
from ._caps import policy_for
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_database:
        return
    found: dict[tuple[str, str], dict[str, str]] = {}
    for rights in cluster.derive(all_rights):
        for association, grant in rights.grants.items():
            usable = list(dict.fromkeys(route.qos for route in rights.routes if route.association == association))
            # With no usable QOS at all, the association is shut on purpose.
            if usable and (why := _fault(cluster, rights, association, usable)):
                better = dict.fromkeys(rights.counterparts(association), usable[0])
                found.setdefault((grant.default_qos, why), {}).update(better)
    for (qos, why), better in found.items():
        yield RULE.finding(
            f"qos {qos}",
            f"It is the default QOS of {some(sorted(better), 3)}, and {why}. So no job runs there without --qos.",
            "" if len(better) <= 3 else "Set a DefaultQOS that they can use, on them or on their accounts.",
            policy=policy_for(
                cluster, ((f"association {name}", "default_qos", choice) for name, choice in better.items())
            ),
            caution="Check that the QOS chosen is the one that you want as the default.",
            severity="note" if submit_plugins(cluster) else None,
        )


def _fault(cluster: Cluster, rights: Rights, association: str, usable: list[str]) -> str | None:
    grant = rights.grants[association]
    if grant.default_qos in usable:
        return None
    if grant.default_qos in grant.qos:
        return "no partition that is open to them takes an ordinary job under it"
    return "they aren't granted it" if "qos" in cluster.enforced else None


RULE = Rule(
    id="default-qos-unusable",
    area="Caps",
    severity="warning",
    summary="An association's default QOS isn't granted to it, or no partition takes it, so a plain `sbatch` fails.",
    wrong="`QOS=short,long` and no DefaultQOS: Slurm falls back on `normal`, and refuses the job.",
    right="`QOS=short,long DefaultQOS=short`",
    check=check,
)
