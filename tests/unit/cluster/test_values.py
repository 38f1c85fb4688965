"""What is written, and what is shown, reads back the same."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.output import free_text
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.scheduler import (
    SCHEDULER,
    effective_parameters,
    with_parameter,
)
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.units import parse_time, read_tres
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.values import Memory, Time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 5400),
        ("1:30", 90),
        ("1:30:00", 5400),
        ("2-0", 172800),
        ("2-1:30", 178200),
        ("1.5h", 5400),
        ("1d 2H", 93600),
    ],
)
def test_times_have_slurms_meaning(text, seconds):
    assert parse_time(text) == seconds


def test_tres_as_sacctmgr_prints_them():
    assert read_tres("cpu=2048,gres/gpu:H100=0,mem=1.50G") == {"cpu": 2048, "gres/gpu:h100": 0, "mem": 1536}
    assert (read_tres("mem=1.00T"), read_tres("mem=1T")) == ({"mem": 1049088}, {"mem": 1048576})


@given(st.integers(0, 2**31 - 1))
def test_a_time_survives_writing_and_showing(seconds):
    time = Time(step=1)
    assert time.read(time.write(seconds)) == time.parse(time.show(seconds)) == seconds


@given(st.integers(0, 2**40) | st.integers(0, 4096).map(lambda gigabytes: gigabytes * 1024))
def test_a_size_survives_writing_and_showing(megabytes):
    assert Memory().read(Memory().write(megabytes)) == Memory().parse(Memory().show(megabytes)) == megabytes


TOKENS = ["bf_window=5", "BF_WINDOW=x", "bf_window_linear=3", "bf_continue", "defer_batch", "unknown=1"]


@given(st.lists(st.sampled_from(TOKENS), max_size=6), st.integers(1, 43200))
def test_editing_a_scheduler_token_changes_it_alone(tokens, minutes):
    edited = with_parameter(",".join(tokens), SCHEDULER["bf_window"], minutes * 60)

    def others(items):
        return [token for token in items if not token.lower().startswith("bf_window=")]

    assert others(edited.split(",")) == others(tokens)
    assert effective_parameters(edited) == {**effective_parameters(",".join(tokens)), "bf_window": minutes * 60}


@given(st.lists(st.text("x| \n", max_size=6), min_size=1, max_size=4))
def test_free_text_may_hold_bars_and_line_breaks(texts):
    rows = {f"q{index}": text for index, text in enumerate(texts)}
    assert free_text("".join(f"{name}|{text}\n" for name, text in rows.items()), list(rows)) == rows
