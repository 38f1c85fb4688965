"""Options shared by all tests: repeatable property tests, and the sample of long tests."""

import os
import random

import hypothesis
import pytest

pytest_plugins = ["tests.lab.harness.plugin"]

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.settings.register_profile("full", hypothesis.settings.get_profile("quick"), max_examples=1000)


def pytest_addoption(parser):
    group = parser.getgroup("slurmward")
    group.addoption("--full", action="store_true", help="run every long test, and more property examples")
    group.addoption("--sample", type=int, default=3, help="how many long tests to run without --full (default: 3)")
    group.addoption("--seed", default=os.environ.get("SEED", "0"), help="chooses that sample (default: $SEED, or 0)")
    group.addoption("--share", action="store_true", help="without --full, run each lab test on just one of its series")
    group.addoption("--slurm", action="append", metavar="SERIES", help="run lab tests on this Slurm series only")
    group.addoption("--keep-lab", action="store_true", help="keep the cluster, and reuse it in the next run")
    group.addoption("--lab-name", help="use this running lab (Molecule's), and leave it running")


def pytest_configure(config):
    hypothesis.settings.load_profile("full" if config.getoption("--full") else "quick")


def pytest_report_header(config):
    if config.getoption("--full"):
        return "long tests: all"
    return f"long tests: a sample of {config.getoption('--sample')}, seed {config.getoption('--seed')}"


@pytest.hookimpl(trylast=True)  # sample from what -k, -m and --slurm have left
def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    long_tests = [item for item in items if item.get_closest_marker("long")]
    random.Random(config.getoption("--seed")).shuffle(long_tests)
    left_out = set(long_tests[config.getoption("--sample") :])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
