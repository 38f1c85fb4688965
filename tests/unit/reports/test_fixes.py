"""The ready policy file, read back by PyYAML."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.saved import saved_cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.report.fixes import OFF, fixes_file
from ansible_collections.slurmward.policy.plugins.plugin_utils.report.trial import ready_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules.model import Finding
from tests import report_samples as samples


def fix(policy, caution="", rule="a-rule", **known):
    return Finding(rule, "error", "qos a", "Broken.", "By hand.", policy=policy, caution=caution, **known)


def qos(**fields):
    return {"qos": {"normal": fields}}


def loaded(text, take_risks=False):
    data = yaml.safe_load(text.replace(f"\n{OFF}", "\n") if take_risks else text)
    assert data.pop("version") == 1
    return data


def test_fixes_to_one_object_merge():
    fixes = [fix(qos(flags=["+A"], grp_tres={"cpu": 1})), fix(qos(flags=["-B"], grp_tres={"gres/gpu:h100": 2}))]
    assert loaded(fixes_file("", fixes)) == qos(flags=["+A", "-B"], grp_tres={"cpu": 1, "gres/gpu:h100": 2})


def test_a_risky_fix_is_explained_and_leaves_no_empty_key_behind():
    text = fixes_file("", [fix(qos(grp_tres={"cpu": 1}), "It stops jobs."), fix(qos(max_wall="12:00:00"))])
    assert loaded(text) == qos(max_wall="12:00:00") and "Risky: It stops jobs." in text
    assert loaded(text, take_risks=True) == qos(max_wall="12:00:00", grp_tres={"cpu": 1})


def test_a_fix_is_risky_if_any_rule_that_offers_it_says_so():
    text = fixes_file("", [fix(qos(priority=1, max_wall="1d")), fix(qos(max_wall="1d"), "Careful.", "another")])
    assert loaded(text) == {} and "Risky: Careful." in text


def test_a_fix_that_contradicts_another_is_left_out_whole():
    later = [qos(priority=2, max_wall="1d"), {"qos": {"normal": "absent"}}, qos(priority={"deeper": 1}), None]
    text = fixes_file("", [fix(qos(priority=1)), *map(fix, later)])
    assert loaded(text, take_risks=True) == qos(priority=1) and text.count("By hand.") == 4


@given(st.text(max_size=40), st.text(), st.booleans())
def test_any_text_stays_a_name_a_value_or_a_comment(name, text, risky):
    policy = {"qos": {f"q{name}": {"description": text}}}
    written = fixes_file(text, [Finding("r", "error", text, text, policy=policy, caution=f"C{text}" * risky)])
    assert loaded(written) == ({} if risky else policy)
    assert loaded(written, take_risks=True) == policy


def test_what_remediate_would_refuse_is_commented_out():
    cluster = saved_cluster(samples.SNAPSHOT.read_bytes(), "demo")
    findings = [
        fix(qos(grp_tres_mins={"cpu": 1}), rule="kills-jobs"),
        fix({"partitions": {"gpu": {"no_such_key": 1}}}, rule="invalid"),
        fix({"backfill": {"bf_continue": True}}),
        fix({"backfill": {"bf_interval": 5}}, status="waived"),
    ]
    text = ready_policy(cluster, findings)
    assert loaded(text) == {"backfill": {"bf_continue": True}}
    assert text.count("Risky: Remediate") == 2 and "bf_interval" not in text


def test_the_demos_fixes_load_and_plan(tmp_path):
    text = samples.run(report_dir=tmp_path).fixes
    (tmp_path / "fixes.yml").write_text(text)
    report = samples.run("remediate", check=True, policy=[tmp_path / "fixes.yml"])
    assert report.changed and not report.failed
    (tmp_path / "fixes.yml").write_text(text.replace(f"\n{OFF}", "\n"))
    assert samples.run(policy=[tmp_path / "fixes.yml"]).changes
