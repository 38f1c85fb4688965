"""The modules, in playbooks as users write them."""

import json
from importlib import import_module

import pytest

from tests.lab.direct import Engine
from tests.lab.harness import ROOT

pytestmark = pytest.mark.lab(delivery="configless")


@pytest.fixture
def tasks(lab, tmp_path):
    """Runs tasks with the inventory of a configless site, which has no slurm_config_hosts."""

    def run(text, **how):
        inventory = tmp_path / "inventory.json"
        inventory.write_text(
            json.dumps({"slurm_controllers": json.loads(lab.inventory.read_text())["slurm_controllers"]})
        )
        return lab.tasks(text, inventory=inventory, **how)

    return run


def examples(module):
    return import_module(f"ansible_collections.slurmward.policy.plugins.modules.{module}").EXAMPLES


def qos_rows(lab, name, columns):
    return set(lab.sacctmgr("show", "qos", name, f"format={columns}").split())


def partition(lab, name):
    return lab.run("scontrol", "show", "partition", name).split()


def reservations(lab):
    return lab.run("scontrol", "show", "reservation").split()


# What Slurm's own commands show after each page's examples.
OUTCOMES = {
    "qos": lambda lab: (
        qos_rows(lab, "normal,debug,team-vision,retired", "Name,MaxWall,MaxTRESPU,Flags")
        == {"normal|14-00:00:00|gres/gpu=4|DenyOnLimit", "debug|00:30:00||", "team-vision|12:00:00|gres/gpu=16|"}
    ),
    "account": lambda lab: (
        {"physics||root|gres/gpu=32|", "physics|bob|||10", "biology||science||", "biology|carol|||"}
        <= set(lab.sacctmgr("show", "assoc", "format=Account,User,ParentName,GrpTRES,MaxJobs").split())
    ),
    "partition": lambda lab: (
        "DefaultTime=04:00:00" in partition(lab, "gpu") and "State=DOWN" in partition(lab, "staging")
    ),
    "reservation": lambda lab: {"StartTime=2037-03-01T08:00:00", "Duration=03:00:00"} <= set(reservations(lab)),
    "short_pool": lambda lab: "TIME_FLOAT" in "".join(reservations(lab)),
    "backfill": lambda lab: (
        {"bf_continue", "bf_window=20160", "bf_resolution=300", "bf_max_job_user=50", "bf_interval=2"}
        <= set(lab.config("SchedulerParameters").split(","))
    ),
    "config": lambda lab: [lab.config(key) for key in ("KillWait", "MaxArraySize")] == ["60 sec", "5001"],
    "gres": lambda lab: lab.run("sinfo", "--noheader", "--format=%G") == "gpu:h200:8",
}


@pytest.mark.long
@pytest.mark.parametrize("module", OUTCOMES)
def test_the_examples_preview_apply_and_then_change_nothing(lab, tasks, module):
    lab.sacctmgr("add", "qos", "retired")
    preview = tasks(examples(module), check=True, diff=True)
    assert (preview.rc, preview.changed > 0, OUTCOMES[module](lab)) == (0, True, False)
    assert "--- before" in preview.output
    assert not lab.exists("/var/lib/slurmward")
    assert tasks(examples(module)).rc == 0
    assert OUTCOMES[module](lab)
    again = tasks(examples(module))
    assert (again.rc, again.changed) == (0, 0)


@pytest.mark.long
def test_the_examples_of_the_other_modules(lab, tasks, tmp_path):
    (tmp_path / "policy.yml").write_text("qos: {normal: {max_wall: 1d}}")
    text = "".join(map(examples, ("audit", "remediate", "rollback", "cluster_info", "relay")))
    run = tasks(text, cwd=tmp_path, env={"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")})
    assert (run.rc, run.changed) == (0, 5)
    assert '"qos normal"' in run.output and "lab has 16 GPUs" in run.output
    assert qos_rows(lab, "normal,trial", "Name,MaxWall") == {"normal|1-00:00:00", "trial|1-00:00:00"}


