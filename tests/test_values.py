"""The parsers of sizes and thresholds give a value in range or a wrong call, whatever the text."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import streamfim
from streamfim import UsageError
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.resources import Resources
from streamfim.query.rules import RuleQuery

PIECES = [*"0159.,eE+-%_ \0٣²kKmMgGtTiIbB", "9" * 30, "inf", "nan", "sNaN", "İ", "K"]
texts = st.one_of(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), st.text(max_size=6))
anything = st.one_of(texts, texts, st.floats(), st.integers(), st.binary(max_size=3))

IN_RANGE = [
    (ItemsetQuery, "min_support", lambda value: 0 < value <= 1),
    (ItemsetQuery, "min_count", lambda value: isinstance(value, int) and 0 < value < 2**63),
    (RuleQuery, "min_confidence", lambda value: 0 <= value <= 1),
    (RuleQuery, "min_lift", math.isfinite),
    (Resources, "memory", lambda value: isinstance(value, int) and 0 < value < 2**63),
    (Resources, "wait", lambda value: 0 <= value < math.inf),
]


@given(value=anything)
@example(value="0")
@example(value="999999999999999999TB")
def test_any_value_is_parsed_or_refused(value):
    for group, name, in_range in IN_RANGE:
        try:
            parsed = getattr(group(**{name: value}), name)
        except UsageError as error:
            assert str(error).startswith(f"--{name.replace('_', '-')} must be ")
        else:
            assert in_range(parsed), (name, parsed)


@pytest.mark.parametrize(
    ("text", "size"), [("512MB", 2**29), ("1.5 gib", 3 << 29), ("2g", 2**31), (4096, 4096)]
)
def test_sizes_are_binary(text, size):
    assert Resources(memory=text).memory == size


@given(baskets=st.integers(1, 10**10), digits=st.integers(1, 10**5))
@example(baskets=25, digits=28_000)
def test_the_minimum_count_is_the_least_whose_support_meets_the_threshold(baskets, digits):
    query = ItemsetQuery(min_support=f"{digits / 1000}%")
    count = query.min_count_in(baskets)
    assert (count - 1) / baskets < query.min_support == digits / 10**5 <= count / baskets


def test_ignoring_case_holds_for_the_items_that_options_name():
    baskets, options = [["Milk", "tea"], ["MILK", "Tea", "Jam"]], {"ignore_case": True}
    found = streamfim.mine(baskets, min_count=1, exclude="Milk", include="T*", **options)
    assert [row.items for row in found] == [["tea"], ["jam", "tea"]]
    assert [row.consequent for row in found.rules(consequent="JAM")] == [["jam"]]
    assert len(streamfim.rules(baskets, top=1, consequent="TEA", exclude="JAM", **options)) == 1
    assert [row.count for row in streamfim.count(baskets, [["TEA"]], **options)] == [2]


def test_one_hot_rows_as_lists_are_refused():
    with pytest.raises(streamfim.InputError, match="1 and 0, not items"):
        streamfim.mine([[1, 0, 1], [0, 1, 1], [1, 1, 0]], min_count=1)
    assert len(streamfim.mine([[1, 0], [0, 1], [1, 1]], min_count=1)) == 3
