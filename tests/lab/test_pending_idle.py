"""Jobs that wait while GPUs are idle."""

import pytest

from tests.lab.pending_stage import Stage, admin, never, waits


@pytest.fixture
def stage(lab, tmp_path):
    return Stage(lab, tmp_path)


@pytest.mark.long
def test_reservations(stage, lab):
    create = "scontrol create reservation user=root"
    lab.sh(f"""
        {create} reservationname=service nodes=g01 starttime=now+1hour duration=120 flags=maint
        {create} reservationname=pool nodes=g02 starttime=now+30minutes duration=60 flags=time_float
        {create},alice reservationname=course nodes=g01 starttime=now+5hours duration=60
    """)
    stage.queue(
        waits("-w g01 -t90", "maintenance", "longest --time that would still start is 00:5", reason="ReqNodeNotAvail"),
        never("-w g02 -t90", "short-pool", "keeps for jobs of 30m or less"),
        waits("--reservation=course", "reservation-not-begun", "course begins", reason="Reservation"),
    )
    stage.explain("reservations")
    stage.fix(stage.situations[:1])
    stage.finish(stage.situations[:1])

    def time_passes():
        lab.sh("scontrol delete reservationname=service; scontrol update reservationname=course starttime=now")

    stage.prove(time_passes)


@pytest.mark.long
def test_a_daily_reservation(stage, lab):
    lab.sh("scontrol create reservationname=nightly user=root nodes=g01 starttime=now+1hour duration=1 flags=daily")
    stage.queue(waits("-w g01 -t90", "reserved", "nightly"), never("-w g01 -t2-0", "recurring-reservation"))
    stage.explain("daily")
    shorter, longer = stage.situations
    assert stage.entries[longer.job]["fix"].endswith("TimeLimit=23:57:00")
    stage.fix([shorter])
    stage.finish([shorter])
    stage.prove(lambda: lab.run("scontrol", "update", "reservationname=nightly", "starttime=now"))


@pytest.mark.long
@pytest.mark.lab(extra_conf="PartitionName=first Nodes=g01 MaxTime=600\nPartitionName=endless Nodes=g[01-02]")
def test_idle_gpus(stage, lab):
    def scene(name, blockers, *situations):
        stage.situations = []
        jobs = [stage.block("carol", *options.split()) for options in blockers]
        stage.queue(*situations)
        stage.explain(name)
        return lambda: stage.prove(lambda: lab.cancel(*jobs))

    scene(
        "stranded",
        ["-w g01 -c32 --gres=gpu:1", "-w g02 --mem=256000 --gres=gpu:1"],
        waits("-w g01 --gres=gpu:1", "gpus-stranded", "Held by job 1 (carol, 32 CPUs, 1 GPU)"),
        waits("--gres=gpu:1", "gpus-stranded", "14 GPUs idle on g[01-02]"),
    )()
    scene(
        "fragmented",
        ["-w g01 --gres=gpu:4", "-w g02 --gres=gpu:4"],
        waits("--gres=gpu:6", "too-few-nodes-free", "8 idle GPUs", reason="Resources"),
    )()
    prove = scene("elsewhere", ["-w g01 --gres=gpu:8"], waits("-p first --gres=gpu:2", "other-partition-idle"))
    stage.fix(stage.situations)
    stage.finish(stage.situations)
    prove()
    prove = scene(
        "untimed",
        ["-w g01 -p endless -t UNLIMITED --gres=gpu:8"],
        waits("--gpus=16", "untimed-job", "(carol) holds with no time limit", reason="Resources"),
    )
    assert stage.entries[stage.situations[0].job]["start"] is None
    prove()
    prove = scene(
        "priority",
        ["-w g01 --gres=gpu:8"],
        waits("--gpus=16", "busy", reason="Resources"),
        waits("--gres=gpu:1 -t120", "priority", "would delay", reason="Priority"),
    )
    planned = lab.run("env", "SLURM_TIME_FORMAT=%s", "squeue", "-ho", "%S", "-j", stage.situations[0].job)
    assert abs(stage.entries[stage.situations[0].job]["start"] - int(planned)) <= 60
    prove()


@pytest.mark.long
@pytest.mark.lab(scheduler_parameters="bf_interval=2,sched_interval=2,bf_max_job_test=3")
def test_backfill_does_not_reach_a_job(stage, lab):
    blocker = stage.block("carol", "-wg01", "--gres=gpu:8")
    wide = [waits("--gpus=16", "busy") for _ in range(5)]
    stage.queue(*wide, waits("--gres=gpu:1", "backfill-not-reached", "jobs in its queue", reason="Priority"))
    stage.explain("depth")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
