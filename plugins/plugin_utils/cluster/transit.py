"""Files that a run wrote and, being interrupted, never activated."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.wire import Json, digest
from .conf import SlurmConf


def running_files(disk: SlurmConf, journal: Json | None, hash_matches: bool | None) -> Mapping[str, str]:
    """The texts that the controller still runs, where the journal accounts for every difference from the disk."""
    in_transit = (journal or {}).get("in_transit")
    if not journal or not in_transit:
        return disk.files
    # It lists every file, so that someone else's edit to an untouched one isn't taken for part of the run.
    if any(digest(disk.files.get(path, "")) not in versions for path, versions in in_transit.items()):
        return disk.files
    written = {path: versions[0] for path, versions in in_transit.items() if digest(disk.files[path]) != versions[0]}
    if hash_matches and not written.keys().isdisjoint(disk.used_files):
        return disk.files  # the reconfigure did happen
    return {**disk.files, **{path: journal["texts"][version] for path, version in written.items()}}
