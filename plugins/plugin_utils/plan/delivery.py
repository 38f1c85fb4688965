"""Gets changed files to every host that needs them, or says why the run can't go ahead."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.wire import digest
from ..cluster.conf import SlurmConf
from ..cluster.hostlist import compress
from ..cluster.hosts import LOOPBACK, controllers, host_names, is_configless, is_local, is_running, nodes_by_host, short
from ..cluster.model import Cluster
from ..cluster.nodes import defined_nodes
from ..prose import some
from .draft import Draft
from .file_edits import FileEdit, edits_between
from .kind import kind_of
from .kinds.config import valued
from .model import Change, Hold, Risk

SUBJECT = "config delivery"


def copy_edits(draft: Draft, changes: Sequence[Change], restore: Mapping[str, Mapping[str, str]]) -> list[FileEdit]:
    """slurm.conf and its Includes are copied; a host's own gres.conf gets `changes` made in it."""
    cluster = draft.cluster
    served = nodes_by_host(cluster, defined_nodes(cluster.conf).values())
    edits = []
    for host, copy in _own_copies(cluster).items():
        texts = {**copy.files, **_copied_texts(draft, copy), **restore.get(host, {})}
        conf = copy.with_files(texts)
        for change in changes:
            conf = kind_of(change.kind).edit_copy(conf, change, [node.name for node in served.get(host, ())])
        edits += edits_between(host, cluster.disk_copies[host], conf)
    return edits


def propose_catching_up(draft: Draft) -> None:
    """A host that an earlier run couldn't reach still has a version that we wrote, or replaced."""
    cluster = draft.cluster
    ours = _our_versions(cluster)
    for host, copy in _own_copies(cluster).items() if ours and not draft.edits_files else ():
        behind = {
            digest(copy.files[path]) for path, text in _copied_texts(draft, copy).items() if copy.files[path] != text
        }
        if behind and behind <= ours and not cluster.has_unapplied_edits:
            draft.propose(Change("copy", host, valued("outdated"), valued("current"), why="An earlier run missed it."))


def delivery_faults(
    draft: Draft, method: str | None, subjects: Sequence[str], *, undoing: bool
) -> Iterator[Risk | Hold]:
    cluster = draft.cluster
    if method is None:
        yield Hold(
            SUBJECT,
            "refused",
            "Can't tell how the config files reach the nodes.",
            "Set slurmward_config_delivery to configless, shared or patch; "
            "or, for copy, put the nodes in the inventory group slurm_config_hosts.",
        )
        return
    if method == "configless" and not is_configless(cluster):
        yield Hold(
            SUBJECT, "refused", "SlurmctldParameters lacks enable_configless, so the nodes wouldn't get the files."
        )
    if method != "shared":
        yield from _missed_controllers(cluster)
    if method == "copy":
        yield from _differing_copies(draft, subjects, undoing)
        yield from _unreached(cluster, undoing)


def _our_versions(cluster: Cluster) -> set[str]:
    """The digests of the texts that the Slurm host's files have had in our runs."""
    return set((cluster.journal or {}).get("known", ()))


def _own_copies(cluster: Cluster) -> dict[str, SlurmConf]:
    """Not the Slurm host itself, nor a configless node's cache."""
    copies = cluster.snapshot.data.get("copies", {})
    return {
        host: copy
        for host, copy in cluster.copies.items()
        if "/conf-cache/" not in copies[host]["host"]["real_conf"]
        and copies[host]["host"]["name"] != cluster.host["name"]
    }


def _twin(path: str, conf: SlurmConf, copy: SlurmConf) -> str:
    folder = os.path.dirname(conf.path) + "/"
    return os.path.join(os.path.dirname(copy.path), path.removeprefix(folder))


