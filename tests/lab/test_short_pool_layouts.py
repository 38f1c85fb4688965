"""Pools of GPUs on clusters that aren't uniform, and runs that are cut short."""

import pytest

from tests.lab.direct import KilledError
from tests.lab.pooling import fill_pool, flood, let_backfill_run, pool, reservations, running, submit_many

pytestmark = [pytest.mark.slurm("26.05"), pytest.mark.long]

TWO = pool("{partition: gpu, gpus_per_node: 2, max_time: 30m}")
MIXED = (
    "NodeName=g01 Name=gpu Type=h100 File=/dev/nvidia[0-3]\nNodeName=g01 Name=gpu Type=a100 File=/dev/nvidia[4-7]\n"
    "NodeName=g02 Name=gpu Type=a100 File=/dev/nvidia[0-3]\n"
)


def mix(lab):
    hardware = "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000"
    lab.write_conf("gres.conf", MIXED, reconfigure=False)
    lab.edit_conf(
        f"NodeName=g[01-02] {hardware} Gres=gpu:h100:8",
        f"NodeName=g01 {hardware} Gres=gpu:h100:4,gpu:a100:4\n"
        "NodeName=g02 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=256000 Gres=gpu:a100:4",
    )
    lab.wait_for(lambda: lab.attempt("scontrol", "update", "NodeName=g[01-02]", "State=RESUME") and idle(lab))


def idle(lab):
    return set(lab.run("sinfo", "-h", "-pgpu", "-o%T").split()) <= {"idle", "reserved"}


def test_mixed_counts_types_and_threads(lab, engine):
    mix(lab)
    engine.converge(TWO)
    assert {r["Nodes"]: r["TRES"] for r in reservations(lab).values()} == {
        "g01": "cpu=8,gres/gpu:h100=2,gres/gpu=2",
        "g02": "cpu=16,gres/gpu:a100=2,gres/gpu=2",
    }
    flood(lab, 8)
    fill_pool(lab, 4)


def test_pools_of_one_type_each(lab, engine):
    mix(lab)
    policy = pool("{nodes: g02, gpus_per_node: 1, gpu_type: A100, max_time: 30m}")
    engine.converge(policy + "  other: {partition: gpu, gpus_per_node: 2, gpu_type: h100, max_time: 30m}")
    flood(lab, 9)
    submit_many(lab, "bob", 3, "-Ja100", "--gres=gpu:a100:1", "--time=30")
    submit_many(lab, "bob", 3, "-Jh100", "--gres=gpu:h100:1", "--time=30")
    let_backfill_run(lab)
    assert (running(lab, "a100"), running(lab, "h100")) == (1, 2)


def test_a_nodes_second_type_is_kept_from_typed_jobs_and_reported(lab, engine):
    mix(lab)
    engine.converge(pool("{partition: gpu, gpus_per_node: 1, gpu_type: a100, max_time: 30m}"))
    assert any("On g01, which has several" in f["message"] for f in engine.run("audit").findings("pool-starved"))
    flood(lab, 6, "--gres=gpu:a100:1")
    fill_pool(lab, 2, "--gres=gpu:a100:1")


def test_long_jobs_are_kept_out_whether_or_not_they_name_the_type(lab, engine):
    lab.reset(tres="gres/gpu")
    engine.converge(TWO)
    submit_many(lab, "carol", 7, "-Jlong", "--gres=gpu:1", "--time=5:00:00")
    flood(lab, 12, "--gres=gpu:h100:1", extra=0)
    fill_pool(lab, 4, "--gres=gpu:h100:1")


def test_two_pools_on_the_same_gpus_add_up(lab, engine):
    engine.converge(TWO + "  medium: {partition: gpu, gpus_per_node: 1, max_time: 2h}")
    flood(lab, 10)
    submit_many(lab, "carol", 3, "-Jmedium", "--gres=gpu:1", "--time=2:00:00")
    let_backfill_run(lab)
    assert running(lab, "medium") == 2
    fill_pool(lab, 4)


