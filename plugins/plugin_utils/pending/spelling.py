"""A request in sbatch's words, and a change to one in scontrol's."""

from __future__ import annotations

from ..cluster.units import clock_time, show_memory
from .request import UNLIMITED, Request, Shape

_GPU_OPTIONS = {"job": "--gpus", "socket": "--gpus-per-socket", "task": "--gpus-per-task"}
_MEMORY_OPTIONS = {"node": "--mem", "cpu": "--mem-per-cpu", "gpu": "--mem-per-gpu"}


def sbatch_options(request: Request) -> list[str]:
    shape = request.shape
    implied_tasks = shape.tasks == shape.nodes * (shape.tasks_per_node or 1)
    values = {
        "--partition": ",".join(request.partitions),
        "--account": request.account,
        "--qos": ",".join(request.qos),
        "--reservation": request.reservation,
        "--time": _time(request.time_limit),
        "--time-min": _time(request.time_min),
        "--nodes": _node_count(shape),
        "--ntasks": 0 if implied_tasks else shape.tasks,
        "--ntasks-per-node": shape.tasks_per_node,
        "--cpus-per-task": shape.cpus_per_task,
        "--mincpus": shape.node_cpus * (shape.node_cpus > (shape.cpus_per_task or 1) * (shape.tasks_per_node or 1)),
        "--cpus-per-gpu": shape.cpus_per_gpu,
        "--sockets-per-node": shape.sockets * bool(_gres(shape, "socket")),
        "--gres": _gres(shape, "node"),
        **{option: _gres(shape, per).replace("gpu:", "") for per, option in _GPU_OPTIONS.items()},
        **{option: show_memory(shape.memory) * (per == shape.memory_per) for per, option in _MEMORY_OPTIONS.items()},
        "--constraint": shape.features,
        "--nodelist": shape.required,
        "--exclude": shape.excluded,
        "--licenses": request.licenses,
    }
    return [f"{option}={value}" for option, value in values.items() if value] + ["--exclusive"] * shape.exclusive


def difference(old: Request, new: Request) -> str:
    """Such as `with --gres=gpu:4 and without --exclusive`."""
    before, after = sbatch_options(old), sbatch_options(new)
    kept = {option.partition("=")[0] for option in after}
    added = " ".join(option for option in after if option not in before)
    dropped = " ".join(name for option in before if (name := option.partition("=")[0]) not in kept)
    return " and ".join(f"{word} {text}" for word, text in (("with", added), ("without", dropped)) if text)


def scontrol_settings(old: Request, new: Request, gres_prefix: str) -> list[str]:
    before, after = _settings(old, gres_prefix), _settings(new, gres_prefix)
    return [f"{key}={value}" for key, value in after.items() if before.get(key) != value]


def _settings(request: Request, prefix: str) -> dict[str, object]:
    shape = request.shape
    per_task = _gres(shape, "task", prefix)
    if per_task and shape.cpus_per_task and prefix.endswith("/"):
        per_task = f"cpu={shape.cpus_per_task},{per_task}"
    memory = {"node": "MinMemoryNode", "cpu": "MinMemoryCPU", "gpu": "MemPerTres"}.get(shape.memory_per)
    return {
        "Partition": ",".join(request.partitions),
        "QOS": ",".join(request.qos),
        "ReservationName": request.reservation,
        "TimeLimit": _time(request.time_limit),
        "TimeMin": _time(request.time_min),
        "NumNodes": f"{shape.nodes}-{shape.max_nodes}",
        "NumTasks": shape.tasks,
        "TasksPerNode": shape.tasks_per_node,
        "CPUsPerTask": shape.cpus_per_task or 1,
        "MinCPUsNode": shape.node_cpus,
        # Slurm keeps the old total unless it is told the new one.
        "NumCPUs": shape.tres(shape.nodes)["cpu"],
        "CpusPerTres": f"{prefix}gpu:{shape.cpus_per_gpu}",
        **({memory: f"{prefix}gpu:{shape.memory}" if shape.memory_per == "gpu" else shape.memory} if memory else {}),
        "Gres": _gres(shape, "node"),
        "TresPerJob": _gres(shape, "job", prefix),
        "TresPerSocket": _gres(shape, "socket", prefix),
        "TresPerTask": per_task,
        "Features": shape.features,
        "ReqNodeList": shape.required,
        "ExcNodeList": shape.excluded,
        "OverSubscribe": "NO" if shape.exclusive else "YES",
    }


def _gres(shape: Shape, per: str, prefix: str = "") -> str:
    asks = (ask for ask in shape.gres if ask.per == per)
    return ",".join(prefix + ":".join(filter(None, (ask.name, ask.type, str(ask.number)))) for ask in asks)


def _node_count(shape: Shape) -> str:
    if shape.nodes == 1 and (shape.max_is_guess or shape.max_nodes != 1):
        return ""
    return f"{shape.nodes}-{shape.max_nodes}" if shape.max_nodes > shape.nodes else str(shape.nodes)


def _time(seconds: int) -> str:
    return "UNLIMITED" if seconds == UNLIMITED else clock_time(seconds) if seconds else ""
