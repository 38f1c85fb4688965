import json
from datetime import datetime, timedelta, timezone

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from tests import report_samples as samples

SNAPSHOT = json.loads(samples.SNAPSHOT.read_text())
TODAY = datetime.fromtimestamp(SNAPSHOT["taken_at"], timezone.utc).date()
DRIFT = "qos: {normal: {max_wall: 1d}, extra: {}}\n"


def waiver(subject="qos normal", rule="policy-drift", until=TODAY):
    return f"waivers:\n  - {{rule: {rule}, subject: '{subject}', reason: Agreed, until: {until}}}\n"


@pytest.fixture
def run(tmp_path):
    def run(text, name="audit", **arguments):
        (tmp_path / "policy.yml").write_text(text)
        return samples.run(name, check=True, policy=[tmp_path / "policy.yml"], **arguments)

    return run


def statuses(report, rule="policy-drift"):
    return {finding.subject: finding.status for finding in report.findings if finding.rule == rule}


def planned(report):
    return [change["subject"] for change in report.changes]


@pytest.mark.parametrize("subject", ["qos normal", "normal", "QOS  Normal", "qos n*", "nor*"])
def test_waived_drift_is_listed_and_not_remediated(run, subject):
    report = run(DRIFT + waiver(subject))
    assert statuses(report) == {"qos extra": "fail", "qos normal": "waived"}
    assert not statuses(report, "waiver-expired")
    assert planned(run(DRIFT + waiver(subject), "remediate")) == ["qos extra"]


def test_a_waiver_ends_after_its_last_day(run):
    policy = DRIFT + waiver(until=TODAY - timedelta(1))
    report = run(policy)
    (expired,) = [finding for finding in report.findings if finding.rule == "waiver-expired"]
    assert (expired.severity, expired.line, statuses(report)["qos normal"]) == ("warning", 3, "fail")
    assert "qos normal" in planned(run(policy, "remediate"))


def test_the_day_is_the_slurm_hosts(run, tmp_path):
    late = datetime(2030, 5, 1, 23, tzinfo=timezone.utc).timestamp()
    for offset, status in ((0, "waived"), (7200, "fail")):
        moved = SNAPSHOT | {"taken_at": late, "host": SNAPSHOT["host"] | {"utc_offset": offset}}
        (tmp_path / "s.json").write_text(json.dumps(moved))
        assert statuses(run(DRIFT + waiver(until="2030-05-01"), snapshot=tmp_path / "s.json"))["qos normal"] == status


def test_an_unused_waiver_is_a_note_unless_the_audit_was_partial(run):
    (unused,) = [f for f in run(DRIFT + waiver("qos gone")).findings if f.rule == "waiver-expired"]
    assert unused.severity == "note" and "matches no finding" in unused.message
    assert not statuses(run(DRIFT + waiver("qos gone"), only=["backfill"]), "waiver-expired")


def test_waiving_every_error_passes_the_audit(run):
    failing = {finding.rule for finding in samples.run().findings if finding.severity == "error"}
    items = "".join(waiver("*", rule).partition("\n")[2] for rule in failing)
    assert samples.run().failed and not run(f"waivers:\n{items}").failed


def test_a_waived_cap_brings_none_of_its_needs(run, tmp_path):
    text = json.dumps(SNAPSHOT).replace("associations,limits,qos", "associations").replace(",gres/gpu:h100\\n", "\\n")
    (tmp_path / "s.json").write_text(text)
    cap = "qos: {normal: {max_tres_per_user: {'gres/gpu:h100': 1}}}\n"
    needs = {"config AccountingStorageEnforce", "config AccountingStorageTRES"}
    assert needs < set(planned(run(cap, "remediate", snapshot=tmp_path / "s.json")))
    assert planned(run(cap + waiver(), "remediate", snapshot=tmp_path / "s.json")) == []


def test_a_waived_manual_step_does_not_wait(run):
    manual = "config: {SelectType: select/linear}\n"
    assert planned(run(manual, "remediate")) == ["config SelectType"]
    assert planned(run(manual + waiver("SelectType"), "remediate")) == []
    assert statuses(run(manual + waiver("SelectType"))) == {"config SelectType": "waived"}


def test_what_was_not_checked_is_not_waived(run, tmp_path):
    reads = {name: read for name, read in SNAPSHOT["reads"].items() if name != "qos"}
    (tmp_path / "s.json").write_text(json.dumps(SNAPSHOT | {"reads": reads}))
    report = run(DRIFT + waiver("*"), snapshot=tmp_path / "s.json")
    assert set(statuses(report).values()) == {"unchecked"} and report.failed


@pytest.mark.parametrize("until", ["2099-6-3", "2099/06/03", "'2099-06-03'", "2099-06-03T00:00:00"])
def test_dates_as_people_type_them(run, until):
    waived = [finding for finding in run(DRIFT + waiver(until=until)).findings if finding.status == "waived"]
    assert [finding.waiver for finding in waived] == ["Agreed (until 2099-06-03)"]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("{rule: policy-drift, reason: R}", "until is missing"),
        ("{rule: policy-drift, until: 2099-01-01}", "reason is missing"),
        ("{rule: policy-drift, reason: ' ', until: 2099-01-01}", "reason is missing"),
        ("{rule: policy-drift, subject: '', reason: R, until: 2099-01-01}", "subject is empty"),
        ("{rule: policy-drfit, reason: R, until: 2099-01-01}", "Did you mean policy-drift"),
        ("{rule: waiver-expired, reason: R, until: 2099-01-01}", "can't be waived"),
        ("{rule: policy-drift, reason: R, until: 01/02/27}", "isn't a date"),
        ("{rule: policy-drift, reason: R, until: 2099-02-30}", "isn't a date"),
    ],
)
def test_a_bad_waiver_names_its_line(run, item, cause):
    with pytest.raises(SlurmwardError, match=f"policy.yml:2: .*{cause}"):
        run(f"waivers:\n  - {item}\n")
