"""A reconfigure with other nodes than the controller has."""

from __future__ import annotations

from collections.abc import Iterator

from ...cluster.hostlist import compress, expand
from ...cluster.nodes import defined_nodes
from ...prose import count, some
from ..model import Risk
from ..transition import Transition


def check(transition: Transition) -> Iterator[Risk]:
    if not transition.reconfigures or not transition.before.has_unapplied_edits:
        return
    before, after, blame = transition.before, transition.after, transition.blame()
    # scontrol shows FUTURE nodes, and on 22.05 cloud nodes that are off, only as members of partitions.
    known = set(before.nodes).union(*(partition.words("nodes") for partition in before.partitions.values()))
    gone = known - after.nodes.keys()
    new = {name for name, node in after.nodes.items() if name not in known and "FUTURE" not in node.state}
    if jobs := [job.id for job in before.jobs if job.running and not gone.isdisjoint(job.nodes)]:
        message = f"An edit on disk removes {compress(gone)}, which would kill {count(len(jobs), 'running job')}."
        yield Risk(None, blame, message, jobs=jobs, nodes=sorted(gone))
    killed = set(jobs)
    naming = (job for job in before.jobs if gone and job.asked.required and (job.pending or job.running))
    if others := [job.id for job in naming if job.id not in killed and not gone.isdisjoint(expand(job.asked.required))]:
        message = f"An edit on disk removes {compress(gone)}, which would end {count(len(others), 'job')} as NODE_FAIL."
        advice = "They require those nodes: cancel them, or change their ReqNodeList."
        yield Risk(None, blame, f"{message} {advice}", jobs=others, nodes=sorted(gone))
    yield from _resized(transition)
    if not gone and not new:
        return
    edit = f"An edit on disk changes the node list ({compress(gone | new)})"
    if not before.can("reconfigure_restarts"):
        yield Risk(None, blame, f"{edit}, which is fatal to a reconfigure on this Slurm. Restart slurmctld first.")
    holding = [name for name, record in before.reservations.items() if any("gres/" in t for t in record.tres("tres"))]
    if holding and not before.can("gpu_reservations_survive_new_nodes"):
        yield Risk(
            None,
            blame,
            f"{edit} while a GPU reservation exists ({some(holding)}), which crashes slurmctld before 26.05. "
            "Delete the reservation, reconfigure, and create it again.",
        )


def _resized(transition: Transition) -> Iterator[Risk]:
    """Slurm kills a job whose node no longer has the cores that it was given."""
    before = transition.before
    defined = defined_nodes(transition.after.conf)
    resized = {
        name
        for name, node in before.nodes.items()
        if name in defined
        and (node.cpus, node.threads_per_core) != (defined[name].cpus, defined[name].threads_per_core)
        and not transition.after.conf.nodes[name].value("CpuSpecList")
    }
    if jobs := [job.id for job in before.jobs if job.running and not resized.isdisjoint(job.nodes)]:
        message = f"An edit on disk changes the CPUs of {compress(resized)}, under {count(len(jobs), 'running job')}."
        yield Risk(None, transition.blame(), message, jobs=jobs, nodes=sorted(resized))
