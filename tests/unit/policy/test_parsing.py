"""A policy as people type it, and what is said of a wrong one."""

import codecs
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.qos import QOS
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.record import Record
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import parse_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.objects import desired_objects
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.yaml_tree import from_yaml

CLEAN = "version: 1\nqos:\n  normal:\n    max_wall: 2d\n    max_tres_per_user: {gres/gpu: 4, mem: 1536}\n"
MEANT = {"normal": {"max_wall": 172800, "max_tres_per_user": {"gres/gpu": 4, "mem": 1536}}}


def load(*texts):
    contents = [text if isinstance(text, bytes) else text.encode() for text in texts]
    return parse_policy([(f"p{n}.yml", from_yaml(content, f"p{n}.yml")) for n, content in enumerate(contents, 1)])


def qos(*texts, existing=None):
    """What each QOS should be, less the defaults."""
    current = {name: QOS.defaults.with_values(values) for name, values in (existing or {}).items()}
    return {
        name: record and {field: value for field, value in record.items() if value != QOS.defaults.get(field)}
        for name, _, record in desired_objects(QOS, load(*texts).sections["qos"], current)
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        f"---\n\n{CLEAN}\n\n...\n",
        CLEAN.upper(),
        CLEAN.rstrip(),
        CLEAN.replace("2d", "48:00:00").replace("1536", "1.5 GiB"),
        CLEAN.replace("2d", '" 2 days "').replace("max_wall", "Max-Wall"),
        "QOS: {Normal: {MaxWall: 2880, MaxTRESPerUser: 'gres/gpu=4, mem=1.5G'}}",
        "qos: {normal: {max_wall: 48:00:00, max_tres_per_user: {gres/gpu: 4, gres/gpu:h100: null, mem: 1536}}}",
        "qos: {normal: {MaxWallDurationPerJob: 2-0, MaxTRESPU: [gres/gpu=4, mem=1536M]}}",
        '{"version": 1, "qos": {"normal": {"max_wall": "2d", "max_tres_per_user": {"gres/gpu": 4.0, "mem": 1536}}}}',
    ],
)
def test_every_way_to_type_it_means_the_same(text):
    assert qos(text) == MEANT


def test_later_files_win_key_by_key_whatever_the_spelling():
    site = "qos: {NORMAL: {MaxTRESPU: {gres/gpu: 8, mem: null}, priority: 1}, gone: absent}"
    assert qos(CLEAN + "  gone: {priority: 2}", site, "qos:\nversion: 1") == {
        "normal": {"max_wall": 172800, "max_tres_per_user": {"gres/gpu": 8}, "priority": 1},
        "gone": None,
    }


def test_anchors_and_merge_keys_work_and_numeric_names_stay_text():
    text = "qos:\n  007: &base {priority: 1, grp_jobs: 2}\n  no:\n    <<: *base\n    priority: 3\n"
    assert qos(text) == {"007": {"priority": 1, "grp_jobs": 2}, "no": {"priority": 3, "grp_jobs": 2}}


@pytest.mark.parametrize(
    ("current", "want", "result"),
    [
        (None, "{max: 5}", 5),
        (None, "{min: 5}", None),
        (9, "{min: 2, max: 5}", 5),
        (1, "{min: 2, max: 5}", 2),
        (3, "{min: 2, max: 5}", 3),
        (3, "null", None),
        (3, "-1", None),
        (3, "UNLIMITED", None),
        (3, "0", 0),
    ],
)
def test_a_value_moves_to_the_nearest_bound_and_unset_is_unlimited(current, want, result):
    found = qos(f"qos: {{a: {{grp_jobs: {want}}}}}", existing={"a": {"grp_jobs": current}})
    assert found["a"].get("grp_jobs") == result


def test_an_unset_minimum_is_zero():
    assert qos("qos: {a: {min_tres_per_job: {gres/gpu: {min: 1}, cpu: {max: 4}}}}") == {
        "a": {"min_tres_per_job": {"gres/gpu": 1}}
    }


