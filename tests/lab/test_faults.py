"""A run that spans all four areas meets a fault at each of its steps. One more run must converge."""

import pytest

from tests.lab.direct import KilledError
from tests.lab.harness import HOSTS
from tests.lab.scenes import CONF, GRES, Busy

POLICY = """
qos:
  normal: {max_tres_per_user: {gres/gpu: 8, "gres/gpu:h100": 8}, max_wall: 7d}
  part: {priority: 5}
  retired: absent
backfill: {bf_continue: true, bf_window: 14d}
gres: {types: {"g[01-02]": h100}}
partitions: {gpu: {qos: part}}
"""
POOLS = {
    "26.05": "short_pools: {short: {partition: gpu, gpus_per_node: 2, max_time: 30m}}",
    "24.11": "short_pools: {short: {partition: gpu, node_count: 1, max_time: 30m}}",
}
ALLOW = ["lock_out_users", "strand_jobs", "delete"]
STEPS = 10  # on the Slurm host; test_the_faults_cover_every_step holds this to the plan
# Runs on the host: makes `fault` happen before or after one step.
AT_STEP = """
import itertools, subprocess
real, numbers = apply.Run.step, itertools.count()
def step(self, step):
    hit = next(numbers) == {number}
    if hit and {when!r} == "before": {fault}
    real(self, step)
    if hit and {when!r} == "after": {fault}
apply.Run.step = step
"""
KILL = "os.kill(os.getpid(), 9)"
KILL_AT_RENAME = """
import pathlib
pathlib.Path.replace = lambda old, new: os.kill(os.getpid(), 9) if {!r} in str(new) else os.replace(old, new)
"""

pytestmark = pytest.mark.lab(gpu_type=None, enforce="associations", tres=None)


@pytest.fixture
def scene(lab, engine):
    lab.sacctmgr("add", "qos", "retired")
    return Scene(lab, engine)


class Scene:
    def __init__(self, lab, engine):
        # The jobs end within the pool's 30 minutes, so that a pool of whole nodes needn't wait for them.
        self.lab, self.engine, self.busy = lab, engine, Busy(lab, "--time=25")
        self.policy = POLICY + POOLS[lab.series]
        self.originals = {path: lab.read(path) for path in (CONF, GRES)}

    def run_with(self, before_call, **arguments):
        self.engine.before_call = before_call
        try:
            return self.engine.run("remediate", self.policy, allow=ALLOW, **arguments)
        finally:
            self.engine.before_call = lambda *_: ""

    def run_with_fault_at(self, number, when, fault, **arguments):
        preludes = iter([AT_STEP.format(number=number, when=when, fault=fault)])
        return self.run_with(lambda _, request: next(preludes, "") if request.get("steps") else "", **arguments)

    def assert_one_more_run_converges(self):
        lab = self.lab
        midway = {(host, path): lab.read(path, host) for host in HOSTS for path in self.originals}
        run = self.engine.run("remediate", self.policy, allow=ALLOW)
        assert not run.failed and "waiting" not in run.statuses().values(), run
        for (host, path), text in midway.items():
            # An undo that can't see may keep some edits, so a whole file has each line in its old or new form.
            old, new, seen = (set(version.splitlines(True)) for version in (self.originals[path], lab.read(path), text))
            assert old & new <= seen <= old | new and len(seen) >= len(old), f"{host}:{path} was half written"
            assert lab.read(path, host) == lab.read(path)
        assert [lab.sh("ls -A /etc/slurm | grep slurmward || true", host=host) for host in HOSTS] == ["", "", ""]
        assert sorted(lab.sacctmgr("show", "qos", "format=name,priority,maxwall,maxtrespu").split()) == [
            "normal|0|7-00:00:00|gres/gpu:h100=8,gres/gpu=8",
            "part|5||",
        ]
        assert (lab.config("HASH_VAL"), lab.config("AccountingStorageEnforce")) == ("Match", "associations,limits,qos")
        assert lab.run("sinfo", "-h", "-o", "%G %E") == "gpu:h100:8 none"
        assert "TIME_FLOAT" in lab.run("scontrol", "show", "reservation")
        again = self.engine.run("remediate", self.policy)
        assert (again.failed, again.report["changes"]) == (False, []), again
        self.busy.assert_unharmed()


def test_the_faults_cover_every_step(scene):
    counts = []
    scene.run_with(lambda _, request: counts.append(len(request.get("steps", ()))))
    assert max(counts) == STEPS


def points(*quick):
    every = [(number, when) for number in range(STEPS) for when in ("before", "after")]
    return [pytest.param(*point, marks=() if point in quick else pytest.mark.long) for point in every]


@pytest.mark.parametrize(("number", "when"), points((4, "after"), (5, "after")))
def test_killed_at_a_step(scene, number, when):
    with pytest.raises(KilledError):
        scene.run_with_fault_at(number, when, KILL)
    scene.assert_one_more_run_converges()


@pytest.mark.long
@pytest.mark.parametrize(("host", "name"), [("ctl", "journal.json"), ("ctl", CONF), ("g01", GRES), ("g02", CONF)])
def test_killed_while_writing_a_file(scene, host, name):
    prelude = KILL_AT_RENAME.format(name)
    with pytest.raises(KilledError):
        scene.run_with(lambda on, request: prelude if on == host else "")
    scene.assert_one_more_run_converges()


@pytest.mark.long
@pytest.mark.parametrize("number", [0, 2, 5, 7, 9])
@pytest.mark.parametrize(("daemon", "signal"), [("slurmdbd", 9), ("slurmctld", 19)])
def test_slurmdbd_dies_or_slurmctld_freezes(lab, scene, daemon, signal, number):
    fault = f"os.kill(int(open('/var/log/slurm/{daemon}.pid').read()), {signal})"
    run = scene.run_with_fault_at(number, "before", fault, timeout=4)
    assert run.failed and "Remediation failed" in run.output, run
    if daemon == "slurmdbd":
        lab.start(daemon)
    else:
        lab.thaw(daemon)
    lab.wait_for(lambda: lab.attempt("sacctmgr", "show", "qos").returncode == 0)
    scene.assert_one_more_run_converges()


@pytest.mark.long
@pytest.mark.parametrize(
    ("folder", "number"), [*(("/etc/slurm", n) for n in (0, 4)), *(("/var/lib/slurmward", n) for n in (0, 4, 5, 9))]
)
def test_the_disk_fills(lab, scene, folder, number):
    run = scene.run_with_fault_at(
        number, "before", f"subprocess.run(['dd', 'if=/dev/zero', 'of={folder}/filler', 'bs=4k'])"
    )
    assert run.failed and "No space left" in " ".join(run.output.split()), run
    lab.run("rm", f"{folder}/filler")
    scene.assert_one_more_run_converges()


@pytest.mark.parametrize("next_run", ["rollback", "remediate"])
def test_files_that_a_killed_run_never_activated_are_taken_back(lab, engine, scene, next_run):
    with pytest.raises(KilledError):
        scene.run_with_fault_at(4, "after", KILL)
    assert "interrupted" in engine.run("audit").findings("config-unapplied")[0]["message"]
    assert "interrupted" in engine.run("remediate", POLICY, config_delivery="patch").output
    run = engine.run(next_run, "qos: {normal: {priority: 0}}" if next_run == "remediate" else None)
    assert not run.failed and "scontrol reconfigure" not in run.report["commands"], run
    assert all(lab.read(path, host) == text for path, text in scene.originals.items() for host in HOSTS)
    scene.busy.assert_unharmed()
