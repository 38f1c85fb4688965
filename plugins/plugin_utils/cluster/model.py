"""The typed view of a cluster. Each part is parsed when first asked for, and raises UnavailableError if unseen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar, cast

from ...module_utils.wire import Json
from .associations import parse_associations
from .conf import SlurmConf
from .hostlist import expand
from .jobs import JOBS, Job, parse_jobs
from .nodes import NODES, Node, defined_nodes, parse_nodes
from .partitions import PARTITIONS, defined_partitions, parse_partitions
from .qos import parse_qos
from .record import Record, Value
from .reservations import RESERVATIONS, parse_reservations
from .scheduler import effective_parameters
from .settings import ALWAYS_TRACKED, CONFIG, DATABASE_CONFIG, SAFE_KEYS, TRACKED_WITH_GPUS, parse_config
from .snapshot import Read, Snapshot, UnavailableError
from .transit import as_running, is_in_transit
from .versions import CAPABILITIES, NEWEST, Version, parse_version

T = TypeVar("T")


class Cluster:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.offline: bool = snapshot.data.get("offline", False)
        self.host: Json = snapshot.data["host"]
        self.now = int(snapshot.data["taken_at"])  # on the Slurm host's clock
        self._derived: dict[Callable[[Cluster], Any], Any] = {}

    def derive(self, view: Callable[[Cluster], T]) -> T:
        """`view(self)`, worked out once."""
        if view not in self._derived:
            self._derived[view] = view(self)
        return cast("T", self._derived[view])

    def objects(self, kind: str, parse: Callable[[Cluster], dict[str, Record]]) -> Mapping[str, Record]:
        """The objects of a kind that plans change by command. A projection lays its changes over them."""
        return self.derive(parse)

    def result(self, read: Read, *, even_if_partial: bool = False) -> Json:
        if read.daemon == "slurmdbd" and not self.offline and not self.has_database:
            raise UnavailableError("this cluster has no slurmdbd")
        if not even_if_partial and self.hides(read):
            raise UnavailableError(f"PrivateData hides {read.private} from {self.host['user']}: run with become (-b)")
        return self.snapshot.result(read)

    def output(self, read: Read) -> str:
        return cast("str", self.result(read)["out"])

    def hides(self, read: Read) -> bool:
        """Whether PrivateData shrinks this read, which Slurm does without a word."""
        if read.private is None or self.offline or self.privileged:
            return False
        config = self.snapshot.result(DATABASE_CONFIG if read.daemon == "slurmdbd" else CONFIG)["out"]
        return any(line.startswith("PrivateData") and read.private in line.lower() for line in config.split("\n"))

    @cached_property
    def privileged(self) -> bool:
        return not self.host["uid"] or (self.setting("SlurmUser") or "").startswith(f"{self.host['user']}(")

    # Config files

    @cached_property
    def disk(self) -> SlurmConf:
        """The files as they are on the Slurm host."""
        data = self.snapshot.data
        if data["conf"] not in data["files"]:
            raise UnavailableError(f"can't read {data['conf']}: {data['unreadable'].get(data['conf'])}")
        return self._parsed(data)

    @cached_property
    def conf(self) -> SlurmConf:
        """The files without what an interrupted run wrote and never activated."""
        return self._as_running(self.disk, "")

    @cached_property
    def copies(self) -> dict[str, SlurmConf]:
        """The same for other hosts."""
        return {host: self._as_running(disk, host) for host, disk in self.disk_copies.items()}

    @cached_property
    def in_transit(self) -> bool:
        return bool(self.journal) and is_in_transit(self.disk, self.journal, self.hash_matches)

    def _as_running(self, disk: SlurmConf, host: str) -> SlurmConf:
        return as_running(disk, self.journal, host) if self.journal and self.in_transit else disk

    @cached_property
    def disk_copies(self) -> dict[str, SlurmConf]:
        """Other hosts' own files, by inventory name, where the play reached them."""
        copies = self.snapshot.data.get("copies", {}).items()
        parsed = {host: self._parsed(copy) for host, copy in copies if copy.get("conf") in copy.get("files", ())}
        return {host: conf for host, conf in parsed.items() if (conf.value("ClusterName") or "").lower() == self.name}

    def _parsed(self, data: Json) -> SlurmConf:
        beside_parent = not self.can("includes_beside_slurm_conf")
        return SlurmConf(data["files"], data["conf"], offline=self.offline, includes_beside_parent=beside_parent)

    @property
    def journal(self) -> Json | None:
        return self.snapshot.data.get("journal")

    @cached_property
    def hash_matches(self) -> bool | None:
        """Whether the controller runs the slurm.conf on disk; None if it can't be asked."""
        with suppress(UnavailableError):
            return parse_config(self.snapshot.result(CONFIG)["out"]).get("hash_val") == "Match"
        return None

    @property
    def has_unapplied_edits(self) -> bool:
        """Whether someone else edited slurm.conf or its Includes since the last reconfigure."""
        ours_alone = self.conf is not self.disk and not (self.journal or {}).get("foreign_edits")
        return self.hash_matches is False and not ours_alone

    # Settings

    @cached_property
    def _live_settings(self) -> dict[str, str]:
        return parse_config(self.snapshot.result(CONFIG)["out"])

    @property
    def from_files(self) -> bool:
        """Whether settings, partitions and nodes are the files' and not a running controller's."""
        return self.offline

    def setting(self, key: str) -> str | None:
        """As text. None is unset; a running controller prints most defaults, and the files don't."""
        return self.conf.value(key) if self.from_files else self._live_settings.get(key.lower())

    def typed_setting(self, key: str) -> Value:
        return read_setting(key, self.setting(key))

    @cached_property
    def name(self) -> str:
        with suppress(UnavailableError):
            return (self.setting("ClusterName") or "cluster").lower()
        with suppress(UnavailableError):
            return (self.disk.value("ClusterName") or "cluster").lower()
        return "cluster"

    @cached_property
    def version(self) -> Version | None:
        with suppress(UnavailableError):
            return parse_version(self._live_settings.get("slurm_version", ""))
        return None

    def can(self, capability: str) -> bool:
        return (self.version or NEWEST) >= CAPABILITIES[capability]

    @cached_property
    def has_database(self) -> bool:
        try:
            storage = self.setting("AccountingStorageType")
        except UnavailableError:
            storage = self.disk.value("AccountingStorageType")
        return "slurmdbd" in (storage or "").lower()

    @cached_property
    def enforced(self) -> frozenset[str]:
        """AccountingStorageEnforce, with the words that it implies."""
        return frozenset(cast("list[str]", self.typed_setting("AccountingStorageEnforce") or []))

    @cached_property
    def tracked_tres(self) -> frozenset[str]:
        tracked = ALWAYS_TRACKED.union(cast("list[str]", self.typed_setting("AccountingStorageTRES") or []))
        return tracked | TRACKED_WITH_GPUS if "gres/gpu" in tracked else tracked

    @cached_property
    def scheduler(self) -> Record:
        """SchedulerParameters as the scheduler applies them, defaults included."""
        return effective_parameters(self.setting("SchedulerParameters"))

    # Objects

    @cached_property
    def partitions(self) -> Mapping[str, Record]:
        return defined_partitions(self.conf) if self.from_files else parse_partitions(self.output(PARTITIONS))

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        return defined_nodes(self.conf) if self.offline else parse_nodes(self.output(NODES))

    @cached_property
    def jobs(self) -> list[Job]:
        return parse_jobs(self.result(JOBS))

    @cached_property
    def qos(self) -> Mapping[str, Record]:
        return self.objects("qos", parse_qos)

    @cached_property
    def associations(self) -> Mapping[str, Record]:
        """This cluster's, by AssociationKey.name."""
        return self.objects("association", parse_associations)

    @cached_property
    def reservations(self) -> Mapping[str, Record]:
        return self.objects("reservation", _reservations)


def _reservations(cluster: Cluster) -> dict[str, Record]:
    def cores_of(hosts: str) -> int:
        # Old releases list a reservation's cores only once the controller has saved its state.
        with suppress(UnavailableError):
            if not cluster.can("reserved_cores_show_at_once"):
                nodes = filter(None, map(cluster.nodes.get, expand(hosts)))
                return sum(node.cpus // node.threads_per_core for node in nodes)
        return 0

    return parse_reservations(cluster.result(RESERVATIONS), cores_of)


def read_setting(key: str, text: str | None) -> Value:
    """The value of one of SAFE_KEYS; its default if it is unset or Slurm wouldn't take it."""
    field = SAFE_KEYS[key]
    with suppress(ValueError):
        value = field.type.read(text or "")
        if value is not None and not (value == 0 and "MemPer" in key):
            return value
    return field.default
