"""How each section of a policy is laid out around its Tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import KNOWN_KEYS
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.fields import Table
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.partitions import PARTITION
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.qos import QOS
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.scheduler import SCHEDULER
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.settings import SAFE_KEYS
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.sections import (
    accounts,
    gpu_ceiling,
    gres,
    prune,
    reservations,
    short_pools,
    waivers,
)
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import rule_ids

from .value_schemas import NULL, SCALAR, Json, by_name, either, forms, ref, word


@dataclass(frozen=True)
class Shape:
    """A mapping of fields, at `path` in a policy."""

    path: str
    about: str
    table: Table
    exact: bool = False  # takes no bounds
    others: dict[str, Json] = field(default_factory=dict)  # keys that the Table lacks, or that take more than it says
    same_as: str = ""  # the reference lists only the fields that this earlier shape lacks

    @property
    def section(self) -> str:
        return self.path.partition(".")[0].removesuffix("[]")

    @property
    def layout(self) -> Literal["named", "list", "plain"]:
        return "named" if self.path.endswith("NAME") else "list" if self.path.endswith("[]") else "plain"


_USER = "accounts.NAME.users.NAME"
_USER_PARTITION = f"{_USER}.partitions.NAME"
_USERS = {
    "description": "Each user's fields or `absent`, by name or pattern; or a list of names.",
    **either(by_name(_USER), {"type": "string"}, {"type": "array", "items": SCALAR}),
}
_PARTITIONS = {"description": "The user's associations for single partitions, by name.", **by_name(_USER_PARTITION)}
_GPU_TYPE = either(SCALAR, NULL)
_TYPES = {
    "description": "By host list, the type of those nodes' GPUs, or a mapping from old types to new. `null` is none.",
    "type": ["object", "null"],
    "additionalProperties": either(_GPU_TYPE, {"type": "object", "additionalProperties": _GPU_TYPE}),
}
_PRUNED = {
    kind.name: {"description": kind.doc, **either(*forms(kind.type, exact=True), ref("prune.KIND"))}
    for kind in prune.PRUNE
}
_AUDITED = dict.fromkeys(sorted(set(KNOWN_KEYS) - {*SAFE_KEYS.fields, "SchedulerParameters"}), ref("audited"))
_RULE = {"rule": {"description": waivers.WAIVER["rule"].doc, **word(rule_ids())}}

SHAPES = (
    Shape("qos.NAME", "A QOS, by name or pattern. Names are stored in lower case.", QOS),
    Shape(
        "accounts.NAME",
        "An account of this cluster, by name or pattern. See [accounts](accounts.md).",
        accounts.ACCOUNT_ENTRY,
        others={"users": _USERS},
    ),
    Shape(
        _USER_PARTITION,
        "A user's association for one partition.",
        accounts.PARTITION_ENTRY,
        same_as="accounts.NAME",
    ),
    Shape(
        _USER,
        "A user, and their association with this account.",
        accounts.USER_ENTRY,
        others={"partitions": _PARTITIONS},
        same_as="accounts.NAME",
    ),
    Shape("partitions.NAME", "A partition in slurm.conf, by name or pattern.", PARTITION),
    Shape(
        "reservations.NAME",
        "A reservation. See [reservations](reservations.md).",
        reservations.RESERVATION_KEYS,
        exact=True,
    ),
    Shape(
        "short_pools.NAME",
        "GPUs kept for short jobs. See [short pools](short-pools.md).",
        short_pools.SHORT_POOL,
        exact=True,
    ),
    Shape("backfill", "Tokens of SchedulerParameters. Those that aren't named stay.", SCHEDULER),
    Shape("gres", "The types of the GPUs. See [GRES](gres.md).", gres.GRES, exact=True, others={"types": _TYPES}),
    Shape(
        "config",
        "Cluster-wide keys of slurm.conf. These are safe to write under running jobs; any other is only audited.",
        SAFE_KEYS,
        others=_AUDITED,
    ),
    Shape(
        "gpu_ceiling",
        "A bound that is audited, and changes nothing. See [ceilings](ceilings.md).",
        gpu_ceiling.GPU_CEILING,
        exact=True,
    ),
    Shape("prune", "What becomes of objects that the policy doesn't name.", prune.PRUNE, exact=True, others=_PRUNED),
    Shape("prune.KIND", "The long form of a key of `prune`.", prune.PRUNE_ENTRY, exact=True),
    Shape(
        "waivers[]",
        "A finding that is accepted for a time. See [waivers](waivers.md).",
        waivers.WAIVER,
        exact=True,
        others=_RULE,
    ),
)
