"""Each section of the exported policy, as plain data."""

from __future__ import annotations

from ...module_utils.wire import Json
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.partitions import PARTITION
from ..cluster.pools import owned_by_pools
from ..cluster.qos import QOS
from ..cluster.record import Record
from ..cluster.scheduler import SCHEDULER
from ..cluster.settings import SAFE_KEYS
from ..plan.kinds.qos import blank
from .accounts import export_accounts
from .entries import Entries
from .pools import policy_entries


def export_sections(cluster: Cluster, entries: Entries) -> Json:
    """Those that have something to say."""
    sections = {
        "config": _config(cluster, entries),
        "backfill": entries.of("backfill", SCHEDULER, cluster.scheduler),
        "gres": _gres(cluster, entries),
        "qos": _qos(cluster, entries) if cluster.has_database else {},
        "accounts": export_accounts(cluster, entries) if cluster.has_database else {},
        "partitions": _partitions(cluster, entries),
        **policy_entries(cluster, entries),
    }
    return {name: section for name, section in sections.items() if section}


def _config(cluster: Cluster, entries: Entries) -> Json:
    """The keys that slurm.conf sets, since the defaults of some depend on others."""
    values = {key.name: cluster.typed_setting(key.name) for key in SAFE_KEYS}
    unset = {name: value for name, value in values.items() if cluster.conf.value(name) is None or value is None}
    section = entries.of("config", SAFE_KEYS, values, unset)
    # A limit brings the enforcement and the tracking that it needs, which an exact list would forbid.
    return {key: [f"+{word}" for word in value] if isinstance(value, list) else value for key, value in section.items()}


def _gres(cluster: Cluster, entries: Entries) -> Json:
    nodes: dict[str, list[str]] = {}
    mixed = []
    for node in (node for node in cluster.nodes.values() if not node.dynamic):
        if len(node.gpu_types) > 1:
            mixed.append(node.name)
        elif only := next(iter(node.gpu_types), None):
            nodes.setdefault(only, []).append(node.name)
    entries.left_out += [f"the GPU types of {compress(mixed)}, which have several each"] if mixed else []
    return {"types": {compress(names): name for name, names in sorted(nodes.items())}} if nodes else {}


def _qos(cluster: Cluster, entries: Entries) -> Json:
    owned = owned_by_pools(cluster)
    return {
        name: entries.of(f"qos {name}", QOS, record, _pristine_qos(name))
        for name, record in sorted(cluster.qos.items())
        if f"qos {name}" not in owned and entries.can_name(f"qos {name}", name)
    }


def _pristine_qos(name: str) -> Record:
    return blank(name).with_values({"description": "Normal QOS default"}) if name == "normal" else blank(name)


def _partitions(cluster: Cluster, entries: Entries) -> Json:
    owned = owned_by_pools(cluster)
    modes = sorted(word for word in (cluster.setting("PreemptMode") or "off").lower().split(",") if word != "gang")
    section = {}
    for name, record in sorted(cluster.partitions.items()):
        if f"partition {name}" not in owned and entries.can_name(f"partition {name}", name):
            own = record.with_values({"qos": None}) if f"qos {record.text('qos')}" in owned else record
            section[name] = entries.of(f"partition {name}", PARTITION, own, {"preempt_mode": modes or ["off"]})
    return section
