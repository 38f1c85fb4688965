"""The `accounts` section."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import cast

from ...cluster.accounts import ACCOUNT, USER
from ...cluster.associations import ASSOCIATION, ROOT
from ...cluster.fields import Field, Table
from ...cluster.record import Value
from ...cluster.units import ascii_lower
from ...cluster.values import Name, Switch, Words
from ..document import Key, Node, Pairs, entries, make_key
from ..objects import Declared, Wants, is_absent, is_pattern, split_fields
from ..wants import Amendment, Exact, parse_value, parse_want

# An account also takes `users`, and a user `partitions`: each maps names to settings, or to `absent`.
ACCOUNT_ENTRY = Table(*ACCOUNT, *ASSOCIATION)
PARTITION_ENTRY = Table(*(setting for setting in ASSOCIATION if setting.name != "parent"))
USER_ENTRY = Table(
    *USER,
    Field("partitions_only", "", Switch(), "The user has no association here but those for `partitions`."),
    *PARTITION_ENTRY,
)
_USER_LIST = Field("users", "", Words(Name(lower=False)))


@dataclass(frozen=True)
class Entry(Declared):
    """An account, a user in it, or a partition of that user. `wants` are those of its association."""

    shared: Wants = field(default_factory=dict)  # of the account or the user itself
    members: dict[str, Entry] = field(default_factory=dict)  # an account's users, or a user's partitions
    members_alone: bool = False  # an account has no other users; a user has no plain association

    @cached_property
    def named(self) -> dict[str, Entry]:
        return {name: member for name, member in self.members.items() if not is_pattern(name)}

    @cached_property
    def _patterns(self) -> dict[str, Entry]:
        return {name: member for name, member in self.members.items() if name not in self.named}

    def about(self, name: str) -> list[Entry]:
        """The member of this name, and the patterns that match it."""
        own = [self.named[name]] if name in self.named else []
        return own + [member for pattern, member in self._patterns.items() if fnmatchcase(name, pattern)]


@dataclass(frozen=True)
class _QosAmendment(Amendment):
    """As with `sacctmgr set qos+=x`: it edits a list of the association's own, or is stored beside an inherited one."""

    def resolve(self, current: Value) -> Value:
        words = cast("list[str]", current or [])
        if all(word[0] in "+-" for word in words):
            kept = {word for word in words if word[1:] not in self.add | self.remove}
            return sorted(kept | {f"+{name}" for name in self.add} | {f"-{name}" for name in self.remove})
        if amended := super().resolve(current):
            return amended
        raise self.key.error("this would empty the list, and an empty list inherits the parent's: list what stays")


def parse(section: Key, node: Node) -> dict[str, Entry]:
    return {name: _account(name, *item) for name, item in entries(section, node, _name).items()}


def _name(key: Key) -> str:
    if not is_pattern(key):
        parse_value(Name(), key, key)
    if "/" in key:
        raise key.error("a name here can't hold a slash; to nest accounts, give the lower one a `parent`")
    return ascii_lower(key)


def _account(name: str, key: Key, node: Node) -> Entry:
    if _is_absent(key, node):
        return Entry(key, {}, absent=True)
    items = split_fields(ACCOUNT_ENTRY, key, node, ["users"])
    listed = items.pop("users", (key, None))
    entry = _entry(key, items, ACCOUNT_ENTRY, ACCOUNT)
    parent = entry.wants.get("parent")
    if parent and name == ROOT:
        raise parent.key.error("root is the top of the tree, and has no parent")
    if parent and parent.resolve(None) is None:
        raise parent.key.error("every account has a parent: name one, such as root")
    if isinstance(listed[1], Pairs) or listed[1] is None:
        return replace(entry, members={name: _user(*item) for name, item in entries(*listed, _name).items()})
    return _with_user_list(entry, *listed)


def _with_user_list(account: Entry, key: Key, node: Node) -> Entry:
    """Like any list, it is exact unless its items have signs."""
    if isinstance(node, str) and node.strip().lower() == "absent":
        raise key.error("for an account with no users, write []")
    want = parse_want(_USER_LIST, key, node)
    names = cast("list[str]", want.resolve(None) or [])
    gone = sorted(want.remove) if isinstance(want, Amendment) else []
    keys = {name: make_key(name, key.path, key.line, key.layer) for name in names + gone}
    members = {_name(user): Entry(user, {}, absent=name in gone) for name, user in keys.items()}
    return replace(account, members=members, members_alone=isinstance(want, Exact))


def _user(key: Key, node: Node) -> Entry:
    if _is_absent(key, node):
        return Entry(key, {}, absent=True)
    if node is None:
        return Entry(key, {})
    items = split_fields(USER_ENTRY, key, node, ["partitions"])
    partitions = entries(*items.pop("partitions", (key, None)), _name)
    alone = items.pop("partitions_only", None)
    entry = _entry(key, items, USER_ENTRY, USER)
    default = entry.shared.get("default_account")
    if default and default.resolve(None) is None:
        raise default.key.error("every user has a default account: name one")
    if not partitions and not alone:
        return entry
    members = {name: _partition(*item) for name, item in partitions.items()}
    if not (alone and alone[1] is not None and parse_value(Switch(), *alone)):
        return replace(entry, members=members)
    if is_pattern(key) or all(member.absent or is_pattern(name) for name, member in members.items()):
        raise alone[0].error("this needs a named user with a named partition under `partitions`")
    for want in entry.wants.values():
        raise want.key.error("with partitions_only there is no association to hold this: set it for each partition")
    return replace(entry, members=members, members_alone=True)


def _partition(key: Key, node: Node) -> Entry:
    if _is_absent(key, node):
        return Entry(key, {}, absent=True)
    return _entry(key, split_fields(PARTITION_ENTRY, key, node), PARTITION_ENTRY, Table())


def _entry(key: Key, items: dict[str, tuple[Key, Node]], table: Table, shared: Table) -> Entry:
    wants = {name: parse_want(table[name], *item) for name, item in items.items()}
    if isinstance(qos := wants.get("qos"), Amendment):
        wants["qos"] = _QosAmendment(qos.key, qos.type, qos.add, qos.remove)
    return Entry(key, wants, shared={name: wants.pop(name) for name in shared.fields if name in wants})


def _is_absent(key: Key, node: Node) -> bool:
    absent = is_absent(key, node)
    if absent and is_pattern(key):
        raise key.error("a pattern can't be absent: name each one, or use the `prune` section")
    return absent
