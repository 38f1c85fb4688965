"""Every playbook and module, over each connection and at each size, against ping."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median

from .bench import UNCHANGED, Bench, audit
from .control import Control, Run
from .figures import Figure, medians
from .site import Site
from .workload import Json, numbered

MODULE_OF_SECTION = {
    "qos": "qos",
    "accounts": "account",
    "partitions": "partition",
    "reservations": "reservation",
    "backfill": "backfill",
    "config": "config",
    "gres": "gres",
}
POOL = {"short": {"nodes": "g02", "gpus_per_node": 2, "max_time": "30m"}}
_PING_EVERY = 8


def every_lab(bench: Bench) -> Iterator[Figure]:
    """Every playbook and module at lab size."""
    return _every(bench, bench.lab)


def every_large(bench: Bench) -> Iterator[Figure]:
    """Every playbook and module at L."""
    return _every(bench, bench.large)


def _every(bench: Bench, site: Site) -> Iterator[Figure]:
    for control in (site.ssh, site.local):
        ping, runs = control.ping(), _runs(site, control)
        ping()
        turns = [
            turn
            for place, (name, run) in enumerate(runs.items())
            for turn in [("ping", ping)] * (place % _PING_EVERY == 0) + [(name, run)]
        ]
        times = medians(bench.rounds(1), *(run for _, run in turns))
        named = [(name, seconds) for (name, _), seconds in zip(turns, times, strict=True)]
        floor = median(seconds for name, seconds in named if name == "ping")
        for name, seconds in named:
            if name != "ping":
                yield Figure(name, seconds, floor, column=f"{site.size.name}, {control.name}")


def _runs(site: Site, control: Control) -> dict[str, Run]:
    """In an order that leaves the cluster as it was: each change is followed by its undoing."""
    policy = site.workload.policy()
    path, first = control.write(policy), numbered("q", 0)
    one_more = control.write({"qos": {first: {"priority": policy["qos"][first]["priority"] + 1}}})

    def module(name: str, expected: str = UNCHANGED, **arguments: object) -> Run:
        task: Json = {f"slurmward.policy.{name}": arguments}
        return control.task(task).printing(expected)

    changed = "changed=1 "
    return {
        "audit.yml": audit(control, policy),
        "audit.yml with reports": audit(control, policy, report_dir=str(control.folder / "reports")),
        "remediate.yml, no change": control.playbook("remediate", policy=path).printing(UNCHANGED),
        "remediate.yml, 1 change": control.playbook("remediate", policy=[path, one_more]).printing(changed),
        "rollback.yml": control.playbook("rollback").printing(changed),
        "pending.yml": control.playbook("pending"),
        "export.yml": control.playbook("export", export_path=str(control.folder / "export.yml")),
        "prove.yml": control.playbook("prove", canary_user="alice", canary_wait=10),
        "audit": module("audit", policy=path, fail_on="never"),
        "remediate, no change": module("remediate", policy=path),
        "pending_info": module("pending_info"),
        "cluster_info": module("cluster_info"),
        **{f"{name}, no change": module(name, **{key: policy[key]}) for key, name in MODULE_OF_SECTION.items()},
        "short_pool, new": module("short_pool", changed, short_pools=POOL),
        "rollback": module("rollback", changed),
    }
