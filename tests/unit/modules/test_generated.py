"""The generated files are current, and the hand-written part of the reference says what the code does."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.hostlist import MAX_HOSTS
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy import yaml_tree
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import SECTIONS
from tools.generate_docs import ROOT
from tools.generate_docs.files import FILES
from tools.generate_docs.sections import SHAPES


@pytest.mark.parametrize("name", FILES)
def test_is_not_stale(name):
    is_current = (ROOT / name).read_text() == FILES[name]()
    assert is_current, f"{name} is stale: run `make docs`"


def test_every_section_has_a_shape():
    assert {shape.section for shape in SHAPES} == {*SECTIONS, "waivers"}


def test_the_stated_limits_are_the_real_ones():
    manual = (ROOT / "docs/policy.md").read_text()
    limits = (f"{yaml_tree.MAX_BYTES >> 20} MB", f"{yaml_tree.MAX_DEPTH} levels", f"{yaml_tree.MAX_VALUES:,}")
    assert [limit for limit in (*limits, f"{MAX_HOSTS:,}") if f"| {limit} |" not in manual] == []
