"""Stages each rule's cases on real Slurm, and applies the fix that the finding offers."""

import json
import os

import pytest

from tests.lab.direct import Engine
from tests.rule_cases import all_cases


def stage(lab, scene):
    lab.reset(**scene.options)
    scene.play(lab)


def _test_on(series):
    @pytest.mark.long
    @pytest.mark.slurm(series)
    @pytest.mark.parametrize("case", [case for case in all_cases() if case.slurm == series], ids=lambda case: case.id)
    def test(lab, tmp_path, case):
        stage(lab, case.wrong)
        engine = Engine(lab, tmp_path)
        snapshots = {"wrong": case.wrong.snapshot(engine)}
        finding = case.check("wrong", snapshots["wrong"], tmp_path)

        if case.by_hand:
            case.by_hand.play(lab)
        else:
            policy = json.dumps(finding["policy"]) if finding["policy"] else case.wrong.policy
            result = engine.run("remediate", policy, allow=list(case.allow))
            assert result.changed and not result.failed, result
        snapshots["fixed"] = case.scenes["fixed"].snapshot(engine)
        case.check("fixed", snapshots["fixed"], tmp_path)

        stage(lab, case.near_miss)
        snapshots["near_miss"] = case.near_miss.snapshot(Engine(lab, tmp_path))
        case.check("near_miss", snapshots["near_miss"], tmp_path)
        if os.environ.get("RECORD"):
            case.save(snapshots)

    return test


# A test has one list of series, and each case names its own.
globals().update({f"test_case_{s.replace('.', '_')}": _test_on(s) for s in {case.slurm for case in all_cases()}})
