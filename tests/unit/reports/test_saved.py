import json
import stat

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from tests import report_samples as samples

TEXT = samples.SNAPSHOT.read_text()


def audit(tmp_path, content):
    (tmp_path / "s.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return samples.run(snapshot=tmp_path / "s.json", policy=[samples.POLICY], report_dir="unused")


def test_saving_is_private_and_loses_nothing(tmp_path):
    first = samples.run(save_snapshot=f"{tmp_path}/new/")
    saved = tmp_path / "new/lab.snapshot.json"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert samples.run(snapshot=saved).findings == first.findings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_from_windows_opens(tmp_path, encoding):
    copy = audit(tmp_path, TEXT.replace("\n", "\r\n").encode(encoding))
    assert copy.findings == audit(tmp_path, TEXT.encode()).findings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT[:5000].encode(), "not a snapshot"),
        (b"", "not a snapshot"),
        (b"\x1f\x8b\x08\xff", "not a snapshot"),
        (b"[" * 100_000, "not a snapshot"),
        (b'{"format": 1, "findings": []}', "not a snapshot"),
        (TEXT.replace('"format": 1', '"format": 2').encode(), "later release"),
        (TEXT.replace("CPUAlloc=", "CPUAlloc=x").encode(), "damaged: its nodes"),
    ],
    ids=["cut", "empty", "gzip", "deep", "a report", "newer", "garbled"],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    with pytest.raises(SlurmwardError, match=f"s.json.*{cause}"):
        audit(tmp_path, content)


def damages():
    data = json.loads(TEXT)
    paths = [(key,) for key in data] + [("host", key) for key in data["host"]]
    paths += [("reads", "jobs", key) for key in data["reads"]["jobs"]] + [("reads", "config")]
    return [(path, value) for path in paths for value in (..., 7, ["x"])]


@pytest.mark.parametrize(("path", "value"), damages(), ids=str)
def test_a_lost_or_mistyped_key_is_harmless_or_named(tmp_path, path, value):
    holder = data = json.loads(TEXT)
    for key in path[:-1]:
        holder = holder[key]
    del holder[path[-1]]
    holder.update({} if value is ... else {path[-1]: value})
    try:
        outcome = audit(tmp_path, data).summary
    except SlurmwardError as error:
        outcome = str(error)
    assert "s.json" in outcome or "error" in outcome
