"""A node's CPUs as slurmctld works them out. Inferred from its parser."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import SlurmConf
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.nodes import defined_nodes


@pytest.mark.parametrize(
    ("line", "cpus", "sockets"),
    [
        ("CPUs=64", 64, 64),
        ("CPUs=64 CoresPerSocket=16 ThreadsPerCore=2", 64, 2),
        ("CPUs=60 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2", 64, 2),
        ("Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 CoreSpecCount=2", 60, 2),
        ("CPUs=32 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 CoreSpecCount=2", 30, 2),
    ],
)
def test_cpus_and_sockets(line, cpus, sockets):
    node = defined_nodes(SlurmConf({"/slurm.conf": f"NodeName=n {line}\n"}, "/slurm.conf"))["n"]
    assert (node.cpus, node.sockets) == (cpus, sockets)
