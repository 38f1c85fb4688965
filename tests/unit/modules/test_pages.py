"""What ansible-doc shows agrees with what the modules take."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.reads import ALL_READS
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.task import OBJECT_SECTIONS
from ansible_collections.slurmward.policy.plugins.plugin_utils.runs.section import OPTIONS, READS
from tests.lab.harness.ansible import clean_environment
from tools.generate_docs import ROOT
from tools.generate_docs.sections import SHAPES

PLUGINS = "ansible_collections.slurmward.policy.plugins"
ACTIONS = {
    path.stem: import_module(f"{PLUGINS}.action.{path.stem}") for path in sorted(ROOT.glob("plugins/action/*.py"))
}
SECTION_OF = {name: m.ActionModule.SECTION for name, m in ACTIONS.items() if hasattr(m.ActionModule, "SECTION")}


@pytest.fixture(scope="module")
def pages():
    argv = [Path(sys.executable).with_name("ansible-doc"), "--json", *(f"slurmward.policy.{name}" for name in ACTIONS)]
    done = subprocess.run(
        argv, cwd=ROOT, env=clean_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return {name.rpartition(".")[2]: page for name, page in json.loads(done.stdout).items()}


def terms(options):
    return {
        name: {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "default": option.get("default"),
            "required": option.get("required", False),
            "choices": sorted(option.get("choices", ())),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", [name for name in ACTIONS if name not in SECTION_OF])
def test_a_page_has_its_runs_arguments(pages, name):
    run = getattr(ACTIONS[name].ActionModule, "RUN", None)
    arguments = import_module(f"{PLUGINS}.plugin_utils.runs.{run}").ARGUMENTS if run else ACTIONS[name]._ARGUMENTS
    assert terms(pages[name]["doc"]["options"]) == terms(arguments)


@pytest.mark.parametrize(("name", "section"), SECTION_OF.items())
def test_a_sections_page_has_its_options_and_fields(pages, name, section):
    documented = terms(pages[name]["doc"]["options"])
    shape = next(shape for shape in SHAPES if shape.section == section)
    keys = {*shape.table.fields, *(key for key, schema in shape.others.items() if "description" in schema)}
    assert keys.isdisjoint({*OPTIONS, section, "name"})
    assert {option: documented.pop(option) for option in OPTIONS} == terms(OPTIONS)
    assert set(documented) == keys | {section} | ({"name", "state"} if section in OBJECT_SECTIONS else set())


@pytest.mark.parametrize("name", ACTIONS)
def test_a_page_is_whole(pages, name):
    page = pages[name]
    assert page["doc"]["short_description"] and page["doc"]["description"] and page["return"]
    assert all(option["description"] for option in page["doc"]["options"].values())
    assert all("name" in task for task in yaml.safe_load(page["examples"]))


def test_the_manual_names_every_module():
    manual = (ROOT / "docs/modules.md").read_text()
    assert [name for name in ACTIONS if f"`{name}`" not in manual] == ["relay"]


def test_the_sections_reads_exist():
    assert {name for names in READS.values() for name in names} <= {read.name for read in ALL_READS}
