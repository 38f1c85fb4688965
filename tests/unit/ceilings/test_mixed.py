"""Node caps on nodes of unlike sizes, against a brute force that shares no code with the search."""

import random
from itertools import product

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.ceilings.report import gpu_ceilings
from tests.unit.ceilings.made_up import gpus, made_up

WIDTHS = {"big": 4, "small": 2, "tiny": 1}


def random_site(rng):
    """Two QOS, each with a partition of its own, under one cap on the user's nodes."""
    routes = {
        name: {
            "nodes": rng.sample(list(WIDTHS), rng.randint(1, 3)),
            "gpus": rng.randint(1, 7),
            "jobs": rng.randint(1, 2),
        }
        for name in ("normal", "other")
    }
    return routes, rng.randint(1, 2)


def brute_force(routes, most_nodes):
    def holdings(route):
        """Jobs can span nodes, so one job can hold whatever several can."""
        on_nodes = product(*(range(width + 1 if name in route["nodes"] else 1) for name, width in WIDTHS.items()))
        return [held for held in on_nodes if sum(held) <= route["gpus"]]

    totals = ([sum(pair) for pair in zip(*both, strict=True)] for both in product(*map(holdings, routes.values())))
    return max(
        sum(total)
        for total in totals
        if sum(map(bool, total)) <= most_nodes
        and all(held <= width for held, width in zip(total, WIDTHS.values(), strict=True))
    )


def ceiling(routes, most_nodes, *, count_jobs):
    qos = {
        name: {"max_tres_per_user": gpus(route["gpus"])} | ({"max_jobs_per_user": route["jobs"]} if count_jobs else {})
        for name, route in routes.items()
    }
    partitions = {name: {"nodes": route["nodes"], "allow_qos": [name]} for name, route in routes.items()}
    user = {"a/ann": {"qos": list(qos), "grp_tres": {"node": most_nodes}}}
    [entry] = gpu_ceilings(made_up(qos, user, partitions, {name: f"gpu:{width}" for name, width in WIDTHS.items()}))
    return entry


@pytest.mark.parametrize("count_jobs", [False, True])
def test_a_figure_is_never_too_high_and_exact_only_if_true(count_jobs):
    for seed in range(150):
        site = random_site(random.Random(seed))
        entry, truth = ceiling(*site, count_jobs=count_jobs), brute_force(*site)
        assert entry["reachable"] == truth if entry["exact"] else 0 < entry["reachable"] <= truth, (site, entry)
