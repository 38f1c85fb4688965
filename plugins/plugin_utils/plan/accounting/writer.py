"""The commands for a batch of associations, each scoped to this cluster and to exactly those associations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ...cluster.accounts import ACCOUNT, accounts, blank_account, keys, memberships, users
from ...cluster.associations import ASSOCIATION, ROOT, AssociationKey, association_key
from ...cluster.model import Cluster
from ...cluster.record import Record
from ..model import Phase, Step
from ..sacctmgr import LOAD_ABOVE, Assignments, assignments, grouped, load, load_line, naming, sacctmgr
from ..transition import Transition

# On an association that exists, a load file leaves these as they are, or only adds to them.
_UNLOADABLE = ("QOS=", "DefaultQOS=", "MinPrioThresh=", "Parent=")


class Writer:
    def __init__(self, transition: Transition) -> None:
        self.before, self.after = transition.before, transition.after
        self.scope = naming("cluster", [self.before.name])

    @cached_property
    def _known(self) -> set[AssociationKey]:
        return {*self.before.derive(keys).values(), *self.after.derive(keys).values()}

    @cached_property
    def _accounts_of(self) -> dict[str, list[str]]:
        return memberships(self._known)

    def add(self, phase: Phase, records: Mapping[str, Record]) -> list[Step]:
        """Accounts must come after their parents, and users after accounts."""
        values = {association_key(name): self._initial(name, record) for name, record in records.items()}
        parents = {key: key.account if key.user else records[key.name].text("parent") for key in values}
        alike = grouped(((parents[k], bool(k.user), k.partition, own), k) for k, own in values.items())
        steps = []
        for (parent, are_users, partition, own), batch in alike:
            where = [naming("name", (key.user or key.account for key in batch)), self.scope]
            where += [naming("account" if are_users else "parent", [parent])]
            where += [naming("partition", [partition])] if partition else []
            steps.append(sacctmgr(phase, _subjects(batch), "add", "user" if are_users else "account", *where, *own))
        bulk = self._load(phase, values, parents) if len(steps) > LOAD_ABOVE else None
        return [bulk] if bulk else steps

    def modify(self, phase: Phase, updates: Mapping[str, Assignments]) -> Iterator[Step]:
        alike = grouped((values, association_key(name)) for name, values in updates.items() if values)
        for values, batch in alike:
            for selected, entity, where in self._select(batch):
                alone = self._without_users(values) if entity == "account" else ()
                yield sacctmgr(phase, _subjects(selected), "modify", entity, "where", *where, *alone, "set", *values)

    def _without_users(self, values: Assignments) -> tuple[str, ...]:
        """Old sacctmgr wants an account's new default QOS granted to all that it selects, even users with their own."""
        sets_default = any(value.startswith("DefaultQOS=") for value in values)
        return ("user=",) if sets_default and not self.before.can("slurmdbd_checks_default_qos") else ()

    def modify_many(self, phase: Phase, updates: Mapping[str, Assignments], tree: Mapping[str, Record]) -> list[Step]:
        """A load file would move an account that it lists under another parent, so `tree` is how they stand by then."""
        steps = list(self.modify(phase, updates))
        if len(steps) <= LOAD_ABOVE:
            return steps
        # A load file's change to a plain association reaches the user's partition associations too.
        barred = {ROOT, *(key._replace(partition="").name for key in self._known if key.partition)}
        rest = {n: own for n, own in updates.items() if n in barred or any(v.startswith(_UNLOADABLE) for v in own)}
        values = {association_key(name): own for name, own in updates.items() if own and name not in rest}
        parents = {key: key.account if key.user else tree[key.name].text("parent") for key in values}
        bulk = self._load(phase, values, parents) if values else None
        return [bulk, *self.modify(phase, rest)] if bulk else steps

    def delete(self, phase: Phase, names: Iterable[str]) -> Iterator[Step]:
        for _, batch in grouped((None, association_key(name)) for name in names):
            for selected, entity, where in self._select(batch):
                yield sacctmgr(phase, _subjects(selected), "delete", entity, "where", *where)

    def dismiss(self, phase: Phase, leaving: Mapping[str, list[str]]) -> Iterator[Step]:
        """Takes users off this cluster. Slurm parts with a default association only along with all the others."""
        for _, batch in grouped((None, user) for user in leaving):
            subjects = [f"association {name}" for user in batch for name in leaving[user]]
            yield sacctmgr(phase, subjects, "delete", "user", "where", naming("name", batch), self.scope)

    def _select(self, batch: Sequence[AssociationKey]) -> Iterator[tuple[list[AssociationKey], str, list[str]]]:
        for (are_users, partition), alike in grouped(((bool(key.user), key.partition), key) for key in batch):
            if not are_users:
                yield alike, "account", [naming("name", (key.account for key in alike)), self.scope]
                continue
            # An empty partition selects the plain association; leaving it out would select them all.
            exactly = naming("partition", [partition]) if partition else "partition="
            parts = [alike] if self._is_product(alike) else [part for _, part in grouped((k.account, k) for k in alike)]
            for part in parts:
                who = [naming("name", (key.user for key in part)), naming("account", (key.account for key in part))]
                yield part, "user", [*who, exactly, self.scope]

    def _is_product(self, batch: Sequence[AssociationKey]) -> bool:
        """Whether naming all of their users and all of their accounts selects no other association."""
        named, partition = {key.account for key in batch}, batch[0].partition
        pairs = {(account, key.user, partition) for key in batch for account in self._accounts_of[key.user]}
        return {pair for pair in pairs if pair[0] in named and pair in self._known} == set(batch)

    def _initial(self, name: str, record: Record) -> Assignments:
        key = association_key(name)
        values = assignments(ASSOCIATION, ASSOCIATION.defaults, record.with_values({"parent": None}))
        if not key.user and key.account not in self.before.derive(accounts):
            blank = blank_account(key.account, record.text("parent"))
            details = self.after.derive(accounts).get(key.account, blank)
            return values + assignments(ACCOUNT, blank, as_created(blank, details))
        # For a user that the database knows, a load file's DefaultAccount would apply to every cluster.
        if key.user and key.user not in self.before.derive(users):
            default = self.after.derive(users).get(key.user, Record()).text("default_account")
            return (*values, f"DefaultAccount={default}") if default == key.account else values
        return values

    def _load(
        self, phase: Phase, values: Mapping[AssociationKey, Assignments], parents: Mapping[AssociationKey, str]
    ) -> Step | None:
        lines, parent = [load_line("Cluster", self.before.name)], None
        for key, own in values.items():
            if parents[key] != parent:
                parent = parents[key]
                lines.append(load_line("Parent", parent))
            partition = [f"Partition={key.partition}"] if key.partition else []
            lines.append(load_line("User" if key.user else "Account", key.user or key.account, [*partition, *own]))
        return load(phase, _subjects(values), lines, self.before)


def set_default_accounts(cluster: Cluster, defaults: Mapping[str, str]) -> Iterator[Step]:
    for account, names in grouped((account, user) for user, account in defaults.items()):
        where = naming("name", names), naming("cluster", [cluster.name])
        words = ("modify", "user", "where", *where, "set", naming("DefaultAccount", [account]))
        yield sacctmgr(Phase.ACCOUNT_DETAILS, [f"user {name}" for name in names], *words)


def as_created(blank: Record, details: Record) -> Record:
    """As much of a new account's details as adding it can set."""
    return blank.with_values({name: details[name] for name in blank if name in details})


def _subjects(batch: Iterable[AssociationKey]) -> list[str]:
    return [f"association {key.name}" for key in batch]
