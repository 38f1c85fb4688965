"""The pending run's options, from recorded snapshots."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending.ended import record_read
from ansible_collections.slurmward.policy.plugins.plugin_utils.pending.proposal import explain_proposal, parse_proposal
from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import pending
from tests.pending_recordings import load
from tests.sessions import session_for

# In the order of test_limits in the lab.
JOBS = list(load("limits-26.05")["verdicts"])
NEVER, WAITS, ARRAY = JOBS[0], JOBS[1], JOBS[7]


@pytest.fixture
def run(tmp_path):
    def run(snapshot=None, **arguments):
        path = tmp_path / "snapshot.json"
        path.write_text(json.dumps(snapshot or load("limits-26.05")["snapshot"]))
        return pending.run(session_for(pending, {"snapshot": str(path), **arguments}))

    return run


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ({"job": int(NEVER)}, [NEVER]),
        ({"job": f"{NEVER}, {WAITS}"}, [NEVER, WAITS]),
        ({"job": f"{ARRAY}_3"}, [f"{ARRAY}_[1,3,5]"]),
        ({"job": f"{ARRAY}_2"}, []),
        ({"job": NEVER, "user": "bob"}, []),
        ({"job": NEVER, "user": "bob,alice", "partition": "gpu"}, [NEVER]),
    ],
)
def test_filters(run, arguments, ids):
    assert sorted(job["id"] for job in run(**arguments).jobs) == sorted(ids)


def test_only_old_and_stuck_jobs_fail_the_run(run):
    later = load("limits-26.05")["snapshot"]
    later["taken_at"] += 7200
    assert run(later, fail_after="2h").failed
    assert not run(later, fail_after="3h").failed
    assert not run(later, fail_after="2h", job=WAITS).failed
    assert not run(later).failed


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"job": "4; reboot"}, "isn't a job id"),
        ({"partition": "GPU"}, "there is no GPU, only gpu"),
        ({"fail_after": 43200}, "needs a unit"),
        ({"fail_after": "soon"}, "isn't a time"),
        ({"request": "-n1"}, "needs a user"),
        ({"request": "-n1", "user": "a,b"}, "one slurmward_user"),
        ({"request": {"user": "alice", "args": "-n1"}}, "and not args"),
        *(
            ({"request": text, "user": "alice"}, complaint)
            for text, complaint in {
                "--gress=gpu:1": "--gress",
                "--gres": "expected one argument",
                "--gpus=many": "--gpus: 'many' isn't like",
                "--gres=gpu:-1": "--gres",
                "-N 4-2": "low to high",
                "-n 0": "--ntasks",
                "-t tomorrow": "--time",
                "--mem=1G --mem-per-cpu=1G": "exclude each other",
                "-w g[1-": "--nodelist",
                "-J 'open": "no closing quotation",
                "gres=gpu:1": "isn't an option",
                "-n1 " * 6000: "longer than the limit",
            }.items()
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_names_its_cause(run, arguments, complaint):
    with pytest.raises(SlurmwardError, match=complaint):
        run(**arguments)


@pytest.mark.parametrize(
    "typed",
    [
        "sbatch -q USER4 --gres gpu:6 -t60 --mem 4096 job.sh --gres=gpu:1",
        (
            "\ufeff#!/bin/sh\r\n#SBATCH --qos=user4 # capped\r\n\r\n##SBATCH -N9\r\n"
            "#SBATCH --gpus-per-node=6\r\n"
            "#SBATCH --time=1:00:00 --mem=4g\r\nsrun -n 9 x\r\n"
        ),
        "  -quser4 \\\n  --gres=gpu:6 \\\r\n --time=0-1 --mem=4GB ",
        ["--qos", "user4", "--gres=gpu:6", "-t", 60, "--mem=4G"],
    ],
)
def test_a_request_reads_the_same_however_it_is_typed(typed):
    assert parse_proposal(typed, "alice") == parse_proposal("--qos=user4 --gres=gpu:6 --time=60 --mem=4G", "alice")


def option(name, *values):
    return st.sampled_from(["", *(f"{name}{value}" for value in values)])


OPTIONS = st.tuples(
    option("--qos=", "user4", "typed2", "node2", "least2", "cpu4", "mem8", "wall", "minutes"),
    option("--account=", "group2", "onenode", "brief"),
    option("--", "gres=gpu:1", "gres=gpu:h100:9", "gpus=3", "gpus=20", "gpus-per-task=3"),
    option("--nodes=", "1", "2", "1-4", "5"),
    option("--", "ntasks=1", "ntasks=7", "ntasks=99", "ntasks-per-node=3"),
    option("--", "cpus-per-task=5", "cpus-per-task=40", "cpus-per-gpu=9"),
    option("--", "mem=0", "mem=1T", "mem-per-cpu=100G", "mem-per-gpu=90G"),
    option("--time=", "5", "30-0", "UNLIMITED"),
    option("--", "exclusive", "constraint=x", "nodelist=g01", "exclude=g02"),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(OPTIONS)
def test_the_nearest_request_is_never_ruled_out_itself(options):
    cluster = Cluster(Snapshot(load("limits-26.05")["snapshot"]))
    [entry], _ = explain_proposal(cluster, parse_proposal(" ".join(options), "alice"))
    if entry["verdict"] == "never" and entry["commands"]:
        [again], _ = explain_proposal(cluster, parse_proposal(shlex.split(entry["fix"]), "alice"))
        assert again["verdict"] != "never", (entry["fix"], again["message"])


def test_out_of_memory(run):
    """Inferred from Slurm's source: the lab has no cgroups to end a job this way."""
    read = record_read("77")
    separator = read.argv[-2].partition("=")[2]
    rows = (
        "77|alice|research|gpu|normal|OUT_OF_MEMORY|0:125|00:02:00|01:00:00|4096M||g01|/home/alice|train|",
        "77.batch||research|||OUT_OF_MEMORY|0:125|00:02:00|||4089446400|g01||batch|",
    )
    snapshot = load("limits-26.05")["snapshot"]
    out = "".join(row.replace("|", separator) + "\n" for row in rows)
    snapshot["reads"][read.name] = {"argv": list(read.argv), "rc": 0, "out": out, "err": "", "at": 0}
    [entry] = run(snapshot, job=77).extra["started"]
    assert entry["message"] == "It ran out of memory. It had 4G, and the highest use that was sampled is 3900M."


def test_a_bf_interval_of_minus_one_is_backfill_switched_off(run):
    snapshot = load("depth-26.05")["snapshot"]
    config = snapshot["reads"]["config"]
    assert [job["rule"] for job in run(snapshot).jobs if job["rule"]] == ["backfill-depth"]
    config["out"] = config["out"].replace("bf_interval=2", "bf_interval=-1")
    assert [job["rule"] for job in run(snapshot).jobs if job["rule"]] == ["backfill-off"]
