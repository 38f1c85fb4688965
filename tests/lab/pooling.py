"""Real jobs and Slurm's own listing, for the tests of pools and reservations."""

import re

LONG, SHORT = "--time=5:00:00", "--time=30"


def pool(settings, name="short"):
    return f"version: 1\nshort_pools:\n  {name}: {settings}\n"


def reservations(lab):
    """Each one's fields, with times as seconds since 1970."""
    lines = lab.run("env", "SLURM_TIME_FORMAT=%s", "scontrol", "-o", "show", "reservation").splitlines()
    found = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if line.startswith("ReservationName=")]
    return {fields["ReservationName"]: fields for fields in found}


def submit_many(lab, user, count, *arguments):
    sbatch = f"sbatch --parsable -o /dev/null {' '.join(arguments)} --wrap 'exec sleep 3600'"
    return lab.sh(f"cd /tmp; for _ in $(seq {count}); do {sbatch}; done", user=user).split()


def running(lab, name):
    return len(lab.jobs("RUNNING", f"--name={name}"))


def backfill_cycles(lab):
    return int(re.search(r"Backfilling stats.*?Total cycles: (\d+)", lab.run("sdiag"), re.DOTALL)[1])


def let_backfill_run(lab, cycles=2):
    """Backfill skips a cycle if nothing has changed, so each poll touches a partition."""
    start = backfill_cycles(lab)
    poke = ("scontrol", "update", "PartitionName=gpu", "State=UP")
    lab.wait_for(lambda: lab.run(*poke) or backfill_cycles(lab) >= start + cycles, what="backfill")


def flood(lab, expected, *arguments, extra=4):
    """Long one-GPU jobs, of which just `expected` must start."""
    jobs = submit_many(lab, "alice", expected + extra, "-Jlong", "--gres=gpu:1", LONG, *arguments)
    lab.wait_for(lambda: running(lab, "long") >= expected, what=f"{expected} long jobs")
    let_backfill_run(lab, 1)
    assert running(lab, "long") == expected
    return jobs


def fill_pool(lab, expected, *arguments):
    """One more short job than fits; the rest must start within two backfill cycles."""
    submit_many(lab, "bob", expected + 1, "-Jshort", "--gres=gpu:1", SHORT, *arguments)
    let_backfill_run(lab, 2)
    assert running(lab, "short") == expected
