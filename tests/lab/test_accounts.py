"""The `accounts` section on real Slurm."""

import random

import pytest

from tests.lab.accounting import converge, own, roll_back, script, state
from tests.lab.direct import KilledError

EVERY_SERIES = pytest.mark.slurm("22.05", "24.11", "26.05")
RISKS = ["delete", "lock_out_users", "strand_jobs"]
TREE = """
qos: {long: {}, debug: {}}
accounts:
  science:
    description: "All of science: floor #2"
    coordinators: [alice]
    qos: [normal, long]
    default_qos: normal
    fairshare: 20
  physics:
    parent: science
    organization: uni
    grp_tres: {gres/gpu: 4, "gres/gpu:h100": 3}
    qos: [+debug, -long]
    users:
      alice: {default_account: physics, admin_level: operator, fairshare: parent}
      bob: {qos: [debug], default_qos: debug, max_jobs: 3, partitions: {gpu: {max_wall: 2h}}}
      Dave: {partitions_only: true, partitions: {gpu: {max_tres_per_job: gres/gpu=1}}}
  research: {parent: science, max_submit_jobs: 0}
"""
EVERY_LIMIT = {
    "priority": ("Priority", "7"),
    "grp_tres": ("GrpTRES", "cpu=4,mem=2G"),
    "grp_tres_mins": ("GrpTRESMins", "gres/gpu=500"),
    "grp_tres_run_mins": ("GrpTRESRunMins", "cpu=9"),
    "grp_jobs": ("GrpJobs", "1"),
    "grp_jobs_accrue": ("GrpJobsAccrue", "2"),
    "grp_submit_jobs": ("GrpSubmit", "3"),
    "grp_wall": ("GrpWall", "2-00:00:00"),
    "max_tres_per_job": ("MaxTRES", "gres/gpu:h100=2"),
    "max_tres_per_node": ("MaxTRESPerNode", "gres/gpu=0"),
    "max_tres_mins_per_job": ("MaxTRESMins", "cpu=60"),
    "max_tres_run_mins": ("MaxTRESRunMins", "cpu=70"),
    "max_jobs": ("MaxJobs", "4"),
    "max_jobs_accrue": ("MaxJobsAccrue", "5"),
    "max_submit_jobs": ("MaxSubmit", "6"),
    "max_wall": ("MaxWall", "01:30:00"),
    "min_prio_threshold": ("MinPrioThreshold", "8"),
}


def bulk(accounts, jobs):
    """More distinct changes than are worth a command each."""
    entries = (
        f"  a{n}:\n    parent: {f'a{n // 2}' if n else 'root'}\n    description: 'no. #{n}: x'\n"
        f"    grp_tres: {{'gres/gpu:h100': {n + jobs}, cpu: {9 if jobs == 1 else 'null'}}}\n"
        f"    users:\n      u{n}: {{max_jobs: {n + jobs}, qos: [+long]}}\n      bob: {{max_wall: {n + jobs}m}}\n"
        for n in range(accounts)
    )
    return "qos: {long: {}}\naccounts:\n" + "".join(entries)


@EVERY_SERIES
def test_a_tree_is_built_bites_and_rolls_back(lab, engine):
    before = state(lab)
    converge(engine, TREE, allow=RISKS)
    assert own(
        lab, "Account,User,Partition,ParentName,Fairshare,QOS,DefaultQOS,MaxJobs", "account=science,physics"
    ) == [
        "physics|alice|||parent|||",
        "physics|bob|gpu||1|||",
        "physics|bob|||1|debug|debug|3",
        "physics|dave|gpu||1|||",
        "physics|||science|1|+debug,-long||",
        "science|||root|20|long,normal|normal|",
    ]
    people = lab.sacctmgr("show", "user", "alice,dave", "withcoord", "format=User,DefaultAccount,AdminLevel,Coord")
    assert people.split() == ["alice|physics|Operator|physics,research,science", "dave|physics|None|"]
    assert lab.sacctmgr("show", "account", "science", "format=Description") == "all of science: floor #2"
    job = lab.submit("alice", "--gres=gpu:5")
    lab.wait_for_reason(job, "AssocGrpGRES")
    lab.cancel(job)
    assert lab.attempt("sbatch", "--wrap=true", user="carol").returncode != 0
    lab.wait_for(lambda: not lab.run("sacct", "-anX", "--state=PD,R"))
    roll_back(engine, before)


