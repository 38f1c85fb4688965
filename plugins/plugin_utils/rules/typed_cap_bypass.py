"""A cap on one GPU type is checked only against jobs that name the type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..ceilings.forms import required_type
from ..ceilings.hardware import GPU, PartitionGpus, gpu_partitions
from ..ceilings.report import submit_plugins
from ..ceilings.rights import CAPS, TOTAL_CAPS, tightest
from ..cluster.gpus import is_gpu
from ..cluster.limits import Limit
from ..cluster.model import Cluster
from ..prose import some
from ._caps import CAP_FIELDS, gpu_routes, holders, one_subject, policy_for, show, stored_gpu_limits
from .model import Finding, Rule

_OTHER_TYPES = (
    "This caps the other GPU types too. To cap one type alone, give its nodes their own partition "
    "and cap that partition's QOS, or have a job_submit plugin require a type."
)


@dataclass
class _Bypass:
    reach: int = 0  # GPUs of the type that untyped requests get
    uncapped: bool = False
    holders: set[str] = field(default_factory=set)


def check(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_database or not cluster.derive(gpu_partitions):
        return
    found: dict[Limit, _Bypass] = {}
    for names, cap, limits, hardware in _typed_caps(cluster):
        if required_type(limits):
            continue
        fields = TOTAL_CAPS if cap.field in TOTAL_CAPS else (*CAPS, cap.field)
        untyped = tightest(limits, fields)
        there = min(hardware.by_type[cap.tres], hardware.widest if cap.field == "max_tres_per_node" else hardware.total)
        if (reach := min(there, untyped.amount) if untyped else there) > cap.amount:
            # Associations with the same cap share one finding.
            bypass = found.setdefault(cap if cap.holder.startswith("qos") else cap._replace(holder=""), _Bypass())
            bypass.reach, bypass.uncapped = max(bypass.reach, reach), bypass.uncapped or not untyped
            bypass.holders.update(names)
    yield from (_finding(cluster, cap, bypass) for cap, bypass in found.items())


def _typed_caps(cluster: Cluster) -> Iterator[tuple[list[str], Limit, Sequence[Limit], PartitionGpus]]:
    """Each typed cap with its holders, the limits that apply beside it, and the GPUs within reach."""
    partitions, stored = cluster.derive(gpu_partitions), cluster.derive(stored_gpu_limits)
    unused = {limit.holder for limit in stored if _is_typed(limit)}
    for rights, route in gpu_routes(cluster) if unused else ():
        unused.difference_update(limit.holder for limit, _ in route.cancelled)
        for cap in filter(_is_typed, route.limits):
            unused.discard(cap.holder)
            yield holders(rights, cap), cap, route.limits, partitions[route.partition]
    # A QOS that nobody holds yet is judged by itself.
    for cap in stored:
        if cap.holder in unused and cap.holder.startswith("qos") and _is_typed(cap):
            beside = [limit for limit in stored if limit.holder == cap.holder]
            yield from (([cap.holder], cap, beside, hardware) for hardware in partitions.values())


def _is_typed(limit: Limit) -> bool:
    return limit.tres != GPU and is_gpu(limit.tres) and limit.field in CAP_FIELDS


def _lifted(cluster: Cluster, cap: Limit) -> list[str]:
    """A QOS's untyped cap would win over the stricter ones of the same kind behind it."""
    routes = (route for _, route in gpu_routes(cluster) if cap in route.limits)
    return [
        f"This would cancel the stricter {show(limit)} of {limit.holder}."
        for route in routes
        for limit in route.limits
        if (limit.field, limit.tres) == (cap.field, GPU) and limit.amount < cap.amount
    ]


def _finding(cluster: Cluster, cap: Limit, bypass: _Bypass) -> Finding:
    message = f"The cap {show(cap)} doesn't stop `sbatch --gpus={bypass.reach}`, which names no type."
    if len(bypass.holders) > 1:
        message += f" It is set on {some(sorted(bypass.holders), 3)}."
    if plugin := submit_plugins(cluster):
        message += " That is, unless your job_submit plugin makes jobs name one."
    mixed = any(gpus.by_type[cap.tres] < gpus.total for gpus in cluster.derive(gpu_partitions).values())
    policy = policy_for(cluster, ((holder, cap.field, {GPU: cap.amount}) for holder in sorted(bypass.holders)))
    return RULE.finding(
        one_subject(bypass.holders, show(cap)),
        message,
        "" if len(bypass.holders) <= 3 else f"Set {show(cap._replace(tres=GPU))} beside it on each.",
        policy=policy,
        caution=" ".join([_OTHER_TYPES] * mixed + _lifted(cluster, cap)[:1]),
        severity="note" if plugin else "error" if bypass.uncapped else "warning",
    )


RULE = Rule(
    id="typed-cap-bypass",
    area="Caps",
    severity="error",
    summary="A cap on a GPU type misses jobs that name no type. If a looser untyped cap stops them, it is a warning.",
    wrong="`MaxTRESPerUser=gres/gpu:h100=2`: `sbatch --gres=gpu:8` runs on eight h100.",
    right="`MaxTRESPerUser=gres/gpu=2,gres/gpu:h100=2`",
    check=check,
)
