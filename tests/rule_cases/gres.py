from . import Case, Scene

UNTYPED_LINE = "Name=gpu File=/dev/nvidia[0-7]\n"
TYPED_LINE = "Name=gpu Type=h100 File=/dev/nvidia[0-7]\n"


def on_g02(path, text):
    return lambda lab: lab.write(f"/etc/slurm/{path}", text, host="g02")


def slurm_conf_on_g02(extra):
    return lambda lab: lab.write("/etc/slurm/slurm.conf", lab.read("/etc/slurm/slurm.conf") + extra, host="g02")


def until_invalid(lab):
    lab.reconfigure()
    lab.wait_for(lambda: "INVALID_REG" in lab.run("scontrol", "show", "node", "g02"))


def resume(lab):
    lab.reconfigure()
    lab.wait_for(lambda: not lab.attempt("scontrol", "update", "NodeName=g02", "State=RESUME").returncode)


def one_job_blocks_a_node(lab):
    lab.wait_for_state(lab.submit("alice", "-wg01"))
    lab.wait_for_reason(lab.submit("bob", "-wg01", "--gres=gpu:1"), "Resources")


def with_cgroups(devices):
    """Inferred: the lab's containers have no cgroups to give."""

    def infer(snapshot):
        config = snapshot["reads"]["config"]
        config["out"] = "TaskPlugin = task/cgroup\n" + config["out"]
        for host in (snapshot, *snapshot["copies"].values()):
            host["files"]["/etc/slurm/cgroup.conf"] = f"ConstrainDevices={devices}\n"

    return infer


CASES = [
    Case(
        "gres-untyped",
        "typed-in-gres-conf",
        wrong=Scene(gpu_type=None, files={"gres.conf": TYPED_LINE}),
        near_miss=Scene(),
        severity="warning",
        subject="node g[01-02]",
        says="16 GPUs have no type",
    ),
    Case(
        "gres-type-case",
        "capitals",
        wrong=Scene("! sbatch --gres=gpu:h100:1 --wrap=true", gpu_type="H100"),
        near_miss=Scene(gpu_type="h100-80.gb"),
        severity="warning",
        subject="node g[01-02]",
        says="gres/gpu:h100",
        allow=("drain_nodes", "strand_jobs"),
    ),
    Case(
        "gres-mismatch",
        "drained",
        wrong=Scene(on_g02("gres.conf", UNTYPED_LINE), until_invalid),
        near_miss=Scene(on_g02("gres.conf", TYPED_LINE), "scontrol reconfigure"),
        severity="error",
        subject="node g02",
        says="slurm.conf has gpu:h100:8 but gres.conf has gpu:8",
        by_hand=Scene(on_g02("gres.conf", TYPED_LINE), resume),
    ),
    Case(
        "gres-mismatch",
        "cap-on-an-old-type",
        wrong=Scene(
            "sacctmgr -i modify qos normal set MaxTRESPU=gres/gpu:v100=2",
            lambda lab: lab.wait_for_state(lab.submit("alice", "--gres=gpu:h100:8")),
            tres="gres/gpu,gres/gpu:h100,gres/gpu:v100",
        ),
        near_miss=Scene(
            "sacctmgr -i modify qos normal set MaxTRESPU=gres/gpu:v100=2,gres/gpu:h100=2",
            tres="gres/gpu,gres/gpu:h100,gres/gpu:v100",
        ),
        severity="warning",
        subject="qos normal",
        says="gres/gpu:v100, which no node has",
        by_hand=Scene("sacctmgr -i modify qos normal set MaxTRESPU=gres/gpu:h100=2"),
    ),
    Case(
        "gpu-not-confined",
        "inferred",
        wrong=Scene(infer=with_cgroups("no")),
        near_miss=Scene(infer=with_cgroups("YES")),
        severity="warning",
        subject="node g[01-02]",
        says="ConstrainDevices is off",
        by_hand=Scene(infer=with_cgroups("yes")),
    ),
    Case(
        "no-default-memory",
        "per-gpu-only",
        wrong=Scene(one_job_blocks_a_node, settings={"DefMemPerCPU": None, "DefMemPerGPU": "16000"}),
        near_miss=Scene(settings={"DefMemPerCPU": None, "SelectTypeParameters": "CR_Core"}),
        severity="warning",
        subject="partition gpu",
        says="names no memory and no GPU takes all 250G",
    ),
    Case(
        "config-repeated-key",
        "two-values",
        wrong=Scene(extra_conf="schedulerparameters=bf_continue"),
        near_miss=Scene(extra_conf="#SchedulerParameters=bf_continue\nProlog=/bin/true\nProlog=/bin/true"),
        severity="warning",
        subject="config SchedulerParameters",
        says="also set at /etc/slurm/slurm.conf:",
        by_hand=Scene(lambda lab: lab.edit_conf("schedulerparameters=bf_continue\n", "")),
    ),
    Case(
        "config-copy-differs",
        "one-node",
        wrong=Scene(slurm_conf_on_g02("KillWait=5\n")),
        near_miss=Scene(on_g02("gres.conf", TYPED_LINE)),
        severity="warning",
        subject="host g02",
        says="says something else",
        by_hand=Scene(slurm_conf_on_g02("")),
    ),
]
