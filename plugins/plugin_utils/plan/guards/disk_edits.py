"""A reconfigure activates whatever is on disk, whoever put it there."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.divergence import changed_settings, live_only
from ...cluster.settings import CONFIG, same_loosely
from ...prose import some
from ..model import Precondition, Risk
from ..transition import Transition

# Changing one of these under a running controller loses jobs or state, or cuts it off from its nodes.
# Each has the values that it can have when the file leaves it out.
_FATAL_TO_CHANGE = {
    "AccountingStorageType": ("",),
    "AuthType": ("munge",),
    "ClusterName": (),
    "CredType": ("munge", "slurm"),
    "InactiveLimit": ("0",),
    "JobAcctGatherType": ("",),
    "OverTimeLimit": ("0",),
    "ProctrackType": ("cgroup",),
    "SelectType": ("cons_tres", "linear"),
    "SelectTypeParameters": ("cr_core_memory", "cr_core", ""),
    "SlurmctldPort": ("6817",),
    "SlurmdPort": ("6818",),
    "SlurmdSpoolDir": ("/var/spool/slurmd",),
    "SlurmdUser": ("root",),
    "SlurmUser": ("root",),
    "StateSaveLocation": ("/var/spool",),
    "SwitchType": ("",),
    "TaskPlugin": ("",),
}


def check(transition: Transition) -> Iterator[Risk | Precondition]:
    if not transition.reconfigures:
        return
    before, conf = transition.before, transition.after.conf
    yield Precondition("The running config", CONFIG, r"^HASH_VAL += \w+")
    if not before.has_unapplied_edits:
        return
    differences = [*changed_settings(before, before.conf), *live_only(before, before.conf)]
    seen = f" Among them: {some(differences, separator='; ')}." if differences else ""
    yield Risk(
        "activate_disk_edits",
        transition.blame(),
        f"{conf.path} or a file that it includes was edited after the last reconfigure (HASH_VAL differs), "
        f"and reconfiguring would activate those edits.{seen}",
    )
    for key, defaults in _FATAL_TO_CHANGE.items():
        live, in_file = before.setting(key) or "", conf.value(key)
        if not any(same_loosely(text, live) for text in (defaults if in_file is None else [in_file])):
            yield _fatal(transition, key, live, in_file)
    live_types, file_types = (
        set((text or "").split(",")) for text in (before.setting("GresTypes"), conf.value("GresTypes"))
    )
    if live_types - file_types - {""}:
        yield _fatal(transition, "GresTypes", before.setting("GresTypes"), conf.value("GresTypes"))
    hosts = [setting.value for setting in conf.all("SlurmctldHost")]
    if hosts and not _same_controller(before.setting("SlurmctldHost[0]") or "", hosts[0]):
        yield _fatal(transition, "SlurmctldHost", before.setting("SlurmctldHost[0]"), hosts[0])


def _same_controller(live: str, in_file: str) -> bool:
    """Slurm puts the host's own name in place of localhost, and prints an address only if it isn't the name."""
    (live_name, live_address), (name, address) = map(_name_and_address, (live, in_file))
    return name in (live_name, "localhost") and address == live_address


def _name_and_address(host: str) -> tuple[str, str]:
    name, _, address = host.lower().partition(",")[0].rstrip(")").partition("(")
    return name, address or name


def _fatal(transition: Transition, key: str, live: str | None, in_file: str | None) -> Risk:
    return Risk(
        None,
        transition.blame(),
        f"An edit on disk changes {key} from {live or 'unset'} to {in_file or 'unset'}, which can lose running jobs. "
        "Take the edit back, or apply it by hand in a maintenance window.",
    )
