import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.hostlist import (
    HostlistError,
    compress,
    compress_in_order,
    expand,
)

names = st.builds(
    str.__add__,
    st.sampled_from(["g", "r1n", "a-", "x!y"]),
    st.one_of(st.text("0189", max_size=3), st.integers(7, 12).map(str), st.integers(97, 102).map("{:03}".format)),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("b,a b", "b a b"),
        ("g[08-10,2]", "g08 g09 g10 g2"),
        ("g[9-11],,login", "g9 g10 g11 login"),
        ("r[1-2]n[0-1]", "r1n0 r1n1 r2n0 r2n1"),
        ("g[1-2]-ib", "g1-ib g2-ib"),
        ("a[1-2]b[1-2]c[1]", "a1b1c1 a2b1c1 a1b2c1 a2b2c1"),
    ],
)
def test_expand(text, expected):
    assert expand(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("g[1-2", "pair up"),
        ("g[]", "not a number"),
        ("g[a-c]", "not a number"),
        ("g[3-1]", "backwards"),
        ("g[1-1000000000]", "more than 65,536"),
        ("a[1-1000]b[1-1000]c[1-1000]", "more than 1,000,000"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(HostlistError, match=cause):
        expand(text)


def test_compress_sorts_and_folds():
    assert compress(["g10", "login", "g09", "g08", "g08", "g12", "c1"]) == "c1,g[08-10,12],login"


def test_compress_stays_within_the_range_that_slurm_accepts():
    many = [f"n{number}" for number in range(70_000)]
    assert expand(compress(many)) == many


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(names, max_size=20))
def test_compressing_loses_nothing(hosts):
    assert expand(compress_in_order(hosts)) == hosts
    assert sorted(expand(compress(hosts))) == sorted(set(hosts))
