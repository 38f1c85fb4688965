"""The three methods, judged by real jobs."""

import re

import pytest

from tests.lab.pooling import (
    LONG,
    fill_pool,
    flood,
    let_backfill_run,
    pool,
    reservations,
    running,
    submit_many,
)

HALF = pool("{partition: gpu, gpus_per_node: 4, max_time: 30m}")
TWO = pool("{partition: gpu, gpus_per_node: 2, max_time: 30m}")
BY_PARTITION = pool("{partition: gpu, gpus_per_node: 2, max_time: 30m, method: partition}")
TICKET = (
    "scontrol create ReservationName=short Nodes=g01 Users=root TRESPerNode=gres/gpu=2 "
    "StartTime=now+30minutes Duration=12:00:00 Flags=TIME_FLOAT"
)


@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_one_policy_keeps_gpus_for_short_jobs(lab, engine):
    run = lab.playbook("remediate", HALF)
    assert run.rc == 0, run.output
    assert f"Method {'gpus' if lab.series == '26.05' else 'nodes'}, since" in run.report["changes"][0]["note"]
    flood(lab, 8)
    fill_pool(lab, 8)
    assert (running(lab, "long"), len(lab.jobs("PENDING", "--name=long"))) == (8, 4)
    audit = engine.run("audit", HALF)
    assert not audit.findings("policy-drift"), audit


@pytest.mark.long
@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_the_partition_method_does_too(lab, engine):
    conf = lab.read("/etc/slurm/slurm.conf")
    assert "sbatch -p short" in engine.converge(BY_PARTITION).output
    flood(lab, 12)
    fill_pool(lab, 4, "-pshort")
    assert running(lab, "long") == 12
    assert engine.run("remediate", pool("absent")).statuses() == {"short_pool short": "waiting"}
    lab.cancel()
    engine.converge(pool("absent"), allow=["lock_out_users"])
    assert (lab.read("/etc/slurm/slurm.conf"), lab.sacctmgr("show", "qos", "format=name")) == (conf, "normal")


@pytest.mark.slurm("24.11")
def test_the_tickets_reservation_is_reported_and_replaced(lab, engine):
    lab.sh(TICKET)
    stuck = [lab.submit("bob", "-wg01", "--gres=gpu:1", time) for time in (LONG, "--time=10")]
    let_backfill_run(lab)
    assert sorted(lab.jobs("PENDING")) == stuck
    lab.cancel()
    assert [f["subject"] for f in engine.run("audit").findings("gpu-reservation-broken")] == ["reservation short"]
    engine.converge(HALF)
    assert list(reservations(lab)) == ["short"]
    flood(lab, 8)
    fill_pool(lab, 8)
    assert not engine.run("audit", HALF).findings("gpu-reservation-broken")


@pytest.mark.long
@pytest.mark.slurm("22.05", "24.11")
def test_a_refusal_offers_policies_that_work(lab, engine):
    explicit = engine.run("remediate", TWO.replace("}", ", method: gpus}"), allow=["fragile_reservation"])
    assert explicit.failed
    assert "25.05.3" in explicit.output
    refused = engine.run("remediate", TWO)
    assert (refused.failed, reservations(lab)) == (True, {})
    whole, split = re.findall(r"short_pools\.short: (\{.*?\})", refused.report["changes"][0]["fix"])
    engine.converge(pool(whole))
    assert reservations(lab)["short"]["NodeCnt"] == "1"
    engine.converge(pool(split))
    assert reservations(lab) == {}
    assert lab.run("sinfo", "-h", "-pshort", "-o%l") == "30:00"


