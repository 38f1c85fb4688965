"""How edits land in the files, and how the files reach the other hosts."""

import subprocess

import pytest

from tests.lab.harness import HOSTS
from tests.lab.scenes import CONF, assert_refused, files

TUNE = "backfill: {bf_continue: true}"


def node_runs_the_controllers_config(lab, node):
    """HASH_VAL compares the config that a client on that node reads with the controller's."""
    return (
        "= Match" in lab.run("scontrol", "show", "config", host=node)
        and lab.run("sinfo", "-hn", node, "-o%t") == "idle"
    )


def test_an_edit_lands_where_the_winning_value_is_and_keeps_all_else(lab, engine):
    included = "# Gr\xfc\xdfe\r\nschedulerparameters = bf_interval=2 \t# keep\r\n".encode("latin-1")
    for host in HOSTS:
        lab.run("mkdir", "/etc/slurm/real", host=host)
        lab.write("/etc/slurm/real/tuning.conf", included, host, mode=0o664)
        lab.sh("cd /etc/slurm; chown slurm:alice real/tuning.conf; ln -s real/tuning.conf tuning.conf", host=host)
    lab.append_conf("Include tuning.conf")
    main = lab.read(CONF)
    assert engine.run("remediate", TUNE).changed
    for host in HOSTS:
        written = bytes.fromhex(lab.run("od", "-An", "-v", "-tx1", "/etc/slurm/tuning.conf", host=host))
        assert written == included.replace(b"=2", b"=2,bf_continue")
        assert lab.sh("cd /etc/slurm; stat -c '%a %U:%G' real/*; readlink tuning.conf", host=host).split() == [
            *("664", "slurm:alice", "real/tuning.conf")
        ]
        assert lab.read(CONF, host) == main
        assert lab.sh("grep -rlac bf_interval /var/lib/slurmward/*/runs", host=host)
    assert lab.config("SchedulerParameters") == "bf_interval=2,bf_continue"


@pytest.mark.parametrize("delivery", ["configless", "shared"])
def test_the_nodes_get_the_change_without_copies(lab, engine, delivery):
    lab.reset(delivery=delivery)
    if delivery == "shared":
        assert_refused(lab, lambda: engine.run("remediate", TUNE), "slurmward_config_delivery")
        assert_refused(lab, lambda: engine.run("remediate", TUNE, config_delivery="configless"), "enable_configless")
        assert_refused(lab, lambda: engine.run("remediate", TUNE, config_delivery="copy"), "g[01-02] wouldn't get")
    assert engine.run("remediate", TUNE, config_delivery="shared" if delivery == "shared" else "auto").changed
    path = CONF if delivery == "shared" else "/run/slurm/conf/slurm.conf"
    lab.wait_for(lambda: "bf_continue" in lab.read(path, "g01"))


def test_slurms_parser_sees_the_candidate_before_anything_is_written(lab, engine):
    def spoil(_, request):
        for edit in request.get("candidates", ()):
            edit["ranges"][0][2] += "NoSuchKey=1\n"

    engine.before_call = spoil
    assert_refused(
        lab, lambda: engine.run("remediate", f"{TUNE}\nqos: {{a: {{}}}}"), "Slurm's parser rejects", "NoSuchKey"
    )


def test_a_node_with_its_own_edit_isnt_overwritten_unasked(lab, engine):
    lab.write(CONF, lab.read(CONF) + "# mine\n", "g02")
    before = files(lab)
    assert_refused(lab, lambda: engine.run("remediate", TUNE), "slurm.conf on g02", "activate_disk_edits")
    assert engine.run("remediate", TUNE, allow=["activate_disk_edits"]).changed
    assert lab.read(CONF, "g02") == lab.read(CONF)
    assert not engine.run("rollback").failed
    assert files(lab) == before


def test_an_unreachable_node_refuses_the_run_unless_it_is_down_and_is_then_caught_up(lab, tmp_path):
    cut_off = tmp_path / "cut-off.yml"
    cut_off.write_text("all: {hosts: {g02: {ansible_user: nobody-by-that-name}}}")
    before = files(lab)
    run = lab.playbook("remediate", TUNE, args=["-i", str(cut_off)])
    assert (run.rc, files(lab)) == (2, before)
    assert "g02 can't get the changed files" in run.output

    lab.run("scontrol", "update", "NodeName=g02", "State=DOWN", "Reason=repair")
    lab.stop("slurmd", "g02")
    run = lab.playbook("remediate", TUNE, args=["-i", str(cut_off)])
    statuses = {change["subject"]: change["status"] for change in run.report["changes"]}
    assert (run.rc, statuses) == (0, {"backfill bf_continue": "applied", "copy g02": "waiting"})
    assert files(lab)["g02"] == before["g02"]

    lab.start("slurmd", "g02")
    run = lab.playbook("remediate", TUNE)
    assert [(change["subject"], change["status"]) for change in run.report["changes"]] == [("copy g02", "applied")]
    lab.wait_for(lambda: node_runs_the_controllers_config(lab, "g02"))
    assert (lab.playbook("rollback").rc, lab.read(CONF, "g02")) == (0, lab.read(CONF))


@pytest.mark.lab(delivery="configless")
def test_every_slurmctld_host_gets_the_files_or_the_run_refuses(lab, engine):
    lab.write(CONF, lab.read(CONF).replace("SlurmctldHost=ctl\n", "SlurmctldHost=ctl\nSlurmctldHost=g02\n"))
    lab.restart("slurmctld")
    assert_refused(lab, lambda: engine.run("remediate", TUNE), "SlurmctldHost g02 wouldn't get")


@pytest.mark.lab(tres=None, settings={"JobCompPass": "Hunter2"})
def test_patch_delivery_changes_live_objects_and_leaves_the_files_to_their_owner(lab, engine, tmp_path):
    policy = """
      qos: {normal: {max_wall: 1d, max_tres_per_user: {gres/gpu: 2}}, part: {}}
      partitions: {gpu: {qos: part}}
    """
    patch, before = tmp_path / "site.patch", files(lab)
    run = engine.run("remediate", policy, config_delivery="patch", patch_path=str(patch))
    assert (run.failed, files(lab)) == (False, before), run
    assert {c["subject"] for c in run.report["changes"] if c["status"] == "waiting"} == {
        *("partition gpu", "config AccountingStorageTRES", "qos normal")
    }
    assert lab.sacctmgr("show", "qos", "format=name,maxwall").split() == ["normal|1-00:00:00", "part|"]

    (tmp_path / "slurm.conf").write_text(lab.read(CONF))
    assert "Hunter2" not in patch.read_text()
    subprocess.run(["patch", "-p1", "-i", patch], cwd=tmp_path, check=True, timeout=30)
    lab.write_conf(CONF, (tmp_path / "slurm.conf").read_text())
    run = engine.run("remediate", policy, config_delivery="patch", patch_path=str(patch))
    assert run.statuses() == {"qos normal": "applied"}
    assert not engine.run("audit", policy).findings("policy-drift")
