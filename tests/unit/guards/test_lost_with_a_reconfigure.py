"""What goes along with a node or a partition that the files don't have."""

import pytest

from tests.demo_site import CONF, TUNE, DemoSite


@pytest.mark.parametrize(("column", "jobs"), [("ReqNodes", [["5"]]), ("ExcNodes", [])])
def test_a_queued_job_ends_with_a_node_that_it_requires(column, jobs):
    site = DemoSite()
    site.edit_output("reservations", r"^Reservation.*", "No reservations in the system")
    site.edit_output("config", r"^HASH_VAL .*", "HASH_VAL = Different Ours=0x1 Slurmctld=0x2")
    site.edit_job(5, Partition="big", **{column: "x[00001-00002]"})
    site.files[CONF] = site.files[CONF].replace("x[00001-00002]", "x00001")
    assert [risk.jobs for risk in site.risks(TUNE)] == jobs


@pytest.mark.parametrize(("flags", "lost"), [(None, True), ("KeepPartInfo", False)])
def test_a_reservation_goes_with_a_partition_made_by_scontrol(flags, lost):
    site = DemoSite(ReconfigFlags=flags)
    site.edit_output("partitions", r"^PartitionName=big(.*)$", r"\g<0>\nPartitionName=tmp\1")
    site.edit_output("reservations", "PartitionName=gpu", "PartitionName=tmp")
    assert ["drop the reservation short_gpu" in risk.message for risk in site.risks(TUNE)] == [True] * lost
