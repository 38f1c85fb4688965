import pytest

from tests.lab.direct import Engine


@pytest.fixture
def engine(lab, tmp_path):
    return Engine(lab, tmp_path)
