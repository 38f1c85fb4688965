"""Disagreement about GPUs between slurm.conf, gres.conf, the registered nodes, and what names their types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..cluster.conf import Entry, Location, SlurmConf, parse_gres
from ..cluster.gres.agreement import Disagreement, disagreements
from ..cluster.gres.hardware import central_files_apply, counts, gpu_types, node_subject, own_files, show_counts
from ..cluster.model import Cluster
from ..cluster.nodes import Node
from ..cluster.snapshot import UnavailableError
from .model import Finding, Rule

_RESUME = "Then run `scontrol reconfigure`, and resume the node: Slurm leaves it drained."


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
            yield _unchecked(f"cluster {cluster.name}", f"{what}: {error}")


def _unchecked(subject: str, what: str) -> Finding:
    return replace(RULE.finding(subject, f"Not checked, {what}.", severity="note"), status="unchecked")


def _syntax(cluster: Cluster) -> Iterator[Finding]:
    central = cluster.conf.gres
    holders = {problem: "" for problem in central.problems}
    for host, copy in cluster.copies.items():
        holders = {problem: f" on {host}" for problem in copy.gres.problems} | holders
    for problem, host in holders.items():
        yield RULE.finding(
            f"file {problem.location}{host}",
            f"{problem.message[0].upper()}{problem.message[1:]}. A reconfigure hides this, but slurmd won't start.",
            "Correct the line.",
            at=problem.location,
            severity="warning" if problem.kind == "unknown-key" else None,
        )
    if unread := cluster.snapshot.data["unreadable"].get(central.path):
        raise UnavailableError(f"can't read {central.path}: {unread}")


def _nodes(cluster: Cluster) -> Iterator[Finding]:
    conf, own = cluster.conf, cluster.derive(own_files)
    live = {} if cluster.offline else cluster.nodes
    groups: dict[tuple[bool, str, str], tuple[Location, list[str]]] = {}
    judge = _Judge(cluster)
    for name, entry in conf.nodes.items():
        node = live.get(name)
        found = judge.files(entry, own.get(name)) or (judge.registration(entry, node) if node else [])
        for fatal, cause, fix, line in found:
            message = f"{'In its own copy of the files, ' if name in own and line else ''}{cause}."
            if node and _drained_for_gres(node) and fatal and "Slurm's reason" not in cause:
                message += f" That is why it is drained; Slurm's reason, {node.reason!r}, is only the effect."
                fix = f"{fix} {_RESUME}"
            groups.setdefault((fatal, message, fix), (line.location if line else entry.location, []))[1].append(name)
    for (fatal, message, fix), (location, names) in groups.items():
        yield RULE.finding(node_subject(names), message, fix, at=location, severity="error" if fatal else "warning")
    if not cluster.offline:
        return
    if with_gpus := [name for name, entry in conf.nodes.items() if counts(parse_gres(entry.value("Gres")))]:
        what = "what the nodes registered" if conf.gres.exists else "their gres.conf, which isn't beside slurm.conf"
        yield _unchecked(node_subject(with_gpus), f"{what}: this audit is offline")


class _Judge:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._conf = cluster, cluster.conf
        self._known = set((self._conf.value("GresTypes") or "").split(","))
        self._central = central_files_apply(cluster) or (cluster.offline and self._conf.gres.exists)

    def files(self, entry: Entry, own: SlurmConf | None) -> list[Disagreement]:
        defined = parse_gres(entry.value("Gres"))
        if unknown := next((gres.name for gres in defined if gres.name not in self._known), None):
            cause = f"Gres= has {unknown}, but GresTypes doesn't, so Slurm ignores it"
            return [Disagreement(True, cause, f"Add {unknown} to GresTypes.")]
        if own:
            theirs = parse_gres(own.nodes[entry.name].value("Gres")) if entry.name in own.nodes else []
            if counts(theirs) != counts(defined):
                cause = f"Its own slurm.conf has {show_counts(counts(theirs))}, and the controller's {show_counts(counts(defined))}"
                return [Disagreement(True, cause, "Give the node the controller's slurm.conf.")]
        gres = (own or self._conf).gres
        lines, autodetect = gres.lines_for(entry.name), gres.autodetect(entry.name) is not None
        if gres.problems or not (lines or autodetect or own or self._central):
            return []  # reported by its line; or the node has a gres.conf of its own, which its registration vouches for
        return list(disagreements(defined, lines, autodetect=autodetect))

    def registration(self, entry: Entry, node: Node) -> list[Disagreement]:
        wanted, registered = counts(parse_gres(entry.value("Gres"))), counts(node.gres)
        if _drained_for_gres(node):
            return [self._drained(node, show_counts(wanted))]
        if wanted == registered:
            return []
        cause = f"slurm.conf has {show_counts(wanted)}, but the controller has {show_counts(registered)} registered"
        fix = "Don't reconfigure under its GPU jobs, which a new type or count kills. Restore Gres=, and use gres.types."
        return [Disagreement(True, cause, fix)]

    def _drained(self, node: Node, wanted: str) -> Disagreement:
        reason = f"Slurm's reason is {node.reason!r}"
        if "INVALID_REG" not in node.state:
            cause = f"It now registers {wanted} as it should, but stays drained from an earlier mismatch. {reason}"
            return Disagreement(False, cause, f"scontrol update NodeName={node.name} State=RESUME")
        own = self._cluster.derive(own_files).get(node.name)
        if (own or self._conf).gres.autodetect(node.name):
            cause = f"AutoDetect found too few GPUs for {wanted}: a type must be part of the detected name. {reason}"
            return Disagreement(True, cause, f"Compare the type with `slurmd -G` on the node. {_RESUME}")
        cause = "its slurmd still runs older files" if own or self._central else "its own gres.conf must differ"
        fix = "Check `slurmd -G` there, or add the node to the inventory group slurm_config_hosts."
        return Disagreement(True, f"The files seen agree on {wanted}, so {cause}. {reason}", f"{fix} {_RESUME}")


def _drained_for_gres(node: Node) -> bool:
    return "DRAIN" in node.state and node.reason.startswith("gres/")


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
    return {f"gres/gpu:{kind.lower()}" for kind in cluster.derive(gpu_types)}


RULE = Rule(
    id="gres-mismatch",
    area="GRES",
    severity="error",
    summary="slurm.conf, a node's gres.conf, what the node registered, the tracked TRES or a cap disagree about GPUs.",
    wrong="`Gres=gpu:h100:8` in slurm.conf, and `Name=gpu File=/dev/nvidia[0-7]` in gres.conf",
    right="`Name=gpu Type=h100 File=/dev/nvidia[0-7]`",
    check=check,
)
