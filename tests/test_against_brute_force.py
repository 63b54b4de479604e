"""No algorithm, counter, thread count or spill plan may change the answer."""

import functools
import itertools
import random
from unittest import mock

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import following, itemset_rows, letters, plans, rule_rows, small_baskets

import streamfim
from streamfim.counting import projections
from streamfim.mining import planner
from streamfim.mining.depth_first import stacks
from streamfim.query.itemsets import KINDS_OF
from streamfim.sets.order import Order, sorted_rows
from streamfim.sets.rows import from_lengths

PAIRINGS = [(algorithm, kind) for algorithm, kinds in KINDS_OF.items() for kind in kinds]

# Spilling everything is too slow for many examples, so it has a test with chosen ones.
plans_in_memory = pytest.mark.parametrize("plan", ["in memory", "tiny chunks"])
methods = st.fixed_dictionaries(
    {
        "pair_counter": st.sampled_from(["auto", "triangular", "triples"]),
        "candidate_counter": st.sampled_from(["bitmaps", "hash-tree"]),
        "threads": st.integers(1, 3),
    }
)
lengths = st.sampled_from([(1, None)] * 4 + [(1, 1), (1, 2), (2, 3), (3, 3), (3, None), (2, 4)])


@st.composite
def cases(draw):
    """Baskets, and options that choose among their itemsets."""
    baskets = draw(small_baskets())
    present = sorted({item for basket in baskets for item in basket})
    some = st.lists(st.sampled_from(present), max_size=3) if present else st.just([])
    options = dict(zip(("min_length", "max_length"), draw(lengths), strict=True))
    for name in ("include", "exclude"):
        options[name] = draw(some) if draw(st.integers(0, 2)) == 2 else []
    return baskets, options


