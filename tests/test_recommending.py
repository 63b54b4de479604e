"""Recommendations against a scan of every rule for every basket."""

import csv
import io
from fractions import Fraction
from pathlib import Path

import pytest
import rule_oracle
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, command, following, letters, rule_rows, small_baskets

import streamfim

SCORES = {
    None: rule_oracle.confidence,
    "lift": lambda rule: Fraction(rule[2], rule[3] * rule[4]),
    "count": lambda rule: rule[2],
}


def rows(found):
    return [
        (row.basket, row.item, (tuple(row.antecedent), tuple(row.consequent), *row[4:7]))
        for row in found
    ]


@pytest.mark.parametrize("plan", ["in memory", (10_000, 0.3)])
@given(
    mined=small_baskets("abcde"),
    baskets=small_baskets("abcdef"),
    sort=st.sampled_from(list(SCORES)),
    top=st.sampled_from([None, None, 1, 2]),
)
def test_against_brute_force(plan, mined, baskets, sort, top):
    with following(plan):
        rules = streamfim.rules(mined, min_count=2, min_confidence=0.4)
        found = rows(rules.recommend(baskets=baskets, sort=sort, top=top))
    assert found == rule_oracle.recommendations(rule_rows(rules), baskets, SCORES[sort], top)


@pytest.mark.parametrize("plan", ["in memory", (12_000, 0)])
def test_baskets_with_ids_and_items_with_names(plan):
    lines = (FIXTURES / "baskets.csv").read_text().splitlines()[:120]
    baskets = [line.split(",") for line in lines]
    sales = [f"{n},é,{item},{item.upper()}" for n, each in enumerate(baskets, 1) for item in each]
    Path("sales.csv").write_text("\n".join(["order,shop,item,name", *reversed(sales)]))
    reading = {"basket_id": ["order", "shop"], "item": "item"}
    rules = streamfim.rules("sales.csv", min_count=5, item_name="name", **reading)
    with following(plan):
        found = rules.recommend(baskets="sales.csv", **reading)
        expected = rule_oracle.recommendations(rule_rows(rules), baskets)
        assert rows(found) == [(f"{number} | é", *rest) for number, *rest in expected]
    streamfim.Store("shop.fim").add("sales.csv", **reading)
    rules.write("rules.arrow")
    assert list(streamfim.recommend("rules.arrow", baskets="shop.fim")) == list(found)
    assert all(row.item_name == row.item.upper() for row in found)


def test_a_second_call_reuses_the_index():
    rules = streamfim.rules(letters("ab×2 ac a"), min_count=1, min_confidence=0.2)
    first, second = rules.recommend("a"), rules.recommend({"b"})
    assert [row.item for row in first] == ["b", "c"] and [row.item for row in second] == ["a"]
    assert "index" in [step["name"] for step in first.profile["steps"]]
    assert "index" not in [step["name"] for step in second.profile["steps"]]


@pytest.mark.parametrize("labels", [["é", "007", "7", "z"], [-1, 0, 7, 10]])
@pytest.mark.parametrize(
    "basket",
    [[" e\u0301", "é", ""], [7, "7"], ["007", "+0", "1_0"], [7.0, None], [10, 2**70, "zz"], [-1]],
)
def test_one_basket_is_read_as_many_are(labels, basket):
    rules = streamfim.rules([labels, labels[:2], labels[2:]], min_count=1)
    many, one = rules.recommend(baskets=[basket]), rules.recommend(basket)
    assert one.to_arrow().equals(many.to_arrow())
    assert one.summary == [line for line in many.summary if "do not know" in line]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "arrow", "db"])
def test_integer_items_through_every_file(suffix):
    streamfim.rules([[7, 10], [7]], min_count=1).write(f"rules.{suffix}")
    assert [row.item for row in streamfim.recommend(f"rules.{suffix}", ["7"])] == [10]
    assert [row.item for row in streamfim.load(f"rules.{suffix}").recommend(10)] == [7]


def test_no_rule_applies():
    rules = streamfim.rules(letters("ab"), min_count=1)
    assert len(rules.recommend([])) == len(rules.recommend(["a", "b"])) == 0
    assert rules.recommend(["a", "z"]).summary == ['The rules do not know 1 item of 2: "z".']
    empty = streamfim.rules(letters("a b"), min_count=1).recommend("a").to_arrow()
    assert empty.num_rows == 0 and empty.column_names[:3] == ["basket", "item", "antecedent"]


def test_wrong_calls():
    streamfim.mine(letters("ab"), min_count=1).write("itemsets.csv")
    with pytest.raises(streamfim.InputError, match="holds itemsets"):
        streamfim.recommend("itemsets.csv", "a")
    with pytest.raises(streamfim.UsageError, match="either the items"):
        streamfim.recommend("itemsets.csv")
    with pytest.raises(streamfim.UsageError, match="Did you mean lift"):
        streamfim.recommend("itemsets.csv", "a", sort="lifts")
    streamfim.rules(letters("ab"), min_count=1).write("rules.csv")
    with pytest.raises(streamfim.UsageError, match="is an input"):
        streamfim.recommend("rules.csv", "a").write("rules.csv")


def test_the_command_ranks_within_each_basket():
    rules = streamfim.rules(FIXTURES / "baskets.csv", min_count=8)
    rules.write("rules.csv")
    Path("today.csv").write_text("pasta,bread,beer\nsoap\ncereal,jam\n")
    run = command("recommend", "rules.csv", "--baskets", "today.csv", "--sort", "lift", "--top", 2)
    found = [(int(row["basket"]), row["item"]) for row in csv.DictReader(io.StringIO(run.stdout))]
    baskets = [line.split(",") for line in Path("today.csv").read_text().splitlines()]
    expected = rule_oracle.recommendations(rule_rows(rules), baskets, SCORES["lift"], 2)
    assert found == [row[:2] for row in expected] and len(found) == 4, run.stderr
    one = command("recommend", "rules.csv", *baskets[0], "--sort", "lift", "--top", 2, "--quiet")
    assert (one.stdout.splitlines(), one.stderr) == (run.stdout.splitlines()[:3], "")


def test_rules_that_ignore_case_recommend_in_any_case():
    rules = streamfim.rules([["Milk", "Bread"]], min_count=1, ignore_case=True)
    assert [row.item for row in rules.recommend(["MILK"])] == ["bread"]
