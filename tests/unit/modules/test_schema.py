"""The schema takes what the parser takes, and marks the mistakes that the parser rejects."""

import json
import re

import jsonschema
import pytest
import yaml

from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.document import PolicyError
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.model import parse_policy
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.wants import parse_want
from ansible_collections.slurmward.policy.plugins.plugin_utils.policy.yaml_tree import from_yaml
from tools.generate_docs import ROOT
from tools.generate_docs.sections import SHAPES

SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
FILES = [*ROOT.glob("examples/**/*.yml"), *ROOT.glob("molecule/policies/*.yml")]
TEXTS = {str(path.relative_to(ROOT)): path.read_text() for path in FILES}
POLICIES = {name: text for name, text in TEXTS.items() if re.search("(?m)^version:", text)}
POLICIES["docs/policy.md"] = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.DOTALL)[1]
VALUES = [
    *("0", "7", "-1", "300", "1.5", "'7'", "2K", "1.5G", "64 GiB", "1_000", "1e-3", "null", "UNLIMITED", "none"),
    *("true", "false", "Yes", "off", "up", "all", "force:2", "parent", "normal", "a,b", "[a, b]", "[+a, -b]", "[]"),
    *("30m", "1h 30m", "2 Weeks", "'12:00:00'", "2-0", "{min: 2}", "{Max: 300}", "{min: 1h, max: null}", "'g[01-02]'"),
    *("gres/gpu=4,cpu=8", "[cpu=8]", "{gres/gpu: {max: 4}, MEM: 1G}", "{cpu: null}", "{}", "[+deny_on_limit]", "maint"),
    *("DenyOnLimit, NoDecay", "[requeue, gang]", "[limits, qos]", "2027-06-30", "'2027-03-01T08:00'", "Report"),
]


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def parse(text):
    return parse_policy([("policy.yml", from_yaml(text.encode(), "policy.yml"))])


def test_it_is_a_valid_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("name", POLICIES)
def test_the_examples_pass_both(name):
    parse(POLICIES[name])
    VALIDATOR.validate(as_an_editor_reads(POLICIES[name]))


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.path)
def test_no_value_or_spelling_that_the_parser_takes_is_marked(shape):
    validator = VALIDATOR.evolve(schema=SCHEMA["definitions"][shape.path.removesuffix("[]")])
    samples = {text: (from_yaml(f"key: {text}".encode(), "")[0], as_an_editor_reads(text)) for text in VALUES}
    marked, taken = [], 0
    for field in {field.type: field for field in shape.table if field.name not in shape.others}.values():
        for text, (pair, value) in samples.items():
            try:
                parse_want(field, *pair)
            except PolicyError:
                continue
            taken += 1
            if not (shape.exact and re.search("(?i)min:|max:", text)) and not validator.is_valid({field.name: value}):
                marked.append(f"{field.name}: {text}")
    for field in shape.table:
        spellings = {field.name.upper(), field.name.replace("_", "-"), field.keyword.lower(), *field.aliases} - {""}
        marked += [key for key in spellings if field.name != "rule" and not validator.is_valid({key: None})]
    assert marked == []
    assert taken or set(shape.table.fields) <= set(shape.others)


@pytest.mark.parametrize(
    "text",
    [
        "version: 2",
        "qoss: {}",
        "- qos",
        "qos: [normal]",
        "qos: {normal: gone}",
        "qos: {normal: {max_wal: 1h}}",
        "qos: {normal: {max_wall: soon}}",
        "qos: {normal: {MaxWall: soon}}",
        "qos: {normal: {max_wall: {most: 1h}}}",
        "qos: {normal: {max_wall: {}}}",
        "qos: {normal: {priority: -5}}",
        "qos: {normal: {priority: high}}",
        "qos: {normal: {flags: [DenyOnLimits]}}",
        "qos: {normal: {max_tres_per_user: 4}}",
        "qos: {normal: {max_tres_per_user: {gpu: 4}}}",
        "qos: {normal: {max_tres_per_user: {gres/gpu: many}}}",
        "partitions: {gpu: {state: open}}",
        "partitions: {gpu: {hidden: perhaps}}",
        "backfill: {bf_windows: 1d}",
        "config: {NoSuchKey: 1}",
        "config: {SchedulerParameters: bf_continue}",
        "config: {EnforcePartLimits: SOME}",
        "gres: {types: [h100]}",
        "gres: {drain_batch: {max: 4}}",
        "accounts: {physics: {users: {bob: {parent: root}}}}",
        "accounts: {physics: {users: {bob: {partitions: {gpu: {max_job: 1}}}}}}",
        "reservations: {course: {flags: [MAINTENANCE_]}}",
        "short_pools: {short: {partition: gpu, node_count: 1, max_time: 30m, method: magic}}",
        "prune: {qos: delete}",
        "prune: {qos: {mode: remove, spare: [a]}}",
        "waivers: {rule: gres-untyped}",
        "waivers: [{rule: no-such-rule, reason: x, until: 2027-06-30}]",
    ],
)
def test_a_mistake_fails_both(text):
    with pytest.raises(PolicyError):
        parse(text)
    assert not VALIDATOR.is_valid(as_an_editor_reads(text))
