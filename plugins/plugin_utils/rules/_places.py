"""Where slurm.conf says something. A finding about the live cluster stands even if the files can't be read."""

from __future__ import annotations

from contextlib import suppress

from ..cluster.conf import Location
from ..cluster.model import Cluster
from ..cluster.snapshot import UnavailableError


def where(cluster: Cluster, key: str) -> Location | None:
    with suppress(UnavailableError):
        if setting := cluster.conf.get(key):
            return setting.location
    return None


def where_partition(cluster: Cluster, name: str) -> Location | None:
    with suppress(UnavailableError):
        if entry := cluster.conf.partitions.get(name):
            return entry.location
    return None
