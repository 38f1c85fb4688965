"""The pending playbook and module as people use them: hostile text, requests, ended jobs, and no privileges."""

import json
import shlex

import pytest

from tests.lab.direct import Engine

HOSTILE = [
    "line one\n99999|RUNNING|root",
    "a|b||c",
    "{{ 7*7 }} {% if x %}",
    "<script>alert(1)</script>",
    "\x1b[2J\x1b]0;owned\x07\rred\u202e",
]


def capped(lab, limit="MaxTRESPU=gres/gpu=4"):
    lab.sacctmgr("modify", "qos", "normal", "set", *limit.split())


def test_hostile_names_and_comments_stay_text(lab):
    capped(lab)
    jobs = {lab.submit("alice", "--gres=gpu:6", f"--job-name={text}", f"--comment={text}"): text for text in HOSTILE}
    plain = lab.submit("bob", "--hold", "--job-name=plain")
    run = lab.playbook("pending", ansible_become=False)

    assert (run.rc, run.changed) == (0, 0)
    found = {job["id"]: (job["name"], job["comment"], job["user"], job["verdict"]) for job in run.report["jobs"]}
    assert found == {job: (text, text, "alice", "never") for job, text in jobs.items()} | {
        plain: ("plain", "", "bob", "held")
    }

    tasks = "".join(
        f"- slurmward.policy.pending_info: {{job: '{job}', report_dir: '{run.report_dir}/{job}'}}\n"
        "  register: found\n"
        "- ansible.builtin.debug: {msg: '{{ found.report.ticket }}'}\n"
        for job in list(jobs)[2:]
    )
    tickets = lab.tasks(tasks)
    assert tickets.rc == 0
    assert tickets.output.count("Name: {{ 7*7 }} {% if x %}") == 2
    assert "Name: \\x1b[2J" in tickets.output
    assert not {"\x1b", "\x07", "\r", "\u202e"} & set(run.output + tickets.output)
    pages = list(run.report_dir.rglob("lab.html"))
    assert len(pages) == 4
    assert all("<script>alert" not in page.read_text() for page in pages)


REQUESTS = {
    "--gres=gpu:2 -t 60": ("waits", "fits"),
    "--gres gpu:6 -J x --mail-type=END job.sh -n 500": ("never", "over-limit"),
    "-G5": ("never", "over-limit"),
    "--gpus-per-task=1 -n6": ("never", "over-limit"),
    "--gres=gpu:16": ("never", "over-limit"),
    "--gres=gpu:H100:1": ("never", "no-such-gres"),
    "--gres=gpu:a100:1": ("never", "no-such-gres"),
    "-c 64": ("never", "node-too-small"),
    "--mem=1T": ("never", "node-too-small"),
    "--mem-per-cpu=200G -n3": ("never", "too-large"),
    "--gpus=2 --mem-per-gpu=300G": ("never", "node-too-small"),
    "-N1 --gpus=2 --cpus-per-gpu=20": ("never", "node-too-small"),
    "-n 100": ("never", "too-large"),
    "-N3": ("never", "too-large"),
    "-N2 --ntasks-per-node=40": ("never", "node-too-small"),
    "-C nosuch": ("never", "no-such-feature"),
    "-w g07": ("never", "node-list"),
    "-p nosuch": ("never", "no-such-partition"),
    "-q nosuch": ("never", "qos-not-granted"),
    "--reservation=nosuch": ("never", "no-such-reservation"),
    "--time=20-0 --gres=gpu:8 --mem=300G": ("never", "over-limit"),
    "-a 0-5000": ("never", "array-limit"),
    "-L nosuch": ("never", "licenses"),
    "-A nosuch": ("needs_admin", "no-association"),
}


@pytest.mark.long
@pytest.mark.lab(settings={"EnforcePartLimits": "ALL"})
def test_a_request_is_ruled_out_just_when_sbatch_refuses_it_and_the_nearest_one_runs(lab, tmp_path):
    capped(lab, "MaxTRESPU=gres/gpu=4 Flags=DenyOnLimit")
    snapshot, engine = str(tmp_path / "snapshot.json"), Engine(lab, tmp_path)
    engine.run("pending", request={"user": "alice", "options": "-n1"}, save_snapshot=snapshot)
    assert lab.run("squeue", "-h", "--states=all") == ""
    entries = {
        text: engine.run("pending", request=text, user="alice", snapshot=snapshot).report["jobs"][0]
        for text in REQUESTS
    }
    assert {text: (entry["verdict"], entry["cause"]) for text, entry in entries.items()} == REQUESTS

    nearest = []
    for text, entry in entries.items():
        options = shlex.split(text.partition(" job.sh")[0])
        accepted = lab.attempt("sbatch", "-o/dev/null", "--wrap=true", *options, user="alice").returncode == 0
        assert accepted == (entry["verdict"] == "waits"), text
        if entry["cause"] not in ("fits", "array-limit", "licenses", "no-association"):
            nearest.append(lab.submit("alice", *shlex.split(entry["fix"])[1:], "--wrap=true"))
    assert "--gres=gpu:h100:1" in entries["--gres=gpu:H100:1"]["fix"]
    thrice_over = entries["--time=20-0 --gres=gpu:8 --mem=300G"]
    assert thrice_over["advice"].endswith("with --time=14-00:00:00 --gres=gpu:4 --mem=250G.")
    for job in nearest:
        lab.wait_for_state(job, "COMPLETED")