def test_results_check_mode_and_an_unquoted_time(lab):
    lab.sh("sacctmgr -i add qos old; sacctmgr -i modify qos normal set MaxJobsPU=5")
    run = lab.tasks(
        """
        - slurmward.policy.qos: &task {name: normal, max_wall: "12:00:00", max_jobs_per_user: null}
          check_mode: true
          diff: true
          register: preview
        - slurmward.policy.qos: {<<: *task, expect_plan: "{{ preview.plan }}"}
          register: made
        - slurmward.policy.qos: *task
          register: again
        - {slurmward.policy.qos: {name: normal, max_wall: 12:00:00}, register: number, ignore_errors: true}
        - slurmward.policy.qos: {name: normal, max_wall: "{{ limit | string }}"}
          vars: {limit: 12:00:00}
          register: text
          ignore_errors: true
        - {slurmward.policy.qos: {qos: {0123: {}}}, register: octal, ignore_errors: true}
        - {slurmward.policy.qos: {name: old, state: absent}, register: refused, ignore_errors: true}
        - slurmward.policy.qos: {name: normal, max_wall: 1h}
          module_defaults: {group/slurmward.policy.slurm: {cluster: other}}
          register: elsewhere
          ignore_errors: true
        - assert:
            that:
              - elsewhere is failed and elsewhere.msg.startswith('cluster is other')
              - preview is changed and made is changed and again is not changed
              - "made.before == preview.before == {'qos normal': {'max_wall': None, 'max_jobs_per_user': 5}}"
              - "made.after == preview.after == {'qos normal': {'max_wall': '12h', 'max_jobs_per_user': None}}"
              - made.commands == preview.commands and 'MaxWall=12:00:00' in made.commands[0]
              - again.before == again.after == {} and again.commands == []
              - number is failed and '43200 is ambiguous' in number.msg and text.msg == number.msg
              - octal is failed and 'Put quotes' in octal.msg
              - "refused is failed and 'set allow: [delete]' in refused.msg"
        """
    )
    assert run.rc == 0
    assert "+  max_wall: 12h" in run.output
    assert qos_rows(lab, "normal,old,83", "Name,MaxWall,MaxJobsPU") == {"normal|12:00:00|", "old||"}


@pytest.mark.long
@pytest.mark.lab(delivery="copy")
def test_a_module_leaves_files_alone_that_it_cannot_deliver(lab):
    before = lab.read("/etc/slurm/slurm.conf")
    run = lab.tasks("- slurmward.policy.backfill: {bf_continue: true}")
    assert run.rc != 0
    assert "use the role or the playbook" in run.output
    assert lab.read("/etc/slurm/slurm.conf") == before


@pytest.mark.long
def test_what_cluster_info_gathers_is_what_the_modules_take(lab):
    lab.sh(
        "sacctmgr -i add qos odd MaxWall=90 MaxTRESPU=gres/gpu=3,mem=1536 Flags=NoDecay 'Description={{ 7*7 }}'\n"
        "scontrol create ReservationName=course Users=alice Nodes=g01 StartTime=now+2days Duration=90"
    )
    run = lab.tasks(
        """
        - {slurmward.policy.cluster_info: {}, register: slurm}
        - slurmward.policy.qos: {qos: "{{ slurm.qos }}"}
        - slurmward.policy.partition: {partitions: "{{ slurm.partitions }}"}
        - slurmward.policy.reservation: {reservations: "{{ slurm.reservations }}"}
        - slurmward.policy.backfill: {backfill: "{{ slurm.backfill }}"}
        - assert:
            that:
              - "slurm.qos.odd.max_tres_per_user == {'gres/gpu': 3, 'mem': '1536M'}"
              - "'49' not in slurm.qos.odd.description"
              - slurm.associations.research.parent == 'root' and 'research/alice' in slurm.associations
              - slurm.config.ClusterName == slurm.cluster == 'lab' and slurm.unavailable == {}
              - slurm.nodes.g01.gpu_types == ['h100'] and slurm.reservations.course.duration == '1h30m'
        """
    )
    assert (run.rc, run.changed) == (0, 0)


@pytest.mark.long
@pytest.mark.lab(slurmdbd=False)
def test_cluster_info_names_what_it_cannot_see(lab, tmp_path):
    engine = Engine(lab, tmp_path)
    found = engine.run("cluster_info").report
    assert set(found["unavailable"]) == {"qos", "associations"} and "qos" not in found and "gpu" in found["partitions"]
    assert "this cluster has no slurmdbd" in engine.run("cluster_info", gather=["qos"]).output


SETTLED = {
    "qos": {"name": "normal", "max_tres_per_user": {"gres/gpu": 4}},
    "accounts": {"name": "research", "max_jobs": 5, "users": ["alice", "bob", "carol"]},
    "partitions": {"name": "gpu", "max_time": "14d", "allow_qos": "normal"},
    "reservations": {"name": "course", "nodes": "g01", "accounts": "research", "start": "2037-01-01", "duration": "1h"},
    "short_pools": {"name": "short", "nodes": "g02", "node_count": 1, "max_time": "30m"},
    "backfill": {"bf_interval": 2},
    "config": {"ReturnToService": 2},
    "gres": {"types": {"g[01-02]": "h100"}},
}


def test_with_nothing_to_change_a_module_makes_one_call_for_what_it_needs(lab, tmp_path):
    engine, calls = Engine(lab, tmp_path), {}
    for section, given in SETTLED.items():
        assert not engine.run("section", section=section, given=given).failed
        requests = calls[section] = []
        engine.before_call = lambda _, request, requests=requests: requests.append(request)
        assert not engine.run("section", section=section, given=given).changed
        engine.before_call = lambda *_: ""
    reads = {section: [[read["name"] for read in call["reads"]] for call in made] for section, made in calls.items()}
    assert {section: made for section, made in reads.items() if len(made) != 1} == {}
    # A pool isn't there until long jobs have left it.
    assert [section for section, made in reads.items() if "jobs" in made[0]] == ["short_pools"]
    assert reads["backfill"] == reads["config"] == [["config"]]
