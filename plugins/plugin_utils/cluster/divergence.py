"""Where the running controller differs from a set of files: what a reconfigure with them would change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .conf import SlurmConf
from .hostlist import compress
from .model import Cluster, read_setting
from .nodes import defined_nodes
from .partitions import PARTITION, defined_partitions
from .record import Record, differing
from .settings import EXCLUSIVE_KEYS, SAFE_KEYS, is_idle_priority_key

_POWER_EXEMPTIONS = ("SuspendExcNodes", "SuspendExcParts", "SuspendExcStates")


class Difference(NamedTuple):
    subject: str
    field: str  # empty if the whole object is in only one of them
    live: Any
    in_file: Any

    def __str__(self) -> str:
        live, in_file = ("unset" if value is None else value for value in (self.live, self.in_file))
        if self.field:
            return f"{self.subject}: {self.field} is {live} live, and {in_file} in the file"
        return f"{self.subject} exists only {'live' if self.live else 'in the file'}"


def live_only(cluster: Cluster, conf: SlurmConf) -> list[Difference]:
    """Differences that scontrol can have made, less those that ReconfigFlags keeps."""
    flags = (cluster.setting("ReconfigFlags") or "").lower()
    partitions = [
        difference
        for difference in _partitions(cluster, conf)
        if "keeppartinfo" not in flags and not (difference.field == "state" and "keeppartstate" in flags)
    ]
    return [*partitions, *_nodes(cluster, conf), *_log_levels(cluster, conf), *_settings(cluster, conf, flags)]


def changed_settings(cluster: Cluster, conf: SlurmConf) -> Iterator[Difference]:
    overruled = [per_cpu for per_cpu, per_node in EXCLUSIVE_KEYS if conf.value(per_node)]
    for field in SAFE_KEYS:
        if field.name in overruled or is_idle_priority_key(field.name, cluster.setting("PriorityType")):
            continue
        live, in_file = cluster.typed_setting(field.name), read_setting(field.name, conf.value(field.name))
        if live != in_file:
            yield Difference("slurm.conf", field.name, _shown(field.show(live)), _shown(field.show(in_file)))
    if (cluster.setting("SchedulerParameters") or "").lower() != (conf.value("SchedulerParameters") or "").lower():
        yield Difference(
            "slurm.conf", "SchedulerParameters", *(c("SchedulerParameters") for c in (cluster.setting, conf.value))
        )


def _partitions(cluster: Cluster, conf: SlurmConf) -> Iterator[Difference]:
    defined = defined_partitions(conf)
    # Nodes made by scontrol or slurmd -Z join partitions without being in the file, and stay through a reconfigure.
    dynamic = {name for name, node in cluster.nodes.items() if node.dynamic}
    unseen = dynamic | (conf.nodes.keys() - cluster.nodes.keys())
    for name in {**cluster.partitions, **defined}:
        live, in_file = cluster.partitions.get(name), defined.get(name)
        if live is None or in_file is None:
            yield Difference(f"partition {name}", "", live is not None, in_file is not None)
            continue
        for field in differing(live, in_file):
            if field == "nodes" and set(live.words(field)) - unseen == set(in_file.words(field)) - unseen:
                continue
            if _is_unprintable(field, live):
                continue
            if field == "qos" and "qos" not in live and cluster.has_database and in_file["qos"] not in cluster.qos:
                continue  # deleted from under the partition, which restart-would-fail reports
            values = (_shown(PARTITION[field].show(record.get(field))) for record in (live, in_file))
            yield Difference(f"partition {name}", field, *values)


def _is_unprintable(field: str, live: Record) -> bool:
    """scontrol has no words for some combinations; 26.05 has one word for both kinds of exclusive use."""
    if field == "preempt_mode":
        return "UNKNOWN" in live.words(field)
    return field == "exclusive_user" and live["over_subscribe"] == "EXCLUSIVE"


def _nodes(cluster: Cluster, conf: SlurmConf) -> Iterator[Difference]:
    groups: dict[tuple[Any, ...], list[str]] = {}
    # A node-features plugin adds features of its own.
    compare_features = not cluster.setting("NodeFeaturesPlugins")
    for name, defined in defined_nodes(conf).items():
        live = cluster.nodes.get(name)
        if live and live.weight != defined.weight:
            groups.setdefault(("weight", live.weight, defined.weight), []).append(name)
        if live and compare_features and live.features != defined.features:
            features = (_shown(sorted(node.features)) for node in (live, defined))
            groups.setdefault(("features", *features), []).append(name)
    for (field, live_value, file_value), names in groups.items():
        yield Difference(f"node {compress(names)}", field, live_value, file_value)


def _log_levels(cluster: Cluster, conf: SlurmConf) -> Iterator[Difference]:
    levels = ("quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5")
    in_file = (conf.value("SlurmctldDebug") or "info").lower()
    in_file = levels[min(int(in_file), 9)] if in_file.isdecimal() else in_file
    live = cluster.setting("SlurmctldDebug")
    if live in levels and in_file in levels and live != in_file:
        yield Difference("slurm.conf", "SlurmctldDebug", live, in_file)
    # Slurm respells some flags, so only their number can be compared.
    live_flags, file_flags = cluster.setting("DebugFlags"), conf.value("DebugFlags")
    if _flag_count(live_flags) > _flag_count(file_flags):
        yield Difference("slurm.conf", "DebugFlags", live_flags, file_flags)


def _flag_count(text: str | None) -> int:
    flags = set((text or "").lower().replace(",", " ").split())
    return len(flags | {"audittls"} if "tls" in flags else flags)


def _settings(cluster: Cluster, conf: SlurmConf, reconfig_flags: str) -> Iterator[Difference]:
    """The other keys that scontrol can set. Reverting an exemption from power saving turns nodes off."""
    for key in () if "keeppowersavesettings" in reconfig_flags else _POWER_EXEMPTIONS:
        live, in_file = cluster.setting(key) or None, conf.value(key) or None
        if live != in_file:
            yield Difference("slurm.conf", key, live, in_file)
    live, in_file = cluster.setting("FairShareDampeningFactor"), conf.value("FairShareDampeningFactor") or "1"
    if live and live.lstrip("0") != in_file.lstrip("0"):
        yield Difference("slurm.conf", "FairShareDampeningFactor", live, in_file)


def _shown(value: Any) -> Any:
    return (",".join(value) or None) if isinstance(value, list) else value
