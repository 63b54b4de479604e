"""No algorithm, counter, thread count or spill plan may change the answer."""

import random

import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import following, itemset_rows, plans, rule_rows, small_baskets

import streamfim

PAIRINGS = [("auto", "all"), ("auto", "closed"), ("auto", "maximal"), ("apriori", "all")]

methods = st.fixed_dictionaries(
    {
        "pair_counter": st.sampled_from(["auto", "triangular", "triples"]),
        "threads": st.integers(1, 3),
    }
)
lengths = st.sampled_from([(1, None)] * 4 + [(1, 1), (1, 2), (2, 3), (3, 3), (3, None), (2, 4)])


@plans
@pytest.mark.parametrize(("algorithm", "kind"), PAIRINGS)
@given(baskets=small_baskets(), min_count=st.integers(1, 4), method=methods, lengths=lengths)
def test_itemsets(plan, algorithm, kind, baskets, min_count, method, lengths):
    query = {"min_count": min_count, "kind": kind}
    query["min_length"], query["max_length"] = lengths
    with following(plan):
        found = streamfim.mine(baskets, algorithm=algorithm, **query, **method)
        assert itemset_rows(found) == oracle.itemsets(baskets, **query)


@plans
@given(
    baskets=small_baskets("abcdef"),
    query=st.fixed_dictionaries(
        {
            "min_count": st.integers(1, 3),
            "kind": st.sampled_from(["all", "all", "closed", "maximal"]),
            "min_length": st.sampled_from([1, 1, 2, 3]),
        }
    ),
    thresholds=st.fixed_dictionaries(
        {
            "min_confidence": st.sampled_from([0, 0.3, 0.5, 0.8, 1]),
            "min_lift": st.sampled_from([None, None, 1, 1.2]),
            "min_interest": st.sampled_from([None, None, 0, 0.2, -0.1]),
        }
    ),
)
def test_rules(plan, baskets, query, thresholds):
    with following(plan):
        found = rule_rows(streamfim.rules(baskets, **query, **thresholds))
    assert found == oracle.rules(baskets, oracle.itemsets(baskets, **query), **thresholds)


@pytest.mark.parametrize("plan", ["in memory", (60_000, 0)])
@pytest.mark.parametrize(("algorithm", "kind"), PAIRINGS)
@pytest.mark.parametrize(("items", "length", "min_count"), [(150, 5, 3), (12, 8, 40)])
def test_wide_bitmaps_and_wide_cells(plan, algorithm, kind, items, length, min_count):
    draw = random.Random(items)
    weights = [1 / (item + 2) for item in range(items)]
    distinct = [
        draw.choices(range(items), weights, k=draw.randint(1, 2 * length)) for _ in range(2000)
    ]
    baskets = distinct + distinct[:3] * 300
    with following(plan):
        found = streamfim.mine(baskets, min_count=min_count, algorithm=algorithm, kind=kind)
        assert itemset_rows(found) == oracle.itemsets(baskets, min_count, kind)
