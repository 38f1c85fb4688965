"""The HTML page in headless Chromium: $CHROMIUM, or `chromium` on PATH. Screenshots go to $SCREENSHOTS if it is set."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from ansible_collections.slurmward.policy.plugins.plugin_utils.report.files import index_page, index_row, report_files
from tests import report_samples as samples

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
TAGS = {
    *("HEADER", "NAV", "MAIN", "SECTION", "ARTICLE", "FOOTER", "H1", "H2", "H3", "P", "DIV", "SPAN", "A", "B", "BR"),
    *("CODE", "PRE", "OL", "LI", "TABLE", "THEAD", "TBODY", "TR", "TH", "TD", "DETAILS", "SUMMARY"),
}
ATTRIBUTES = {"class", "id", "href", "scope", "role", "style", "title", "tabindex", "aria-label", "aria-labelledby"}
# The page allows no script, so a frame around it does the measuring.
PROBE = r"""<iframe src="page.html" style="width: WIDTHpx; height: 900px; border: 0"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = [...page.body.querySelectorAll("*")];
  const style = element => frames[0].getComputedStyle(element);
  const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => (c / 255 + 0.055) / 1.055)
    .reduce((sum, c, i) => sum + c ** 2.4 * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = e => style(e).backgroundColor.endsWith(", 0)") ? behind(e.parentElement) : style(e).backgroundColor;
  const contrast = e => Math.exp(Math.abs(Math.log(light(style(e).color) / light(behind(e)))));
  document.querySelector("pre").textContent = JSON.stringify({
    tags: [...new Set(all.map(e => e.tagName))],
    attributes: [...new Set(all.flatMap(e => e.getAttributeNames()))],
    links: [...page.links].map(a => a.getAttribute("href")).filter(to => !page.getElementById(to.slice(1))),
    headings: [...page.querySelectorAll("h1, h2")].map(e => e.textContent),
    text: page.body.innerText,
    contrast: Math.min(...all.slice(0, 3000).filter(e => e.textContent.trim()).map(contrast)),
    dark: light(behind(page.body)) < 0.2,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    height: page.documentElement.scrollHeight,
    fetched: frames[0].performance.getEntriesByType("resource").length,
  });
};
</script>"""


@pytest.fixture
def look(tmp_path, request):
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "These tests need Chromium: install it, or set CHROMIUM."

    def look(page, width=1100, dark=False):
        (tmp_path / "page.html").write_text(page)
        (tmp_path / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
        argv = [program, "--headless", "--no-first-run", *(f"--disable-{what}" for what in QUIET)]
        argv += [f"--user-data-dir={tmp_path}/profile", f"--blink-settings=preferredColorScheme={int(not dark)}"]
        argv += ["--no-sandbox"] * (os.geteuid() == 0)
        probe = ["--allow-file-access-from-files", "--dump-dom", (tmp_path / "probe.html").as_uri()]
        dom = subprocess.run([*argv, *probe], capture_output=True, text=True, timeout=180, check=True).stdout
        seen = json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
        if folder := os.environ.get("SCREENSHOTS"):
            shot = [f"--screenshot={folder}/{request.node.name}.png", f"--window-size={width},{seen['height'] + 100}"]
            subprocess.run([*argv, *shot, tmp_path / "page.html"], capture_output=True, timeout=180, check=True)
        assert set(seen["tags"]) <= TAGS and set(seen["attributes"]) <= ATTRIBUTES
        assert (seen["fetched"], seen["overflow"], seen["dark"]) == (0, 0, dark)
        assert seen["contrast"] >= 4.5
        return seen

    return look


@pytest.mark.parametrize(("width", "dark"), [(1100, False), (500, True)])
def test_small(look, width, dark):
    seen = look(report_files(samples.small())["html"], width, dark)
    sections = ["Fix first", "GPUs by partition", "Findings", "Plan", "GPU ceilings", "Pending jobs"]
    assert seen["headings"][:7] == ["Fails the audit", *sections] and seen["links"] == []


def test_large(look):
    seen = look(report_files(samples.large())["html"])
    assert seen["height"] < 15000 and "more partitions" in seen["text"]


def test_hostile(look):
    seen = look(report_files(samples.hostile())["html"])
    assert seen["text"].count("<script>alert(1)</script>") > 50 and seen["links"] == []


def test_index(look):
    reports = {"a": samples.small(), "b": samples.hostile(), "c": samples.small() | {"findings": []}}
    rows = [index_row(report) | {"host": host, "link": f"{host}.html"} for host, report in reports.items()]
    rows.append({"host": samples.HOSTILE, "link": "", "tone": "note", "words": "No result in this run"})
    seen = look(index_page(rows, 1_800_000_000))
    assert seen["headings"] == ["2 of 4 clusters failing or unreachable"]
    assert seen["links"] == ["a.html", "b.html", "c.html"] and "<script>alert(1)</script>" in seen["text"]
