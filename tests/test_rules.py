"""Constraints, pruning and --top for rules, and rules from itemsets without their baskets."""

from unittest import mock

import oracle
import pytest
import rule_oracle
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, following, letters, rule_rows, shared, small_baskets

import streamfim

ITEMS = "abcdef"
BASKETS = FIXTURES / "baskets.csv"

# Every item occurs, so that any of them may be named.
all_baskets = small_baskets(ITEMS).map(lambda baskets: baskets + [[item] for item in ITEMS])
sides = st.none() | st.none() | st.lists(st.sampled_from(ITEMS), min_size=1, unique=True)
constraints = st.fixed_dictionaries(
    {
        "min_confidence": st.sampled_from([0, 0.3, 0.5, 0.8]),
        "min_lift": st.sampled_from([None, None, 1.2]),
        "max_p_value": st.sampled_from([None, None, 0.05, 0.5]),
        "antecedent": sides,
        "consequent": sides,
        "max_consequent_length": st.sampled_from([None, None, 1, 2]),
        "non_redundant": st.booleans(),
        "one_per_itemset": st.booleans(),
    }
)


def indexing(share):
    """With no share of the memory for an index, the counts of sides come from a join."""
    return mock.patch("streamfim.associations.sides.INDEX_SHARE", share)


def pairs(result):
    return ["".join(rule.antecedent) + ">" + "".join(rule.consequent) for rule in result]


@pytest.mark.parametrize(("plan", "index_share"), [("in memory", 0.6), ((5_000, 0), 0)])
@given(
    baskets=all_baskets,
    min_count=st.integers(1, 2),
    kind=st.sampled_from(["all", "all", "closed", "maximal"]),
    min_length=st.sampled_from([1, 1, 3]),
    query=constraints,
)
def test_constraints_and_pruning(plan, index_share, baskets, min_count, kind, min_length, query):
    mined = {"min_count": min_count, "kind": kind, "min_length": min_length}
    with following(plan), indexing(index_share):
        found = rule_rows(streamfim.rules(baskets, **mined, **query))
    assert found == rule_oracle.rules(baskets, oracle.itemsets(baskets, **mined), **query)


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_long_consequents_take_many_rounds(kind):
    baskets = letters("abcdefg×3 abcdef×2 bcdefg aceg bdf×2 ab g")
    with following((8_000, 0.3)), indexing(0):
        found = rule_rows(streamfim.rules(baskets, min_count=2, kind=kind))
    assert found == oracle.rules(baskets, oracle.itemsets(baskets, 2, kind))


@pytest.mark.parametrize("plan", ["in memory", (20_000, 0)])
@pytest.mark.parametrize("pruning", ["non_redundant", "one_per_itemset"])
@pytest.mark.parametrize("consequent", [None, ["milk"]])
def test_pruning_many_rules(plan, pruning, consequent):
    baskets = [line.split(",") for line in BASKETS.read_text().splitlines()]
    query = {"min_confidence": 0.3, "consequent": consequent, pruning: True}
    with following(plan):
        found = rule_rows(streamfim.rules(baskets, min_count=4, **query))
    assert found == rule_oracle.rules(baskets, oracle.itemsets(baskets, 4), **query)


@given(
    baskets=all_baskets,
    top=st.integers(1, 40),
    kind=st.sampled_from(["all", "closed"]),
    query=constraints,
)
def test_top(baskets, top, kind, query):
    every = rule_oracle.rules(baskets, oracle.itemsets(baskets, 1, kind), **query)
    mined = streamfim.mine(baskets, min_count=1, kind=kind)
    assert rule_rows(mined.rules(top=top, **query)) == rule_oracle.top(every, top)
    found = streamfim.rules(baskets, top=top, kind=kind, **query)
    assert rule_rows(found) == rule_oracle.top(every, top)


def test_top_stops_short_of_an_explosion():
    baskets = [*letters("ab×9 a×20 b×20 cd×8 c×20 d×20 ef×3"), [f"x{item}" for item in range(40)]]
    assert pairs(streamfim.rules(baskets, top=2)) == ["f>e", "e>f"]
    with pytest.raises(streamfim.TooManyResultsError):
        streamfim.rules(baskets, top=3)


@pytest.mark.parametrize(
    "options",
    [{}, {"kind": "maximal"}, {"exclude": "jam"}, {"exclude": "bread"}, {"max_length": 1}],
)
def test_a_rare_consequent_narrows_the_search(options):
    query = {"consequent": ["jam"], "min_confidence": 0.1}
    found = streamfim.rules(BASKETS, min_count=3, **options, **query)
    assert list(found) == list(streamfim.mine(BASKETS, min_count=3, **options).rules(**query))


def test_itemsets_without_the_consequent_do_not_count_towards_the_limit():
    baskets = [*letters("ab×2 a"), *[[f"x{item}" for item in range(40)]] * 9]
    assert pairs(streamfim.rules(baskets, min_count=2, consequent="b")) == ["a>b"]


