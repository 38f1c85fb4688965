"""A user, whom Slurm makes with their first association and deletes with their last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...cluster.accounts import USER, database_flag, keys, memberships, users
from ...cluster.associations import DEFAULT_ACCOUNTS, USERS
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..accounting.writer import set_default_accounts
from ..kind import Kind
from ..model import Change, Phase, Step
from ..sacctmgr import grouped, naming, sacctmgr
from ..transition import Transition


class UserKind(Kind):
    table = USER
    reads = (USERS, DEFAULT_ACCOUNTS)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.derive(users).get(name)

    def is_at(self, cluster: Cluster, change: Change) -> bool:
        """For one who leaves this cluster, it is Slurm's choice whether the bare name stays in the database."""
        if change.before and "default_account" in change.before and "default_account" not in (change.after or ()):
            return "default_account" not in (self.current(cluster, change.name) or ())
        return super().is_at(cluster, change)

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        member_of = memberships(transition.after.derive(keys).values())
        defaults, levels = {}, []
        for change in changes:
            old, new = change.before or USER.defaults, change.after
            if new and new["admin_level"] != old["admin_level"]:
                levels.append((new.text("admin_level"), change.name))
            if new and change.before and new.get("default_account") not in (None, old.get("default_account")):
                # A newcomer's only account becomes their default by itself.
                by_itself = "default_account" not in old and len(member_of.get(change.name, ())) == 1
                if not by_itself or database_flag(transition.before, "AllowNoDefAcct"):
                    defaults[change.name] = new.text("default_account")
        yield from set_default_accounts(transition.before, defaults)
        for level, names in grouped(levels):
            words = ("modify", "user", "where", naming("name", names), "set", f"AdminLevel={level}")
            yield sacctmgr(Phase.ACCOUNT_DETAILS, [f"user {name}" for name in names], *words)


KIND = UserKind()
