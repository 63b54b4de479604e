"""The examples and claims of the two lectures, and the slips in their slides."""

import itertools

import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import following, itemset_rows, letters, small_baskets

import streamfim
from streamfim.query.itemsets import KINDS_OF


def giving(kind):
    return [algorithm for algorithm, kinds in KINDS_OF.items() if kind in kinds]


def spelled(result):
    return " ".join(sorted(f"{''.join(items)}{count}" for items, count in itemset_rows(result)))


def step_named(result, name):
    return next(step for step in result.profile["steps"] if step["name"] == name)


@pytest.mark.parametrize(
    ("baskets", "min_count", "kind", "answer"),
    [
        ("acd bce abce be", 2, "all", "a2 ac2 b3 bc2 bce2 be3 c3 ce2 e3"),
        ("acd bce abce be", 2, "closed", "ac2 bce2 be3 c3"),
        ("acd bce abce be", 2, "maximal", "ac2 bce2"),
        ("acd bce abce be", 2, "negative-border", "ab1 ae1 d1"),
        ("facdgimq abcflmo bfhjow bcksq afcelqmn", 3, "all", 18),
        ("facdgimq abcflmo bfhjow bcksq afcelqmn", 3, "closed", "acfm3 b3 c4 cq3 f4"),
        ("abcde ac ab abcd", 2, "all", 15),
        ("abcde ac ab abcd", 2, "maximal", "abcd2"),
        ("abc abd", 1, "maximal", "abc1 abd1"),
        ("abc abd", 1, "negative-border", "cd0"),
        ("abde bce abde abce abcde bcd", 3, "all", 19),
        ("abde bce abde abce abcde bcd", 3, "closed", "abde3 abe4 b6 bc4 bce3 bd4 be5"),
        ("abde bce abde abce abcde bcd", 3, "maximal", "abde3 bce3"),
        # The slides' Pincer-Search and Dualize and Advance go wrong on these.
        ("a b", 1, "maximal", "a1 b1"),
        ("ab ac bcd", 1, "maximal", "ab1 ac1 bcd1"),
        ("bcde ade acd ace", 1, "maximal", "acd1 ace1 ade1 bcde1"),
        ("ab ac c", 1, "maximal", "ab1 ac1"),
        ("abcdefghijkl", 1, "all", 4095),
        ("a b", 2, "all", 0),
        ("a b", 2, "negative-border", "a1 b1"),
    ],
)
def test_small_cases(baskets, min_count, kind, answer):
    for algorithm in giving(kind):
        found = streamfim.mine(
            letters(baskets), min_count=min_count, kind=kind, algorithm=algorithm
        )
        assert (len(found) if isinstance(answer, int) else spelled(found)) == answer, algorithm


def test_the_lectures_transversals():
    assert streamfim.minimal_transversals([set("abc"), {"d"}]) == [set("ad"), set("bd"), set("cd")]
    assert streamfim.minimal_transversals([]) == [set()]
    assert streamfim.minimal_transversals([{1}, set()]) == []
    assert streamfim.minimal_transversals([{1, "a"}]) == [{"a"}, {1}]


@given(edges=st.lists(st.sets(st.integers(0, 7), min_size=1), max_size=8))
def test_transversals_by_definition(edges):
    found = streamfim.minimal_transversals(edges)
    assert len(found) == len(set(found))
    assert set(found) == oracle.minimal_transversals(edges)


def test_transversals_of_many_edges_and_too_many_transversals():
    complete_graph = list(itertools.combinations(range(70), 2))
    expected = {frozenset(range(70)) - {vertex} for vertex in range(70)}
    assert set(streamfim.minimal_transversals(complete_graph)) == expected
    with pytest.raises(streamfim.TooManyResultsError):
        streamfim.minimal_transversals([{n, -n} for n in range(1, 60)], max_results=1000)


@given(baskets=small_baskets().filter(any), min_count=st.integers(1, 3))
def test_the_border_is_the_transversals_of_the_complements(baskets, min_count):
    items = {item for basket in baskets for item in basket}
    maximal = [row.items for row in streamfim.mine(baskets, min_count=min_count, kind="maximal")]
    border = streamfim.mine(baskets, min_count=min_count, kind="negative-border")
    transversals = streamfim.minimal_transversals(items - set(each) for each in maximal or [[]])
    assert {frozenset(row.items) for row in border} == set(transversals)


def test_the_lectures_fp_tree():
    baskets = letters("facdgimq abcflmo bfhjow bcksq afcelqmn")
    tree = step_named(streamfim.mine(baskets, min_count=3, algorithm="fpgrowth"), "fp-tree")
    assert (tree["nodes"], tree["height"]) == (11, 5)


@settings(max_examples=15)
@given(baskets=small_baskets().filter(any))
def test_an_fp_tree_has_a_node_for_each_prefix(baskets):
    counts = oracle.all_counts(baskets)
    ordered = [sorted(basket, key=lambda item: (-counts[item,], item)) for basket in baskets]
    prefixes = {tuple(each[: end + 1]) for each in ordered for end in range(len(each))}
    tree = step_named(streamfim.mine(baskets, min_count=1, algorithm="fpgrowth"), "fp-tree")
    assert tree["nodes"] == len(prefixes) <= sum(map(len, baskets))
    assert tree["height"] == max(map(len, baskets))


def test_a_tree_that_does_not_fit_is_built_for_each_item():
    baskets = list(itertools.combinations(range(12), 4))
    with following((20_000, 0.3)):
        found = streamfim.mine(baskets, min_count=9, algorithm="fpgrowth")
        assert itemset_rows(found) == oracle.itemsets(baskets, 9)
    assert step_named(found, "fp-tree, abandoned")
    assert step_named(found, "search")["height"] in (2, 3)


@pytest.mark.parametrize("counter", ["bitmaps", "hash-tree"])
def test_apriori_scans_once_for_each_level(counter):
    options = {"algorithm": "apriori", "candidate_counter": counter}
    profile = streamfim.mine(letters("acd bce abce be"), min_count=2, **options).profile
    levels = [step for step in profile["steps"] if step["level"]]
    assert [(step["candidates"], step["frequent"]) for step in levels] == [(5, 4), (6, 4), (1, 1)]
    assert (profile["scans"], levels[-1]["counter"]) == (3, counter)


def test_pincer_search_needs_fewer_scans_than_apriori():
    baskets = letters("abcde ac ab abcd")
    pincer = streamfim.mine(baskets, min_count=2, kind="maximal", algorithm="pincer")
    apriori = streamfim.mine(baskets, min_count=2, algorithm="apriori")
    assert (pincer.profile["scans"], apriori.profile["scans"]) == (2, 4)


def test_a_wrong_pairing_names_those_that_work():
    with pytest.raises(streamfim.UsageError, match=r"gives --kind maximal.*auto or divide"):
        streamfim.mine([["a"]], min_count=1, kind="closed", algorithm="pincer")