@pytest.mark.slurm("26.05")
def test_full_nodes_are_staged_in_one_by_one(lab, engine):
    jobs = {
        node: [
            lab.submit("alice", "-Jlong", "--gres=gpu:1", f"-w{node}", f"--time={hours + n}:00:00") for n in range(8)
        ]
        for node, hours in (("g01", 2), ("g02", 4))
    }
    lab.wait_for(lambda: running(lab, "long") == 16)
    submit_many(lab, "alice", 6, "-Jlong", "--gres=gpu:1", "--time=2-0")
    staged = engine.converge(TWO)
    assert staged.statuses()["short_pool short"] == "waiting"
    assert lab.job_field(jobs["g01"][1], "EndTime") in staged.output
    assert {found["Duration"] for found in reservations(lab).values()} == {"00:01:00"}
    for node, status in (("g01", "waiting"), ("g02", None)):
        lab.cancel(*jobs[node][:2])
        let_backfill_run(lab, 1)
        assert engine.converge(TWO).statuses().get("short_pool short") == status
    assert {name: found["Nodes"] for name, found in reservations(lab).items()} == {"short": "g[01-02]"}
    fill_pool(lab, 4)
    assert set(lab.jobs("RUNNING", "--name=long")) == {*jobs["g01"][2:], *jobs["g02"][2:]}


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_a_busy_pool_is_replaced_with_no_gap_and_rolled_back(lab, engine):
    engine.converge(TWO)
    flood(lab, 12)
    fill_pool(lab, 4)
    # The scheduler gets a turn after every command.
    slow = "import time; real = apply.Run.command; apply.Run.command = lambda *a: (real(*a), time.sleep(3))"
    engine.before_call = lambda host, request: slow
    engine.converge(TWO.replace("30m", "1h"))
    now = int(lab.run("date", "+%s"))
    assert round((int(reservations(lab)["short"]["StartTime"]) - now) / 60) == 60
    lab.cancel(*lab.jobs("PENDING", "--name=short"), *lab.jobs("RUNNING", "--name=short"))
    assert not engine.run("rollback").failed
    assert not engine.run("audit", TWO).findings("policy-drift")
    let_backfill_run(lab)
    assert (running(lab, "long"), list(reservations(lab))) == (12, ["short"])


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_a_growing_pool_keeps_what_it_has_meanwhile(lab, engine):
    engine.converge(TWO)
    first = flood(lab, 12, extra=1)
    submit_many(lab, "alice", 12, "-Jlong", "--gres=gpu:1", "--time=2-0")
    three = TWO.replace("2", "3")
    assert engine.converge(three).statuses()["short_pool short"] == "waiting"
    let_backfill_run(lab)
    assert running(lab, "long") == 12
    lab.cancel(*first)
    let_backfill_run(lab)
    assert "short_pool short" not in engine.converge(three).statuses()
    lab.wait_for(lambda: running(lab, "long") == 10)
    fill_pool(lab, 6)


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_changing_method_on_a_busy_cluster_cleans_up(lab, engine):
    lab.sh("scontrol create ReservationName=short.2 Nodes=g01 Users=root StartTime=now+20days Duration=60")
    engine.converge(BY_PARTITION)
    flood(lab, 12)
    for _ in range(2):
        engine.run("remediate", TWO)
        by_node = [lab.jobs("RUNNING", f"--nodelist={node}") for node in ("g01", "g02")]
        if excess := [job for jobs in by_node for job in jobs[6:]]:
            assert "short" in lab.run("sinfo", "-h", "-o%R").split()
            lab.cancel(*by_node[0][:2] if len(by_node[0]) > 6 else excess)
    engine.converge(TWO)
    assert (lab.run("sinfo", "-h", "-o%R"), lab.sacctmgr("show", "qos", "format=name")) == ("gpu", "normal")
    fill_pool(lab, 4)
    engine.converge(pool("absent"))
    assert list(reservations(lab)) == ["short.2"]


@pytest.mark.long
def test_a_pool_of_whole_nodes_waits_for_jobs_and_leaves_a_dead_node(lab, engine):
    policy = pool("{partition: gpu, node_count: 1, max_time: 30m}")
    first = lab.submit("alice", "-wg01", "--gres=gpu:8", "--time=2:00:00")
    lab.wait_for_state(lab.submit("alice", "-wg02", "--gres=gpu:8", LONG))
    lab.wait_for_state(first)
    run = engine.converge(policy)
    assert (run.statuses()["short_pool short"], reservations(lab)["short"]["Nodes"]) == ("waiting", "g01")
    assert lab.job_field(first, "EndTime") in run.output
    lab.cancel()
    assert not engine.run("remediate", policy).changed
    lab.run("scontrol", "update", "NodeName=g01", "State=DRAIN", "Reason=broken")
    engine.converge(policy)
    assert reservations(lab)["short"]["Nodes"] == "g02"


@pytest.mark.long
@pytest.mark.parametrize("request_", ["--gres=gpu:8", "--exclusive"])
@pytest.mark.slurm("26.05")
def test_stranding_a_whole_node_job_needs_the_flag(lab, engine, request_):
    job = lab.submit("alice", request_, LONG, "--begin=now+1hour")
    lab.submit("alice", request_, "--time=30", "--begin=now+1hour")
    refused = engine.run("remediate", TWO)
    assert (refused.failed, reservations(lab)) == (True, {})
    assert [risk["jobs"] for risk in refused.report["changes"][0]["impact"]] == [[job]]
    engine.converge(TWO.replace("partition: gpu", "nodes: g01"))
    engine.converge(TWO, allow=["strand_jobs"])


