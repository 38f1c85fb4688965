"""What a lab cluster can look like, and the Slurm configuration that follows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Options:
    gpu_type: str | None = "h100"  # None: untyped GPUs
    gpus: int = 8  # on each node, 16 at most
    gres_line_per_gpu: bool = False
    enforce: str | None = "associations,limits,qos"  # AccountingStorageEnforce; None leaves it out
    tres: str | None = "auto"  # AccountingStorageTRES; "auto" tracks gres/gpu and the type
    scheduler_parameters: str | None = "bf_interval=2,sched_interval=2"
    settings: Mapping[str, str | None] = field(default_factory=dict)  # slurm.conf keys to set, or to leave out
    extra_conf: str = ""  # lines for the end of slurm.conf
    files: Mapping[str, str] = field(default_factory=dict)  # more files under /etc/slurm, or replacements
    delivery: Literal["copy", "configless", "shared"] = "copy"
    ghosts: int = 0  # CLOUD nodes x00001... in the partition "big", which need no slurmd
    slurmdbd: bool = True
    accounts: bool = True  # research, with alice, bob and carol
    second_cluster: bool = False  # "other", on the same slurmdbd, with the same accounts

    @property
    def gres(self) -> str:
        return ":".join(filter(None, ("gpu", self.gpu_type, str(self.gpus))))


def config_files(options: Options, series: str) -> dict[str, str]:
    """The contents of /etc/slurm, by file name."""
    return {
        "slurm.conf": _slurm_conf(options),
        "gres.conf": _gres_conf(options),
        "cgroup.conf": f"CgroupPlugin={'cgroup/v1' if series == '22.05' else 'disabled'}\n",
        **options.files,
    }


def second_cluster_files(series: str) -> dict[str, str]:
    """The contents of /etc/slurm-other: a controller whose nodes are all ghosts."""
    settings = {
        "ClusterName": "other",
        "SlurmctldPort": "6827",
        "StateSaveLocation": "/var/spool/slurmctld-other",
        "SlurmctldPidFile": "/var/log/slurm/slurmctld-other.pid",
        "SlurmctldLogFile": "/var/log/slurm/slurmctld-other.log",
    }
    options = Options(settings=settings)
    nodes = _ghosts("o[1-2]", options) + "PartitionName=gpu Nodes=o[1-2] Default=YES\n"
    return config_files(options, series) | {"slurm.conf": _settings(options) + nodes, "gres.conf": ""}


def _slurm_conf(options: Options) -> str:
    text = _settings(options) + (
        "\n# Nodes and partitions\n"
        f"NodeName=g[01-02] Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000 Gres={options.gres}\n"
        "PartitionName=gpu Nodes=g[01-02] Default=YES MaxTime=14-00:00:00 State=UP\n"
    )
    if options.ghosts:
        names = f"x[00001-{options.ghosts:05}]"
        text += _ghosts(names, options) + f"PartitionName=big Nodes={names} MaxTime=2-00:00:00\nSuspendExcParts=gpu\n"
    return text + "".join(f"{line}\n" for line in options.extra_conf.splitlines())


def _ghosts(names: str, options: Options) -> str:
    return (
        f"NodeName={names} State=CLOUD CPUs=32 RealMemory=256000 Gres={options.gres}\n"
        "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=600\n"
    )


def _settings(options: Options) -> str:
    sections: dict[str, Mapping[str, str | None]] = {
        "Lab cluster": _basics(options),
        "Scheduling": {
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "SchedulerType": "sched/backfill",
            "SchedulerParameters": options.scheduler_parameters and f"{options.scheduler_parameters}   # tuned by hand",
            "DefMemPerCPU": "1000",
            "GresTypes": "gpu",
        },
        "Accounting": _accounting(options) if options.slurmdbd else {},
    }
    placed = {key for section in sections.values() for key in section}
    sections["Site"] = {key: value for key, value in options.settings.items() if key not in placed}
    paragraphs = []
    for title, section in sections.items():
        values = {key: options.settings.get(key, default) for key, default in section.items()}
        if lines := [f"{key}={value}\n" for key, value in values.items() if value]:
            paragraphs.append(f"# {title}\n{''.join(lines)}")
    return "\n".join(paragraphs)


def _basics(options: Options) -> dict[str, str | None]:
    return {
        "ClusterName": "lab",
        "SlurmctldHost": "ctl",
        "SlurmUser": "slurm",
        "SlurmctldParameters": "enable_configless" if options.delivery == "configless" else None,
        "StateSaveLocation": "/var/spool/slurmctld",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "SlurmctldPidFile": "/var/log/slurm/slurmctld.pid",
        "SlurmdPidFile": "/var/log/slurm/slurmd.pid",
        "SlurmctldLogFile": "/var/log/slurm/slurmctld.log",
        "SlurmdLogFile": "/var/log/slurm/slurmd.log",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "MailProg": "/bin/true",
        "SlurmdParameters": "config_overrides",
        "ReturnToService": "2",
    }


def _accounting(options: Options) -> dict[str, str | None]:
    all_gpus = "gres/gpu" + (f",gres/gpu:{options.gpu_type}" if options.gpu_type else "")
    return {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": "ctl",
        "AccountingStorageEnforce": options.enforce,
        "AccountingStorageTRES": all_gpus if options.tres == "auto" else options.tres,
    }


def _gres_conf(options: Options) -> str:
    gpu_type = f" Type={options.gpu_type}" if options.gpu_type else ""
    devices = range(options.gpus) if options.gres_line_per_gpu else [f"[0-{options.gpus - 1}]"]
    return "".join(f"NodeName=g[01-02] Name=gpu{gpu_type} File=/dev/nvidia{device}\n" for device in devices)
