"""The true cause of a node's GRES trouble. Slurm's own reason is nearly always `count reported lower`."""

from __future__ import annotations

from collections.abc import Iterator

from ..conf import Entry, GresConf, SlurmConf, parse_gres
from ..hosts import is_configless, is_running
from ..model import Cluster
from ..nodes import Node
from .agreement import Agreement, Disagreement
from .hardware import counts, own_files, show_counts

_RESUME = "Then run `scontrol reconfigure`, and resume the node: Slurm leaves it drained."


def speaks_of(gres: GresConf, node: str) -> bool:
    """Where it doesn't, and Slurm doesn't hand the controller's file out, the node may have a gres.conf of its own."""
    return bool(gres.lines_for(node) or gres.autodetect(node))


class Diagnosis:
    def __init__(self, cluster: Cluster) -> None:
        self._conf, self._own = cluster.conf, cluster.derive(own_files)
        self._agreement = Agreement()
        self._live = {} if cluster.offline else cluster.nodes
        self._gres_types = set((self._conf.value("GresTypes") or "").split(","))
        self._central = is_configless(cluster) or (cluster.offline and self._conf.gres.exists)

    def of(self, entry: Entry) -> Iterator[Disagreement]:
        node, own = self._live.get(entry.name), self._own.get(entry.name)
        found = self._in_files(entry, own)
        for fault in found:
            cause = f"{fault.cause} (seen in the node's own files)" if own and fault.line else fault.cause
            if node and fault.fatal and _drained_for_gres(node):
                cause += f". That is why it is drained: Slurm's reason, {node.reason!r}, is only the effect"
                yield fault._replace(cause=cause, fix=f"{fault.fix} {_RESUME}")
            else:
                yield fault._replace(cause=cause)
        if node and not any(fault.fatal for fault in found):
            yield from self._in_registration(entry, node)

    def _in_files(self, entry: Entry, own: SlurmConf | None) -> list[Disagreement]:
        defined = parse_gres(entry.value("Gres"))
        if unknown := next((gres.name for gres in defined if gres.name not in self._gres_types), None):
            cause = f"Gres= has {unknown} but GresTypes doesn't, so Slurm ignores it"
            return [Disagreement(True, cause, f"Add {unknown} to GresTypes.")]
        if own and not own.has_same_text(self._conf) and entry.name in own.nodes:
            theirs, ours = counts(parse_gres(own.nodes[entry.name].value("Gres"))), counts(defined)
            if theirs != ours:
                cause = f"Its own slurm.conf has {show_counts(theirs)}, and the controller's {show_counts(ours)}"
                return [Disagreement(True, cause, "Give the node the controller's slurm.conf.")]
        gres = (own or self._conf).gres
        if own or self._central or speaks_of(gres, entry.name):
            return self._agreement.faults(entry, gres)
        return []

    def _in_registration(self, entry: Entry, node: Node) -> Iterator[Disagreement]:
        wanted, registered = counts(parse_gres(entry.value("Gres"))), counts(node.gres)
        if _drained_for_gres(node):
            yield self._drained(node, show_counts(wanted))
        elif wanted != registered and is_running(node):  # a node that is away keeps its last registration
            cause = f"slurm.conf has {show_counts(wanted)}, but the controller runs with {show_counts(registered)}"
            fix = "A reconfigure would kill its GPU jobs. Restore Gres=, and declare any new type under gres.types."
            yield Disagreement(True, cause, fix)

    def _drained(self, node: Node, wanted: str) -> Disagreement:
        reason = f"Slurm's reason is {node.reason!r}"
        if "INVALID_REG" not in node.state:
            cause = f"It now registers {wanted} as it should, but stays drained from an earlier mismatch. {reason}"
            return Disagreement(False, cause, "Resume it: `scontrol update NodeName=NAME State=RESUME`.")
        own = self._own.get(node.name)
        if (own or self._conf).gres.autodetect(node.name):
            cause = f"AutoDetect found too few GPUs for {wanted}: a type must be part of the detected name. {reason}"
            return Disagreement(True, cause, f"Compare the type with `slurmd -G` on the node. {_RESUME}")
        if own or self._central:
            cause = f"Its files agree on {wanted}, so slurmd still runs older ones, or a device is missing. {reason}"
            return Disagreement(True, cause, f"Check `slurmd -G` on the node. {_RESUME}")
        cause = f"The controller's files are in order, so the node's own gres.conf doesn't give {wanted}. {reason}"
        fix = "Check `slurmd -G` on the node, or add it to the inventory group slurm_config_hosts."
        return Disagreement(True, cause, f"{fix} {_RESUME}")


def _drained_for_gres(node: Node) -> bool:
    return "DRAIN" in node.state and node.reason.startswith("gres/")
