"""GPU types with capital letters."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.gres.hardware import gpu_types, node_subject
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from .model import Finding, Rule

_CAUTION = "A change of case is a renaming: it needs drain_nodes and strand_jobs, and job scripts must follow."


def check(cluster: Cluster) -> Iterator[Finding]:
    types, defined = cluster.derive(gpu_types), cluster.conf.nodes
    for kind, names in types.items():
        lower = kind.lower()
        if kind == lower:
            continue
        message = (
            f"Accounting knows the type {kind} as gres/gpu:{lower}, but Slurm refuses a job that asks for gpu:{lower} "
            "here, and leaves the type out of the node's CfgTRES."
        )
        if twins := [other for other in types if other != kind and other.lower() == lower]:
            message += f" {compress(types[twins[0]])} spells it {twins[0]}: one type to caps, and two to jobs."
        yield RULE.finding(
            node_subject(names),
            message,
            f'gres.types: {{"{compress(names)}": {{{kind}: {lower}}}}}',
            policy={"gres": {"types": {compress(names): {kind: lower}}}},
            caution=_CAUTION,
            at=defined[names[0]].location if names[0] in defined else None,
        )


RULE = Rule(
    id="gres-type-case",
    area="GRES",
    severity="warning",
    summary="A GPU type has capitals. Accounting folds them, while job requests and gres.conf must match exactly.",
    wrong="`Gres=gpu:H100:8`",
    right="`Gres=gpu:h100:8`",
    check=check,
)
