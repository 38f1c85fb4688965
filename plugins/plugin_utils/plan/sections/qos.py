"""Plans the `qos` section."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from ...cluster.qos import QOS
from ...cluster.record import Record
from ...policy.document import Key
from ...policy.objects import Declared, desired_objects, is_pattern
from ..draft import Draft
from ..kinds.qos import blank
from ..model import Change
from ..needs import declare_limits


def plan(draft: Draft, declared: dict[str, Declared]) -> None:
    existing = draft.projected.qos
    start = {name: blank(name) for name in declared if not is_pattern(name)} | dict(existing)
    preempting: dict[str, Key] = {}
    for name, covering, desired in desired_objects(QOS, declared, start):
        draft.propose(Change("qos", name, existing.get(name), desired))
        for entry in covering if desired else ():
            declare_limits(draft, f"qos {name}", QOS, entry.wants, desired or Record())
            _check_modes(draft, entry, desired or Record())
            if "preempt" in entry.wants:
                preempting[name] = entry.wants["preempt"].key
    if preempting:
        _check_preemption(draft.projected.qos, preempting)


def _check_modes(draft: Draft, entry: Declared, desired: Record) -> None:
    modes = set(desired.words("preempt_mode"))
    if "preempt_mode" in entry.wants and (
        "off" in modes
        or len(modes & {"cancel", "requeue", "suspend"}) > 1
        or ("gang" in modes and modes & {"within", "priority"})
    ):
        raise entry.wants["preempt_mode"].key.error(f"Slurm can't combine {', '.join(sorted(modes))}")
    if "flags" in entry.wants and "Relative" in desired.words("flags") and not draft.cluster.can("relative_qos"):
        raise entry.wants["flags"].key.error("the flag Relative needs Slurm 23.11 or later")


def _check_preemption(qos: Mapping[str, Record], keys: dict[str, Key]) -> None:
    for name, key in keys.items():
        for victim in qos.get(name, Record()).words("preempt"):
            if victim not in qos:
                raise key.unknown("QOS", qos, victim)
    try:
        TopologicalSorter({name: record.words("preempt") for name, record in qos.items()}).prepare()
    except CycleError as error:
        loop = error.args[1]
        key = next(keys[name] for name in loop if name in keys)
        raise key.error(f"Slurm refuses this preemption loop: {' preempts '.join(reversed(loop))}") from None
