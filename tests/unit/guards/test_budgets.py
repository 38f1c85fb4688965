"""The running jobs alone would use 12,240 GPU-minutes, and the queue 2,470 more."""

import pytest

from tests.demo_site import DemoSite


def doomed(site, limit):
    return [job for risk in site.risks(f"qos: {{normal: {{{limit}}}}}") for job in risk.jobs]


@pytest.mark.parametrize("tres", ["gres/gpu", "gres/gpu:h100"])
@pytest.mark.parametrize(("budget", "jobs"), [(14700, ["1", "2"]), (14720, [])])
def test_a_budget_counts_the_queue(tres, budget, jobs):
    assert doomed(DemoSite(), f"grp_tres_mins: {{'{tres}': {budget}}}") == jobs


@pytest.mark.parametrize(
    ("cells", "jobs"),
    [
        ({"JobArrayID": "5_[1-200]"}, ["1", "2"]),
        ({"TimeLimit": "UNLIMITED"}, ["1", "2"]),
        ({"TimeLimit": "2-00:00:00", "tres-alloc": "cpu=1,node=1"}, ["1", "2"]),
        ({"TimeLimit": "2-00:00:00", "EligibleTime": "2000000000"}, []),
    ],
)
def test_a_queued_job_counts_for_what_it_could_use_while_those_jobs_run(cells, jobs):
    site = DemoSite()
    site.edit_job(5, **cells)
    assert doomed(site, "grp_tres_mins: {gres/gpu: 15000}") == jobs


def test_a_queued_job_doesnt_count_towards_a_limit_for_each_job():
    site = DemoSite()
    site.edit_job(4, TimeLimit="14-00:00:00")
    assert doomed(site, "max_tres_mins_per_job: {gres/gpu: 12000}") == []
