import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.ceilings.report import ceiling_notes, gpu_ceilings
from ansible_collections.slurmward.policy.plugins.plugin_utils.ceilings.rights import all_rights
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.access import default_qos, denial
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.limits import limits_on
from tests.unit.ceilings.made_up import gpus, made_up

CAPPED = {"normal": {"max_tres_per_user": gpus(2)}}


def by_user(cluster):
    return {entry["user"]: entry for entry in gpu_ceilings(cluster)}


def test_users_of_like_accounts_share_the_work_and_keep_their_own_names():
    accounts = {name: {"parent": "root", "grp_tres": gpus(3)} for name in "ab"}
    cluster = made_up({}, accounts | {"a/ann": {}, "b/ben": {}, "a/cy": {}, "b/cy": {}, "root/root": {}})
    found = by_user(cluster)
    assert [list(rights.members) for rights in all_rights(cluster)] == [["ann", "ben"], ["cy"]]
    assert {user: entry["gpus"] for user, entry in found.items()} == {"ann": 3, "ben": 3, "cy": 6}
    assert "--account=b " in found["ben"]["how"]
    assert found["ben"]["limited_by"] == ["account b GrpTRES=gres/gpu=3"]


@pytest.mark.parametrize(
    ("qos", "groups", "reachable"),
    [
        (CAPPED, [["ann"], ["ben"], ["cy", "di"]], [1, 2, 2, 2]),
        ({}, [["ann"], ["ben"], ["cy"], ["di"]], [1, 2, 3, 9]),
    ],
)
def test_job_counts_set_users_apart_only_where_they_can_be_reached(qos, groups, reachable):
    counts = {"ann": 1, "ben": 2, "cy": 3, "di": 9}
    cluster = made_up(qos, {f"a/{user}": {"max_jobs": n, "max_tres_per_job": gpus(1)} for user, n in counts.items()})
    assert [list(rights.members) for rights in all_rights(cluster)] == groups
    assert [entry["reachable"] for entry in gpu_ceilings(cluster)] == reachable


def test_a_cap_above_the_hardware_gives_the_hardware():
    entry = by_user(made_up({"normal": {"max_tres_per_user": gpus(99)}}, {"a/ann": {}}))["ann"]
    assert (entry["gpus"], entry["limited_by"]) == (16, [])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"ann": 2}),
        ({"AccountingStorageEnforce": "limits"}, {"ann": None}),
        ({"AccountingStorageEnforce": "qos"}, {"ann": None}),
        ({"AccountingStorageTRES": ""}, {"ann": None}),
        ({"AccountingStorageEnforce": ""}, {"*": None, "ann": None}),
        ({"AccountingStorageType": ""}, {"*": None}),
    ],
)
def test_a_cap_counts_only_when_it_bites(settings, expected):
    found = by_user(made_up(CAPPED | {"secret": {}}, {"a/ann": {}}, **settings))
    assert {user: entry["gpus"] for user, entry in found.items()} == expected


def test_a_cluster_without_gpus_has_no_ceilings():
    assert gpu_ceilings(made_up(CAPPED, {"a/ann": {}}, nodes={"c1": ""})) == []


def test_site_code_is_mentioned():
    assert "may lower" in ceiling_notes(made_up(CAPPED, {"a/ann": {}}, JobSubmitPlugins="lua"))[0]
    assert ceiling_notes(made_up(CAPPED, {"a/ann": {}}, JobSubmitPlugins="require_timelimit")) == []


def test_names_stay_text_in_the_lines():
    how = by_user(made_up(CAPPED, {"$(x)": {"parent": "root"}, "$(x)/ann": {}}, {"a;b": {}}))["ann"]["how"]
    assert "'--account=$(x)'" in how and "'--partition=a;b'" in how


def test_more_jobs_than_an_array_takes_are_a_loop():
    cluster = made_up({"normal": {"max_tres_per_job": gpus(1)}}, {"a/ann": {}}, MaxArraySize="16")
    assert by_user(cluster)["ann"]["how"].startswith("for i in $(seq 16); do sbatch ")