def test_a_node_that_is_down_joins_later(lab, engine):
    lab.run("scontrol", "update", "NodeName=g02", "State=DRAIN", "Reason=broken")
    engine.converge(TWO)
    audit = engine.run("audit", TWO)
    assert not audit.findings("policy-drift")
    assert any("g02" in finding["message"] for finding in audit.findings("pool-starved"))
    lab.run("scontrol", "update", "NodeName=g02", "State=RESUME")
    lab.wait_for(lambda: idle(lab))
    engine.converge(TWO)
    assert reservations(lab)["short"]["Nodes"] == "g[01-02]"
    lab.run("scontrol", "update", "NodeName=g01", "State=DRAIN", "Reason=broken")
    assert not engine.run("remediate", TWO).changed


def test_nodes_added_later_join(lab, engine):
    lab.reset(ghosts=3)
    engine.converge(TWO)
    lab.edit_conf("Nodes=g[01-02] Default", "Nodes=g[01-02],x[00001-00003] Default")
    assert "every core of x[00001-00003]" in engine.run("remediate", TWO).output
    lab.edit_conf("CLOUD CPUs=32", "CLOUD Sockets=2 CoresPerSocket=16")
    engine.converge(TWO)
    assert reservations(lab)["short"]["TRES"] == "cpu=40,gres/gpu:h100=10,gres/gpu=10"


def test_it_brings_tracking_and_survives_typing(lab, engine):
    lab.reset(gpu_type=None, tres=None)
    engine.converge(TWO)
    engine.converge(TWO + 'gres: {types: {"g[01-02]": h100}}', allow=["drain_nodes"])
    flood(lab, 12)
    fill_pool(lab, 4)


@pytest.mark.parametrize("then", ["remediate", "rollback"])
def test_a_replacement_killed_after_any_step(lab, engine, then):
    longer = TWO.replace("30m", "1h")
    for steps in (1, 2, 3):
        engine.converge(TWO)
        die = (
            f"real, turns = apply.Run.step, iter(range({steps}, -1, -1))\n"
            "apply.Run.step = lambda run, step: real(run, step) if next(turns) else os._exit(137)"
        )
        engine.before_call = lambda host, request, die=die: die
        with pytest.raises(KilledError):
            engine.run("remediate", longer)
        engine.before_call = lambda host, request: ""
        assert "short.swap1" in reservations(lab)
        if then == "remediate":
            engine.converge(longer)
            assert list(reservations(lab)) == ["short"]
        run = engine.run("rollback")
        assert not run.failed, run
        assert list(reservations(lab)) == ["short"]
        assert not engine.run("audit", TWO).findings("policy-drift")


@pytest.mark.parametrize("hog", ["--mem=256000", "--cpus-per-task=30", "--exclusive"])
def test_a_node_with_free_gpus_and_nothing_else(lab, engine, hog):
    job = lab.submit("alice", "-wg01", "--gres=gpu:1", "--time=5:00:00", hog)
    lab.wait_for_state(job)
    engine.converge(TWO)
    lab.cancel(job)
    engine.converge(TWO)
    assert {name: found["Nodes"] for name, found in reservations(lab).items()} == {"short": "g[01-02]"}


@pytest.mark.lab(settings={"DefMemPerCPU": None})
def test_with_no_default_memory_only_an_empty_node_has_room(lab, engine):
    lab.wait_for_state(lab.submit("alice", "-wg01", "--gres=gpu:1", "--mem=1G", "--time=5:00:00"))
    assert "DefMemPerCPU" in engine.converge(TWO).output
    assert reservations(lab)["short"]["Nodes"] == "g02"
    by_hand = ("Nodes=g01", "Users=root", "TRESPerNode=gres/gpu=2", "StartTime=now+1hour", "Duration=1")
    assert "busy" in lab.attempt("scontrol", "create", "reservation", *by_hand, "Flags=IGNORE_JOBS").stderr


def test_gpus_that_are_tied_to_sockets(lab, engine):
    lines = "".join(
        f"NodeName=g[01-02] Name=gpu Type=h100 File=/dev/nvidia[{gpus}] Cores={cores}\n"
        for gpus, cores in (("0-3", "0-15"), ("4-7", "16-31"))
    )
    lab.reset(files={"gres.conf": lines})
    lab.wait_for_state(lab.submit("carol", "-wg01", "--gres=gpu:4", "--cpus-per-task=16", "--time=5:00:00"))
    engine.converge(TWO)
    flood(lab, 8, "--cpus-per-task=4")
    fill_pool(lab, 4, "--cpus-per-task=4")
