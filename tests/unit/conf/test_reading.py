import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import (
    Gres,
    SlurmConf,
    known_key,
    parse_gres,
)

MAIN = "/etc/slurm/slurm.conf"


def conf(text, options=None, **others):
    files = {f"/etc/slurm/{name.replace('__', '/')}.conf": body for name, body in others.items()}
    return SlurmConf({MAIN: text, **files}, MAIN, **(options or {}))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("MailProg=a", "a"),
        ("  mailprog = a  # é\r\n", "a"),
        ('MailProg="a b"\n', "a b"),
        ('MailProg=""\n', ""),
        ("MailProg=a\\#b#c\n", "a#b"),
        ("MailProg=a\\\\#b\n", "a\\"),
        ("MailProg=a,\\ # why\r\nb\r\n", "a,b"),
        ("MailProg=a\\", "a"),
        ("# no continuation in a comment \\\nMailProg=a\n", "a"),
        ("MailProg=a\nMAILPROG+=b\n", "b"),
    ],
)
def test_spellings_of_a_value(text, value):
    assert conf(text).value("MailProg") == value
    assert conf(text).problems == []


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("MailProg=a b\n", "syntax", "quotes"),
        ("MailProg=a MailDomain=b\n", "syntax", "own line"),
        ("MailProg=\n", "syntax", "no value"),
        ("MailProg: a\n", "syntax", "neither"),
        ("\ufeffMailProg=a\n", "syntax", "byte-order mark"),
        ("MailProg\u00a0=a\n", "syntax", "NO-BREAK SPACE"),
        ("M\0a\0", "syntax", "UTF-16"),
        ("# site\rMailProg=a\r", "syntax", "carriage return"),
        (" Include a.conf\n", "syntax", "first column"),
        ('NodeName="a CPUs=2"\n', "syntax", "quotes"),
        ("# nothing\n", "syntax", "no settings"),
        ("MailPrg=a\n", "unknown-key", "did you mean MailProg"),
        ("RackName=a Size=3\n", "unknown-key", "RackName"),
        ("NodeName=a Gress=gpu\n", "unknown-key", "did you mean Gres"),
        ("DefMemPerGPU=16G\n", "bad-value", "no unit"),
        ("KillWait=65536\n", "bad-value", "too large"),
        ("PartitionName=a Default=maybe\n", "bad-value", "YES or NO"),
        ("NodeName=a Gres=gpu:2x\n", "bad-value", "not a count"),
        ("NodeName=a[1-1000000000]\n", "bad-value", "more than"),
        ("NodeName=a,a\n", "duplicate", "already defined"),
        ("PartitionName=p Nodes=x[1-2]\n", "unknown-node", "x[1-2]"),
        ("Include gone.conf\n", "include", "/etc/slurm/gone.conf is missing"),
        ("Include *.conf\n", "include", "pattern"),
        ("Include %c.conf\n", "include", "ClusterName"),
        ("Include ./slurm.conf\nInclude slurm.conf\n", "include", "loop"),
    ],
)
def test_problems_name_their_cause(text, kind, cause):
    (problem,) = conf(text).problems
    assert (problem.kind, str(problem.location)) == (kind, f"{MAIN}:1")
    assert cause in problem.message


def test_a_syntax_error_does_not_quote_the_line():
    (problem,) = conf("AccountingStoragePass=open sesame\n").problems
    assert "sesame" not in problem.message


def test_the_last_value_wins_across_includes():
    read = conf("ClusterName=Lab\nKillWait=1\ninclude %c.conf\n", lab="\nKillWait=2\n")
    assert read.get("killwait") == ("KillWait", "2", ("/etc/slurm/lab.conf", 2))
    assert [setting.value for setting in read.repeated["killwait"]] == ["1", "2"]
    assert read.used_files == [MAIN, "/etc/slurm/lab.conf"]


