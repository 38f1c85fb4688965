"""Changes made with scontrol that no file holds."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from ..cluster.divergence import live_only
from ..cluster.model import Cluster
from ..cluster.partitions import PARTITION
from ..cluster.settings import CONFIG
from ..prose import count, some
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    cluster.result(CONFIG)
    if cluster.has_unapplied_edits:
        return  # they can't be told from edits on disk, and config-unapplied lists both
    for subject, group in groupby(live_only(cluster, cluster.conf), key=lambda difference: difference.subject):
        differences = list(group)
        message = f"{some(differences, separator='; ')}. The next reconfigure or restart reverts this."
        kind, _, name = subject.partition(" ")
        live = cluster.partitions.get(name) if kind == "partition" else None
        if live is None:
            yield RULE.finding(subject, message, "Put it in slurm.conf, or take it back with scontrol.")
            continue
        entry = cluster.conf.partitions.get(name)
        if entry is None and (jobs := sum(name in job.partitions for job in cluster.jobs)):
            message += f" Its {count(jobs, 'job')} would be lost."
        fields = [difference.field for difference in differences] if entry else ["nodes"]
        yield RULE.finding(
            subject,
            message,
            policy={"partitions": {name: {field: PARTITION[field].show(live.get(field)) for field in fields}}},
            caution="This makes the live value permanent; it may have been meant as temporary.",
            at=entry.location if entry else None,
        )


RULE = Rule(
    id="config-live-only",
    area="Config",
    severity="warning",
    summary="A partition or node was changed with scontrol, and a reconfigure would revert that without a word.",
    wrong="`scontrol update PartitionName=gpu MaxTime=1-0`, with another MaxTime in slurm.conf.",
    right="`partitions: {gpu: {max_time: 1d}}`",
    check=check,
)
