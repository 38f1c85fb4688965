"""Cluster info: the live cluster as plain data, with values spelt as a policy would."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ...module_utils.errors import SlurmwardError
from ...module_utils.wire import Json
from ..cluster.conf import known_key
from ..cluster.model import Cluster
from ..cluster.reads import ALL_READS
from ..cluster.record import Record
from ..cluster.scheduler import SCHEDULER
from ..cluster.settings import CONFIG, parse_config
from ..cluster.snapshot import UnavailableError
from ..plan.kind import kind_of
from ..report.model import Report
from . import options
from .section import ASSOCIATION_READS, SITE
from .session import Session


def _shown(kind: str, objects: Mapping[str, Record]) -> Json:
    return {name: kind_of(kind).show(name, record) for name, record in objects.items()}


def _config(cluster: Cluster) -> Json:
    settings = parse_config(cluster.output(CONFIG))
    return {keyword: text for key, text in settings.items() if (keyword := known_key(key))}


def _backfill(cluster: Cluster) -> Json:
    known = {field.name for field in SCHEDULER if field.since <= (cluster.version or field.since)}
    return {name: value for name, value in SCHEDULER.show(cluster.scheduler).items() if name in known}


def _reservations(cluster: Cluster) -> Json:
    """A policy gives the nodes or their count, not both."""
    records = cluster.reservations.items()
    return _shown("reservation", {name: record.with_values({"node_count": None}) for name, record in records})


def _nodes(cluster: Cluster) -> Json:
    return {
        name: {
            "state": sorted(node.state),
            "reason": node.reason,
            "cpus": node.cpus,
            "memory_mb": node.memory,
            "features": sorted(node.features),
            "gpus": node.gpus(),
            "gpus_in_use": node.used_gpus(),
            "gpu_types": sorted(filter(None, node.gpu_types)),
        }
        for name, node in cluster.nodes.items()
    }


# Each part, the reads that it needs besides the config, and how it is shown.
PARTS: dict[str, tuple[tuple[str, ...], Callable[[Cluster], Json]]] = {
    "config": ((), _config),
    "backfill": ((), _backfill),
    "qos": (("qos", "qos_descriptions"), lambda cluster: _shown("qos", cluster.qos)),
    "associations": (ASSOCIATION_READS, lambda cluster: _shown("association", cluster.associations)),
    "partitions": (("partitions",), lambda cluster: _shown("partition", cluster.partitions)),
    "reservations": (("reservations",), _reservations),
    "nodes": (("nodes",), _nodes),
}
ARGUMENTS = {
    **SITE,
    "snapshot": options.SOURCES["snapshot"],
    "gather": {"type": "list", "elements": "str", "default": [], "choices": tuple(PARTS)},
}


def run(session: Session) -> Report:
    named = session.option("gather")
    needed = {CONFIG.name, *(read for part in named or PARTS for read in PARTS[part][0])}
    cluster = session.read_cluster([read for read in ALL_READS if read.name in needed])
    cluster.result(CONFIG)
    report = Report.about("cluster_info", cluster)
    unavailable = report.extra["unavailable"] = {}
    for part in named or PARTS:
        try:
            report.extra[part] = PARTS[part][1](cluster)
        except UnavailableError as error:
            if named:
                raise SlurmwardError(f"Can't gather {part}: {error}.") from None
            unavailable[part] = str(error)
    return report
