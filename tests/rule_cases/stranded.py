"""Idle GPUs beside no CPU or no memory."""

from . import Case, Scene


def running(*options):
    return lambda lab: lab.wait_for_state(lab.submit("alice", *options))


def gpu_job_waits(lab):
    lab.wait_for_reason(lab.submit("bob", "-wg01", "--gres=gpu:1", "--mem=4G"), "Resources")


def drain_queue(lab):
    lab.cancel()


CASES = [
    Case(
        "gpus-stranded",
        "by-cpus",
        wrong=Scene(running("-wg01", "-c32", "--gres=gpu:1"), gpu_job_waits),
        by_hand=Scene(drain_queue, running("-wg01", "-c4", "--gres=gpu:1")),
        near_miss=Scene(running("-wg01", "-c31", "--gres=gpu:1"), running("-wg02", "-c32", "--gres=gpu:8")),
        severity="warning",
        subject="nodes out of CPU",
        says="7 idle GPUs on g01 can't be used, as no CPU is left beside them. Held by job 1 (alice, 32 CPUs, 1 GPU)",
    ),
    Case(
        "gpus-stranded",
        "by-memory",
        wrong=Scene(running("-wg01", "--mem=0")),
        by_hand=Scene(drain_queue, running("-wg01", "--mem=8G")),
        near_miss=Scene(running("-wg01", "--mem=240G")),
        severity="note",
        subject="nodes out of memory",
        says="8 idle GPUs on g01 can't be used",
    ),
]
