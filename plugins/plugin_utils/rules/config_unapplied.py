"""Edits on disk that the controller doesn't run."""

from __future__ import annotations

from collections.abc import Iterator

from ..cluster.divergence import changed_settings, live_only
from ..cluster.model import Cluster
from ..cluster.settings import CONFIG
from ..prose import some
from .model import Finding, Rule


def check(cluster: Cluster) -> Iterator[Finding]:
    cluster.result(CONFIG)
    subject = f"file {cluster.disk.path}"
    if cluster.has_unapplied_edits:
        differences = [*changed_settings(cluster, cluster.conf), *live_only(cluster, cluster.conf)]
        seen = f" Among them: {some(differences, separator='; ')}." if differences else ""
        yield RULE.finding(
            subject,
            "It, or a file that it includes, was edited after the last reconfigure (HASH_VAL differs). "
            f"The next reconfigure or restart activates those edits.{seen}",
            "Review the edits, then take them back or run `scontrol reconfigure`.",
        )
    elif cluster.conf is not cluster.disk:
        message = "A remediation was interrupted after it wrote the config files, and before it activated them."
        yield RULE.finding(subject, message, "Run remediate to finish it, or rollback to undo it.")


RULE = Rule(
    id="config-unapplied",
    area="Config",
    severity="warning",
    summary="slurm.conf on disk isn't what the controller runs. Even a changed comment counts.",
    wrong="`scontrol show config` says `HASH_VAL = Different`.",
    right="`HASH_VAL = Match`",
    check=check,
)
