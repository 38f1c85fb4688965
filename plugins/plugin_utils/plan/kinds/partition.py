"""A partition's line in slurm.conf."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...cluster.conf import EditError, SlurmConf
from ...cluster.model import Cluster
from ...cluster.partitions import PARTITION, PARTITIONS, defined_partitions
from ...cluster.record import Record, differing
from ...cluster.settings import CONFIG
from ..kind import Kind
from ..model import Change, Phase, Step, command
from ..transition import Transition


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
        # First remove what is to be unset; what a DEFAULT line then still supplies is overridden in so many words.
        for explicitly in (False, True):
            wrong = [field for field in differing(defined_partitions(conf)[name], after) if field in fields]
            if wrong:
                conf = conf.with_partition(name, {PARTITION[f].keyword: _text(f, after, explicitly) for f in wrong})
        return conf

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
                values = [_live_assignment(field, change.after) for field in kept]
                yield command(Phase.LATE_LIMITS, [change.subject], "scontrol", "update", target, *values)


def _text(name: str, record: Record, explicitly: bool) -> str | None:
    field = PARTITION[name]
    if name in record:
        return field.type.write(record[name])
    if explicitly and field.clear == "-1":
        raise EditError(f"{field.keyword} comes from a PartitionName=DEFAULT line, and one partition can't unset it")
    return field.clear if explicitly else None


def _live_assignment(name: str, record: Record) -> str:
    field = PARTITION[name]
    text = field.type.write(record[name]) if name in record else "" if field.clear == "-1" else field.clear
    return f"JobDefaults={field.keyword}={text}" if name.endswith("_per_gpu") else f"{field.keyword}={text}"


KIND = PartitionKind()
