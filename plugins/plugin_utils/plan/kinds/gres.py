"""The GPU types of some nodes, in slurm.conf and gres.conf. Its name is their host list."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...cluster.conf import SlurmConf, parse_gres
from ...cluster.gres.hardware import GPU_GRES, counts, holds_gpus, show_counts
from ...cluster.gres.retyping import drained_by_us
from ...cluster.hostlist import compress, expand
from ...cluster.hosts import is_running
from ...cluster.model import Cluster
from ...cluster.nodes import NODES, Node
from ...cluster.record import Record
from ...cluster.settings import CONFIG
from ..gres.changes import retyping_of
from ..gres.rollback import spared_jobs, undo_types
from ..kind import Kind
from ..model import Change, Phase, Step, assurance
from ..transition import Transition
from .gres_drain import drain_step, resume_step

if TYPE_CHECKING:
    from ..draft import Draft

_OPEN = r"^NodeName=.* State=(?!\S*(?:DRAIN|DOWN\b(?<!_DOWN)|FAIL|FUTURE))\S+ ThreadsPerCore="
_RACE = "A job started on a node, or someone resumed it, just as it was to get its new GPU type."


class GresKind(Kind):
    reads = (CONFIG, NODES)
    in_files = True

    def current(self, cluster: Cluster, name: str) -> Record:
        found = dict.fromkeys(show_counts(counts(node.gres)) for node in _answering(cluster, name))
        return Record(gres=" and ".join(found))

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        wanted = counts(parse_gres(retyping_of(change).after))
        return all(counts(node.gres) == wanted for node in _answering(cluster, change.name))

    def edit(self, conf: SlurmConf, change: Change) -> SlurmConf:
        names, retyping = expand(change.name), retyping_of(change)
        return retyping.in_gres_conf(conf.with_nodes(names, {"Gres": retyping.after}), names, list(conf.nodes))

    def edit_copy(self, conf: SlurmConf, change: Change, nodes: Sequence[str]) -> SlurmConf:
        return retyping_of(change).in_gres_conf(conf, expand(change.name), nodes or list(conf.nodes))

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        """A node is closed from before the last look at its jobs until its new type is in force."""
        for change in changes:
            subjects, retyping = [change.subject], retyping_of(change)
            nodes = list(filter(None, map(transition.before.nodes.get, expand(change.name))))
            closing = [node.name for node in nodes if retyping.lost and node.in_service]
            if closing:
                yield drain_step(Phase.PREPARE, subjects, closing)
            if nodes and retyping.lost:
                yield _last_look(transition, change, nodes)
            if reopening := closing + [node.name for node in nodes if drained_by_us(node)]:
                yield resume_step(subjects, reopening)

    def undo(self, draft: Draft, change: Change) -> None:
        undo_types(draft, change)


def _answering(cluster: Cluster, host_list: str) -> list[Node]:
    """A node that is away shows its old type until it registers again."""
    return [node for node in map(cluster.nodes.get, expand(host_list)) if node and is_running(node)]


def _last_look(transition: Transition, change: Change, nodes: Sequence[Node]) -> Step:
    names = compress(node.name for node in nodes)
    if transition.undoing and any(map(holds_gpus, nodes)):
        known = "|".join(map(re.escape, spared_jobs(transition.before, change) or ()))
        argv = ("squeue", "--all", "--noheader", f"--nodelist={names}", "--format=%i")
        return assurance(Phase.PREPARE, [change.subject], *argv, forbid=rf"^(?!(?:{known})$)\S+$", otherwise=_RACE)
    in_use = rf" GresUsed=(?:\S*,)?(?:{'|'.join(GPU_GRES)}):(?:[^:, ]+:)?[1-9]\d*[KM]?[(, ]"
    return assurance(Phase.PREPARE, [change.subject], *NODES.argv, names, forbid=f"{in_use}|{_OPEN}", otherwise=_RACE)


KIND = GresKind()
