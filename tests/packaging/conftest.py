import pytest

from tests.lab.harness import ROOT
from tests.packaging.installing import DEVELOPMENT_BIN, call


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(DEVELOPMENT_BIN / "ansible-galaxy", "collection", "build", "--output-path", folder, cwd=ROOT)
    [path] = folder.iterdir()
    return path
