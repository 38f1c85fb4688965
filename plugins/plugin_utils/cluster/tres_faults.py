"""TRES in slurm.conf that are fatal to slurmctld, although every client reads the file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from .conf import Problem, Setting
from .model import Cluster
from .settings import ALWAYS_TRACKED, TRACKED_WITH_GPUS
from .values import tres_name

# Slurm takes the longest number that C would, even none, and then looks at one more character: the unit.
_NUMBER = re.compile(
    r"\s*[-+]?(?:0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[-+]?\d+)?|inf(?:inity)?|nan"
    r"|(?P<decimal>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))|",
    re.ASCII | re.IGNORECASE,
)
_UNITS = ("", *"kmgtp")


def tres_faults(cluster: Cluster) -> Iterator[Problem]:
    setting = cluster.conf.get("AccountingStorageTRES")
    listed = set(filter(None, setting.value.lower().split(","))) if setting else set()
    if setting and not _has_database(cluster) and (extra := sorted(listed - ALWAYS_TRACKED)):
        message = f"AccountingStorageTRES lists {extra[0]}, which slurmctld can't track without slurmdbd"
        yield Problem("bad-value", message, setting.location)
    tracked = ALWAYS_TRACKED | listed | (TRACKED_WITH_GPUS if "gres/gpu" in listed else set())
    for weights in _weights(cluster):
        for item in filter(None, weights.value.split(",")):
            try:
                name = _weighed_tres(item)
            except ValueError as error:
                yield Problem("bad-value", f"{weights.key}: {error}", weights.location)
                continue
            if name not in tracked:
                message = f"{weights.key} weighs {name}, which AccountingStorageTRES doesn't list"
                yield Problem("bad-value", message, weights.location)


def _has_database(cluster: Cluster) -> bool:
    return "slurmdbd" in (cluster.conf.value("AccountingStorageType") or "").lower()


def _weights(cluster: Cluster) -> list[Setting]:
    conf = cluster.conf
    priority = conf.value("PriorityType") or ("multifactor" if cluster.can("multifactor_by_default") else "basic")
    settings = (
        conf.get("PriorityWeightTRES") if "multifactor" in priority.lower() else None,
        *(entry.get("TRESBillingWeights") for entry in conf.partitions.values()),
        *(record.settings.get("tresweights") for record in conf.records("nodename")),
    )
    return list(dict.fromkeys(filter(None, settings)))


def _weighed_tres(item: str) -> str:
    name, _, weight = item.partition("=")
    if name != name.strip() or not weight:
        raise ValueError(f"{item!r} isn't TRES=weight, with no space around the TRES")
    number = _NUMBER.match(weight)
    if not number or weight[number.end() :][:1].lower() not in _UNITS or math.isinf(float(number["decimal"] or 0)):
        raise ValueError(f"{item!r} needs a number, with K, M, G, T or P at most, and a comma before the next TRES")
    return tres_name(name)
