"""A preemption mode is judged by what it comes to."""

import pytest

from tests.demo_site import CONF, DemoSite


@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [("requeue", "off", True), ("requeue", "null", True), ("cancel", "off", False), ("cluster", "cancel", False)],
)
def test_a_qos_with_no_mode_has_the_clusters(old, new, flagged):
    site = DemoSite(PreemptType="preempt/qos", PreemptMode="CANCEL")
    site.edit_row("qos", "normal|", PreemptMode=old)
    assert bool(site.risks(f"qos: {{normal: {{preempt_mode: {new}}}}}", "enable_preemption")) == flagged


@pytest.mark.parametrize(("new", "flagged"), [("off", False), ("null", True)])
def test_off_spares_a_partition(new, flagged):
    site = DemoSite(PreemptType="preempt/partition_prio", PreemptMode="CANCEL")
    site.edit_output("partitions", "PreemptMode=OFF", "PreemptMode=REQUEUE")
    site.files[CONF] = site.files[CONF].replace(" MaxTime=", " PreemptMode=REQUEUE MaxTime=")
    assert bool(site.risks(f"partitions: {{gpu: {{preempt_mode: {new}}}}}", "enable_preemption")) == flagged
