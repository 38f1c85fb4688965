"""A reconfigure makes each slurmd read its gres.conf, which HASH_VAL doesn't cover. A mismatch drains the node."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.conf import Entry, GresConf
from ...cluster.gres.agreement import Agreement
from ...cluster.gres.diagnosis import speaks_of
from ...cluster.gres.hardware import counts, own_files
from ...cluster.hostlist import compress, expand
from ...cluster.hosts import is_configless, is_running
from ..gres.changes import retyping_of
from ..model import Change, Risk
from ..transition import Transition

_GUESS = (
    "AutoDetect must find the new type within the GPUs' own name, which only `slurmd -G` there shows. "
    "If it doesn't, Slurm drains the nodes, and the change is undone."
)


def check(transition: Transition) -> Iterator[Risk]:
    if not transition.reconfigures or transition.undoing or not transition.before.can("reconfigure_restarts"):
        return
    yield from _dynamic_nodes(transition)
    agreement = Agreement()
    found: dict[tuple[str | None, str, str], list[str]] = {}
    for entry, gres, change in _registering(transition):
        if fault := next((fault for fault in agreement.faults(entry, gres) if fault.fatal), None):
            flag, subject = (None, change.subject) if change else ("activate_disk_edits", "")
            found.setdefault((flag, subject, f"{fault.cause}. {fault.fix}"), []).append(entry.name)
        elif change and _is_guess(change, gres, entry.name):
            found.setdefault(("drain_nodes", change.subject, _GUESS), []).append(entry.name)
    for (flag, subject, cause), names in found.items():
        yield Risk(flag, transition.blame(subject), f"On {compress(names)}, {cause}", nodes=names)


def _dynamic_nodes(transition: Transition) -> Iterator[Risk]:
    """They have their Gres= from slurmd's command line, which no edit of ours follows."""
    before, after = transition.before, transition.after
    names = [
        name
        for name, node in before.nodes.items()
        if node.dynamic
        and node.gpus()
        and name not in before.derive(own_files)
        and counts(before.conf.gres.lines_for(name)) != counts(after.conf.gres.lines_for(name))
    ]
    if names:
        message = (
            f"The dynamic nodes {compress(names)} rely on a line of gres.conf that would change, and Slurm would drain "
            "them. First give each line a NodeName."
        )
        yield Risk(None, transition.blame(), message, nodes=names)


def _registering(transition: Transition) -> Iterator[tuple[Entry, GresConf, Change | None]]:
    """Each node that should register as valid, with the gres.conf that it will read."""
    before, conf = transition.before, transition.after.conf
    own, central = before.derive(own_files), is_configless(transition.after)
    planned = {name: change for change in transition.of_kind("gres") for name in expand(change.name)}
    for name, entry in conf.nodes.items():
        node, change = before.nodes.get(name), planned.get(name)
        if not node or not is_running(node) or ("INVALID_REG" in node.state and not change):
            continue
        if name in own:
            copy = retyping_of(change).in_gres_conf(own[name], [name], [name]) if change else own[name]
            yield entry, copy.gres, change
        # Where some hosts have their own files, the controller's says nothing of one that wasn't reached.
        elif not own and (change or central or speaks_of(conf.gres, name)):
            yield entry, conf.gres, change


def _is_guess(change: Change, gres: GresConf, node: str) -> bool:
    """A GPU with a File needn't be detected, and part of a type that was detected is detected too."""
    if not gres.autodetect(node) or any(line.name == "gpu" and line.files for line in gres.lines_for(node)):
        return False
    retyping = retyping_of(change)
    return retyping.adds_type or any(new and new.lower() not in old.lower() for old, new in retyping.lost.items())
