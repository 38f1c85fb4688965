"""The lab fixtures, and running each test on the Slurm series that it names."""

import os
import random

import pytest

from tools.lab.cluster import Cluster
from tools.lab.image import SUITE_OF_SERIES

from .lab import Lab

DEFAULT_SERIES = ("24.11", "26.05")


def pytest_generate_tests(metafunc):
    if "slurm_series" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("slurm")
        metafunc.parametrize("slurm_series", marker.args if marker else DEFAULT_SERIES, indirect=True)


def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("--slurm") or SUITE_OF_SERIES
    if unknown := set(wanted) - set(SUITE_OF_SERIES):
        raise pytest.UsageError(f"--slurm takes one of {', '.join(SUITE_OF_SERIES)}, not {', '.join(unknown)}")
    if name := config.getoption("--lab-name"):
        wanted = [Cluster(name).series]
    others = {item for item in items if _series_of(item) not in ("", *wanted)}
    if config.getoption("--share") and not config.getoption("--full"):
        others |= {item for item in items if _is_anothers_turn(item, config.getoption("--seed"))}
    config.hook.pytest_deselected(items=list(others))
    items[:] = sorted((item for item in items if item not in others), key=_series_of)


def _is_anothers_turn(item, seed):
    """A test of several series runs on one of the two main ones, chosen by the seed."""
    marker = item.get_closest_marker("slurm")
    choices = [series for series in (marker.args if marker else DEFAULT_SERIES) if series in DEFAULT_SERIES]
    if not _series_of(item) or not choices or item.get_closest_marker("every_series"):
        return False
    case = item.nodeid.replace(_series_of(item), "")
    return _series_of(item) != random.Random(f"{seed} {case}").choice(choices)


def _series_of(item):
    return item.callspec.params.get("slurm_series", "") if hasattr(item, "callspec") else ""


@pytest.fixture(scope="session")
def clusters(pytestconfig, worker_id):
    """Gives the cluster of a Slurm series, starting it on first use."""
    borrowed, keep = pytestconfig.getoption("--lab-name"), pytestconfig.getoption("--keep-lab")
    if worker_id not in ("master", "gw0"):  # each further worker of pytest-xdist has a cluster of its own
        borrowed, keep = None, False
    started = {}

    def cluster_of(series):
        if borrowed:
            return Cluster(borrowed)
        if series not in started:
            started[series] = Cluster(f"kept-{series}" if keep else f"test-{series}-{os.getpid()}")
            started[series].up(series)
        return started[series]

    yield cluster_of
    if not keep:
        for cluster in started.values():
            cluster.down()


@pytest.fixture(scope="module")
def slurm_series(request):
    return request.param


@pytest.fixture
def lab(request, clusters, slurm_series, tmp_path_factory):
    """A pristine cluster."""
    options = {}
    for marker in reversed(list(request.node.iter_markers("lab"))):
        options |= marker.kwargs
    return Lab(clusters(slurm_series), tmp_path_factory.mktemp("lab"), **options)
