"""The other clusters of the same slurmdbd, which share its QOS."""

from __future__ import annotations

import re

from ...module_utils.wire import Json
from .accounts import other_clusters
from .model import Cluster
from .snapshot import Read, Snapshot


class _Through(Snapshot):
    """Asks another cluster's controller with this host's clients."""

    def __init__(self, own: Snapshot, name: str) -> None:
        super().__init__(own.data)
        self._own, self._name = own, name

    def result(self, read: Read) -> Json:
        if read.daemon == "slurmdbd":
            return self._own.result(read)
        # The form of the command that suits these clients.
        program, *words = self.data["reads"].get(read.name, {}).get("argv", read.argv)
        argv = (program, f"--clusters={self._name}", *words)
        result = self._own.result(Read(f"{read.name} of {self._name}", argv, on_demand=True, masked=read.masked))
        return {**result, "out": re.sub(r"\ACLUSTER: .*\n", "", result["out"])}


def neighbours(cluster: Cluster) -> dict[str, Cluster]:
    """Only what their daemons say holds: the files are still this cluster's."""
    return {name: Cluster(_Through(cluster.snapshot, name)) for name in other_clusters(cluster)}


def has_running_jobs(cluster: Cluster, name: str) -> bool:
    """By slurmdbd's word, for a cluster whose controller doesn't answer."""
    argv = ("sacct", f"--clusters={name}", "--allusers", "--allocations", "--noheader", "--state=RUNNING,SUSPENDED")
    read = Read(f"running jobs of {name}", (*argv, "--format=JobID"), private="jobs", on_demand=True)
    return bool(cluster.output(read).strip())
