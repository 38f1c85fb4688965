"""Without DenyOnLimit, Slurm queues a job that is larger than its cap."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.hardware import GPU, gpu_partitions
from ..ceilings.rights import tightest
from ..ceilings.shapes import counted_tres
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import count
from ._caps import gpu_routes, policy_for, show
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if GPU not in cluster.derive(counted_tres):
        return
    strict = {name for name, qos in cluster.qos.items() if "DenyOnLimit" in qos.words("flags")}
    found: dict[str, Limit] = {}
    for _, route in gpu_routes(cluster):
        if route.qos in strict or cluster.partitions[route.partition].text("qos") in strict:
            continue
        cap = tightest(route.limits)
        if cap and cap.amount < cluster.derive(gpu_partitions)[route.partition].total:
            # The flag on either QOS covers the limits of both, and of the association.
            found.setdefault(cap.holder if cap.holder.startswith("qos") else f"qos {route.qos}", cap)
    for subject, cap in found.items():
        whose = "" if cap.holder == subject else f" of {cap.holder}"
        yield RULE.finding(
            subject,
            f"A job of {count(cap.amount + 1, 'GPU')} can never run under the cap {show(cap)}{whose}. It is accepted "
            "all the same, and waits for ever with the same reason as one that will start.",
            policy=policy_for(cluster, [(subject, "flags", ["+DenyOnLimit"])]),
        )


RULE = Rule(
    id="cap-not-denied",
    area="Caps",
    severity="warning",
    summary="A job that asks for more GPUs than its cap is accepted and waits for ever, instead of being refused.",
    wrong="`MaxTRESPerUser=gres/gpu=4`, with no flags.",
    right="`MaxTRESPerUser=gres/gpu=4 Flags=DenyOnLimit`",
    check=check,
)
