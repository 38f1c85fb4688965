"""An account itself, which all clusters of a database share. Its first association makes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...cluster.accounts import ACCOUNT, accounts, blank_account
from ...cluster.associations import ACCOUNTS, ASSOCIATIONS, DESCRIPTIONS, ORGANIZATIONS, PARENTS
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..accounting.writer import as_created
from ..kind import Kind
from ..model import Change, Phase, Step
from ..sacctmgr import assignments, grouped, naming, sacctmgr
from ..transition import Transition


class AccountKind(Kind):
    table = ACCOUNT
    reads = (ASSOCIATIONS, PARENTS, ACCOUNTS, DESCRIPTIONS, ORGANIZATIONS)

    def current(self, cluster: Cluster, name: str) -> Record | None:
        return cluster.derive(accounts).get(name)

    def steps(self, changes: Sequence[Change], transition: Transition) -> Iterator[Step]:
        final = {change.name: change.after for change in changes if change.after is not None}
        start = {c.name: _start(c, c.after, transition.after) for c in changes if c.after is not None}
        texts = ((assignments(ACCOUNT, _texts(start[name]), _texts(new)), name) for name, new in final.items())
        for values, names in grouped(pair for pair in texts if pair[0]):
            where = naming("name", names)
            yield sacctmgr(Phase.ACCOUNT_DETAILS, _subjects(names), "modify", "account", "where", where, "set", *values)
        yield from _coordinators("delete", start, final)
        yield from _coordinators("add", final, start)
        for _, names in grouped((None, change.name) for change in changes if change.after is None):
            yield sacctmgr(Phase.DELETE_ACCOUNTS, _subjects(names), "delete", "account", "where", naming("name", names))


def _start(change: Change, new: Record, after: Cluster) -> Record:
    if change.before is not None:
        return change.before
    return as_created(blank_account(change.name, after.associations.get(change.name, Record()).text("parent")), new)


def _texts(record: Record) -> Record:
    return record.with_values({"coordinators": None})


def _coordinators(verb: str, having: Mapping[str, Record], lacking: Mapping[str, Record]) -> Iterator[Step]:
    extra = {
        n: set(record.words("coordinators")) - set(lacking[n].words("coordinators")) for n, record in having.items()
    }
    for people, names in grouped((tuple(sorted(people)), name) for name, people in extra.items() if people):
        whom = naming("account", names), naming("names", people)
        yield sacctmgr(Phase.ACCOUNT_DETAILS, _subjects(names), verb, "coordinator", *whom)


def _subjects(names: list[str]) -> list[str]:
    return [f"account {name}" for name in names]


KIND = AccountKind()
