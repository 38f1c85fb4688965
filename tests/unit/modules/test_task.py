"""A task's arguments as a policy."""

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.task import task_policy


def wanted(section, arguments):
    return {
        name: "absent" if entry.absent else {field: want.resolve(None) for field, want in entry.wants.items()}
        for name, entry in task_policy(section, arguments).sections[section].items()
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "Long", "MaxWall": "12:00:00", "priority": 5},
        {"name": "long", "state": "present", "max_wall": "12h", "priority": "5"},
        {"qos": {"long": {"max_wall": "12h", "priority": 5}}},
        {"qos": [{"name": "long", "max_wall": "720m", "priority": 5}]},
    ],
)
def test_each_form_means_the_same(arguments):
    assert wanted("qos", arguments) == {"long": {"max_wall": 43200, "priority": 5}}


def test_a_partitions_state_is_ansibles_or_slurms():
    items = [{"name": "a", "state": "absent"}, {"name": "b", "state": "down"}, {"name": "c", "state": "present"}]
    assert wanted("partitions", {"partitions": items}) == {"a": "absent", "b": {"state": "DOWN"}, "c": {}}


@pytest.mark.parametrize("time", [43200, "43200", " 43200", 60])
@pytest.mark.parametrize(
    ("section", "arguments"),
    [
        ("qos", lambda time: {"name": "a", "max_wall": time}),
        ("qos", lambda time: {"qos": {"a": {"max_wall": {"max": time}}}}),
        ("accounts", lambda time: {"name": "a", "users": {"bob": {"max_wall": time}}}),
        ("partitions", lambda time: {"name": "a", "max_time": time}),
        ("reservations", lambda time: {"name": "a", "nodes": "ALL", "users": "root", "start": "now", "duration": time}),
        ("short_pools", lambda time: {"name": "a", "partition": "gpu", "node_count": 1, "max_time": time}),
        ("backfill", lambda time: {"bf_window": time}),
        ("config", lambda time: {"PriorityMaxAge": time}),
    ],
)
def test_what_may_have_been_an_unquoted_time_is_refused(section, arguments, time):
    task_policy(section, arguments("12:00:00"))
    with pytest.raises(PolicyError, match=f"the number {int(time)} is ambiguous"):
        task_policy(section, arguments(time))


def test_an_unquoted_time_of_day_is_refused():
    with pytest.raises(PolicyError, match="64800"):
        task_policy("reservations", {"name": "a", "nodes": "ALL", "users": "root", "start": 64800, "duration": "1h"})


def test_a_number_that_has_one_reading_is_taken():
    assert wanted("qos", {"name": "a", "max_wall": 30, "grace_time": 300}) == {
        "a": {"max_wall": 1800, "grace_time": 300}
    }


@pytest.mark.parametrize(
    ("section", "arguments", "cause"),
    [
        ("qos", {}, "give `name` for one, or `qos`"),
        ("qos", {"max_wall": "1h"}, "give `name`"),
        ("backfill", {}, "give some settings"),
        ("qos", {"qos": {"a": {}}, "name": "b"}, "name is no option beside `qos`"),
        ("qos", {"qos": None}, "expected a mapping"),
        ("qos", {"qos": ["a"]}, "needs a `name`"),
        ("qos", {"qos": [{"name": "a"}, {"name": "a", "state": "absent"}]}, "a is in the list twice"),
        ("qos", {"qos": [{"name": "a"}, {"name": "A"}]}, "duplicate key"),
        ("qos", {"name": ""}, "isn't a usable name"),
        ("qos", {"name": "a,b"}, "isn't a usable name"),
        ("qos", {"name": None}, "expected one name"),
        ("qos", {"name": False}, "Put quotes"),
        ("qos", {"name": "*", "state": "absent"}, "a pattern can't be absent"),
        ("qos", {"name": "a", "state": "gone"}, "neither present nor absent"),
        ("qos", {"name": "a", "max_wal": "1h"}, "Did you mean max_wall"),
        ("qos", {"name": "a", "max_wall": ""}, "isn't a time"),
        ("accounts", {"name": "a", "state": "absent", "users": ["bob"]}, "deletes all of a"),
    ],
)
def test_a_mistake_is_named(section, arguments, cause):
    with pytest.raises(PolicyError, match=cause):
        task_policy(section, arguments)
