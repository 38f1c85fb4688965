"""Hosts whose slurm.conf isn't the controller's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from ..cluster.conf import Location, SlurmConf
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ._unchecked import unchecked
from .model import Finding, Rule, Severity


def check(cluster: Cluster) -> Iterator[Finding]:
    groups: dict[tuple[str, Location, Severity], list[str]] = {}
    for host, copy in cluster.copies.items():
        if difference := _difference(cluster.disk, copy):
            groups.setdefault(difference, []).append(host)
    for (message, location, severity), hosts in groups.items():
        fix = "Give the host the controller's files, and reconfigure."
        yield RULE.finding(f"host {compress(hosts)}", message, fix, at=location, severity=severity)
    answers = cluster.snapshot.data.get("copies", {}).items()
    # A configless host has no files of its own.
    if unseen := [host for host, answer in answers if "unreachable" in answer]:
        yield unchecked(RULE, f"host {compress(unseen)}", "its files couldn't be read")


def _difference(ours: SlurmConf, theirs: SlurmConf) -> tuple[str, Location, Severity] | None:
    if ours.has_same_text(theirs):
        return None
    for mine, other in zip_longest(ours.lines, theirs.lines):
        if not (mine and other and mine.text.split() == other.text.split()):
            line = mine or other
            place = Location(line.path, line.number)
            return f"Its slurm.conf says something else than the controller's, first at {place}.", place, "warning"
    message = "Its slurm.conf differs from the controller's in comments or spacing, which slurmctld logs as an error."
    return message, Location(ours.path, 1), "note"


RULE = Rule(
    id="config-copy-differs",
    area="Config",
    severity="warning",
    summary="A host in slurm_config_hosts has another slurm.conf than the controller, and Slurm won't show it.",
    wrong="An edit was made on the controller alone.",
    right="Every host has the same slurm.conf, or the cluster is configless.",
    check=check,
)
