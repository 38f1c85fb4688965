"""The search against a brute force that tries every sequence of jobs, and shares no code with it."""

import random
from functools import cache
from itertools import product

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.ceilings.report import gpu_ceilings
from tests.unit.ceilings.made_up import gpus, made_up

NODES = {"g1": "gpu:4", "g2": "gpu:4"}


def random_site(rng):
    def some(chances):
        return {field: gpus(rng.randint(1, 4)) for field, chance in chances.items() if rng.random() < chance}

    def one_qos():
        limits = some({"max_tres_per_user": 0.7, "grp_tres": 0.3, "max_tres_per_account": 0.2, "max_tres_per_job": 0.3})
        jobs = {"max_jobs_per_user": rng.randint(1, 2)} if rng.random() < 0.2 else {}
        least = {"min_tres_per_job": gpus(2)} if rng.random() < 0.15 else {}
        return limits | jobs | least | {"flags": ["OverPartQOS"] * (rng.random() < 0.3)}

    qos = {name: one_qos() for name in ("normal", "q", "p")}
    associations = {name: some({"grp_tres": 0.4}) | {"parent": "root"} for name in "ab"}
    associations |= {
        f"{name}/u": some({"grp_tres": 0.4}) | {"qos": rng.sample(list(qos), rng.randint(1, 2))} for name in "ab"
    }
    partitions = {
        name: {"nodes": rng.sample(list(NODES), rng.randint(1, 2)), "qos": rng.choice(("", "p", "q"))} for name in "xy"
    }
    return qos, associations, partitions


def brute_force(qos, associations, partitions):
    def path(account, name, partition):
        order = [partitions[partition]["qos"], name][:: -1 if qos[name]["flags"] else 1]
        return [each for each in order if each]

    def admitted(job, running):
        account, name, partition, on_nodes = job

        def fits(limit, counts):
            return limit is None or sum(sum(j[3]) for j in (*running, job) if counts(j)) <= limit["gres/gpu"]

        def first(field):
            return next(((q, qos[q][field]) for q in path(account, name, partition) if field in qos[q]), (None, None))

        (pu, per_user), (pa, per_account), (grp, group), (pj, jobs) = map(
            first, ("max_tres_per_user", "max_tres_per_account", "grp_tres", "max_jobs_per_user")
        )
        own = [] if group else [associations[level].get("grp_tres") for level in (account, f"{account}/u")]
        least, most = first("min_tres_per_job")[1] or gpus(1), first("max_tres_per_job")[1] or gpus(8)
        return (
            least["gres/gpu"] <= sum(on_nodes) <= most["gres/gpu"]
            and all(sum(j[3][node] for j in (*running, job)) <= 4 for node in (0, 1))
            and fits(per_user, lambda j: pu in path(*j[:3]))
            and fits(group, lambda j: grp in path(*j[:3]))
            and fits(per_account, lambda j: pa in path(*j[:3]) and j[0] == account)
            and all(fits(limit, lambda j: j[0] == account) for limit in own)
            and (jobs is None or sum(pj in path(*j[:3]) for j in running) < jobs)
        )

    candidates = [
        (account, name, partition, on_nodes)
        for account, partition in product("ab", partitions)
        for name in associations[f"{account}/u"]["qos"]
        for on_nodes in product(*(range(5 if node in partitions[partition]["nodes"] else 1) for node in NODES))
    ]
    candidates = sorted((job for job in candidates if admitted(job, ())), key=lambda job: -sum(job[3]))
    reachable = 4 * len({node for job in candidates for node in (0, 1) if job[3][node]})

    @cache
    def most(running):
        best = sum(sum(job[3]) for job in running)
        for job in candidates:
            if best < reachable and admitted(job, running):
                best = max(best, most(tuple(sorted((*running, job)))))
        return best

    return most(())


@pytest.mark.parametrize("seed", range(40))
def test_no_sequence_of_jobs_beats_the_ceiling(seed):
    site = random_site(random.Random(seed))
    [entry] = gpu_ceilings(made_up(*site, NODES))
    assert (entry["reachable"], entry["exact"]) == (brute_force(*site), True), (site, entry)
