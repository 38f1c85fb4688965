"""A reconfigure makes each slurmd read its gres.conf, which HASH_VAL doesn't cover. A mismatch drains the node."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.conf import SlurmConf, parse_gres
from ...cluster.gres.agreement import disagreements
from ...cluster.gres.hardware import own_files
from ...cluster.hostlist import compress, expand
from ...cluster.hosts import is_running
from ..gres.changes import retyping_of
from ..kind import kind_of
from ..model import Change, Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk]:
    before, conf = transition.before, transition.after.conf
    if not transition.reconfigures or transition.undoing or not before.can("reconfigure_restarts"):
        return
    own = before.derive(own_files)
    planned = {name: change for change in transition.of_kind("gres") for name in expand(change.name)}
    found: dict[tuple[str | None, str, str], list[str]] = {}
    for name, entry in conf.nodes.items():
        node, change = before.nodes.get(name), planned.get(name)
        # Where some hosts have copies, the controller's gres.conf says nothing of a host that wasn't reached.
        if (
            not node
            or not is_running(node)
            or (own and name not in own)
            or ("INVALID_REG" in node.state and not change)
        ):
            continue
        gres = (_edited(own[name], change, name) if name in own else conf).gres
        lines, autodetect = gres.lines_for(name), gres.autodetect(name) is not None
        faults = () if gres.is_broken else disagreements(parse_gres(entry.value("Gres")), lines, autodetect=autodetect)
        if fault := next((fault for fault in faults if fault.fatal), None):
            flag = None if change else "activate_disk_edits"
            found.setdefault((flag, change.subject if change else "", f"{fault.cause}. {fault.fix}"), []).append(name)
        elif (
            change and autodetect and not any(line.name == "gpu" and line.files for line in lines) and _is_guess(change)
        ):
            found.setdefault(("drain_nodes", change.subject, _GUESS), []).append(name)
    for (flag, subject, cause), names in found.items():
        yield Risk(flag, transition.blame(subject), f"After the reconfigure, on {compress(names)} {cause}", nodes=names)


_GUESS = (
    "AutoDetect must find the new type within the GPUs' own name, which only `slurmd -G` there shows. "
    "If it doesn't, Slurm drains the nodes, and the change is undone."
)


def _edited(copy: SlurmConf, change: Change | None, name: str) -> SlurmConf:
    return kind_of("gres").edit_copy(copy, change, [name]) if change else copy


def _is_guess(change: Change) -> bool:
    """Part of a type that was detected is detected too."""
    retyping = retyping_of(change)
    return retyping.adds_type or any(new and new.lower() not in old.lower() for old, new in retyping.lost.items())
