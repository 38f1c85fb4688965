"""Who is in the Unix groups that partitions name in AllowGroups. Slurm's commands don't say."""

from __future__ import annotations

import grp
import pwd
import re
import threading
from contextlib import suppress

from .wire import Json

_DEADLINE = 10  # seconds; a directory server may be slow or away


def group_members(reads: Json) -> dict[str, list[str]]:
    """Of the users with an association. A group that can't be looked up in time is left out."""
    lists = re.findall(r" AllowGroups=(\S+)", reads.get("partitions", {}).get("out", ""))
    groups = {name for names in lists for name in names.split(",")} - {"ALL"}
    associations = reads.get("associations")
    found: dict[str, list[str]] = {}
    if groups and associations and not associations["rc"]:
        column = associations["argv"][-1].split(",").index("User")
        users = {row.split("|")[column] for row in associations["out"].splitlines() if row.count("|") > column}
        lookup = threading.Thread(target=_look_up, args=(groups, users - {""}, found), daemon=True)
        lookup.start()
        lookup.join(_DEADLINE)
    return dict(found)


def _look_up(groups: set[str], users: set[str], found: dict[str, list[str]]) -> None:
    primary = {}
    for user in users:
        with suppress(KeyError):
            primary[user] = pwd.getpwnam(user).pw_gid
    for name in sorted(groups):
        with suppress(KeyError):
            group = grp.getgrnam(name)
            members = users.intersection(group.gr_mem).union(u for u, gid in primary.items() if gid == group.gr_gid)
            found[name] = sorted(members)
