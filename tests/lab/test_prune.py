"""The `prune` section, and two clusters in one database, on real Slurm."""

import pytest

from tests.lab.accounting import converge, dump, own, roll_back, script, state

RISKS = ["delete", "lock_out_users", "strand_jobs"]
NAMED = "qos: {named: {}, 'team-*': {}}\naccounts: {research: {users: {alice: {}}}}\n"
OTHER = ("env", "SLURM_CONF=/etc/slurm-other/slurm.conf")


def names(lab, entity):
    return sorted(lab.sacctmgr("show", entity, f"format={'Name' if entity == 'qos' else entity}").split())


def unmanaged(result):
    return {finding["subject"]: finding["message"] for finding in result.findings("policy-unmanaged")}


@pytest.mark.slurm("22.05", "24.11", "26.05")
def test_pruning_reports_then_removes_all_but_what_is_needed(lab, engine):
    script(
        lab,
        """add qos named,team-a,old,victim,busy,kept,listed
        modify qos old set preempt=victim
        modify user alice set qos+=listed
        modify user bob set qos+=busy
        add account dead,visitors
        add account deeper parent=dead
        add user dave account=deeper
        add user erin account=visitors""",
    )
    job = lab.submit("bob", "--qos=busy")
    lab.wait_for_state(job, "RUNNING")
    before = state(lab)
    prune = "prune: {{qos: {{mode: {0}, keep: [kept]}}, accounts: {{mode: {0}, keep: [vis*]}}, users: {0}}}"
    assert sorted(unmanaged(engine.run("audit", NAMED + prune.format("report")))) == [
        *(f"association {name}" for name in ("dead", "deeper", "deeper/dave", "research/bob", "research/carol")),
        *(f"qos {name}" for name in ("busy", "listed", "old", "victim")),
    ]
    assert not engine.run("remediate", NAMED + prune.format("report"), allow=RISKS).changed
    assert "slurmward_allow=delete" in engine.run("remediate", NAMED + prune.format("remove")).output
    assert state(lab) == before

    result = converge(engine, NAMED + prune.format("remove"), allow=RISKS)
    waiting = [subject for subject, status in result.statuses().items() if status == "waiting"]
    assert waiting == ["association research/bob", "qos busy"]
    assert names(lab, "qos") == ["busy", "kept", "listed", "named", "normal", "team-a"]
    assert names(lab, "account") == ["research", "root", "visitors"]
    assert names(lab, "user") == ["alice", "bob", "erin", "root"]
    assert lab.job_state(job) == "RUNNING"
    roll_back(engine, before)


@pytest.mark.lab(extra_conf="".join(f"PartitionName={name} Nodes=g02\n" for name in ("idle", "busy", "named")))
def test_pruning_partitions_and_reservations(lab, engine):
    for name in ("stale", "wanted"):
        lab.sh(f"scontrol create reservationname={name} users=alice nodes=g01 start=now+1day duration=60 flags=overlap")
    jobs = [lab.submit("bob", "--partition=busy"), lab.submit("alice", "--reservation=wanted", "--time=5")]
    policy = "partitions: {named: {}}\nprune: {partitions: remove, reservations: remove}"
    converge(engine, policy, allow=RISKS)
    assert sorted(lab.run("sinfo", "-h", "-o", "%R").split()) == ["busy", "gpu", "named"]
    assert lab.sh("scontrol -o show reservation | cut -d' ' -f1") == "ReservationName=wanted"
    lab.wait_for_state(jobs[0], "RUNNING")
    assert lab.job_state(jobs[1]) == "PENDING"
    assert not engine.run("rollback", allow=RISKS).failed
    assert "idle" in lab.run("sinfo", "-h", "-o", "%R")
    assert "stale" in lab.run("scontrol", "show", "reservation")


@pytest.mark.lab(second_cluster=True)
def test_another_cluster_is_left_as_it_was(lab, engine):
    script(
        lab,
        """add qos theirs,their_partition,nobodys
        add account shared,both maxjobs=5
        add user alice,dave account=shared,both
        add account solo cluster=lab
        add user erin account=both cluster=other
        modify user erin set adminlevel=operator
        modify user bob cluster=other set qos+=theirs""",
    )
    lab.run(*OTHER, "scontrol", "update", "partition=gpu", "qos=their_partition")
    theirs, before = dump(lab, "other"), state(lab)
    many = "".join(f"  n{n}: {{max_jobs: {n}, users: {{carol: {{}}, erin: {{max_jobs: {n}}}}}}}\n" for n in range(55))
    policy = (
        "prune: {qos: remove, accounts: remove, users: remove}\naccounts:\n"
        "  research: {max_jobs: 2, users: {alice: {qos: [normal]}, carol: {default_account: n3}}}\n"
        "  both: {parent: research, users: {alice: {default_account: both}, erin: {default_account: both}}}\n"
    )
    converge(engine, policy + many, allow=RISKS)
    defaults = own(lab, "User,Account", "cluster=other", "onlydefaults")
    assert [line for line in before if line.startswith("other|")] == [x for x in state(lab) if x.startswith("other|")]
    assert "alice|research" in defaults
    # From 25.05 a dump also lists the QOS, which are the database's.
    assert dump(lab, "other") == [line for line in theirs if "QOS - 'nobodys'" not in line[1]]
    assert names(lab, "qos") == ["normal", "their_partition", "theirs"]
    assert own(lab, "Cluster", "account=shared,solo", "user=") == ["other"]
    assert own(lab, "Cluster,Account", "user=bob") == ["other|research"]
    assert "partition gpu of cluster other" in engine.run("remediate", "qos: {their_partition: absent}").output
    roll_back(engine, before)