def answer(engine, user, options):
    entry = engine.run("pending", request=options, user=user).report["jobs"][0]
    return entry["verdict"], entry["cause"]


def accepts(lab, user, options):
    return lab.attempt("sbatch", "-o/dev/null", "--wrap=true", *options.split(), user=user).returncode == 0


@pytest.mark.long
@pytest.mark.lab(settings={"EnforcePartLimits": "ALL"})
def test_a_request_to_a_partition_for_unix_groups(lab, engine):
    lab.sh("groupadd staffers; usermod -aG staffers alice")
    lab.append_conf("PartitionName=staff Nodes=g01 AllowGroups=staffers")
    assert answer(engine, "alice", "-pstaff") == ("waits", "fits") and accepts(lab, "alice", "-pstaff")
    assert answer(engine, "bob", "-pstaff") == ("needs_admin", "partition-access")
    assert not accepts(lab, "bob", "-pstaff")
    lab.sh("usermod -aG staffers bob")
    lab.reconfigure()
    assert answer(engine, "bob", "-pstaff") == ("waits", "fits") and accepts(lab, "bob", "-pstaff")


@pytest.mark.long
@pytest.mark.parametrize("limit", ["qos normal set MaxSubmitJobsPerUser=2", "account research set GrpSubmit=2"])
def test_a_request_against_a_limit_on_submitted_jobs(lab, engine, limit):
    lab.sacctmgr("modify", *limit.split())
    lab.wait_for(lambda: not accepts(lab, "alice", "--test-only -a1-3"))
    held = lab.submit("alice", "--hold")
    assert answer(engine, "alice", "-a1-3") == ("never", "submit-limit")
    assert answer(engine, "alice", "-a1-2") == ("waits", "submit-limit") and not accepts(lab, "alice", "-a1-2")
    lab.cancel(held)
    assert answer(engine, "alice", "-a1-2") == ("waits", "fits") and accepts(lab, "alice", "-a1-2")


@pytest.mark.long
@pytest.mark.lab(
    settings={"JobAcctGatherType": "jobacct_gather/linux", "JobSubmitPlugins": "all_partitions", "KillWait": "1"}
)
def test_ended_jobs(lab, tmp_path):
    def job(script, *options):
        return lab.submit("alice", "-wg01", "--job-name=a|b\nc", f"--wrap={script}", *options)

    causes = {
        job("sleep 600", "-t1"): "timeout",
        job("true"): "completed",
        job("true", "--output=/no/such/folder/out"): "output-file",
        job("no-such-command"): "command-not-found",
        job("/etc/passwd"): "not-executable",
        job("exit 3"): "exit-code",
        job("sh -c 'kill -KILL $$'; exit $?"): "killed",
        job("sh -c 'kill -SEGV $$'; exit $?"): "segmentation-fault",
        job("kill -ABRT $$"): "aborted",
    }
    lost, cancelled = lab.submit("bob", "-wg02", "--no-requeue"), job("sleep 600")
    lab.wait_for_state(lost)
    lab.wait_for_state(cancelled)
    lab.run("scontrol", "update", "NodeName=g02", "State=DOWN", "Reason=test")
    lab.run("scancel", cancelled)
    causes |= {lost: "node-failure", cancelled: "cancelled"}
    lab.wait_for(lambda: "TIMEOUT" in lab.run("sacct", "-anPX", "-oState"), deadline=180)

    engine = Engine(lab, tmp_path)
    report = engine.run("pending", job=[*causes, "999"]).report
    assert {entry["id"]: entry["cause"] for entry in report["started"]} == causes
    assert report["notes"] == ["Job 999 isn't pending, and accounting shows no such job."]
    saved = str(tmp_path / "ended.json")
    ticket = engine.run("pending", job=lost, save_snapshot=saved).report["ticket"]
    assert "NODE_FAIL" in ticket
    assert engine.run("pending", job=lost, snapshot=saved).report["ticket"] == ticket
    assert "all_partitions may change" in engine.run("pending", request="-n1", user="bob").output


@pytest.mark.long
@pytest.mark.lab(settings={"PrivateData": "jobs,usage,reservations"})
def test_an_ordinary_user_under_private_data_and_cron(lab, tmp_path):
    capped(lab)
    lab.sacctmgr("add", "user", "admin", "account=research")
    lab.wait_for_state(lab.submit("bob", "-N2", "--mem=0"))
    others = lab.submit("alice", "--gres=gpu:6")
    stuck, waiting = lab.submit("admin", "--gres=gpu:6"), lab.submit("admin", "--gres=gpu:1")
    lab.wait_for(lambda: lab.job_reason(waiting) != "None")

    run = lab.playbook("pending", ansible_become=False)
    assert run.rc == 0
    assert {job["id"]: job["verdict"] for job in run.report["jobs"]} == {stuck: "never", waiting: "waits"}
    assert "PrivateData hides these from admin: other users' jobs" in run.report["notes"][0]

    saved = tmp_path / "queue.json"
    assert lab.playbook("pending", fail_after="1h", save_snapshot=saved).rc == 0
    data = json.loads(saved.read_text())
    saved.write_text(json.dumps(data | {"taken_at": data["taken_at"] + 3600}))
    late = lab.playbook("pending", inventory=None, snapshot=saved, fail_after="1h", user="alice")
    assert late.rc != 0
    assert f"Stuck for 1h or more: {others}." in late.output
