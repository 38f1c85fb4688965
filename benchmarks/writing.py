"""Rows that change a cluster. Each run must say that it made the changes, and Slurm must show them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from tools.lab.podman import LabError

from .bench import UNCHANGED, Bench
from .figures import Figure, Timed, medians, seconds_of
from .site import LOAD, Site
from .workload import LAB, LARGE, Json, Workload, numbered, partial_load_file, qos_settings

CHANGED = r"changed=1 "


def qos(bench: Bench) -> Iterator[Figure]:
    """200 QOS in one task, against a looped `command: sacctmgr`."""
    site = bench.lab
    workload = Workload(replace(LAB, qos=LARGE.qos), bench.seed)
    site.shell(LOAD, workload.load_file())
    turns = count(1)

    def ten_changes() -> float:
        turn = next(turns)
        changed = {
            name: {**fields, "priority": 10_000 * turn + place}
            for place, (name, fields) in enumerate(list(workload.qos.items())[-10:])
        }
        return site.ssh.task({"slurmward.policy.qos": {"qos": workload.qos | changed}}).printing(CHANGED)()

    commands = [f"{name} set {' '.join(qos_settings(fields))}" for name, fields in workload.qos.items()]
    loop = site.ssh.task({"ansible.builtin.command": "sacctmgr -i modify qos {{ item }}", "loop": commands})
    unchanged = site.ssh.task({"slurmward.policy.qos": {"qos": workload.qos}}).printing(UNCHANGED)
    # The loop takes a minute whatever it changes, so it runs once, between the two.
    (idle,) = medians(bench.rounds(3), unchanged)
    looped = loop()
    (busy,) = medians(bench.rounds(3), ten_changes)
    site.shell(f"sacctmgr -i delete qos {','.join(list(workload.qos)[LAB.qos :])}")
    site.disturb()
    yield Figure("200 QOS, nothing to change", idle, looped, "loop", times_faster=30)
    yield Figure("200 QOS, 10 changes", busy, looped, "loop", times_faster=20)


def few_changes(bench: Bench) -> Iterator[Figure]:
    """10 changes at L, against dumping the whole tree, loading it and dumping it again."""
    site, turns = bench.large, count()

    def bulk_tool() -> float:
        edits = site.workload.edits(10, next(turns))
        script = "".join(
            f"/^User - '{numbered('u', user)}'/s/MaxJobs=[0-9]*/MaxJobs={limit}/\n" for user, limit in edits.items()
        )
        dump = "sacctmgr dump lab file=tree.cfg"
        steps = f"cat >edits.sed; {dump}; sed -i -f edits.sed tree.cfg; sacctmgr -i load tree.cfg; {dump}"
        seconds = seconds_of(lambda: site.shell(steps, script))
        _require_limits(site, edits)
        return seconds

    site.disturb()
    ours, *floor = medians(bench.rounds(3), _edit_users(site, 10, turns), site.ssh.ping(), bulk_tool)
    yield Figure("10 changes at L", ours, sum(floor), "ping + dump, load, dump", at_most=0.5)


def many_changes(bench: Bench) -> Iterator[Figure]:
    """500 distinct association changes at L, against a bare load of them and one read."""
    site, turns = bench.large, count()

    def bare_load() -> float:
        edits = site.workload.edits(500, next(turns))
        seconds = _load_and_read(site, partial_load_file(edits))
        _require_limits(site, edits)
        return seconds

    site.disturb()
    ours, *floor = medians(bench.rounds(3), _edit_users(site, 500, turns), site.ssh.ping(), bare_load)
    yield Figure("500 distinct association changes", ours, sum(floor), "ping + load + read", at_most=1.5)


def from_empty(bench: Bench) -> Iterator[Figure]:
    """All of L's accounting into an empty database, against a bare load of it and one read."""
    site, workload = bench.lab, Workload(LARGE, bench.seed)
    work, text = _remediate(site, workload, workload.accounts()), workload.load_file()

    def on_empty(fill: Timed) -> Timed:
        def timed() -> float:
            site.empty()
            seconds = fill()
            if (users := int(site.shell("sacctmgr -nP show assoc format=user | grep -c ^u"))) != LARGE.users:
                raise LabError(f"Slurm shows {users} of the {LARGE.users} users.")
            return seconds

        return timed

    bare_load = on_empty(lambda: _load_and_read(site, text))
    ours, *floor = medians(bench.rounds(1), on_empty(work), site.ssh.ping(), bare_load)
    site.empty()
    yield Figure("All of L's accounting from empty", ours, sum(floor), "ping + load + read", at_most=1.5)


def _load_and_read(site: Site, text: str) -> float:
    return seconds_of(lambda: site.shell(f"{LOAD}; sacctmgr -nP show assoc woplimits >/dev/null", text))


def _remediate(site: Site, workload: Workload, accounts: Json) -> Timed:
    policy = site.ssh.write({"version": 1, "qos": workload.qos, "accounts": accounts})
    return site.ssh.playbook("remediate", policy=policy).printing(CHANGED)


def _edit_users(site: Site, number: int, turns: Iterator[int]) -> Timed:
    """The policy names the whole tree, as a site's would."""

    def timed() -> float:
        edits = site.workload.edits(number, next(turns))
        seconds = _remediate(site, site.workload, site.workload.accounts(edits))()
        _require_limits(site, edits)
        return seconds

    return timed


def _require_limits(site: Site, edits: dict[int, int]) -> None:
    shown = set(site.shell("sacctmgr -nP show assoc woplimits format=user,maxjobs").split())
    if missing := {f"{numbered('u', user)}|{limit}" for user, limit in edits.items()} - shown:
        raise LabError(f"Slurm doesn't show {len(missing)} of the limits, such as {min(missing)}.")
