"""Clusters made of records, for shapes that are too many or too large to record."""

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf.gres_spec import parse_gres
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.nodes import Node
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.partitions import PARTITION
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.record import Record
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot

SETTINGS = {
    "accountingstoragetype": "accounting_storage/slurmdbd",
    "accountingstorageenforce": "limits,qos",
    "accountingstoragetres": "gres/gpu",
}


def gpus(amount):
    return {"gres/gpu": amount}


def made_up(qos, associations, partitions=None, nodes=None, **settings):
    """`nodes` gives each one's Gres. The account `a` and root are there anyway."""
    nodes = nodes or {"g1": "gpu:8", "g2": "gpu:8"}
    cluster = Cluster(
        Snapshot({"host": {"uid": 0}, "taken_at": 0, "reads": {}, "files": {}, "conf": "", "unreadable": {}})
    )
    associations = {"root": {"qos": ["normal"]}, "a": {"parent": "root"}} | associations
    vars(cluster).update(
        _live_settings=SETTINGS | {key.lower(): value for key, value in settings.items()},
        qos={name: Record(values) for name, values in ({"normal": {}} | qos).items()},
        associations={name: Record(values) for name, values in associations.items()},
        partitions={
            name: PARTITION.defaults.with_values({"nodes": list(nodes), **values})
            for name, values in (partitions or {"gpu": {}}).items()
        },
        nodes={
            name: Node(name, name, name, 32, 1, 2, 256000, tuple(parse_gres(gres)), frozenset(), 1)
            for name, gres in nodes.items()
        },
    )
    return cluster