@EVERY_SERIES
def test_every_limit_is_set_and_cleared_on_exactly_one_association(lab, engine):
    script(lab, "add user bob account=research partition=gpu\nmodify account research set maxjobs=4")
    before = state(lab)
    values = ", ".join(f"{name}: '{text}'" for name, (_, text) in EVERY_LIMIT.items())
    converge(engine, f"accounts: {{research: {{users: {{bob: {{{values}}}}}}}}}")
    columns, texts = zip(*EVERY_LIMIT.values(), strict=True)
    assert own(lab, ",".join(("Partition", *columns)), "user=bob") == ["gpu" + "|" * len(texts), "|" + "|".join(texts)]
    assert len(set(state(lab)) - set(before)) == 1
    converge(engine, "accounts: {research: {users: {bob: {" + ", ".join(f"{n}: null" for n in EVERY_LIMIT) + "}}}}")
    assert state(lab) == before


@EVERY_SERIES
def test_qos_lists_and_defaults_change_together(lab, engine):
    script(
        lab,
        """add qos a,b,c
        modify account research set qos=a defaultqos=a
        modify user bob set qos=a
        modify user carol set qos+=c defaultqos=c""",
    )
    before = state(lab)
    policy = "accounts: {research: {qos: [b], default_qos: b, users: {bob: {qos: [b, c]}, carol: {qos: [+normal]}}}}"
    converge(engine, policy, allow=RISKS)
    assert own(lab, "User,QOS,DefaultQOS", "account=research") == ["alice||", "bob|b,c|", "carol|+c,+normal|c", "|b|b"]
    roll_back(engine, before)
    refused = engine.run("remediate", "accounts: {research: {qos: [b]}}", allow=RISKS)
    assert "wouldn't be allowed their default QOS a" in refused.output
    assert state(lab) == before


@EVERY_SERIES
def test_many_changes_go_in_one_load(lab, engine):
    before = state(lab)
    made = converge(engine, bulk(60, 1))
    assert sum("load" in command for command in made.report["commands"]) == 1
    assert len(made.report["commands"]) < 5
    roll_back(engine, before)
    converge(engine, bulk(60, 1))
    script(lab, "add user bob account=a7 partition=gpu")
    built = state(lab)
    changed = converge(engine, bulk(60, 100))
    assert len(changed.report["commands"]) == 2
    assert own(lab, "User,Partition,ParentName,GrpTRES,MaxJobs,MaxWall,QOS", "account=a7") == [
        "bob|gpu|||||",
        "bob|||||01:47:00|",
        "u7||||107||+long",
        "||a3|gres/gpu:h100=107|||",
    ]
    assert lab.sacctmgr("show", "user", "bob", "format=DefaultAccount") == "research"
    roll_back(engine, built)


def test_what_is_in_use_is_not_deleted(lab, engine):
    script(lab, "add account x,y\nadd account z parent=y\nadd user alice,carol account=x\nadd user carol account=z")
    lab.run("scontrol", "create", "reservationname=r", "accounts=z", "nodes=g02", "start=now+1day", "duration=5")
    job = lab.submit("bob", "--hold")
    before = state(lab)
    for section, cause in {
        "{research: {users: {bob: absent}}}": "has 1 job",
        "{research: {users: {carol: absent}}}": "Choose one with default_account",
        "{y: absent}": "no account y for z",
        "{z: absent}": "reservation r names it",
        "{root: {users: {root: absent}}}": "needs root",
    }.items():
        result = engine.run("remediate", f"accounts: {section}", allow=RISKS)
        assert result.failed, result
        assert cause in result.output
    assert "slurmward_allow=delete" in engine.run("remediate", "accounts: {x: absent}").output
    assert (state(lab), lab.job_state(job)) == (before, "PENDING")


@EVERY_SERIES
def test_deleted_users_and_accounts_come_back(lab, engine):
    script(
        lab,
        """add account x description=ex organization=o maxjobs=2
        add account y parent=x
        add user alice,dave account=x fairshare=3
        add user dave account=y partition=gpu
        modify user dave set adminlevel=operator
        add coordinator account=research names=dave""",
    )
    before = state(lab)
    converge(engine, "accounts: {y: absent, x: {users: [alice]}, research: {users: [-alice]}}", allow=RISKS)
    assert own(lab, "Account,User", "user=alice,dave") == ["x|alice"]
    assert lab.sacctmgr("show", "user", "alice,dave", "format=User,DefaultAccount") == "alice|x"
    assert lab.sacctmgr("show", "account", "y") == ""
    roll_back(engine, before)