@pytest.mark.long
@pytest.mark.slurm("24.11")
def test_the_partition_method_never_overrides_a_cap(lab, engine):
    lab.sacctmgr("modify", "account", "research", "set", "GrpTRES=gres/gpu=4")
    refused = engine.run("remediate", BY_PARTITION)
    assert refused.failed
    assert "association research" in refused.output
    lab.sacctmgr("modify", "account", "research", "set", "GrpTRES=gres/gpu=-1")
    engine.converge(BY_PARTITION)
    later = engine.run("remediate", "version: 1\nqos: {normal: {grp_tres: {gres/gpu: 4}}}")
    assert later.failed
    assert lab.sacctmgr("show", "qos", "normal", "format=GrpTRES") == ""


def starved(engine, text):
    return [finding for finding in engine.run("audit").findings("pool-starved") if text in finding["message"]]


@pytest.mark.long
def test_a_pool_of_whole_nodes_keeps_off_a_node_that_is_reserved(lab, engine):
    policy = pool("{partition: gpu, node_count: 1, max_time: 30m}")
    owned = ("scontrol", "create", "ReservationName=owned", "Users=carol", "StartTime=now", "Duration=365-0")
    lab.run(*owned, "Nodes=g02")
    engine.converge(policy)
    assert (reservations(lab)["short"]["Nodes"], starved(engine, "owned")) == ("g01", [])
    lab.run("scontrol", "delete", "ReservationName=owned")
    assert not engine.run("remediate", policy).changed
    lab.run(*owned, "Nodes=g01", "Flags=OVERLAP")
    assert [finding["severity"] for finding in starved(engine, "owned holds g01")] == ["warning"]
    engine.converge(policy)
    flood(lab, 0)
    fill_pool(lab, 8)


@pytest.mark.long
def test_a_partition_pool_that_went_down_with_a_node_is_reported(lab, engine):
    engine.converge(BY_PARTITION)
    assert not starved(engine, "None is kept")
    lab.run("scontrol", "update", "NodeName=g02", "State=DRAIN", "Reason=broken")
    (finding,) = starved(engine, "8 GPUs in service, and the QOS short_long lets long jobs take 12")
    assert (finding["severity"], "Resume g02" in finding["fix"]) == ("warning", True)
    flood(lab, 8)
    fill_pool(lab, 0, "-pshort")


@pytest.mark.long
def test_users_with_no_association_for_the_short_partition_are_named(lab, engine):
    lab.sacctmgr("add", "user", "dave", "account=research", "partition=gpu")
    lab.sacctmgr("add", "user", "alice", "account=research", "partition=gpu")  # she has a plain one too
    refused = "Slurm refuses the jobs of dave in short"
    assert any(refused in f["message"] for f in engine.run("audit", BY_PARTITION).findings("pool-starved"))
    assert refused in " ".join(engine.converge(BY_PARTITION).output.split())
    assert "Invalid account" in lab.attempt("sbatch", "-pshort", "--wrap=true", user="dave").stderr
    (finding,) = starved(engine, refused)
    lab.sacctmgr(*finding["fix"].split("`")[1].split()[1:])
    assert not starved(engine, "Slurm refuses")
    lab.wait_for(lambda: not lab.attempt("sbatch", "--test-only", "-pshort", "--wrap=true", user="dave").returncode)
    lab.wait_for_state(lab.submit("dave", "-pshort", "--gres=gpu:1"))


@pytest.mark.long
def test_a_partition_pool_of_one_type_binds_untyped_jobs_and_is_exported(lab, engine, tmp_path):
    engine.converge(BY_PARTITION.replace("method", "gpu_type: h100, method"))
    flood(lab, 12)
    fill_pool(lab, 4, "-pshort", "--gres=gpu:h100:1")
    assert not engine.run("audit").findings("typed-cap-bypass")
    assert not engine.run("export", export_path=str(tmp_path / "exported.yml")).failed
    exported = (tmp_path / "exported.yml").read_text()
    assert "method: partition" in exported
    assert engine.run("remediate", exported, check=True).statuses() == {}