@plans_in_memory
@pytest.mark.parametrize(("algorithm", "kind"), PAIRINGS)
@settings(max_examples=settings().max_examples // 2)
@given(case=cases(), min_count=st.integers(1, 4), method=methods)
def test_itemsets(plan, algorithm, kind, case, min_count, method):
    baskets, query = case[0], {**case[1], "min_count": min_count, "kind": kind}
    expected = oracle.itemsets(baskets, **query)
    with following(plan):
        # No bound on the size of the result may be above the truth.
        limit = max(1, len(expected))
        found = streamfim.mine(baskets, algorithm=algorithm, max_results=limit, **query, **method)
        assert itemset_rows(found) == expected


@plans_in_memory
@pytest.mark.parametrize(("algorithm", "kind"), [p for p in PAIRINGS if p[1] in ("all", "closed")])
@settings(max_examples=settings().max_examples // 3)
@given(case=cases(), top=st.integers(1, 30), method=methods)
def test_top(plan, algorithm, kind, case, top, method):
    baskets, query = case[0], {**case[1], "kind": kind}
    expected = oracle.with_ties(oracle.itemsets(baskets, 1, **query), top)
    options = {"top": top, "algorithm": algorithm, **query, **method}
    with following(plan):
        found = streamfim.mine(baskets, max_results=max(1, len(expected)), **options)
        assert itemset_rows(found) == expected
        if len(expected) > 1:
            with pytest.raises(streamfim.TooManyResultsError):
                streamfim.mine(baskets, max_results=len(expected) - 1, **options)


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


@pytest.mark.parametrize(("algorithm", "kind"), PAIRINGS)
def test_spilling_everything(algorithm, kind):
    baskets = letters("abcdef×2 abcdg bcdef×3 acefg adg×2 bfh h cdeh abdf")
    options = {"kind": kind, "algorithm": algorithm, "threads": 2}
    chosen = {"include": ["a", "g"], "exclude": ["d"], "min_length": 2}
    with following("spill everything"):
        found = streamfim.mine(baskets, min_count=2, **options)
        assert itemset_rows(found) == oracle.itemsets(baskets, 2, kind)
        expected = oracle.itemsets(baskets, 1, kind, **chosen)
        if kind in ("all", "closed"):
            found = streamfim.mine(baskets, top=5, **chosen, **options)
            assert itemset_rows(found) == oracle.with_ties(expected, 5)
        else:
            assert (
                itemset_rows(streamfim.mine(baskets, min_count=1, **chosen, **options)) == expected
            )


@functools.cache
def many_baskets(items, length):
    """Enough for bitmaps of several blocks, and counts beyond a byte."""
    draw = random.Random(items)
    weights = [1 / (item + 2) for item in range(items)]
    distinct = [
        draw.choices(range(items), weights, k=draw.randint(1, 2 * length)) for _ in range(1500)
    ]
    return distinct + distinct[:3] * 300


@functools.cache
def answer_for_many(items, length, min_count, kind):
    return oracle.itemsets(many_baskets(items, length), min_count, kind)


@pytest.mark.parametrize(("algorithm", "kind"), PAIRINGS)
@pytest.mark.parametrize(
    ("items", "length", "min_count", "plan"),
    [(90, 4, 5, "in memory"), (12, 8, 40, "in memory"), (16, 4, 25, (150_000, 0))],
)
def test_wide_bitmaps_and_wide_cells(plan, algorithm, kind, items, length, min_count):
    options = {"min_count": min_count, "kind": kind, "algorithm": algorithm}
    counter = "hash-tree" if kind == "all" else "bitmaps"
    with following(plan):
        found = streamfim.mine(many_baskets(items, length), candidate_counter=counter, **options)
        assert itemset_rows(found) == answer_for_many(items, length, min_count, kind)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("plan", ["in memory", (40_000, 0), "tiny chunks"])
@settings(max_examples=settings().max_examples // 3)
@given(case=cases(), min_count=st.integers(1, 3), head=st.sampled_from([0, 4, 64]))
def test_masks_for_any_head_and_condensing_at_every_node(plan, kind, case, min_count, head):
    baskets, query = case[0], {**case[1], "min_count": min_count, "kind": kind}
    with (
        following(plan),
        mock.patch.object(projections, "MASK_ITEMS", head),
        mock.patch.object(stacks, "CONDENSED_FROM", (0, 0)),
    ):
        assert itemset_rows(streamfim.mine(baskets, **query)) == oracle.itemsets(baskets, **query)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("plan", ["in memory", (150_000, 0), (20_000, 0)])
def test_condensing_wide_bitmaps(plan, kind):
    with following(plan), mock.patch.object(stacks, "CONDENSED_FROM", (0, 4)):
        found = streamfim.mine(many_baskets(12, 8), min_count=40, kind=kind)
        assert itemset_rows(found) == answer_for_many(12, 8, 40, kind)


@pytest.mark.parametrize(("algorithm", "kind"), [("apriori", "all"), ("auto", "negative-border")])
def test_trimming_keeps_what_candidates_in_several_parts_need(algorithm, kind):
    """The three subsets of a quadruple that start with `a` lie far apart among the candidates."""
    size = range(60)
    quadruples = [["a", f"b{n}", f"c{n}", f"d{n}"] for n in size]
    baskets = [[*some] for q in quadruples for k in (3, 4) for some in itertools.combinations(q, k)]
    baskets += [[first, f"y{n}"] for first in ["a", *(f"b{n}" for n in size)] for n in size]
    baskets += [[f"{name}{n}"] for name in "bcyd" for n in size] * 400
    baskets += [
        [f"{name}{n}"] for k, name in enumerate("bcyd") for n in size for _ in range(99 * k)
    ]
    with following((64 << 10, 0.35)):
        found = streamfim.mine(baskets, min_count=1, min_length=4, kind=kind, algorithm=algorithm)
    assert [row.items for row in found] == (sorted(quadruples) if kind == "all" else [])


def test_rows_that_are_too_long_to_sample_are_sorted():
    baskets = [[*range(n % 7, 400), 1000 + n] for n in range(300)]
    with following((50_000, 0)):
        found = streamfim.mine(baskets, min_count=1, kind="maximal")
    assert [row.items for row in found] == sorted(baskets, key=lambda each: (len(each), each))


def test_dense_baskets_with_more_items_than_a_mask_holds():
    draw = random.Random(64)
    baskets = [draw.sample(range(70), 50) for _ in range(60)]
    with mock.patch.object(stacks, "CONDENSED_FROM", (0, 4)):
        found = streamfim.mine(baskets, min_count=30)
    assert found.to_arrow() == streamfim.mine(baskets, min_count=30, algorithm="eclat").to_arrow()


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from([0, 1, 2, 3, 2**40, 2**63 - 1, -(2**63)]),
            st.lists(st.sampled_from([0, 1, 2, 2**32 - 2]), max_size=9),
        ),
        max_size=40,
    ),
    by=st.builds(Order, st.booleans(), st.booleans()),
    widest=st.sampled_from([2, 2**32]),
)
@settings(max_examples=300)
def test_the_order_of_rows_is_that_of_tuples(rows, by, widest):
    counts, lists = [count for count, _ in rows], [[min(n, widest) for n in row] for _, row in rows]
    items = np.array([item for row in lists for item in row], np.uint32)
    sets = from_lengths(np.array([*map(len, lists)], int), items, np.array(counts, np.int64))
    keys = [
        (-count * by.by_count, len(row) * by.by_length, row)
        for count, row in zip(counts, lists, strict=True)
    ]
    assert sorted_rows(sets, by).tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@given(case=cases(), kind=st.sampled_from(["all", "closed", "maximal"]), top=st.integers(0, 3))
def test_twins(case, kind, top):
    twin = {"a": "x", "b": "y", "c": "A"}
    baskets = [[*basket, *(twin[item] for item in basket if item in twin)] for basket in case[0]]
    query, threshold = {**case[1], "kind": kind}, {"min_count": 2}
    expected = oracle.itemsets(baskets, 2, **query)
    if top and kind == "closed":
        expected, threshold = (
            oracle.with_ties(oracle.itemsets(baskets, 1, **query), top),
            {"top": top},
        )
    with mock.patch.object(planner, "LONG_BASKET", 0):
        found = streamfim.mine(baskets, max_results=max(1, len(expected)), **query, **threshold)
    assert itemset_rows(found) == expected
