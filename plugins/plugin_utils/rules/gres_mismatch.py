"""Disagreement about GPUs between slurm.conf, gres.conf, the registered nodes, and what names their types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..cluster.conf import Location, Problem
from ..cluster.gpus import gpu_tres
from ..cluster.gres.diagnosis import Diagnosis
from ..cluster.gres.hardware import gpu_types, node_subject
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from ..cluster.snapshot import UnavailableError
from ._unchecked import unchecked
from .model import Finding, Rule, Severity


def check(cluster: Cluster) -> Iterator[Finding]:
    parts: tuple[tuple[str, Callable[[Cluster], Iterator[Finding]]], ...] = (
        ("gres.conf", _syntax),
        ("the nodes' files", _nodes),
        ("the tracked types", _named_in_settings),
        ("the types that caps name", _named_in_caps),
    )
    for what, part in parts:
        try:
            yield from part(cluster)
        except UnavailableError as error:
            yield unchecked(RULE, f"cluster {cluster.name}", f"{what}, as {error}")


def _syntax(cluster: Cluster) -> Iterator[Finding]:
    """The controller's own gres.conf is restart-would-fail's to judge."""
    central = cluster.conf.gres
    hosts: dict[Problem, list[str]] = {}
    for host, copy in cluster.copies.items():
        for problem in copy.gres.problems:
            hosts.setdefault(problem, []).append(host)
    for problem, names in hosts.items():
        message = f"{problem.location}: {problem.message}. A reconfigure hides this, but slurmd won't start again."
        severity: Severity = "warning" if problem.kind == "unknown-key" else "error"
        yield RULE.finding(
            f"host {compress(names)}", message, "Correct the line.", at=problem.location, severity=severity
        )
    if unread := cluster.snapshot.data["unreadable"].get(central.path):
        raise UnavailableError(f"can't read {central.path}: {unread}")


def _nodes(cluster: Cluster) -> Iterator[Finding]:
    conf, diagnosis = cluster.conf, Diagnosis(cluster)
    groups: dict[tuple[bool, str, str], tuple[Location, list[str]]] = {}
    for name, entry in conf.nodes.items():
        for fatal, cause, fix, line in diagnosis.of(entry):
            groups.setdefault((fatal, cause, fix), ((line or entry).location, []))[1].append(name)
    for (fatal, cause, fix), (location, names) in groups.items():
        yield RULE.finding(node_subject(names), f"{cause}.", fix, at=location, severity="error" if fatal else "warning")
    if cluster.offline and (with_gpus := [name for name, node in cluster.nodes.items() if node.gpus()]):
        what = "what the nodes registered" if conf.gres.exists else "their gres.conf, which isn't beside slurm.conf"
        yield unchecked(RULE, node_subject(with_gpus), f"{what}, as this audit is offline")


def _named_in_settings(cluster: Cluster) -> Iterator[Finding]:
    real = _real_types(cluster)
    weights = {f"partition {name}": entry.get("TRESBillingWeights") for name, entry in cluster.conf.partitions.items()}
    settings = {f"config {key}": cluster.conf.get(key) for key in ("AccountingStorageTRES", "PriorityWeightTRES")}
    for subject, setting in (settings | weights).items():
        named = set(re.findall(r"gres/gpu:[^=,\s]+", setting.value.lower())) if setting else set()
        if setting and named - real and (real - named or not real):
            yield RULE.finding(
                subject,
                f"{setting.key} names {', '.join(sorted(named - real))}, which no node has"
                + (f", and not {', '.join(sorted(real - named))}." if real else "."),
                "Name the types that the nodes have.",
                at=setting.location,
                severity="warning",
            )


def _named_in_caps(cluster: Cluster) -> Iterator[Finding]:
    if not cluster.has_database:
        return
    real = _real_types(cluster)
    for kind, records in (("qos", cluster.qos), ("association", cluster.associations)):
        for name, record in records.items():
            for field, amounts in record.items():
                # A cap that was carried over to a new name leaves the old one behind, harmlessly.
                stale = [tres for tres in amounts if tres.startswith("gres/gpu:")] if isinstance(amounts, dict) else []
                if stale and real.isdisjoint(stale):
                    yield RULE.finding(
                        f"{kind} {name}",
                        f"{field} limits {', '.join(stale)}, which no node has, so that limit stops nobody.",
                        f"Put it on {' or '.join(sorted({*real, 'gres/gpu'}))}.",
                        severity="warning",
                    )


def _real_types(cluster: Cluster) -> set[str]:
    return set(map(gpu_tres, cluster.derive(gpu_types)))


RULE = Rule(
    id="gres-mismatch",
    area="GRES",
    severity="error",
    summary="slurm.conf, a node's gres.conf, what the node registered, the tracked TRES or a cap disagree about GPUs.",
    wrong="`Gres=gpu:h100:8` in slurm.conf, and `Name=gpu File=/dev/nvidia[0-7]` in gres.conf",
    right="`Name=gpu Type=h100 File=/dev/nvidia[0-7]`",
    check=check,
)
