"""Files that a run wrote and, being interrupted or under way, hasn't activated."""

from __future__ import annotations

from ...module_utils.wire import Json, digest
from .conf import SlurmConf


def is_in_transit(disk: SlurmConf, journal: Json | None, hash_matches: bool | None) -> bool:
    """Whether there are such files, and the journal accounts for every one on the Slurm host."""
    own = (journal or {}).get("in_transit", {}).get("")
    # It lists every file, so that someone else's edit to an untouched one isn't taken for part of the run.
    if not own or any(digest(disk.files.get(path, "")) not in versions for path, versions in own.items()):
        return False
    written = {path for path, versions in own.items() if digest(disk.files[path]) != versions[0]}
    return not hash_matches or written.isdisjoint(disk.used_files)  # or else the reconfigure did happen


def as_running(disk: SlurmConf, journal: Json, host: str) -> SlurmConf:
    """A host's files with the texts that Slurm still runs."""
    running = {
        path: journal["texts"][versions[0]]
        for path, versions in journal["in_transit"].get(host, {}).items()
        if digest(disk.files.get(path, "")) in versions[1:]
    }
    return disk.with_files({**disk.files, **running}) if running else disk
