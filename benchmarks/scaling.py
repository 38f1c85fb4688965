"""Rows on how cost grows with size. They audit files, with no Slurm to wait for."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from .bench import Bench, audit
from .figures import Figure, medians
from .reading import seconds_and_megabytes
from .workload import Json, Size

TIMES = 10
_SETTINGS = "ClusterName=lab\nSlurmctldHost=ctl\nSelectType=select/cons_tres\nGresTypes=gpu\n"
_NUMBERED = re.compile(r"\b([qaurx])(\[?)(\d{5})(?:-(\d{5}))?\b")


def offline(bench: Bench) -> Iterator[Figure]:
    """An offline audit of 50,000 nodes on a line each, against 5,000; and two configs that must be refused at once."""
    control = bench.offline

    def conf(name: str, lines: str, gres: str = "") -> str:
        control.store(bench.scratch / name / "gres.conf", gres)
        control.store(bench.scratch / name / "slurm.conf", _SETTINGS + lines)
        return str(bench.scratch / name / "slurm.conf")

    def nodes(number: int) -> str:
        names = [f"NodeName=n{index:05}" for index in range(number)]
        lines = "".join(f"{name} CPUs=32 RealMemory={256000 - n} Gres=gpu:h100:8\n" for n, name in enumerate(names))
        gres = "".join(f"{name} Name=gpu Type=h100 File=/dev/nvidia[0-7]\n" for name in names)
        return conf(str(number), f"{lines}PartitionName=gpu Nodes=ALL Default=YES\n", gres)

    large, small = (audit(control, None, offline_conf=nodes(number)) for number in (50_000, 5000))
    loop = control.playbook("audit", offline_conf=conf("loop", "Include slurm.conf\n"))
    billion = control.playbook("audit", offline_conf=conf("billion", "NodeName=a[0-999]b[0-999]c[0-999]\n"))
    refusals = [run.printing(r"slurm\.conf:5", succeeds=False) for run in (loop, billion)]
    small()  # the first run compiles the collection
    many, few, looped, expanded, ping = medians(bench.rounds(1), large, small, *refusals, control.ping())
    yield Figure("Offline audit of 50,000 node lines", many, few, "for 5,000", at_most=12)
    yield Figure("Refusing an Include loop", looped, ping, "ping")
    yield Figure("Refusing a billion host names", expanded, ping, "ping")


def tenfold(bench: Bench) -> Iterator[Figure]:
    """An audit of ten times L, from a scaled snapshot, against one of L."""
    site, control = bench.large, bench.offline
    workload, path, scaled_path = site.workload, bench.scratch / "L.json", bench.scratch / "10L.json"
    audit(site.ssh, None, save_snapshot=str(path))()
    scaled_path.write_text(json.dumps(_scaled(path, site.size)))
    runs = (
        audit(control, replace(workload, scale=TIMES).policy(), snapshot=str(scaled_path)),
        audit(control, workload.policy(), snapshot=str(path)),
    )
    rounds = [[seconds_and_megabytes(run, bench.scratch) for run in runs] for _ in range(bench.rounds(1))]
    for index, (what, unit) in enumerate((("time", "s"), ("memory", "MB"))):
        large, small = (median(sample[index] for sample in samples) for samples in zip(*rounds, strict=True))
        yield Figure(f"Ten times L, {what}", large, small, "at L", at_most=12, unit=unit)


def _scaled(path: Path, size: Size) -> Json:
    """Every QOS, account, user, node, reservation and job is there ten times, under further numbers."""
    all_nodes, more_nodes = (f"x[00001-{size.nodes * times:05}]" for times in (1, TIMES))
    snapshot: Json = json.loads(path.read_text().replace(all_nodes, more_nodes))
    for name, read in snapshot["reads"].items():
        lines = read["out"].splitlines(keepends=True)
        if name == "jobs":
            copies = [_job_again(line, copy * 2 * size.jobs) for copy in range(1, TIMES) for line in lines]
        else:
            own = [line for line in lines if _NUMBERED.search(line) and more_nodes not in line]
            copies = [_renumbered(line, copy, size) for copy in range(1, TIMES) for line in own]
        read["out"] += "".join(copies)
    return snapshot


def _renumbered(line: str, copy: int, size: Size) -> str:
    counts = {"q": size.qos, "a": size.accounts, "u": size.users, "r": size.reservations, "x": size.nodes}

    def later(match: re.Match[str]) -> str:
        letter, bracket, *numbers = match.groups()
        return f"{letter}{bracket}" + "-".join(f"{int(n) + copy * counts[letter]:05}" for n in numbers if n)

    return _NUMBERED.sub(later, line)


def _job_again(line: str, offset: int) -> str:
    """Its line starts with its id."""
    return re.sub(r"^\d+", lambda match: str(int(match[0]) + offset), line)
