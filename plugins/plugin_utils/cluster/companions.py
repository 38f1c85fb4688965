"""cgroup.conf and topology.conf. No client reads them, and slurmctld exits if it can't."""

from __future__ import annotations

from ...module_utils.conf_syntax import beside
from .conf import Problem
from .conf.checks import Keys, syntax_problems
from .conf.keys import Key
from .model import Cluster


def _keys(**names_by_kind: str) -> Keys:
    return {name.lower(): Key(name, kind) for kind, names in names_by_kind.items() for name in names.split()}


# Those of any release from 22.05 to 26.05.
_CGROUP = _keys(
    boolean="""
        CgroupAutomount CgroupJobIdPaths ConstrainCores ConstrainDevices ConstrainKmemSpace ConstrainRAMSpace
        ConstrainSwapSpace EnableControllers IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement
        RootOwnedCgroups SignalChildrenProcesses
    """,
    text="""
        AllowedDevicesFile AllowedKmemSpace AllowedRAMSpace AllowedSwapSpace CgroupMountpoint CgroupPlugin
        CgroupReleaseAgentDir CgroupSlice EnableExtraControllers MaxKmemPercent MaxRAMPercent MaxSwapPercent
        MemoryLimitThreshold
    """,
    uint64="MemorySwappiness MinKmemSpace MinRAMSpace SystemdTimeout",
)
_SWITCHES = {"switchname": _keys(text="Nodes Switches", uint32="LinkSpeed")}
# For each plugin that reads topology.conf: the keys that stand alone, and the lines that describe an object.
_TOPOLOGY: dict[str, tuple[Keys, dict[str, Keys]]] = {
    "tree": ({}, _SWITCHES),
    "hypercube": ({}, _SWITCHES),
    "block": (_keys(text="BlockLevels BlockSizes"), {"blockname": _keys(text="BlockLevels Nodes")}),
    "ring": ({}, {"ringname": _keys(text="Nodes")}),
}


def companion_problems(cluster: Cluster) -> list[Problem]:
    conf = cluster.conf
    problems = syntax_problems(conf.source("cgroup.conf"), _CGROUP, {})
    plugin = (conf.value("TopologyPlugin") or "").lower().rpartition("/")[2]
    superseded = cluster.can("topology_yaml") and beside(conf.path, "topology.yaml") in conf.files
    if plugin in _TOPOLOGY and not superseded:
        problems += syntax_problems(conf.source("topology.conf"), *_TOPOLOGY[plugin])
    return problems
