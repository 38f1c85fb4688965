"""On generated sites: reading loses nothing, and an edit changes only its target."""

import difflib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.module_utils.conf_syntax import logical_lines
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import EditError, SlurmConf
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf.editing import with_lines, with_values
from tests.site_generator import FOLDER, SETTINGS, Site

MAIN = f"{FOLDER}/slurm.conf"
seeded = settings(derandomize=True, max_examples=100, deadline=None)
sites = st.integers(0, 10**6).map(lambda seed: SlurmConf(Site(seed).paths, MAIN))
values = st.text("ab,=#\\ é", max_size=8)
any_text = st.lists(st.sampled_from([*'a=" #\\\n\r\ufeff\u2028é', "Include ", "NodeName=", "\\\n"])).map("".join)


def meaning(conf):
    found = {("setting", key): setting.value for key, setting in conf.settings.items()}
    for entry in (*conf.nodes.values(), *conf.partitions.values()):
        found |= {(entry.name, key): setting.value for key, setting in entry.settings.items()}
    return found


def comments(conf):
    return {path: set(re.findall(r"(?<!\\)#[^\r\n]*", text)) for path, text in conf.files.items()}


def assert_only(before, after, changed):
    expected = {key: value for key, value in (meaning(before) | changed).items() if value is not None}
    assert meaning(after) == expected
    assert after.problems == []
    assert comments(after) == comments(before)
    assert list(after.nodes) == list(before.nodes)


def touched_lines(before, after):
    """The old physical lines that are gone or differ, by path and number."""
    for path, text in before.files.items():
        matcher = difflib.SequenceMatcher(None, text.splitlines(), after.files[path].splitlines(), autojunk=False)
        for tag, first, last, *_ in matcher.get_opcodes():
            yield from ((path, number + 1) for number in range(first, last) if tag != "equal")


@pytest.mark.parametrize("seed", range(40))
def test_generated_sites_read_as_they_were_meant(seed):
    site = Site(seed)
    conf = SlurmConf(site.paths, MAIN)
    assert conf.problems + conf.gres.problems == []
    assert {key: conf.value(key) for key in SETTINGS if conf.get(key)} == site.settings


@settings(seeded, max_examples=500)
@given(any_text)
def test_writing_back_the_lines_that_were_read_is_the_identity(text):
    assert with_lines({"f": text}, {line: line.raw for line in logical_lines("f", text)}) == {"f": text}


@seeded
@given(sites)
def test_setting_each_value_to_itself_is_the_identity(conf):
    assert conf.with_settings({setting.key: setting.value for setting in conf.settings.values()}).files == conf.files
    for entry in (*conf.nodes.values(), *conf.partitions.values()):
        own = {setting.key: setting.value for setting in entry.record.own.values()}
        assert with_values(entry.record.line, own) == entry.record.line.raw


@seeded
@given(sites, st.sampled_from(["MailDomain", "SchedulerParameters"]), st.none() | values)
def test_a_setting_changes_alone(conf, key, value):
    edited = conf.with_settings({key: value})
    assert_only(conf, edited, {("setting", key.lower()): value})
    if value is not None:
        winner = conf.get(key)
        allowed = {(winner.location.path, winner.location.line + extra) for extra in (0, 1)} if winner else set()
        assert set(touched_lines(conf, edited)) <= allowed


@seeded
@given(sites, st.sampled_from(["gpu", "new"]), st.none() | values)
def test_a_partition_changes_alone(conf, name, value):
    try:
        edited = conf.with_partition(name, {"AllowAccounts": value})
    except EditError:
        assert value is None and any("default" in line.value.lower() for line in conf.all("PartitionName"))
        return
    assert edited.partitions[name].value("AllowAccounts") == value
    if name == "new":
        assert_only(conf, edited.without_partition(name), {})
    else:
        assert_only(conf, edited, {(name, "allowaccounts"): value})


@seeded
@given(sites, st.randoms(use_true_random=False), values)
def test_some_nodes_change_alone(conf, random, value):
    names = [name for name in conf.nodes if random.random() < 0.4]
    edited = conf.with_nodes(names, {"Reason": value})
    addresses = {(name, "nodeaddr"): node.value("NodeAddr") for name, node in edited.nodes.items()}
    assert_only(conf, edited, {(name, "reason"): value for name in names} | addresses)
