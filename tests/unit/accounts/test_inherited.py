"""Bounds, waivers, pruning and offered fixes, where one object depends on another."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.model import Cluster
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.snapshot import Snapshot
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.entries import Entries
from ansible_collections.slurmward.policy.plugins.plugin_utils.export.sections import export_sections
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.task import task_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.rules import typed_cap_bypass
from tests.unit.accounts.test_accounts_planning import SITE, changed, plan
from tests.unit.ceilings.made_up import made_up


def carol(settings):
    return f"accounts: {{research: {{users: {{carol: {{{settings}}}}}}}}}"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (carol("max_jobs: {max: 200}"), {}),  # root allows 100
        (carol("max_jobs: {max: 50}"), {"association research/carol": {"max_jobs": 50}}),
        (carol("max_jobs: {min: 150}"), {"association research/carol": {"max_jobs": 150}}),
        (carol("grp_jobs: {max: 20}"), {"association research/carol": {"grp_jobs": 20}}),
        (
            "accounts: {research: {max_tres_per_job: {cpu: 2}, users: {'c*': {max_tres_per_job: {cpu: {max: 8}}}}}}",
            {"association research": {"max_tres_per_job": {"cpu": 2}}},
        ),
        (
            "accounts: {physics: {max_jobs: {max: 200}}, science: {max_jobs: {min: 300}}}",
            {"association physics": {"max_jobs": 200}, "association science": {"max_jobs": 300}},
        ),
        ("qos: {normal: {limit_factor: {max: 2}}}", {}),
        ("partitions: {gpu: {def_mem_per_cpu: {max: 4G}, over_time_limit: {max: 10m}}}", {}),
        ("partitions: {gpu: {def_mem_per_cpu: {min: 4G}}}", {"partition gpu": {"def_mem_per_cpu": 4096}}),
        ("partitions: {'*': {default_time: {max: 3d}}}", {"partition gpu": {"default_time": 3 * 86400}}),
        ("backfill: {bf_node_space_size: {min: 800}}", {"backfill bf_node_space_size": {"value": 800}}),
    ],
)
def test_a_bound_judges_what_an_unset_field_inherits(policy, expected):
    assert changed(policy) == expected


@pytest.mark.parametrize(
    "policy",
    [
        "backfill: {bf_window: unlimited}",
        "backfill: {sched_interval: -1}",
        "config: {MaxArraySize: infinite}",
        "partitions: {gpu: {over_time_limit: unlimited}}",
    ],
)
def test_unlimited_never_stands_for_a_finite_default(policy):
    with pytest.raises(PolicyError, match=r"p\.yml:1: .* can't make this"):
        plan(policy)


def waiving(subject):
    return f"\nwaivers: [{{rule: policy-drift, subject: '{subject}', reason: r, until: 2099-01-01}}]"


@pytest.mark.parametrize(
    ("policy", "subject", "expected"),
    [
        ("accounts: {science: {users: {alice: {admin_level: none}}}}", "user alice", ["association science/alice"]),
        ("accounts: {research: absent}", "association research", []),
        ("accounts: {physics: {}, 'no': {}}\nprune: {accounts: remove}", "association research", []),
        (
            "accounts: {chem: {users: {zoe: {}}}, sub: {parent: chem}, science: {fairshare: 2}}",
            "association chem",
            ["association science"],
        ),
    ],
)
def test_a_waiver_covers_what_goes_with_its_object(policy, subject, expected):
    assert list(changed(policy)) != expected
    result = plan(policy + waiving(subject))
    assert ([change.subject for change in result.changes], result.holds) == (expected, [])


def test_naming_an_object_whose_creation_is_waived_is_refused_with_that_reason():
    [hold] = plan("qos: {big: {}}\naccounts: {physics: {qos: [+big]}}" + waiving("qos big")).holds
    assert hold.status == "refused" and "A waiver keeps qos big from being made" in hold.message


def test_keep_covers_a_users_associations_for_partitions():
    policy = "accounts: {'no': {users: {bob: {}}}}\nprune: {users: {mode: remove, keep: [KEEP]}}"
    assert "association no/dave/debug" in changed(policy)
    assert changed(policy.replace("KEEP", "no/dave")) == {}


def test_a_partition_is_pruned_only_with_its_associations():
    policy = "partitions: {gpu: {}}\naccounts: {'no': {users: {bob: {}}}}\nprune: {partitions: remove, users: %s}"
    assert "partition debug" not in changed(policy % "ignore")
    assert {"partition debug", "association no/dave/debug"} <= changed(policy % "remove").keys()


@pytest.mark.parametrize("fields", [{"users": [83]}, {"users": [False]}, {"users": {83: {}}}, {"default_qos": 7}])
def test_a_task_refuses_a_name_that_ansible_has_converted(fields):
    with pytest.raises(PolicyError, match="Put quotes"):
        task_policy("accounts", {"name": "research", **fields})


@pytest.mark.parametrize("name", ["course.part1", "course#1"])
def test_export_lists_a_reservation_that_a_policy_cannot_name(name):
    cluster, entries = Cluster(Snapshot(SITE)), Entries()
    cluster.reservations[name] = cluster.reservations.pop("course")
    assert "course" not in str(export_sections(cluster, entries))
    assert entries.left_out == [f"reservation {name}"]


def bypass(qos, associations):
    cluster = made_up(qos, associations, nodes={"g1": "gpu:h100:8"}, AccountingStorageTRES="gres/gpu,gres/gpu:h100")
    [finding] = typed_cap_bypass.check(cluster)
    return finding


def test_a_fix_gives_nobody_a_new_association():
    cap = {"grp_tres": {"gres/gpu:h100": 1}}
    assert bypass({}, {"a/ann/gpu": cap}).policy["accounts"]["a"]["users"]["ann"]["partitions_only"]
    beside = bypass({}, {"a/ann": {}, "a/ann/gpu": cap})
    assert "partitions_only" not in beside.policy["accounts"]["a"]["users"]["ann"]


def test_a_fix_that_would_lift_a_stricter_cap_comes_with_a_caution():
    qos = {"normal": {"max_tres_per_job": {"gres/gpu:h100": 4}}}
    assert not bypass(qos, {"a/ann": {}}).caution
    assert "a/bob" in bypass(qos, {"a/ann": {}, "a/bob": {"max_tres_per_job": {"gres/gpu": 1}}}).caution
