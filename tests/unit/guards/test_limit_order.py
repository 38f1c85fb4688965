"""Follows a plan's steps one holder at a time, and asks after each whether alice's job would be killed."""

import json
import re

from hypothesis import assume, example, given
from hypothesis import strategies as st

from tests.demo_site import CONF, DemoSite

TIGHT, LOOSE = 1, 999999
KILLING, SAFE, OFF = "associations,limits,qos", "associations,limits,qos,safe", "associations"
# The first of these that has a limit decides.
ROWS = {
    "qos part": ("qos", "part|"),
    "qos normal": ("qos", "normal|"),
    "association research/alice": ("associations", "lab|research|alice|"),
    "association research": ("associations", "lab|research||"),
}
# The enforcement, whether the partition has the QOS part, and each holder's limit.
STATES = st.tuples(
    st.sampled_from([KILLING, KILLING, SAFE, OFF]),
    st.booleans(),
    st.tuples(*[st.sampled_from([None, TIGHT, LOOSE])] * len(ROWS)),
)


def kills(enforce, has_qos, amounts):
    return enforce == KILLING and next(filter(None, list(amounts)[not has_qos :]), None) == TIGHT


def site_at(enforce, has_qos, amounts):
    site = DemoSite(AccountingStorageEnforce=enforce)
    site.add_qos("part")
    for (read, start), amount in zip(ROWS.values(), amounts, strict=True):
        site.edit_row(read, start, MaxTRESMinsPerJob=f"gres/gpu={amount}" if amount else "")
    if has_qos:
        site.edit_output("partitions", "Default=YES QoS=N/A", "Default=YES QoS=part")
        site.files[CONF] = site.files[CONF].replace("Default=YES", "Default=YES QOS=part")
    return site


def policy_for(enforce, has_qos, amounts):
    part, normal, alice, research = ({"max_tres_mins_per_job": n and {"gres/gpu": n}} for n in amounts)
    policy = {
        "qos": {"part": part, "normal": normal},
        "accounts": {"research": research | {"users": {"alice": alice}}},
        "partitions": {"gpu": {"qos": "part" if has_qos else None}},
        "config": {"AccountingStorageEnforce": enforce.split(",")},
    }
    return json.dumps(policy)


@given(STATES, STATES)
@example((KILLING, False, (None, LOOSE, TIGHT, None)), (SAFE, False, (None, None, TIGHT, None)))
@example((OFF, False, (None, None, TIGHT, None)), (KILLING, False, (None, LOOSE, TIGHT, None)))
@example((KILLING, False, (None, LOOSE, TIGHT, None)), (KILLING, False, (None, None, None, None)))
@example((KILLING, False, (None, LOOSE, TIGHT, None)), (KILLING, True, (LOOSE, None, TIGHT, None)))
@example((KILLING, False, (None, None, LOOSE, TIGHT)), (KILLING, False, (None, None, None, None)))
def test_no_step_kills_a_job_that_both_ends_spare(first, last):
    assume(not kills(*first) and not kills(*last) and last[0] != OFF)
    config, amounts = first[:2], dict(zip(ROWS, first[2], strict=True))
    steps = site_at(*first).plan(policy_for(*last)).steps
    for step in steps:
        if step.text == "scontrol reconfigure":
            config = last[:2]
            assert not kills(*config, amounts.values()), [step.text for step in steps]
        elif found := re.search(r"MaxTRESMinsPerJob=gres/gpu=(-?\d+)", step.text):
            for subject in step.subjects:
                amounts[subject] = None if found[1] == "-1" else int(found[1])
                assert not kills(*config, amounts.values()), [step.text for step in steps]
    assert tuple(amounts.values()) == last[2]


def test_a_limit_that_bears_on_no_other_takes_one_command():
    assert len(DemoSite().plan("qos: {normal: {max_tres_mins_per_job: {gres/gpu: 999999}}}").steps) == 1


def test_the_order_of_two_qos_changes_only_once_safe_is_in_effect():
    site = site_at(KILLING, True, (LOOSE, TIGHT, None, None))
    steps = site.plan("qos: {normal: {flags: [+OverPartQOS]}}\nconfig: {AccountingStorageEnforce: [+safe]}").steps
    assert ["OverPartQOS" in step.text for step in steps] == [False, False, True]
