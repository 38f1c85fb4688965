"""Jobs that can open GPUs which they weren't given."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.conf import Location, SlurmConf
from ..cluster.gres.hardware import node_subject, own_files
from ..cluster.hosts import is_configless
from ..cluster.model import Cluster
from ._unchecked import unchecked
from .model import Finding, Rule

_HARM = "so a job can use every GPU of its node, whatever it was given and whatever the caps say."
_FIX = (
    "Set ConstrainDevices=yes in cgroup.conf, and add task/cgroup to TaskPlugin, with a working CgroupPlugin. "
    "Drain the nodes first: both need Slurm's daemons restarted."
)


def check(cluster: Cluster) -> Iterator[Finding]:
    conf, own = cluster.conf, cluster.derive(own_files)
    names = [name for name, node in cluster.nodes.items() if node.gpus()]
    if names and "cgroup" not in (cluster.setting("TaskPlugin") or "").lower():
        setting = conf.get("TaskPlugin")
        location = setting.location if setting else Location(conf.path, 1)
        yield RULE.finding(node_subject(names), f"TaskPlugin lacks task/cgroup, {_HARM}", _FIX, at=location)
        return
    by_files: dict[SlurmConf, list[str]] = {}
    for name in names:
        by_files.setdefault(own.get(name, conf), []).append(name)
    faults: dict[tuple[str, Location], list[str]] = {}
    for files, readers in by_files.items():
        if files is conf and not conf.source("cgroup.conf").files and not is_configless(cluster):
            yield unchecked(RULE, node_subject(readers), "its cgroup.conf wasn't seen")
        elif fault := _fault(files):
            faults.setdefault(fault, []).extend(readers)
    for (cause, location), readers in faults.items():
        yield RULE.finding(node_subject(readers), f"{cause}, {_HARM}", _FIX, at=location)


def _fault(files: SlurmConf) -> tuple[str, Location] | None:
    source = files.source("cgroup.conf")
    lines = {line.key: line for line in source.lines}
    plugin, devices = lines.get("cgroupplugin"), lines.get("constraindevices")
    if plugin and plugin.value.lower() == "disabled":
        return "CgroupPlugin is disabled", Location(plugin.path, plugin.number)
    if devices and devices.value.lower() in ("yes", "up", "true", "1"):
        return None
    return "ConstrainDevices is off", Location(devices.path, devices.number) if devices else Location(source.path, 1)


RULE = Rule(
    id="gpu-not-confined",
    area="GRES",
    severity="warning",
    summary="Nothing but CUDA_VISIBLE_DEVICES keeps a job off the GPUs that it wasn't given.",
    wrong="`TaskPlugin=task/affinity`",
    right="`TaskPlugin=task/cgroup,task/affinity`, with `ConstrainDevices=yes` in cgroup.conf",
    check=check,
)