def _copied_texts(draft: Draft, copy: SlurmConf) -> dict[str, str]:
    """The Slurm host's candidates for slurm.conf and its Includes. A host's gres.conf is its own, even if alike."""
    conf = draft.conf
    twins = {_twin(path, conf, copy): path for path in conf.used_files}
    return {twin: conf.files[path] for twin, path in twins.items() if twin in copy.files}


def _differing_copies(draft: Draft, subjects: Sequence[str], undoing: bool) -> Iterator[Risk | Hold]:
    cluster = draft.cluster
    ours = _our_versions(cluster).union((cluster.journal or {})["texts"] if undoing else ())
    differing = []
    for host, copy in _own_copies(cluster).items():
        for path in draft.conf.used_files:
            text = copy.files.get(_twin(path, draft.conf, copy))
            if text is None:
                yield Hold(SUBJECT, "refused", f"{host} doesn't read {path}.", "Give it the controller's files first.")
            elif text not in (cluster.conf.files.get(path), draft.conf.files[path]) and digest(text) not in ours:
                differing.append(host)
        for problem in copy.gres.problems:
            if problem.kind != "unknown-key":
                yield Risk(
                    None, subjects, f"On {host}, {problem.location}: {problem.message}. Its slurmd wouldn't restart."
                )
    if hosts := sorted(set(differing)):
        message = f"slurm.conf on {compress(hosts)} isn't the controller's, and would be replaced by it, with a backup."
        yield Risk("activate_disk_edits", subjects, message, nodes=hosts)


def _missed_controllers(cluster: Cluster) -> Iterator[Hold]:
    here = short(cluster.host["name"])
    named = controllers(cluster)
    reached = {here, *LOOPBACK}.union(*(host_names(cluster, host) for host in cluster.copies))
    if missed := [max(names, key=lambda name: name[0].isalpha()) for names in named if names.isdisjoint(reached)]:
        yield Hold(
            SUBJECT,
            "refused",
            f"The SlurmctldHost {some(missed)} wouldn't get the changed files.",
            "Put it in the group slurm_config_hosts, or set slurmward_config_delivery=shared for a shared folder.",
        )


def _unreached(cluster: Cluster, undoing: bool) -> Iterator[Hold]:
    """A host that can't be reached refuses the run, unless Slurm can't reach it either; a later run catches it up."""
    copies = cluster.snapshot.data.get("copies", {})
    nodes = defined_nodes(cluster.conf) if undoing else cluster.nodes
    served = nodes_by_host(cluster, nodes.values())
    for host, copy in copies.items():
        unreadable = not is_configless(cluster) and copy.get("unreadable", {}).get(copy.get("conf"))
        why = copy.get("unreachable") or unreadable
        if not why and host in served and host not in cluster.copies and not is_configless(cluster):
            why = f"its {copy['conf']} doesn't name the cluster {cluster.name}."
        if not why or (host not in served and cluster.snapshot.data.get("other_clusters")):
            continue
        if undoing or (host in served and not any(map(is_running, served[host]))):
            yield Hold(
                f"copy {host}", "waiting", f"{host} keeps its old files: {why}", "Run remediate once it is back."
            )
        else:
            fix = "Bring it back, or set its node DOWN in Slurm; a later run then catches it up."
            yield Hold(f"copy {host}", "refused", f"{host} can't get the changed files: {why}", fix)
    covered = {node.name for group in served.values() for node in group}
    if undoing or is_configless(cluster):
        return
    missing = [node for node in nodes.values() if node.name not in covered and not is_local(cluster, node)]
    fix = "Put them in the inventory group slurm_config_hosts."
    if running := [node.name for node in missing if is_running(node)]:
        yield Hold(SUBJECT, "refused", f"{compress(running)} wouldn't get the changed files.", fix)
    # A cloud node has no files until it is made.
    if away := [node.name for node in missing if not is_running(node) and node.state.isdisjoint(("CLOUD", "FUTURE"))]:
        yield Hold(f"copy {compress(away)}", "waiting", "These nodes are down, and keep their old files.", fix)