def test_included_itemsets_get_their_sides_from_the_baskets():
    baskets = letters("abc×2 ab bc")
    itemsets = [row for row in oracle.itemsets(baskets, 1) if "c" in row[0]]
    found = streamfim.rules(baskets, min_count=1, include="c")
    assert rule_rows(found) == oracle.rules(baskets, itemsets)


def test_small_cases():
    assert len(streamfim.rules([range(7)], min_count=1)) == 3**7 - 2**8 + 1
    assert "a>b" in pairs(streamfim.rules(letters("ab×4 a c"), min_count=1, min_confidence=0.8))
    maximal = streamfim.rules(letters("ab×2 a"), min_count=2, kind="maximal", consequent="b")
    assert [rule.confidence for rule in maximal] == [2 / 3]
    (rule,) = streamfim.rules(letters("ab×2 a×2 b"), min_count=1, consequent="b")
    assert rule.confidence == 0.5
    general = streamfim.rules(letters("abc ab ac a d×2"), min_count=1, non_redundant=True)
    assert "a>c" in pairs(general) and "ab>c" not in pairs(general)
    assert len(streamfim.rules(letters("abc×3 d×3"), min_count=1, max_p_value=0.05)) == 12


def test_nothing_frequent_gives_every_column():
    found = streamfim.rules(letters("a b"), min_count=2, non_redundant=True, max_p_value=0.1)
    assert len(found) == 0
    assert " ".join(found.to_arrow().column_names) == (
        "antecedent consequent count antecedent_count consequent_count support confidence lift "
        "interest leverage conviction p_value"
    )


def test_asking_for_less_lists_less():
    long = {"source": [range(70)], "min_count": 1, "kind": "closed"}
    assert len(streamfim.rules(**long, max_consequent_length=1)) == 70
    assert len(streamfim.rules(**long, consequent=[3, 4])) == 3
    assert len(streamfim.rules(**long, antecedent=5)) == 1
    assert len(streamfim.rules(**long, one_per_itemset=True)) == 1
    with pytest.raises(streamfim.TooManyResultsError, match="at least 1e\\+21 rules"):
        streamfim.rules(**long)


def test_the_limit_is_on_the_rules_that_stay():
    itemsets = streamfim.mine([range(5)], min_count=1, max_results=179)
    assert len(itemsets.rules(one_per_itemset=True, min_lift=1)) == 26
    with pytest.raises(streamfim.TooManyResultsError, match="180 rules"):
        itemsets.rules()
    assert len(streamfim.mine([range(5)], min_count=1, max_results=180).rules()) == 180


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "negative-border"}, "negative.border"),
        ({"measure": "odds"}, "--measure odds names no measure"),
        ({"measure": "kulczinski"}, "Did you mean kulczynski"),
        ({"max_p_value": 2}, "--max-p-value must be"),
    ],
)
def test_wrong_calls_are_refused_before_reading(options, message):
    with pytest.raises(streamfim.UsageError, match=message):
        streamfim.rules("absent.csv", min_count=1, **options)


@pytest.mark.parametrize("threshold", ["min_count", "top"])
def test_a_side_that_names_no_item(threshold):
    with pytest.raises(streamfim.InputError, match='--consequent "Milk" matches no item'):
        streamfim.rules(BASKETS, consequent="Milk", **{threshold: 20})


@pytest.mark.parametrize(("suffix", "index_share"), [("csv", 0.6), ("parquet", 0)])
def test_rules_from_a_file_of_itemsets(suffix, index_share):
    mined = streamfim.mine(BASKETS, min_count=10)
    mined.write(f"itemsets.{suffix}", sort="length")
    with following("tiny chunks"), indexing(index_share):
        found = streamfim.load(f"itemsets.{suffix}").rules(non_redundant=True)
        assert list(found) == list(mined.rules(non_redundant=True))


def test_a_file_that_lacks_a_count_is_refused():
    streamfim.mine(letters("ab×2 a"), min_count=1, kind="closed").write("closed.csv")
    with pytest.raises(streamfim.InputError, match=r"need the count of \{b\}"):
        streamfim.load("closed.csv").rules()
    streamfim.mine(letters("ab×2 a"), min_count=1).write("itemsets.txt")
    with pytest.raises(streamfim.InputError, match="how many baskets"):
        streamfim.load("itemsets.txt").rules()


def test_groceries():
    itemsets = streamfim.mine(shared("wild/groceries.csv"), min_count=10)
    assert len(itemsets.rules()) == 5829
    assert len(itemsets.rules(max_consequent_length=1)) == 5668
    assert len(itemsets.rules(max_consequent_length=1, non_redundant=True)) == 5096
    assert len(itemsets.rules(max_consequent_length=1, max_p_value=1e-6)) == 1607


def test_mushrooms():
    itemsets = streamfim.mine(shared("wild/mushrooms.csv"), layout="table", min_count=2438)
    query = {"consequent": "type=*", "min_confidence": 0.9}
    assert len(itemsets.rules(**query)) == 312
    assert len(itemsets.rules(**query, non_redundant=True)) == 29