@EVERY_SERIES
def test_a_plain_association_gives_way_to_a_partition(lab, engine):
    before = state(lab)
    converge(engine, "accounts: {research: {users: {bob: {partitions: {gpu: {}}}}}}", allow=RISKS)
    roll_back(engine, before)
    policy = "accounts: {research: {users: {bob: {partitions_only: true, partitions: {gpu: {}}}}}}"
    if lab.series == "24.11":
        assert "Slurm won't delete research/bob" in engine.run("remediate", policy, allow=RISKS).output
        assert state(lab) == before
    else:
        converge(engine, policy, allow=RISKS)
        assert own(lab, "Account,Partition", "user=bob", "onlydefaults") == ["research|gpu"]
        roll_back(engine, before)


def test_a_change_made_after_the_plan_stops_the_run(lab, engine):
    def interfere(_, request):
        if request["do"] == "apply":
            script(lab, "modify user bob set maxjobs=9")

    engine.before_call = interfere
    result = engine.run("remediate", "accounts: {research: {users: {bob: {max_jobs: 1}}}}")
    assert "changed after the plan was made" in result.output
    assert own(lab, "MaxJobs", "user=bob") == ["9"]


@pytest.mark.long
@pytest.mark.parametrize("then", ["remediate", "rollback"])
def test_a_kill_after_any_step(lab, engine, then):
    script(lab, "add account old\nadd user carol,erin account=old\nadd coordinator account=old names=erin")
    before = state(lab)
    policy = TREE + "  old: absent\n"
    steps = len(converge(engine, policy, allow=RISKS).report["commands"])
    wanted = state(lab)
    roll_back(engine, before)
    for done in range(1, steps + 1):
        kill = (
            f"import os\nlogged = []\napply._log = lambda *_: logged.append(1) or len(logged) < {done} or os._exit(137)"
        )
        engine.before_call = lambda _, request, kill=kill: kill if request["do"] == "apply" else ""
        with pytest.raises(KilledError):
            engine.run("remediate", policy, allow=RISKS)
        engine.before_call = lambda *_: ""
        if then == "remediate":
            result = engine.run("remediate", policy, allow=RISKS)
            assert state(lab) == wanted, result
        roll_back(engine, before)


def random_policy(rng):
    """Accounts in a random tree, each with a QOS list and a default that go together or not."""

    def settings():
        names = rng.sample(["a", "b", "c"], rng.randint(1, 2))
        return rng.choice(
            [
                "qos: null, default_qos: null",
                f"qos: {names}, default_qos: {names[0]}",
                f"qos: [+{names[0]}], default_qos: {rng.choice([names[0], 'null'])}",
                f"qos: [a, b, c], default_qos: null, max_jobs: {rng.randint(0, 3)}",
            ]
        )

    order = rng.sample(["w", "x", "y", "z"], 4)
    lines = []
    for index, account in enumerate(order):
        users = f"u{account}: {rng.choice(['absent', f'{{{settings()}}}'])}, bob: {{{settings()}}}"
        lines.append(
            f"  {account}: {{parent: {rng.choice(['root', *order[:index]])}, {settings()}, users: {{{users}}}}}"
        )
    return "accounts:\n" + "\n".join(lines)


@pytest.mark.long
@EVERY_SERIES
def test_random_trees_converge_and_roll_back(lab, engine):
    script(lab, "add qos a,b,c")
    rng = random.Random(1)

    def effective():
        return sorted(lab.sacctmgr("show", "assoc", "format=Account,User,ParentName,QOS,DefaultQOS,MaxJobs").split())

    for _ in range(8):
        policy, before = random_policy(rng), effective()
        converge(engine, policy, allow=RISKS)
        result = engine.run("rollback", allow=RISKS)
        assert effective() == before, (policy, result)
        converge(engine, policy, allow=RISKS)


@pytest.mark.slurm("26.05")
def test_many_qos_go_in_one_load(lab, engine):
    def policy(settings):
        return "qos:\n" + "".join(f"  q{n}: {{priority: {n + len(settings)}, {settings}}}\n" for n in range(60))

    full = "flags: [DenyOnLimit], max_wall: 2d, usage_factor: 0.5, max_tres_per_user: {'gres/gpu:h100': 2, cpu: 8}"
    assert len(converge(engine, policy(full)).report["commands"]) == 2
    columns = "format=Flags,MaxWall,UsageFactor,MaxTRESPU"
    assert lab.sacctmgr("show", "qos", "q9", columns) == "DenyOnLimit|2-00:00:00|0.500000|cpu=8,gres/gpu:h100=2"
    cleared = "flags: [], max_wall: null, usage_factor: null, max_tres_per_user: {cpu: null}"
    assert len(converge(engine, policy(cleared)).report["commands"]) == 1
    assert lab.sacctmgr("show", "qos", "q9", columns) == "||1.000000|gres/gpu:h100=2"
