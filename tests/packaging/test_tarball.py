"""The tarball's contents, and Ansible's own checks on it once it is installed. No lab is needed."""

import sys
import tarfile
from pathlib import PurePath

import pytest
import yaml

from tests.lab.harness import ROOT
from tests.packaging.installing import ControlNode

REQUIRED = {
    "CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "docs", "examples", "meta", "playbooks",
    "plugins", "requirements.txt", "roles",
}  # fmt: skip
# The others download their own requirements.
OFFLINE_SANITY_TESTS = (
    "action-plugin-docs", "compile", "empty-init", "ignores", "line-endings", "no-assert", "no-get-exception",
    "no-illegal-filenames", "no-smart-quotes", "replace-urlopen", "shebang", "symlinks", "use-argspec-type-path",
    "use-compat-six",
)  # fmt: skip


@pytest.fixture(scope="module")
def node(tarball, tmp_path_factory):
    # Inside the checkout ansible-test finds no files, and passes.
    node = ControlNode(tmp_path_factory.mktemp("user"))
    node.install(tarball)
    return node


def test_holds_the_collection_and_nothing_else(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    paths = [PurePath(member.name) for member in members]
    assert {path.parts[0] for path in paths} == REQUIRED
    assert [path for path in paths if any(part.startswith(".") or part == "__pycache__" for part in path.parts)] == []
    assert [member.name for member in members if not (member.isfile() or member.isdir())] == []
    assert {path.relative_to(ROOT) for path in ROOT.glob("plugins/**/*.py")} <= set(paths)


def test_an_execution_environment_finds_the_requirements(node):
    settings = yaml.safe_load((node.collection / "meta/execution-environment.yml").read_text())
    assert "ruamel.yaml" in (node.collection / settings["dependencies"]["python"]).read_text()


def test_documentation(node):
    strictly = ("--plugin-docs", "--validate-collection-refs=all", "--disallow-unknown-collection-refs")
    node.run("antsibull-docs", "lint-collection-docs", *strictly, node.collection)


def test_sanity(node):
    tests = [f"--test={name}" for name in OFFLINE_SANITY_TESTS]
    python = f"--python={sys.version_info.major}.{sys.version_info.minor}"
    output = node.run("ansible-test", "sanity", "--local", python, *tests, cwd=node.collection)
    assert 'Running sanity test "compile"' in output