@pytest.mark.parametrize(
    ("root", "own", "expected"),
    [
        ({}, {"qos": ["x"]}, "x"),
        ({}, {"qos": ["x", "y"]}, "normal"),
        ({"default_qos": "y"}, {"qos": ["+x", "+y"]}, "y"),
        ({"default_qos": "normal"}, {"qos": ["+x", "-normal"]}, "x"),
    ],
)
def test_default_qos_falls_back_as_the_controller_does(root, own, expected):
    assert (
        default_qos(made_up({"x": {}, "y": {}}, {"root": {"qos": ["normal"], **root}, "a/ann": own}), "a/ann")
        == expected
    )


def test_limit_factor_scales_only_two_limits_of_associations():
    own = dict.fromkeys(("grp_tres", "max_tres_per_job", "max_tres_per_node", "grp_tres_mins"), gpus(3))
    limits = limits_on(made_up({"normal": {"limit_factor": 1.5}}, {"a/ann": own}), "a/ann", "normal", "gpu")
    assert [limit.amount for limit in limits] == [4, 4, 3, 3]


def test_a_partition_that_allows_only_missing_accounts_takes_everyone():
    site = ({}, {"a/ann": {}}, {"gpu": {"allow_accounts": ["gone"]}})
    assert denial(made_up(*site), "ann", "a", "gpu", "normal") is None


def test_account_lists_of_a_partition_need_enforced_associations():
    site = ({}, {"a/ann": {}, "b": {"parent": "root"}}, {"gpu": {"allow_accounts": ["b"]}})
    assert "doesn't take account a" in denial(made_up(*site), "ann", "a", "gpu", "normal")
    assert denial(made_up(*site, AccountingStorageEnforce=""), "ann", "a", "gpu", "normal") is None


def test_a_group_that_could_not_be_listed_is_counted_and_named():
    cluster = made_up({}, {"a/ann": {}}, {"own": {"allow_groups": ["staff"]}})
    entry = by_user(cluster)["ann"]
    assert entry["reachable"] == 16 and "Unix groups staff" in entry["caveat"]


MIXED = {"big": "gpu:8", "small": "gpu:4", "spare": "gpu:4"}


@pytest.mark.parametrize(
    ("limits", "reachable", "exact"),
    [
        ({"max_tres_per_user": {"node": 2}}, 12, True),
        ({"max_tres_per_user": {"node": 2, "gres/gpu": 6}, "max_jobs_per_user": 1}, 6, True),
        # One job on the big node and a small one gets 12.
        ({"max_tres_per_user": {"node": 2}, "max_jobs_per_user": 1}, 8, False),
        ({"max_tres_per_job": {"node": 2}, "min_tres_per_job": gpus(12)}, 0, False),
    ],
)
def test_a_node_cap_on_mixed_sizes_is_exact_only_where_that_is_known(limits, reachable, exact):
    entry = by_user(made_up({"normal": limits}, {"a/ann": {}}, nodes=MIXED))["ann"]
    assert (entry["reachable"], entry["exact"]) == (reachable, exact)


@pytest.mark.parametrize("first", ["big", "spare"])
def test_halves_of_two_nodes_are_not_one_node(first):
    qos = {"normal": {"max_tres_per_user": gpus(2)}, "other": {"max_tres_per_user": gpus(2)}}
    partitions = {
        "x": {"nodes": [first], "allow_qos": ["normal"]},
        "y": {"nodes": ["small"], "allow_qos": ["other"]},
    }
    ann = {"a/ann": {"qos": list(qos), "grp_tres": {"node": 1}}}
    entry = by_user(made_up(qos, ann, partitions, MIXED))["ann"]
    assert (entry["reachable"], entry["exact"], entry["how"].count("sbatch")) == (2, False, 1)
