"""Replays the rules' cases, as they were recorded from the lab."""

import json

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import rule_ids
from tests.rule_cases import RECORDED, all_cases, audit_snapshot

CASES = all_cases()


@pytest.mark.parametrize("rule", rule_ids())
def test_every_rule_has_a_case(rule):
    assert rule in {case.rule for case in CASES}


def test_every_recording_has_a_case():
    assert sorted(path.name for path in RECORDED.iterdir()) == sorted(f"{case.id}.json.gz" for case in CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_rule_trips_until_fixed_and_passes_a_near_miss(case, tmp_path):
    snapshots = case.load()
    finding = case.check("wrong", snapshots["wrong"], tmp_path)
    case.check("fixed", snapshots["fixed"], tmp_path)
    case.check("near_miss", snapshots["near_miss"], tmp_path)
    if finding["policy"] and not case.by_hand:
        # The fix that is offered today is still the one that was applied for the recording.
        policy = json.dumps(finding["policy"])
        assert audit_snapshot(snapshots["wrong"], tmp_path, policy)["changes"]
        assert not audit_snapshot(snapshots["fixed"], tmp_path, policy)["changes"]
