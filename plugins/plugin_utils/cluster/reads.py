"""Every Slurm command that a snapshot can hold."""

from __future__ import annotations

from . import associations, jobs, nodes, partitions, qos, reservations, settings, usage
from .gres import requests

ALL_READS = tuple(
    read
    for module in (settings, partitions, nodes, reservations, jobs, qos, associations, usage, requests)
    for read in module.READS
)
USUAL_READS = tuple(read for read in ALL_READS if not read.on_demand)
