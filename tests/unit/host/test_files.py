"""Secrets stay on the host, and edits change only their own bytes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.module_utils import files
from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.module_utils.journal import Journal
from ansible_collections.slurmward.policy.plugins.module_utils.masking import mask, unmask
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.file_edits import FileEdit

SECRET_LINES = [
    "JobCompPass=s3cr3t",
    "accountingstoragepass = s3cr3t # why",
    'JobCompPass="two s3cr3t words"',
    "JobCompPass=s3\\\ncr3t",
    "JobCompPass=\\\r\n  s3cr3t",
    "#StoragePass=s3cr3t",
    "# the old password: s3cr3t",
    "JobCompLoc=https://user:s3@cr3t@host/index",
    "JobCompParams=topic=a,sasl.password=s3cr3t",
    "JobCompParams=secret_key=s3cr3t",
    "JobCompPass             = s3cr3t",
]
PLAIN_LINES = ["A=1", "# \udcfc\x0c\u2028", "", "B=2\r", "JobCompPass = (null)", "JobCompLoc=http://host:9200/x"]
PLAIN_LINES += [
    "Licenses=cae_token:50,matlab:5",
    "Licenses     = compass:2",
    'TRESBillingWeights="license/cae_token=2"',
]


@pytest.mark.parametrize("line", SECRET_LINES)
def test_a_secret_is_masked_on_the_same_lines(line):
    masked, secrets = mask(f"{line}\nNext=1\n")
    assert "s3" not in masked and "cr3t" not in masked
    assert masked.split("\n")[line.count("\n") + 1] == "Next=1"
    assert unmask(masked, secrets) == f"{line}\nNext=1\n"


def test_other_text_is_left_alone():
    assert mask("\n".join(PLAIN_LINES)) == ("\n".join(PLAIN_LINES), [])


@given(
    st.lists(st.sampled_from(SECRET_LINES + PLAIN_LINES), max_size=8),
    st.lists(st.sampled_from(PLAIN_LINES), max_size=2),
    st.integers(0, 8),
)
def test_an_edit_made_on_masked_text_lands_on_the_real_bytes(tmp_path_factory, lines, inserted, position):
    folder = tmp_path_factory.mktemp("edit")
    old, new = "\n".join(lines), "\n".join([*lines[:position], *inserted, *lines[position:]])
    path = folder / "slurm.conf"
    path.write_bytes(old.encode("utf-8", "surrogateescape"))
    edit = FileEdit("", str(path), mask(old)[0], mask(new)[0]).request()
    for _ in range(2):
        files.write(edit, folder / "backups")
        assert path.read_bytes() == new.encode("utf-8", "surrogateescape")


@pytest.mark.parametrize("text", ["{", "{}", "[1]", "null", '{"format": "1"}'])
def test_a_journal_that_isnt_one_counts_as_damaged(tmp_path, text):
    journal = Journal({"state_dir": str(tmp_path)}, "/slurm.conf")
    journal.path.write_text(text)
    assert str(journal.path) in journal.read()["damaged"]


def test_a_file_that_changed_since_the_plan_isnt_written(tmp_path):
    path = tmp_path / "slurm.conf"
    path.write_text("A=2\n")
    with pytest.raises(SlurmwardError, match="changed after the plan"):
        files.write(FileEdit("", str(path), "A=1\n", "A=3\n").request(), tmp_path)
    assert path.read_text() == "A=2\n"
