import json
import re
import stat

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.exchange import Exchange
from ansible_collections.slurmward.policy.plugins.plugin_utils.publishing import Publisher
from tests import report_samples as samples

SUFFIXES = ["html", "json", "junit.xml", "md", "sarif"]


@pytest.fixture(scope="module")
def report():
    return samples.small() | {"source": "a"}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "reports"


@pytest.fixture
def new_play(folder, tmp_path_factory):
    def new_play(*hosts, policies=()):
        exchange = Exchange(tmp_path_factory.mktemp("play"))
        return [Publisher(folder, host, host, hosts, exchange, policies) for host in hosts]

    return new_play


def index_rows(folder):
    return re.findall(r"<tr>\n(.*?)</tr>", (folder / "index.html").read_text(), re.DOTALL)


def test_one_cluster_gets_private_files_and_no_index(new_play, folder, report):
    new_play("a")[0].report(report, fixes="version: 1\n")
    assert sorted(path.name for path in folder.iterdir()) == [f"lab.{s}" for s in ["fixes.yml", *SUFFIXES]]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_another_run_replaces_every_format_of_an_audit(new_play, folder, report):
    new_play("a")[0].report(report, fixes="mine")
    new_play("a")[0].report(samples.run("remediate", check=True, policy=[samples.POLICY]).data())
    for suffix in SUFFIXES:
        text = (folder / f"lab.{suffix}").read_text()
        assert "remediate" in text.lower() and "gpu-reservation-broken" not in text and "Passes" not in text
    assert (folder / "lab.fixes.yml").read_text() == "mine"


def test_a_failed_run_replaces_only_its_own_clusters_reports(new_play, folder, report):
    a, b = new_play("a", "b")
    a.report(report)
    b.report(report | {"source": "b", "cluster": "other"})
    (folder / "foreign.json").write_text("[1]")
    new_play("a", "b")[0].failure("audit", "No route", unreachable=True)
    assert all("No route" in (folder / f"lab.{suffix}").read_text() for suffix in SUFFIXES)
    assert json.loads((folder / "other.json").read_text())["findings"]
    unreachable, left_out = index_rows(folder)
    assert "Unreachable" in unreachable and "No result in this run" in left_out
    assert "href" not in unreachable + left_out


def test_clusters_of_one_name_keep_their_own_files(new_play, folder, report):
    a, b, c, d = new_play("a", "b", "c", "d")
    for publisher, cluster in ((a, "lab"), (b, "lab"), (c, "index"), (d, "../up")):
        publisher.report(report | {"cluster": cluster})
    pages = {"lab.html", "lab@b.html", "index@c.html", "..%2Fup.html", "index.html"}
    assert {path.name for path in folder.glob("*.html")} == pages
    assert 'href="lab%40b.html"' in index_rows(folder)[1]


def test_the_policy_in_use_is_never_overwritten(new_play, folder, report):
    new_play("a")[0].report(report, fixes="edited")
    new_play("a", policies=[f"{folder}/./lab.fixes.yml"])[0].report(report, fixes="new")
    assert (folder / "lab.fixes.yml").read_text() == "edited"
