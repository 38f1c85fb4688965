"""slurm.conf's cluster-wide settings: what the controller runs, and which are safe to change under it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .fields import Field, Table
from .record import Value
from .snapshot import Read
from .units import ascii_lower
from .values import Choice, Count, Memory, Switch, Time, ValueType, Words, tres_name

CONFIG = Read("config", ("scontrol", "show", "config"), masked=True)
DATABASE_CONFIG = Read("database_config", ("sacctmgr", "show", "config"), masked=True, on_demand=True)
BACKFILL_STATISTICS = Read("sdiag", ("sdiag",))
READS = (CONFIG, DATABASE_CONFIG, BACKFILL_STATISTICS)

ALWAYS_TRACKED = frozenset({"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"})
TRACKED_WITH_GPUS = frozenset({"gres/gpumem", "gres/gpuutil"})
_IMPLIED = {
    "all": ("associations", "limits", "qos", "safe", "wckeys"),
    "safe": ("associations", "limits"),
    "limits": ("associations",),
    "qos": ("associations",),
    "wckeys": ("associations",),
    "nojobs": ("nosteps",),
}
_ENFORCE_WORD = Choice(("associations", *_IMPLIED, "nosteps"), (("1", "associations"), ("2", "limits")))


@dataclass(frozen=True)
class Enforcement(Words):
    item: ValueType = _ENFORCE_WORD

    def collect(self, items: Iterable[Value]) -> list[str] | None:
        words = {str(item) for item in items if item}
        return sorted(words.union(*(_IMPLIED.get(word, ()) for word in words)) - {"all"}) or None


class _TresName(ValueType):
    def parse(self, text: str) -> str:
        return tres_name(text)

    def read(self, text: str) -> str:
        return ascii_lower(text)


@dataclass(frozen=True)
class TrackedTres(Words):
    """Leaves out what Slurm adds by itself."""

    item: ValueType = _TresName()  # noqa: RUF009

    def collect(self, items: Iterable[Value]) -> list[str] | None:
        return sorted({str(item) for item in items} - ALWAYS_TRACKED - TRACKED_WITH_GPUS) or None


def _key(keyword: str, value_type: ValueType, default: Value = None) -> Field:
    return Field(keyword, keyword, value_type, default=default)


_SECONDS = Time(unit=1, step=1, clock=False, highest=65533)
_ENFORCE_SYNONYMS = (
    *((word, "ANY") for word in ("yes", "true", "up", "1")),
    *((word, "NO") for word in ("false", "down", "0")),
)
_WEIGHTS = ("Age", "Assoc", "FairShare", "JobSize", "Partition", "QOS")

# A reconfigure applies these without harm to running jobs, given the guards. Any other key is only audited.
SAFE_KEYS = Table(
    _key("AccountingStorageEnforce", Enforcement()),
    _key("AccountingStorageTRES", TrackedTres()),
    _key("EnforcePartLimits", Choice(("NO", "ANY", "ALL"), _ENFORCE_SYNONYMS), "NO"),
    _key("DefCpuPerGPU", Count(lowest=1)),
    _key("DefMemPerCPU", Memory()),
    _key("DefMemPerGPU", Memory()),
    _key("DefMemPerNode", Memory()),
    _key("MaxMemPerCPU", Memory()),
    _key("MaxMemPerNode", Memory()),
    _key("MaxArraySize", Count(highest=4000001), 1001),
    _key("MaxStepCount", Count(lowest=1), 40000),
    _key("MinJobAge", Time(unit=1, step=1, clock=False, lowest=2), 300),
    _key("KillWait", _SECONDS, 30),
    _key("CompleteWait", _SECONDS, 0),
    _key("JobRequeue", Count(highest=1), 1),
    _key("ReturnToService", Count(highest=2), 0),
    _key("PriorityDecayHalfLife", Time(lowest=60), 7 * 86400),
    _key("PriorityMaxAge", Time(), 7 * 86400),
    _key("PriorityFavorSmall", Switch(), False),
    *(_key(f"PriorityWeight{factor}", Count(), 0) for factor in _WEIGHTS),
)
EXCLUSIVE_KEYS = (("DefMemPerCPU", "DefMemPerNode"), ("MaxMemPerCPU", "MaxMemPerNode"))


def is_idle_priority_key(key: str, priority_type: str | None) -> bool:
    """Under priority/basic these do nothing, and scontrol leaves them out."""
    return key.startswith("Priority") and key in SAFE_KEYS.fields and priority_type == "priority/basic"


def same_loosely(one: str, other: str) -> bool:
    """Compares the values of any other key, allowing for how `scontrol show config` respells them."""
    return _loosely(one) == _loosely(other)


def _loosely(text: str) -> set[str]:
    words = set()
    for item in text.split(","):
        word = re.sub(r"(?<=\d) (sec|min|usec|percent|nodes/min)$|\(\d+\)$", "", item.strip())
        word = word if word.startswith("/") else word.lower().rpartition("/")[2]
        words.add({"true": "1", "yes": "1", "false": "0", "no": "0", "infinite": "unlimited"}.get(word, word))
    return words - {"", "none"}


def parse_config(output: str) -> dict[str, str]:
    """Lower-case key to text, for the keys that are set. Plugins' sections follow the main one and don't win."""
    pairs = re.findall(r"^(\w[\w\[\]]*) *= ?(.*?) *$", output, re.MULTILINE)
    first = {key.lower(): text for key, text in reversed(pairs)}
    settings = {key: text for key, text in first.items() if text not in ("", "(null)", "(null type)")}
    return settings | job_defaults(settings.get("jobdefaults", ""))


def job_defaults(text: str) -> dict[str, str]:
    """scontrol prints DefCpuPerGPU and DefMemPerGPU only inside JobDefaults."""
    return {key.lower(): value for key, value in re.findall(r"(\w+)=(\d+)", text)}
