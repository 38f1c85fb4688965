"""Rows that only read a live cluster."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, audit
from .control import HOST_FOLDER, Control, Run
from .figures import Figure, medians, seconds_of
from .site import Site
from .workload import Json

PEAK = Path(__file__).with_name("peak.py")
CLUSTERS = 20
# The least that any tool would have to ask, each in its quickest form. It owes nothing to the collection's own list.
BARE_READS = """
scontrol show config
scontrol -o show partition
scontrol -o show node
scontrol -o show reservation
squeue -h -O JobID,State,UserName,Account,QOS,Partition,TimeLimit,tres-alloc,Reason
sacctmgr -nP show qos
sacctmgr -nP show tres
sacctmgr -nP show account
sacctmgr -nP show user
sacctmgr -nP show assoc woplimits
"""


def _ways_in(site: Site) -> Iterator[tuple[str, Control, Json | None]]:
    yield "SSH", site.ssh, None
    yield "SSH, 2 config hosts too", site.ssh, site.ssh.with_config_hosts
    yield "local", site.local, None


def audit_lab(bench: Bench) -> Iterator[Figure]:
    """Audit at lab size, against ping."""
    site = bench.lab
    for way, control, inventory in _ways_in(site):
        ping, work = control.ping(inventory), audit(control, site.workload.policy(), inventory)
        ping()  # opens the connections
        ours, floor = medians(bench.rounds(5), work, ping)
        yield Figure(f"Audit, lab size ({way})", ours, floor, "ping", at_most=1.3)


def audit_large(bench: Bench) -> Iterator[Figure]:
    """Audit at L with a policy that names every object, against ping and the bare reads."""
    site = bench.large

    def reads() -> float:
        return seconds_of(lambda: site.shell(f"exec >/dev/null{BARE_READS}"))

    for way, control, inventory in _ways_in(site):
        ping, work = control.ping(inventory), audit(control, site.workload.policy(), inventory)
        ping()
        ours, *floor = medians(bench.rounds(3), work, ping, reads)
        yield Figure(f"Audit at L ({way})", ours, sum(floor), "ping + reads", at_most=1.5)


def memory(bench: Bench) -> Iterator[Figure]:
    """Peak memory of an audit at L, on each side."""
    site = bench.large
    site.shell(f"install -D /dev/stdin {HOST_FOLDER}/peak.py; rm -f /tmp/peak", PEAK.read_text())
    python = f'#!/bin/sh\nexec {HOST_FOLDER}/peak.py /tmp/peak /usr/bin/python3 "$@"\n'
    site.shell(f"install /dev/stdin {HOST_FOLDER}/python", python)
    work = audit(site.ssh, site.workload.policy(), ansible_python_interpreter=f"{HOST_FOLDER}/python")
    _, on_control = seconds_and_megabytes(work, bench.scratch)
    on_host = max(map(int, site.shell("cat /tmp/peak").split())) / 1024
    yield Figure("Audit at L, largest process on the control node", on_control, at_most=300, unit="MB")
    yield Figure("Audit at L, largest process on the Slurm host", on_host, at_most=100, unit="MB")


def seconds_and_megabytes(run: Run, scratch: Path) -> tuple[float, float]:
    record = scratch / "peak"
    seconds = run("python", str(PEAK), str(record))
    return seconds, int(record.read_text().split()[-1]) / 1024


def slurm_load(bench: Bench) -> Iterator[Figure]:
    """How many Slurm commands an audit runs at L, against lab size."""
    small, large = map(_commands_of_an_audit, (bench.lab, bench.large))
    yield Figure("Slurm commands of an audit at L", large, small, "at lab size", at_most=1, unit="")


def _commands_of_an_audit(site: Site) -> int:
    counter = '#!/bin/sh\necho >>/tmp/commands\nexec "/usr/bin/${0##*/}" "$@"\n'
    links = (
        f"for name in sacct sacctmgr scontrol sdiag sinfo sprio squeue sshare; do ln -sf count {HOST_FOLDER}/bin/$name"
    )
    site.shell(f"install -D /dev/stdin {HOST_FOLDER}/bin/count; {links}; done; rm -f /tmp/commands", counter)
    audit(site.ssh, site.workload.policy(), bin_dir=f"{HOST_FOLDER}/bin")()
    return int(site.shell("wc -l </tmp/commands"))


def clusters(bench: Bench) -> Iterator[Figure]:
    """Twenty clusters in one inventory. They are one lab under twenty names, so they share its cores."""
    control, policy = bench.lab.ssh, bench.lab.workload.policy()
    many = control.aliases(CLUSTERS)
    runs = (audit(control, policy, many), control.ping(many), audit(control, policy), control.ping())
    ours, floor, one, one_ping = medians(bench.rounds(1), *runs)
    yield Figure(f"Audit of {CLUSTERS} clusters, 5 forks", ours, floor, "ping")
    yield Figure("Each further cluster", (ours - one) / (CLUSTERS - 1), (floor - one_ping) / (CLUSTERS - 1), "ping")


def pending(bench: Bench) -> Iterator[Figure]:
    """Explaining 10,000 pending jobs on 5,000 nodes, against ping."""
    site = bench.large
    for control in (site.ssh, site.local):
        work = control.playbook("pending").printing(rf"\b({site.size.jobs}|{site.size.jobs:,})\b")
        ours, floor = medians(bench.rounds(3), work, control.ping())
        yield Figure(f"Explain 10,000 pending jobs ({control.name})", ours, floor, "ping", at_most=3)
