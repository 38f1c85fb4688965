"""Explanations for a terminal, and for a support ticket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils.wire import Json
from ..cluster.model import Cluster
from ..cluster.reservation_times import show_moment
from ..cluster.units import show_time
from ..cluster.versions import show_version
from ..prose import count, some

_ALL_BELOW = 60  # jobs; of a longer queue, each cause shows a few
_FEW = 3


def overview(cluster: Cluster, groups: Sequence[Json], entries: Sequence[Json]) -> Iterator[str]:
    by_id = {entry["id"]: entry for entry in entries}
    if len(groups) > 1:
        yield f"{'VERDICT':<12} {'CAUSE':<24} {'JOBS':>7} {'GPUS':>7}"
        yield from (f"{g['verdict']:<12} {g['cause']:<24} {g['jobs']:>7,} {g['gpus']:>7,}" for g in groups)
        yield ""
    for group in groups:
        sizes = f"{count(group['jobs'], 'job')}, {count(group['gpus'], 'GPU')}"
        yield f"{group['verdict'].upper()} {group['cause']}: {sizes}"
        shown = group["ids"] if len(entries) <= _ALL_BELOW else group["ids"][:_FEW]
        for entry in (by_id[name] for name in shown):
            about = ", ".join(filter(None, (entry["user"], entry["reason"])))
            yield f"  {entry['id']} ({about}): {entry['message']}"
            yield from (f"    {line}" for line in _next_steps(cluster, entry))
        if rest := group["ids"][len(shown) :]:
            yield f"  Also {some(rest, 10)}."
        yield ""


def started(entries: Sequence[Json]) -> Iterator[str]:
    for entry in entries[:_ALL_BELOW]:
        yield f"{entry['id']} ({entry['user']}, {entry['state']}): {entry['message']}"
        yield from [f"  Fix: {entry['fix']}"] * bool(entry["fix"])
    if len(entries) > _ALL_BELOW:
        yield f"Also {some((entry['id'] for entry in entries[_ALL_BELOW:]), 10)}."
    yield from [""] * bool(entries)


def ticket(cluster: Cluster, entry: Json) -> Iterator[str]:
    version = f" (Slurm {show_version(cluster.version)})" if cluster.version else ""
    yield f"Job {entry['id']} on {cluster.name}{version}, as of {show_moment(cluster, cluster.now)}"
    labels = {
        "Name": "name",
        "Comment": "comment",
        "User": "user",
        "Account": "account",
        "Partition": "partition",
        "QOS": "qos",
    }
    yield from (f"{label}: {entry[key][:200]}" for label, key in labels.items() if entry.get(key))
    if "verdict" in entry:
        yield f"State: pending for {show_time(entry['age'])}; Slurm's reason is {entry['reason']}"
        yield f"Verdict: {entry['verdict']} ({entry['cause']}). {entry['message']}"
        yield from _next_steps(cluster, entry)
    else:
        yield f"State: {entry['state']} after {entry['elapsed']} on {entry['nodes']}; exit code {entry['exit_code']}"
        yield f"Cause: {entry['message']}"
        yield from [f"Fix: {entry['fix']}"] * bool(entry["fix"])


def _next_steps(cluster: Cluster, entry: Json) -> Iterator[str]:
    if entry["start"]:
        yield f"Planned start: {show_moment(cluster, entry['start'])}"
    if entry["fix"]:
        label = "To start sooner" if entry["verdict"] == "waits" else "Fix"
        yield f"{label}{' (administrator)' * (entry['who'] == 'admin')}: {entry['fix']}"
    if entry["advice"]:
        yield entry["advice"]
    if entry["verdict"] != "waits":
        yield from (f"Or in the policy: {line}" for line in entry["policy"] if line not in entry["fix"])
    if entry["rule"]:
        yield f"See the audit rule {entry['rule']}."
