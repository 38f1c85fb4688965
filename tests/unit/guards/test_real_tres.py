"""A misspelt TRES would stay in slurmdbd for ever."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from tests.demo_site import DemoSite


@pytest.mark.parametrize("name", ["gres/gpu:h10", "gres/gpus", "license/matlab"])
@pytest.mark.parametrize("more", ["", 'gres: {types: {"g[01-02]": a100}}'])
def test_config_adds_no_tres_that_nothing_has(name, more):
    with pytest.raises(PolicyError, match=name):
        DemoSite().plan(f"config: {{AccountingStorageTRES: [+{name}]}}\n{more}")


def test_a_coming_type_and_one_that_slurmdbd_has_are_real():
    site = DemoSite()
    site.data["reads"]["tres"]["out"] += "gres|gpu:v100\n"
    policy = 'config: {AccountingStorageTRES: [+gres/gpu:a100, +gres/gpu:v100]}\ngres: {types: {"g[01-02]": a100}}'
    assert "config AccountingStorageTRES" in [change.subject for change in site.plan(policy).changes]
