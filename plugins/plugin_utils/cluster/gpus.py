"""GPU types, as nodes spell them and as TRES."""

from __future__ import annotations

from collections.abc import Iterable

from .nodes import Node


def gpu_tres(gpu_type: str | None) -> str:
    return f"gres/gpu:{gpu_type}".lower() if gpu_type else "gres/gpu"


def is_gpu(tres: str) -> bool:
    return tres.partition(":")[0] == "gres/gpu"


def type_for(tres: str, nodes: Iterable[Node]) -> str | None:
    """The type that a request must name for this TRES. TRES are in lower case, and a node's type needn't be."""
    return next((name for node in nodes for name in node.gpu_types if name and gpu_tres(name) == tres), None)


def gpu_amount(gpu_type: str | None, gpus: int) -> str:
    """As --gpus takes it, and --gres after `gpu:`."""
    return f"{gpu_type}:{gpus}" if gpu_type else str(gpus)


def first_type(node: Node) -> str | None:
    """The type that Slurm hands out first to a job that names none."""
    return next((gres.type for gres in node.gres if gres.name == "gpu"), None)
