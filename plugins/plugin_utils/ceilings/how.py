"""The sbatch lines that reach a ceiling."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from ..cluster.gpus import gpu_amount, type_for
from ..cluster.hostlist import compress
from ..cluster.model import Cluster
from .forms import Form
from .hardware import GPU, SHARD, NodeGroup, gpu_partitions
from .search import Batch


class Line(NamedTuple):
    association: str
    options: str
    repeats: int  # where an array can't be so large

    def text(self, account: str) -> str:
        command = f"sbatch {shlex.quote(f'--account={account}') + ' ' if account else ''}{self.options}"
        return command if self.repeats == 1 else f"for i in $(seq {self.repeats}); do {command}; done"


def lines_for(cluster: Cluster, batches: Sequence[Batch], *, splittable: bool) -> list[Line]:
    return [
        _line(cluster, batch, avoided)
        for position, whole in enumerate(batches)
        for batch, avoided in _placed(cluster, whole, batches[position + 1 :], splittable)
    ]


def _placed(
    cluster: Cluster, batch: Batch, later: Sequence[Batch], splittable: bool
) -> Iterator[tuple[Batch, list[NodeGroup]]]:
    """With the nodes to keep off: those that don't suit it, or that a later job will need."""
    form = batch.shape.form
    groups = cluster.derive(gpu_partitions)[batch.shape.route.partition].groups
    contested = any(
        not other.taken.keys().isdisjoint(groups) and other.shape.form.groups != form.groups for other in later
    )
    if not contested:
        yield batch, [group for group in groups if group not in form.groups and form.gres == GPU]
    elif splittable and form.smallest == 1 and len(batch.taken) > 1:
        for group, gpus in batch.taken.items():
            size = gpus if gpus <= form.largest else 1
            yield batch._replace(size=size, jobs=gpus // size), [other for other in groups if other is not group]
    else:
        yield batch, [group for group in groups if group not in batch.taken]


def _line(cluster: Cluster, batch: Batch, avoided: Sequence[NodeGroup]) -> Line:
    form, route = batch.shape.form, batch.shape.route
    options = [f"--qos={route.qos}"] * bool(route.qos) + [
        f"--partition={route.partition}",
        *_request(form, batch.size),
    ]
    if avoided:
        options.append(f"--exclude={compress(name for group in avoided for name in group.names)}")
    jobs = batch.jobs * form.pieces
    as_array = 1 < jobs < cast("int", cluster.typed_setting("MaxArraySize"))
    # Left to the defaults, one job might take all of a node's CPUs or memory.
    cpus = math.ceil(form.fewest_cpus / form.nodes(batch.size))
    memory = "--mem-per-gpu" if form.by_count and form.gres != SHARD else "--mem"  # --mem doesn't undo DefMemPerGPU
    options += [f"--array=1-{jobs}"] * as_array + [
        f"--cpus-per-task={cpus}",
        f"{memory}=100M",
        f"--time={form.minutes}",
    ]
    return Line(route.association, f"{shlex.join(options)} --wrap='sleep {form.minutes * 60}'", 1 if as_array else jobs)


def _request(form: Form, size: int) -> list[str]:
    if form.gres == SHARD:
        return [f"--gres=shard:{form.groups[0].shards_per_gpu // form.pieces}"]
    amount = gpu_amount(type_for(form.gres, [form.groups[0].sample]), size)
    if not form.by_count and form.exclusive:
        return [f"--nodes={form.nodes(size)}"]
    if not form.by_count:
        return [f"--gres=gpu:{amount}"]
    return [f"--gpus={amount}"] + [f"--nodes={form.nodes(size)}"] * form.nodes_matter
