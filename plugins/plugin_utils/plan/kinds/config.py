"""A cluster-wide key of slurm.conf."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from ...cluster.conf import SlurmConf
from ...cluster.model import Cluster, read_setting
from ...cluster.record import Record, Value
from ...cluster.settings import CONFIG, SAFE_KEYS
from ...cluster.values import Words
from ..kind import Kind
from ..model import Change

if TYPE_CHECKING:
    from ..draft import Draft


def valued(value: Value) -> Record:
    """The record of something that has just one value."""
    return Record().with_values({"value": value})


def needs_restart(cluster: Cluster, keyword: str) -> bool:
    return keyword == "AccountingStorageTRES" and not cluster.can("reconfigure_restarts")


def config_change(draft: Draft, keyword: str, wanted: Value) -> Change | None:
    """Both the controller and the file must have the value, or a restart would change it."""
    cluster, subject = draft.cluster, f"config {keyword}"
    live, in_file = cluster.typed_setting(keyword), read_setting(keyword, draft.conf.value(keyword))
    if needs_restart(cluster, keyword) and live != wanted:
        if not any(hold.subject == subject for hold in draft.holds):
            draft.wait(
                subject, "This Slurm reads the key only when slurmctld starts.", "Restart slurmctld, and run again."
            )
        if in_file == wanted:
            return None
    return Change("config", keyword, valued(live if live != wanted else in_file), valued(wanted))


class ConfigKind(Kind):
    reads = (CONFIG,)
    in_files = True

    def current(self, cluster: Cluster, name: str) -> Record:
        if needs_restart(cluster, name):
            return valued(read_setting(name, cluster.conf.value(name)))
        return valued(cluster.typed_setting(name))

    def edit(self, conf: SlurmConf, change: Change) -> SlurmConf:
        field, value = SAFE_KEYS[change.name], (change.after or Record()).get("value")
        text = conf.value(change.name)
        if read_setting(change.name, text) == value:
            return conf
        if value is not None and isinstance(field.type, Words):
            return conf.with_settings({change.name: _amended(field.type, text or "", cast("list[str]", value))})
        return conf.with_settings({change.name: None if value is None or change.cleared else field.type.write(value)})

    def show(self, name: str, record: Record) -> dict[str, Any]:
        return {"value": SAFE_KEYS[name].show(record.get("value"))}


def _amended(words: Words, text: str, wanted: list[str]) -> str:
    """Keeps the words that stay, as they are spelt, and appends the rest."""
    kept = [word for word in words.split(text) if set(words.read(word) or ()) <= set(wanted)]
    return ",".join(kept + [word for word in wanted if word not in (words.read(",".join(kept)) or ())])


KIND = ConfigKind()
