"""TRES that would stop slurmctld."""

import pytest

from tests.demo_site import TUNE, DemoSite


def test_no_tres_is_tracked_without_slurmdbd():
    site = DemoSite(AccountingStorageType=None, AccountingStorageEnforce=None, AccountingStorageTRES=None)
    (risk,) = site.risks("config: {AccountingStorageTRES: [+gres/gpu]}")
    assert "without slurmdbd" in risk.message


@pytest.mark.parametrize(
    ("weights", "fatal"),
    [
        ("CPU=1.0 Mem=0.25G", True),
        ("GRES/gpu=abc", True),
        ("CPU=1e999", True),
        ("CPU=1e", True),
        ("fs/lustre=1", True),
        ("CPU=.5e1,Mem=0.25GB,,GRES/gpu=0x1f,node= -2,energy=k", False),
        ("Mem=0.25G CPU=1.0", False),
    ],
)
def test_weights_are_read_as_slurm_reads_them(weights, fatal):
    assert bool(DemoSite().risks(f'partitions: {{gpu: {{tres_billing_weights: "{weights}"}}}}')) == fatal


@pytest.mark.parametrize(("plugin", "fatal"), [("priority/multifactor", True), ("priority/basic", False)])
def test_priority_weights_count_only_where_they_are_read(plugin, fatal):
    assert bool(DemoSite(PriorityType=plugin, PriorityWeightTRES="CPU=x").risks(TUNE)) == fatal