@pytest.mark.slurm("24.11")
def test_a_broken_gpu_reservation(stage, lab):
    lab.sh(
        "scontrol create reservationname=short_gpu nodes=g01 user=root TRESPerNode=gres/gpu=2 "
        "starttime=now+30minutes duration=12:00:00 flags=time_float"
    )
    blocker = stage.block("carol", "-wg02", "--mem=0")
    stage.queue(waits("--gres=gpu:2 -t300", "gpu-reservation-broken", "The only room for it"))
    stage.explain("broken-beside")
    stage.prove(lambda: lab.cancel(blocker))
    stage.situations = []
    stage.queue(admin("-w g01 --gres=gpu:1 -t300", "gpu-reservation-broken", "short_gpu"))
    stage.explain("broken")
    lab.run("scontrol", "delete", "reservationname=short_gpu")
    stage.finish(stage.situations)


@pytest.mark.long
def test_idle_gpus_of_another_type_or_feature(stage, lab):
    node = "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=256000"
    gres = (
        "NodeName=g01 Name=gpu Type=h100 File=/dev/nvidia[0-7]\nNodeName=g02 Name=gpu Type=a40 File=/dev/nvidia[0-7]\n"
    )
    lab.write_conf("gres.conf", gres, reconfigure=False)
    lab.edit_conf(f"NodeName=g[01-02] {node}", f"NodeName=g02 {node} Gres=gpu:a40:8\nNodeName=g01 Features=ib {node}")
    blocker = stage.block("carol", "--gres=gpu:h100:8")
    stage.queue(
        waits("--gres=gpu:h100:1", "other-type-idle", "8 idle GPUs"),
        waits("--gres=gpu:1 -C ib", "other-feature-idle", "features ib"),
        waits("--gres=gpu:1 -w g01", "other-node-idle"),
    )
    stage.explain("types")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
@pytest.mark.lab(
    ghosts=4,
    settings={"TopologyPlugin": "topology/block"},
    files={
        "topology.conf": "BlockName=a Nodes=g01,x00001\nBlockName=b Nodes=g02,x00002\n"
        "BlockName=c Nodes=x[00003-00004]\nBlockSizes=2\n"
    },
    extra_conf="PartitionName=blocks Nodes=g[01-02],x[00001-00002] MaxTime=600",
)
def test_free_nodes_in_different_blocks(stage, lab):
    blocker = stage.block("carol", "-N1", "-wg01", "--exclusive"), stage.block("carol", "-N1", "-wg02", "--exclusive")
    job = stage.queue(waits("-p blocks -N2 --gres=gpu:8", "topology", "it needs 2 in one block"))
    stage.explain("blocks")
    lab.cancel(*blocker)
    lab.wait_for(lambda: lab.job_state(job) != "PENDING")  # half of each block has no slurmd, so it goes no further


@pytest.mark.long
@pytest.mark.lab(
    ghosts=2,
    settings={"TopologyPlugin": "topology/tree"},
    files={"topology.conf": "SwitchName=a Nodes=g[01-02]\nSwitchName=b Nodes=x[00001-00002]\n"},
    extra_conf="PartitionName=islands Nodes=g[01-02],x00001 MaxTime=600",
)
def test_free_nodes_under_switches_that_are_not_linked(stage, lab):
    blocker = stage.block("carol", "-wg01", "--exclusive")
    stage.queue(waits("-p islands -N2 --gres=gpu:8", "topology", "it needs 2 in one switch"))
    stage.explain("switches")
    stage.prove(lambda: lab.cancel(blocker))


@pytest.mark.long
@pytest.mark.slurm("26.05")
def test_a_pool_of_gpus(stage, lab):
    lab.sh(
        "scontrol create reservationname=short_gpu nodes=g01 user=root TRESPerNode=gres/gpu=2 "
        "starttime=now+30minutes duration=12:00:00 flags=time_float"
    )
    blocker = stage.block("carol", "-wg01", "--gres=gpu:6")
    stage.queue(
        waits("-w g01 --gres=gpu:1 -t300", "kept-for-short-jobs", "would still start is 00:30:00"),
        never("-w g01 --gres=gpu:8 -t300", "short-pool", "30m or less"),
        never("-w g01 --exclusive -t300", "short-pool"),
    )
    stage.explain("pool")
    stage.prove(lambda: lab.cancel(blocker))
