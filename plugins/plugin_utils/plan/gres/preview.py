"""What draining costs: the jobs to wait for, and the GPU-hours that stand idle meanwhile."""

from __future__ import annotations

from collections.abc import Sequence

from ...cluster.gres.hardware import GPU_GRES, holds_gpus
from ...cluster.hostlist import compress
from ...cluster.jobs import Job, jobs_by_node
from ...cluster.model import Cluster
from ...cluster.reservations import YEAR
from ...cluster.units import HOUR, show_time
from ...prose import count, some


class Occupancy:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        on_node = cluster.derive(jobs_by_node)
        self._jobs = {name: self._holders(name, jobs) for name, jobs in on_node.items() if name in cluster.nodes}

    def _holders(self, name: str, jobs: list[Job]) -> list[Job]:
        """A job shows its GPUs only if they were tracked when it was submitted; otherwise any job may hold them."""
        node = self._cluster.nodes[name]
        if not holds_gpus(node):
            return []
        known = [job for job in jobs if any(job.tres.get(f"gres/{gres}") for gres in GPU_GRES)]
        return known if known and sum(job.tres.get("gres/gpu", 0) for job in known) >= node.used_gpus() else jobs

    def jobs(self, names: Sequence[str]) -> list[Job]:
        return list({job.id: job for name in names for job in self._jobs.get(name, ())}.values())

    def free_at(self, name: str) -> int:
        return max((self._end(job) for job in self._jobs.get(name, ())), default=self._cluster.now)

    def idle_gpu_hours(self, name: str) -> float:
        """If its jobs run to their time limits, and nothing new starts."""
        node, jobs, now = self._cluster.nodes[name], self._jobs.get(name, []), self._cluster.now
        shares = [job.tres.get("gres/gpu", 0) / len(job.nodes) or node.used_gpus() / len(jobs) for job in jobs]
        used = sum(share * (self._end(job) - now) for share, job in zip(shares, jobs, strict=True))
        return max(0.0, node.gpus() * (self.free_at(name) - now) - used) / HOUR

    def preview(self, names: Sequence[str]) -> str:
        open_nodes = [name for name in names if self._cluster.nodes[name].in_service]
        hours = round(sum(map(self.idle_gpu_hours, open_nodes)))
        text = f"Draining {compress(open_nodes)} idles about {hours:,} GPU-hours if the jobs run to their time limits."
        if endless := [job.id for job in self.jobs(open_nodes) if job.time_limit is None]:
            text += f" That counts a year for each job with no limit ({some(endless)})."
        return text

    def awaited(self, names: Sequence[str]) -> str:
        busy = [name for name in names if holds_gpus(self._cluster.nodes[name])]
        parts = []
        if busy:
            jobs, left = self.jobs(busy), max(map(self.free_at, busy)) - self._cluster.now
            parts.append(
                f"A new type would harm {count(len(jobs), 'GPU job')} on {compress(busy)} "
                f"({some(job.id for job in jobs)}), with at most {show_time(-(-left // HOUR) * HOUR)} left to run."
            )
        if later := set(names) - set(busy):
            parts.append(f"{compress(later)} will follow in a later batch.")
        return " ".join(parts)

    def _end(self, job: Job) -> int:
        return max(job.end or self._cluster.now + YEAR, self._cluster.now)
