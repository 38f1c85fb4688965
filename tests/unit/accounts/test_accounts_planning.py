"""Plans for the site that tests/lab/test_export.py builds and, with RECORD=1, records."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.associations import (
    AssociationKey,
    association_key,
)
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.entries import Entries
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.sections import export_sections
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.text import policy_text
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.remediation import plan_remediation
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.sacctmgr import naming
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import parse_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.yaml_tree import from_yaml

SITE = json.loads(gzip.decompress((Path(__file__).parent / "site.json.gz").read_bytes()))
USERS = [name for name in Cluster(Snapshot(SITE)).associations if "/" in name]


def plan(text):
    return plan_remediation(Cluster(Snapshot(SITE)), parse_policy([("p.yml", from_yaml(text.encode(), "p.yml"))]))


def changed(text):
    return {c.subject: c.after and {name: c.after.get(name) for name in c.fields} for c in plan(text).changes}


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("{physics: {max_jobs: 100}}", {"association physics": {"max_jobs": 100}}),  # inherited isn't its own
        ("{Physics: {Users: {ALICE: {DefaultQOS: '007'}}, FairShare: Parent}}", {}),
        ("{physics: {qos: [+long]}}", {"association physics": {"qos": ["+long", "+urgent"]}}),
        ("{root: {qos: [+urgent]}}", {"association root": {"qos": ["long", "normal", "urgent"]}}),
        ("{research: {users: [alice, bob, carol]}}", {}),
        ("{research: {users: 'alice, bob'}}", {"association research/carol": None, "user carol": None}),
        ("{root: {users: []}}", {}),
        ("{'r*': {grp_jobs: {max: 5}}}", {"association research": {"grp_jobs": 5}}),
        ("{'*': {users: {nobody: {}}}}", {}),
        ("{physics: {coordinators: [alice, bob]}}", {}),  # alice coordinates the account above
        (
            "{'p*': {users: {'b*': {max_jobs: {max: 0}}}}}",
            {"association physics/bob": {"max_jobs": 0}, "association physics/bob/gpu": {"max_jobs": 0}},
        ),
    ],
)
def test_what_a_section_changes(section, expected):
    assert changed(f"accounts: {section}") == expected


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("{'': {}}", "isn't a usable name"),
        ("{physics: {users: {'': {}}}}", "isn't a usable name"),
        ("{physics: {users: {'a,b': {}}}}", "isn't a usable name"),
        ("{a/b: {}}", "can't hold a slash"),
        ("{root: {parent: physics}}", "has no parent"),
        ("{physics: {parent: sceince}}", "Did you mean science?"),
        ("{science: {parent: physics}}", "would form a loop"),
        ("{physics: {qos: [+lnog]}}", "Did you mean long?"),
        ("{physics: {users: {alice: {qos: [-007]}}}}", "would empty the list"),
        ("{physics: {users: {bob: {partitions: {gup: {}}}}}}", "unknown partition"),
        ("{physics: {users: {bob: {partitions_only: true}}}}", "needs a named user with a named partition"),
        ("{physics: {users: {bob: {default_account: science}}}}", "wouldn't be in the account science"),
        ("{physics: {coordinators: [zed]}}", "can't be a coordinator"),
        ("{physics: {users: {bob: {}}}, 'p*': {users: {bob: absent}}}", "contradicts"),
        (
            "{physics: {users: {bob: {admin_level: none}}}, research: {users: {bob: {admin_level: admin}}}}",
            "contradicts",
        ),
        ("{physics: {users: {'*': absent}}}", "a pattern can't be absent"),
    ],
)
def test_a_wrong_section_names_its_line_and_cause(section, cause):
    with pytest.raises(PolicyError, match=r"^p\.yml:2: ") as error:
        plan(f"version: 1\naccounts: {section}")
    assert cause in str(error.value)


@pytest.mark.parametrize("names", [[], [""], ["a", ""], [" "], ["a,b"], ["''"]])
def test_no_name_that_means_everyone_reaches_sacctmgr(names):
    with pytest.raises(ValueError, match="misread"):
        naming("name", names)


@given(st.dictionaries(st.sampled_from(USERS), st.integers(5, 6), min_size=1))
def test_grouped_commands_select_exactly_their_associations(wanted):
    section = {}
    for name, jobs in wanted.items():
        account, user, partition = association_key(name)
        entry = section.setdefault(account, {"users": {}})["users"].setdefault(user, {})
        (entry.setdefault("partitions", {}).setdefault(partition, {}) if partition else entry)["grp_jobs"] = jobs
    written = {}
    for step in plan(json.dumps({"accounts": section})).steps:
        if "modify" in step.text and "GrpJobs" in step.text:
            words = dict(word.split("=") for word in step.action["argv"] if "=" in word)
            assert words["cluster"] == "lab"
            for account in words["account"].split(","):
                for user in words["name"].split(","):
                    name = AssociationKey(account, user, words["partition"]).name
                    written |= {name: int(words["GrpJobs"])} if name in USERS else {}
    assert written == wanted


@given(st.tuples(*[st.text("ab/", min_size=1)] * 3))
def test_a_slash_in_a_name_stays_in_that_name(parts):
    assert association_key(AssociationKey(*parts).name) == parts


def test_an_export_plans_nothing():
    entries = Entries()
    sections = export_sections(Cluster(Snapshot(SITE)), entries)
    assert list(sections["accounts"]) == ["root", "science", "physics", "no", "research"]
    assert sections["accounts"]["no"]["users"]["dave"] == {
        "partitions_only": True,
        "partitions": {"debug": {"max_wall": "30m"}},
    }
    result = plan(policy_text("lab", sections, entries.left_out))
    assert (result.changes, result.holds, entries.left_out) == ([], [], [])
