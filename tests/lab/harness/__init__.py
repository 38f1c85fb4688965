"""Drives a lab cluster from tests. See tests/lab/README.md."""

from tools.lab.cluster import HOSTS, NODES
from tools.lab.podman import ROOT, LabError

from .ansible import Run
from .lab import Lab

__all__ = ["HOSTS", "NODES", "ROOT", "Lab", "LabError", "Run"]