def test_keys_that_may_repeat_are_not_repeats():
    read = conf("SlurmctldHost=a\nSlurmctldHost=b\n")
    assert [setting.value for setting in read.all("SlurmctldHost")] == ["a", "b"]
    assert read.repeated == {}


@pytest.mark.parametrize(("beside_parent", "value"), [(False, "1"), (True, "2")])
def test_where_a_nested_relative_include_is_found(beside_parent, value):
    files = {"d__a": "Include b.conf\n", "b": "KillWait=1\n", "d__b": "KillWait=2\n"}
    assert conf("Include d/a.conf\n", {"includes_beside_parent": beside_parent}, **files).value("KillWait") == value


def test_includes_that_double_at_each_level_are_refused():
    files = {f"f{level}": f"Include f{level + 1}.conf\n" * 2 for level in range(30)}
    (problem,) = conf("Include f0.conf\n", f30="", **files).problems
    assert "more than 20,000 Includes" in problem.message


def test_defaults_add_up_and_apply_to_later_lines():
    read = conf("NodeName=a\nNodeName=DEFAULT CPUs=2 Feature=x\nNodeName=default Weight=3\nNodeName=b[1-2] CPUs=4\n")
    assert read.nodes["a"].settings == {}
    assert [read.nodes["b2"].value(key) for key in ("CPUs", "Features", "Weight")] == ["4", "x", "3"]
    assert read.nodes["b2"].get("Weight").location.line == 3


def test_partitions_resolve_node_sets_and_all():
    read = conf(
        "NodeName=a[1-2] Features=x,y\nNodeName=b,c\nNodeSet=s Feature=y Nodes=c\n"
        "PartitionName=DEFAULT Nodes=all\nPartitionName=p Nodes=s\nPartitionName=q\n"
    )
    assert read.partition_nodes("p") == ["a1", "a2", "c"]
    assert read.partition_nodes("q") == ["a1", "a2", "b", "c"]
    assert read.problems == []


def test_known_keys_span_releases():
    assert [known_key(name) for name in ("slurmctldplugstack", "METRICSTYPE", "nosuch")] == [
        "SlurmctldPlugstack",
        "MetricsType",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(null)", []),
        ("gpu", [("gpu", None, 1)]),
        ("gpu:tesla", [("gpu", "tesla", 1)]),
        ("gpu:nvidia_a100_1g.10gb:14,gpu:3090:2", [("gpu", "nvidia_a100_1g.10gb", 14), ("gpu", "3090", 2)]),
        ("gpu_memory:no_consume:80G", [("gpu_memory", None, 80 * 2**30)]),
        ("gpu:h100:2(IDX:0,3),shard:h100:24(4/4,-/4)", [("gpu", "h100", 2), ("shard", "h100", 24)]),
        ("gpu:(null):0(IDX:N/A),mps:2kb(S:0-1)", [("gpu", None, 0), ("mps", None, 2000)]),
    ],
)
def test_parse_gres(text, expected):
    assert parse_gres(text) == [Gres(*item) for item in expected]


def test_gres_conf_per_node():
    gres = conf(
        "",
        gres="AutoDetect=nvml\nNodeName=g[1-2] AutoDetect=off Name=gpu Type=a File=/dev/nvidia[0-3]\n"
        "NodeName=g2 Name=gpu MultipleFiles=/dev/a,/dev/b\nName=bandwidth Count=1K Flags=CountOnly\n",
    ).gres
    assert [line[:3] for line in gres.lines_for("g2")] == [("bandwidth", None, 1024), ("gpu", "a", 4), ("gpu", None, 1)]
    assert gres.autodetect("g1") is None
    assert gres.autodetect("g3").value == "nvml"
    assert gres.problems == []


def test_gres_count_must_match_the_files():
    (problem,) = conf("", gres="Name=gpu Count=3 File=/dev/n[0-1]\nName=shard Count=8 File=/dev/n0\n").gres.problems
    assert str(problem.location) == "/etc/slurm/gres.conf:1"
