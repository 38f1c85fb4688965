"""A job that takes a whole node is charged all of its GPUs, whatever it asked for."""

from __future__ import annotations

from collections.abc import Iterator

from ..ceilings.hardware import GPU, gpu_partitions
from ..ceilings.rights import CAPS
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import some
from ._caps import gpu_routes, holders, policy_for, show
from ._places import where_partition
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    if "limits" not in cluster.enforced or GPU not in cluster.tracked_tres:
        return
    blocking: dict[str, dict[Limit, None]] = {}
    usable = set()
    for rights, route in gpu_routes(cluster):
        hardware = cluster.derive(gpu_partitions)[route.partition]
        if not hardware.exclusive:
            continue
        # A cap of 0 keeps people out on purpose.
        caps = [limit for limit in route.limits if limit.tres == GPU and limit.field in (*CAPS, "max_tres_per_node")]
        low = [cap for cap in caps if cap.amount < hardware.narrowest]
        if not low:
            usable.add(route.partition)
        elif all(cap.amount for cap in low):
            named = (cap._replace(holder=name) for cap in low for name in holders(rights, cap))
            blocking.setdefault(route.partition, {}).update(dict.fromkeys(named))
    for name, found in blocking.items():
        yield _finding(cluster, name, list(found), for_all=name not in usable)


def _finding(cluster: Cluster, partition: str, caps: list[Limit], *, for_all: bool) -> Finding:
    width = cluster.derive(gpu_partitions)[partition].narrowest
    return RULE.finding(
        f"partition {partition}",
        f"Every job here takes whole nodes, and is charged their {width} GPUs. So none can start, even on idle nodes, "
        f"under {some((f'{cap.holder} {show(cap)}' for cap in caps), 3)}.",
        f"Raise {'these caps' if len(caps) > 1 else 'the cap'} to {width}, or let jobs share the partition's nodes.",
        policy=policy_for((cap.holder, cap.field, {GPU: width}) for cap in caps),
        caution="The higher cap holds in other partitions too.",
        at=where_partition(cluster, partition),
        severity="error" if for_all else "warning",
    )


RULE = Rule(
    id="cap-blocks-exclusive",
    area="Caps",
    severity="error",
    summary="A partition gives out whole nodes, and a GPU cap is below one node's worth, so no job under it starts. "
    "It is a warning if some route into the partition works.",
    wrong="`OverSubscribe=EXCLUSIVE` on nodes with 8 GPUs, and `MaxTRESPerUser=gres/gpu=4`.",
    right="A cap of 8, or a multiple of it.",
    check=check,
)
