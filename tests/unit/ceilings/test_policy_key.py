"""`gpu_ceiling`, on the recorded lab in which alice can hold 5 GPUs, and bob and carol 2."""

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from tests.rule_cases import all_cases, audit_snapshot

SNAPSHOT = next(case for case in all_cases() if case.id == "cap-escape.caps-add-up").load()["wrong"]
WAIVER = "waivers: [{rule: policy-drift, subject: gpu_ceiling, reason: Agreed, until: 2999-01-01}]"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("gpu_ceiling: {max: 5}", None),
        ("gpu_ceiling: {max: 4}", ("fail", "4 GPUs: alice (5).")),
        ("gpu_ceiling: {max: 0}", ("fail", "alice (5), bob (2), carol (2)")),
        ("GPU-Ceiling: {Max: '2', except: Alice}", None),
        ("gpu_ceiling: {max: 5}\nqos: {more: {max_tres_per_user: {gres/gpu: 4}}}", ("fail", "changes, these can")),
        (f"gpu_ceiling: {{max: 4}}\n{WAIVER}", ("waived", "alice (5)")),
    ],
)
def test_outcome(tmp_path, policy, expected):
    found = [f for f in audit_snapshot(SNAPSHOT, tmp_path, policy)["findings"] if f["subject"] == "policy gpu_ceiling"]
    assert [(f["status"], expected[1] in f["message"]) for f in found] == ([(expected[0], True)] if expected else [])


@pytest.mark.parametrize(
    ("section", "says"),
    [("{except: [bob]}", "max is missing"), ("{max: lots}", "whole number"), ("{maks: 4}", "max"), ("8", "expected")],
)
def test_bad_input_names_its_line(tmp_path, section, says):
    with pytest.raises(SlurmwardError, match=rf"replayed.yml:2: .*{says}"):
        audit_snapshot(SNAPSHOT, tmp_path, f"version: 1\ngpu_ceiling: {section}")