def test_a_pattern_creates_nothing():
    assert qos('qos: {"team-*": {priority: 1}}', existing={"team-a": Record(), "other": Record()}) == {
        "team-a": {"priority": 1}
    }


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("max_wal: 1d", "unknown key. Did you mean max_wall?"),
        ("priority: 2", "duplicate key; it is already set at p1.yml:3"),
        ("Priority: 2", "duplicate key"),
        ("max_wall: banana", "isn't a time"),
        ("max_wall: 1.5", "isn't a time"),
        ("max_wall: {min: 2h, max: 1h}", "min is above max"),
        ("max_wall: {most: 2h}", "unknown bound"),
        ("max_wall: [1]", "single value"),
        ("grp_jobs: -5", "isn't a whole number"),
        ("grp_jobs: 1,000", "isn't a whole number"),
        ("grp_jobs: 99999999999", "outside 0 to"),
        ("grp_tres: {gres/gpu: abc}", "isn't a whole number"),
        ("grp_tres: {gres/gpu: 1.5}", "isn't a whole number"),
        ("grp_tres: {gres/gpu:h100:2}", "put a space"),
        ("grp_tres: {mem: 512K}", "whole number of megabytes"),
        ("grp_tres: {gpu: 1}", "did you mean gres/gpu?"),
        ("grp_tres: 4", "expected amounts"),
        ("flags: [DenyOnLimt]", "isn't one of"),
        ("flags: [NoDecay, +DenyOnLimit]", "give each a + or a -"),
        ("limit_factor: 0", "outside"),
        ('description: "a\\nb"', "control character"),
        ("max_wall: {{ wall }}", "isn't templated"),
        ("max_wall: !vault x", "can't hold the tag"),
        ("max_wall: *nothing", "names no anchor"),
        ("\tmax_wall: 1d", "indent with spaces"),
        ("```", "Markdown fence"),
        ("max_wall:\u00a01d\n    priority: 2", "no-break"),
        ("max_wall:1d\n    priority: 2", "space after the colon"),
        ("max_wall 1d\n    priority: 2", "needs a colon"),
        ("  max_wall: 1d", "indented too far"),
        ("description: a: b", "needs quotes"),
        ('description: "a" b', "closing quote"),
        ('description: "a\n    priority: 2', "quote that opens here"),
        ("grp_tres: {cpu: 1\n    priority: 2", "bracket that opens here"),
        ("*: {}", "starts with *"),
        ("max_wall: " + "[" * 30 + "]" * 30, "nested deeper"),
    ],
)
def test_a_fault_names_the_file_line_and_cause(line, words):
    with pytest.raises(PolicyError, match=r"^p1\.yml:4: ") as caught:
        load(f"qos:\n  normal:\n    priority: 1\n    {line}\n")
    assert words in str(caught.value)


@pytest.mark.parametrize(("gap", "words"), [("\u00a0", "no-break"), ("", "space after the colon")])
def test_a_key_that_runs_on_is_blamed_on_its_own_line(gap, words):
    with pytest.raises(PolicyError, match=rf"^p1\.yml:1: .*{words}"):
        load(f"version:{gap}1\r\n\r\n# caps\r\nqos: {{}}\r\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "p1.yml:1: the policy is empty"),
        ("- a", "expected `key: value`"),
        ("version: 2", "reads policy version 1"),
        ("qso: {}", "Did you mean qos?"),
        ("qos: {'a,b': {}}", "isn't a usable name"),
        ("qos: {'': {}}", "isn't a usable name"),
        ("qos: {a: gone}", "or `absent`"),
        ("qos: {'a*': absent}", "can't be absent"),
        ("qos: {}\n---\nqos: {}", "p1.yml:2: a second YAML document"),
        (b"qos: {}\n# caf\xe9 au lait\n", "p1.yml:2: not plain UTF-8"),
        ("backfill: {bf_windw: 1}", "Did you mean bf_window?"),
        ("backfill: {bf_window: 31d}", "outside 1m to 30d"),
        ("config: {EnforcePartLimit: ALL}", "Did you mean EnforcePartLimits?"),
        ("config: {SchedulerParameters: defer}", "use the section `backfill`"),
        ("config: {JobCompPass: x}", "holds a secret"),
    ],
)
def test_a_fault_in_the_policys_outline(text, words):
    with pytest.raises(PolicyError) as caught:
        load(text)
    assert words in str(caught.value)


def test_an_alias_bomb_is_refused():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    with pytest.raises(PolicyError, match="aliases expand"):
        load("\n".join(["a0: &a0 [x]", *levels]))


SCALARS = st.sampled_from(["", "~", "1", "-1", "1.5", "2d", "1:2", "absent", "+a", "-a", "a,b", "x=1", "g[1-2]", "²"])
KEYS = st.sampled_from([*list(QOS.fields)[::3], "nodes", "bf_window", "MinJobAge", "TmpFS", "min", "max", "mem", "a*"])
TREES = st.recursive(
    SCALARS.map(repr),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS, inner, max_size=3).map(
            lambda d: "{" + ", ".join(f"'{k}': {v}" for k, v in d.items()) + "}"
        )
    ),
)


@given(st.sampled_from(["qos", "partitions", "backfill", "config", "waivers"]), TREES)
def test_any_tree_loads_or_is_refused_with_its_line(section, tree):
    try:
        outcome = type(load(f"{section}: {tree}")).__name__
    except PolicyError as error:
        outcome = str(error)[:9]
    assert outcome in ("Policy", "p1.yml:1:")


@given(st.text("a:-#[{}'\" \t\r\n\u00a0\u2028*", max_size=30), st.sampled_from(["utf-8", "utf-16"]))
def test_any_text_loads_or_is_refused_with_a_line(text, encoding):
    try:
        outcome = type(load(text.encode(encoding))).__name__
    except PolicyError as error:
        outcome = str(error)
    assert re.match(r"Policy$|p1\.yml:\d+: ", outcome)
