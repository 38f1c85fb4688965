"""Which hosts need the config files, and how the files reach them."""

from __future__ import annotations

from collections.abc import Iterable

from .hostlist import expand
from .model import Cluster
from .nodes import Node

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NETWORK_FILESYSTEMS = ("nfs", "lustre", "gpfs", "ceph", "beegfs", "cifs", "panfs", "wekafs", "fuse.glusterfs")
_NOT_RUNNING = frozenset({"DOWN", "NOT_RESPONDING", "POWERED_DOWN", "POWERING_DOWN", "FUTURE"})


def short(name: str) -> str:
    return name.lower() if name.replace(".", "").isdigit() else name.partition(".")[0].lower()


def is_configless(cluster: Cluster) -> bool:
    return "enable_configless" in (cluster.conf.value("SlurmctldParameters") or "").lower()


def choose_delivery(cluster: Cluster, asked: str) -> str | None:
    """None if it can't be told."""
    backups = [names for names in controllers(cluster) if names.isdisjoint({short(cluster.host["name"]), *LOOPBACK})]
    if asked == "configless" and is_configless(cluster):
        # Slurm pushes the files to its nodes, and not to its other controllers.
        listed = any(names & host_names(cluster, host) for names in backups for host in cluster.copies)
        return "copy" if listed else asked
    if asked != "auto":
        return asked
    if cluster.snapshot.data.get("copies"):
        return "copy"
    if is_configless(cluster):
        return "configless"
    if cluster.host.get("filesystem", "").startswith(_NETWORK_FILESYSTEMS):
        return "shared"
    return "shared" if not backups and all(is_local(cluster, node) for node in cluster.nodes.values()) else None


def is_local(cluster: Cluster, node: Node) -> bool:
    return short(cluster.host["name"]) in _names(node) or node.address in LOOPBACK


def is_running(node: Node) -> bool:
    return node.state.isdisjoint(_NOT_RUNNING)


def controllers(cluster: Cluster) -> list[set[str]]:
    """Each SlurmctldHost, as the names and addresses that it goes by."""
    conf = cluster.conf
    keys = ("SlurmctldHost", "ControlMachine", "BackupController")
    found = []
    for setting in (setting for key in keys for setting in conf.all(key)):
        names, _, address = setting.value.rstrip(")").partition("(")
        found.append({short(name) for name in (*expand(names), address) if name})
    return found


def host_names(cluster: Cluster, host: str) -> set[str]:
    """An inventory host's name, and the one that it gives itself."""
    own = cluster.snapshot.data.get("copies", {}).get(host, {}).get("host", {}).get("name", host)
    return {short(host), short(own)}


def nodes_by_host(cluster: Cluster, nodes: Iterable[Node]) -> dict[str, list[Node]]:
    hosts = {name: host for host in cluster.snapshot.data.get("copies", {}) for name in host_names(cluster, host)}
    served: dict[str, list[Node]] = {}
    for node in nodes:
        for host in {hosts[name] for name in _names(node) if name in hosts}:
            served.setdefault(host, []).append(node)
    return served


def _names(node: Node) -> set[str]:
    return {short(node.name), short(node.hostname), short(node.address)}
