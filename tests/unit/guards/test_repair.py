"""Rollback where Slurm's clients can't read the config."""

import json

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.journal import entry_for_remediation
from ansible_collections.slurmward.policy.plugins.plugin_utils.runs import rollback
from tests.demo_site import CONF, TUNE, DemoSite
from tests.sessions import session_for

INCLUDED = "/etc/slurm/site.conf"


def preview(later, included, fault="fatal: Unable to process configuration file"):
    site = DemoSite()
    site.files |= {CONF: site.files[CONF] + "Include site.conf\n", INCLUDED: "MaxJobCount=9000\n"}
    plan = site.plan(TUNE)
    journal = json.loads(json.dumps(entry_for_remediation(plan, "r1", "me"))) | {"state": "applied", "in_transit": {}}
    site.files |= {CONF: plan.files[0].after + later, INCLUDED: included}
    if included is None:
        del site.files[INCLUDED]
    site.data |= {"journal": journal, "client_fault": fault, "reads": {}}
    return rollback.run(session_for(rollback, {}, lambda _: {"answer": site.data}, check=True))


@pytest.mark.parametrize(
    ("included", "fault", "words"),
    [
        ("Bogus line\n", "", f"The fault is in {INCLUDED}"),
        ("FastSchedule=1\n", "Parsing error at unrecognized key: FastSchedule", f"The fault is in {INCLUDED}"),
        ("MaxJobCount=9000\n", "a complaint that names no file", f"The fault may be in {INCLUDED}"),
        (None, "", f"{INCLUDED} is missing"),
    ],
)
def test_slurm_conf_isnt_replaced_for_a_fault_elsewhere(included, fault, words):
    with pytest.raises(SlurmwardError, match=words):
        preview("PartitionName=later Nodes=g02\n", included, fault or "fatal")


@pytest.mark.parametrize("later", ["Bogus line\n", "Include nosuch.conf\n"])
def test_a_broken_file_that_the_run_wrote_is_replaced(later):
    assert f"Replaced {CONF};" in preview(later, "MaxJobCount=9000\n").notes[0]
