"""A partition's line in slurm.conf."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...cluster.conf import EditError, SlurmConf
from ...cluster.model import Cluster
from ...cluster.partitions import PARTITION, PARTITIONS, defined_partitions
from ...cluster.record import Record, differing
from ...cluster.settings import CONFIG
from ..kind import Kind
from ..model import Change, Phase, Step, command
from ..transition import Transition

_JOB_DEFAULTS = ("def_cpu_per_gpu", "def_mem_per_gpu")


class PartitionKind(Kind):
    table = PARTITION
    reads = (CONFIG, PARTITIONS)
    in_files = True

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.partitions.get(name)

    def edit(self, conf: SlurmConf, change: Change) -> SlurmConf:
        name, after = change.name, change.after
        if after is None:
            return conf.without_partition(name) if name in conf.partitions else conf
        fields = change.fields
        if name not in conf.partitions:
            conf = conf.with_partition(name, {"Nodes": PARTITION["nodes"].type.write(after.words("nodes"))})
            fields = list(PARTITION.fields)
        # Memory per node, even 0 or UNLIMITED, makes Slurm pass over memory per CPU.
        rivals = [f.replace("_cpu", "_node") for f in fields if f.endswith("_mem_per_cpu") and f in after]
        for field in [field for field in fields if field not in after or field in change.cleared] + rivals:
            with suppress(EditError):  # a DEFAULT line would still supply it, so it is overridden below
                conf = conf.with_partition(name, {PARTITION[field].keyword: None})
        found = defined_partitions(conf)[name]
        wrong = [f for f in differing(found, after) if f in fields and (f in after or f != "preempt_mode")]
        if inherited := [key for f in rivals if conf.partitions[name].get(key := PARTITION[f].keyword)]:
            cause = f"{inherited[0]} comes from a PartitionName=DEFAULT line, and makes Slurm ignore memory per CPU"
            raise EditError(cause)
        return conf.with_partition(name, {PARTITION[field].keyword: _text(field, after) for field in wrong})

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        """With these ReconfigFlags the controller keeps its live values, whatever the file says."""
        flags = (transition.after.setting("ReconfigFlags") or "").lower()
        for change in changes:
            kept = [f for f in change.fields if "keeppartinfo" in flags or ("keeppartstate" in flags and f == "state")]
            target = f"PartitionName={change.name}"
            if change.after is None and "keeppartinfo" in flags:
                yield command(
                    Phase.LATE_LIMITS, [change.subject], "scontrol", "delete", target, tolerate="Invalid part"
                )
            elif kept and change.before and change.after:
                values = _live_assignments(kept, change.after)
                yield command(Phase.LIMIT_ORDER, [change.subject], "scontrol", "update", target, *values)


def inherited_by_new(conf: SlurmConf, name: str) -> Record:
    """What a new partition gets from DEFAULT lines and the cluster's settings."""
    return defined_partitions(conf.with_partition(name, {}))[name]


def _text(name: str, record: Record) -> str:
    field = PARTITION[name]
    if name not in record and field.clear == "-1":
        raise EditError(f"{field.keyword} comes from a PartitionName=DEFAULT line, and one partition can't unset it")
    return field.type.write(record[name]) if name in record else field.clear


def _live_assignments(names: list[str], record: Record) -> Iterator[str]:
    for field in (PARTITION[name] for name in names if name not in _JOB_DEFAULTS):
        unset = "" if field.clear == "-1" else field.clear
        yield f"{field.keyword}={field.type.write(record[field.name]) if field.name in record else unset}"
    if not set(_JOB_DEFAULTS).isdisjoint(names):
        yield "JobDefaults=" + ",".join(f"{PARTITION[n].keyword}={record[n]}" for n in _JOB_DEFAULTS if n in record)


KIND = PartitionKind()
