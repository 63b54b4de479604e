"""Counting given itemsets, and going from closed itemsets back to all of them."""

import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command, following, itemset_rows, letters, plans, shared, small_baskets

import streamfim

LECTURE = letters("abde bce abde abce abcde bcd")
plans_in_memory = pytest.mark.parametrize("plan", ["in memory", "tiny chunks"])


@plans_in_memory
@settings(max_examples=15)
@given(mined=small_baskets("bcdefg"), baskets=small_baskets("abcdef"))
def test_counts_and_closures(plan, mined, baskets):
    counts = oracle.all_counts(baskets)
    expected = oracle.in_order({items: counts[items] for items, _ in oracle.itemsets(mined, 2)})
    itemsets = streamfim.mine(mined, min_count=2)
    with following(plan):
        found = streamfim.count(baskets, itemsets, closure=True)
        assert itemset_rows(found) == expected
        assert [tuple(row.closure) for row in found] == [
            oracle.closure(baskets, items) for items, _ in expected
        ]


def test_spilling_everything():
    expected = oracle.itemsets(LECTURE, 1)
    with following("spill everything"):
        expanded = streamfim.mine(LECTURE, min_count=1, kind="closed").expand()
        assert itemset_rows(expanded) == expected
        assert [
            (tuple(row.closure), row[2]) for row in streamfim.count(LECTURE, expanded, closure=True)
        ] == [(oracle.closure(LECTURE, items), count) for items, count in expected]


def test_closures_over_many_strips():
    baskets = [[item for item in range(2, 40) if number % item == 0] for number in range(1, 3000)]
    found = streamfim.count(baskets, streamfim.mine(baskets, min_count=90), closure=True)
    assert len(found) > 100
    assert all(tuple(row.closure) == oracle.closure(baskets, row.items) for row in found)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "db", "txt"])
def test_counts_a_file_whatever_the_type_of_its_labels(suffix):
    streamfim.mine([[2, 10], [7]], min_count=1).write(f"old.{suffix}")
    for baskets in ([[2, 10, 7], [2]], [["2", "10", "7"], ["2"]], [[2, 10], [2, 3]]):
        found = streamfim.count(baskets, itemsets=f"old.{suffix}")
        counts = {frozenset(map(int, row.items)): row.count for row in found}
        assert counts == {
            frozenset(items): sum(items <= set(map(int, basket)) for basket in baskets)
            for items in ({2}, {10}, {7}, {2, 10})
        }


@plans
def test_the_itemsets_of_rules_are_counted_once(plan):
    with following(plan):
        streamfim.rules(LECTURE, min_count=3, min_confidence=0).write("rules.csv")
        found = streamfim.count(LECTURE, "rules.csv")
        assert itemset_rows(found) == oracle.itemsets(LECTURE, 3, min_length=2)


def test_count_needs_itemsets_and_never_overwrites_them():
    with pytest.raises(streamfim.UsageError, match="--itemsets"):
        streamfim.count(LECTURE)
    streamfim.mine(LECTURE, min_count=3).write("old.csv")
    with pytest.raises(streamfim.UsageError, match="is an input"):
        streamfim.count(LECTURE, "old.csv").write("old.csv")


@plans_in_memory
@settings(max_examples=15)
@given(baskets=small_baskets(), min_count=st.integers(1, 3))
def test_expanding_closed_gives_all(plan, baskets, min_count):
    closed = streamfim.mine(baskets, min_count=min_count, kind="closed")
    with following(plan):
        assert itemset_rows(closed.expand()) == oracle.itemsets(baskets, min_count)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "txt"])
def test_an_expanded_file_takes_the_largest_count(suffix):
    baskets = letters("ac abc")
    streamfim.mine(baskets, min_count=1, kind="closed").write(f"closed.{suffix}", sort="length")
    assert itemset_rows(streamfim.expand(f"closed.{suffix}")) == oracle.itemsets(baskets, 1)


def test_expanded_itemsets_give_rules():
    expanded = streamfim.mine(LECTURE, top=3, kind="closed").expand()
    assert list(expanded.rules()) == list(streamfim.rules(LECTURE, min_count=4))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    "query",
    [
        {"kind": "all"},
        {"kind": "maximal"},
        {"kind": "negative-border"},
        {"kind": "closed", "min_length": 2},
        {"kind": "closed", "include": ["c", "d"]},
    ],
)
def test_expand_refuses_what_is_not_complete_and_closed(query, suffix):
    streamfim.mine(LECTURE, min_count=3, **query).write(f"found.{suffix}")
    with pytest.raises(streamfim.InputError, match="--kind closed"):
        streamfim.expand(f"found.{suffix}")


def test_expand_refuses_a_cut_file_rules_and_an_explosion():
    closed = streamfim.mine(LECTURE, min_count=3, kind="closed")
    closed.write("cut.parquet", limit=3)
    closed.rules().write("rules.csv")
    for name, cause in (("cut.parquet", "--limit may"), ("rules.csv", "holds rules")):
        with pytest.raises(streamfim.InputError, match=cause):
            streamfim.expand(name)
    assert len(closed.expand(max_results=19)) == 19
    with pytest.raises(streamfim.TooManyResultsError):
        closed.expand(max_results=18)
    with pytest.raises(streamfim.TooManyResultsError):
        streamfim.mine([range(100)], min_count=1, kind="closed").expand()


def test_mushroom_expands_and_recounts():
    path = shared("fimi/mushroom.dat")
    closed = streamfim.mine(path, min_count=813, kind="closed")
    with following((2_000_000, 0.3)):
        counts = closed.expand().to_arrow()["count"].to_numpy()
    assert (len(counts), counts.sum()) == (574_431, 578_184_444)
    recounted = streamfim.count(path, closed, closure=True).to_arrow()
    assert recounted.drop_columns("closure") == closed.to_arrow()
    assert recounted["closure"] == recounted["items"]


def test_the_commands(tmp_path):
    (tmp_path / "baskets.dat").write_text("a c\na b c\n")
    streamfim.mine("baskets.dat", min_count=1, kind="closed").write("closed.csv")
    assert command("expand", "closed.csv", "-o", "all.csv").returncode == 0
    counted = command("count", "baskets.dat", "--itemsets", "all.csv", "--closure")
    assert counted.stdout.splitlines()[:2] == [
        "items,length,count,support,closure",
        '"[""a""]",1,2,1,"[""a"",""c""]"',
    ]


def test_counts_lists_of_items_and_no_itemsets():
    found = streamfim.count(LECTURE, [["e", "a"], ["a", "e"], [], ["z"]], closure=True)
    assert [(row.items, row.count, row.closure) for row in found] == [
        (["a", "e"], 4, ["a", "b", "e"]),
        (["z"], 0, ["z"]),
    ]
    nothing = streamfim.mine(LECTURE, min_count=9, kind="closed")
    nothing.write("nothing.csv")
    assert len(streamfim.count(LECTURE, "nothing.csv", closure=True)) == 0
    assert len(streamfim.expand("nothing.csv")) == len(nothing.expand()) == 0


def test_only_labels_of_the_itemsets_are_said_to_be_missing():
    itemsets = streamfim.mine([["a", "x"], ["a", "y"]], min_count=2)
    assert "No basket has" not in " ".join(streamfim.count([["a"]], itemsets).summary)
    assert "No basket has 1 label" in " ".join(streamfim.count([["x"]], itemsets).summary)
