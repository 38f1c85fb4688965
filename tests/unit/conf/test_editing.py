import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import EditError, SlurmConf

MAIN = "/s/slurm.conf"


def conf(text, **others):
    return SlurmConf({MAIN: text, **{f"/s/{name}.conf": body for name, body in others.items()}}, MAIN)


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("  mailprog = a  # é\r\n", "b", "  mailprog = b  # é\r\n"),
        ('MailProg="a"\n', "b", 'MailProg="b"\n'),
        ("MailProg=a", "b #\\", 'MailProg="b \\#\\\\"'),
        ("MailProg=a\nMailProg=b\n", "c", "MailProg=a\nMailProg=c\n"),
        ("MailProg=a,\\ # one\nb,\\\nc\n", "a,x,c", "MailProg=a,\\ # one\nx,\\\nc\n"),
        ("MailProg=a # why\nKillWait=1\nMailProg=b\n", None, "# why\nKillWait=1\n"),
        ("KillWait=1\r\n\r\nNodeName=a\r\n", "a", "KillWait=1\r\nMailProg=a\r\n\r\nNodeName=a\r\n"),
        ("KillWait=1", "a", "KillWait=1\nMailProg=a\n"),
        ("KillWait=1 \\", "a", "KillWait=1 \\\n\nMailProg=a\n"),
    ],
)
def test_with_settings(before, value, after):
    assert conf(before).with_settings({"MailProg": value}).files[MAIN] == after


def test_an_edit_lands_in_the_file_that_wins():
    edited = conf("KillWait=1\nInclude a.conf\n", a="KillWait=2\n").with_settings({"KillWait": "3"})
    assert edited.files == {MAIN: "KillWait=1\nInclude a.conf\n", "/s/a.conf": "KillWait=3\n"}


@pytest.mark.parametrize(
    "changes",
    [{"MailProg": "a\nSlurmUser=x"}, {"MailProg": 'a"b'}, {"A B": "1"}, {"KillWait": "1m"}, {"NodeName": "x"}],
)
def test_unsafe_settings_are_refused(changes):
    with pytest.raises(EditError):
        conf("").with_settings(changes)


def test_with_partition_sets_adds_and_removes():
    edited = conf("PartitionName=p MaxTime=1 \\\n  QOS=a MaxTime=2 # note\n").with_partition(
        "p", {"maxtime": "3", "QOS": None, "State": "UP"}
    )
    assert edited.files[MAIN] == "PartitionName=p MaxTime=1\\\n MaxTime=3 State=UP # note\n"


def test_a_new_partition_follows_the_others_and_can_be_removed():
    before = conf("Include p.conf\nKillWait=1\n", p="PartitionName=a\n# end\n")
    edited = before.with_partition("b", {"Nodes": "g1", "QOS": None})
    assert edited.files["/s/p.conf"] == "PartitionName=a\nPartitionName=b Nodes=g1\n# end\n"
    assert edited.without_partition("b").files == before.files


def test_an_inherited_value_cannot_be_removed():
    with pytest.raises(EditError, match=r"QOS=a at /s/slurm\.conf:1"):
        conf("PartitionName=DEFAULT QOS=a\nPartitionName=p\n").with_partition("p", {"QOS": None})


def test_a_split_keeps_order_addresses_and_ports():
    edited = conf("NodeName=g[1-4] NodeAddr=10.0.0.[5-8] Port=7001-7004 Gres=gpu:8").with_nodes(
        ["g2"], {"Gres": "gpu:a:8"}
    )
    assert edited.files[MAIN].splitlines() == [
        "NodeName=g1 NodeAddr=10.0.0.5 Port=7001 Gres=gpu:8",
        "NodeName=g2 NodeAddr=10.0.0.6 Port=7002 Gres=gpu:a:8",
        "NodeName=g[3-4] NodeAddr=10.0.0.[7-8] Port=[7003-7004] Gres=gpu:8",
    ]


def test_nodes_that_already_have_the_value_split_nothing():
    before = conf("NodeName=DEFAULT Weight=1\nNodeName=g[1-4]\n")
    assert before.with_nodes(["g2"], {"Weight": "1"}).files == before.files


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        ("Name=gpu File=/a\n", "g1 g2", "Name=gpu File=/a Type=x\n"),
        ("Name=gpu File=/a\n", "g2", "NodeName=g1 Name=gpu File=/a\nNodeName=g2 Name=gpu File=/a Type=x\n"),
        ("NodeName=g[1-3] Name=gpu\r\n", "g2", "NodeName=g[1,3] Name=gpu\r\nNodeName=g2 Name=gpu Type=x\r\n"),
    ],
)
def test_retyping_gres_conf(before, typed, after):
    files = conf("", gres=before).gres.retyped_files(
        lambda node, line: "x" if node in typed else line.type, lambda _line: ["g1", "g2"]
    )
    assert files == {"/s/gres.conf": after}
