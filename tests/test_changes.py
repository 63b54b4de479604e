"""`--changes`, `--against` and `--min-change`."""

import sqlite3
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from store_support import (  # noqa: F401
    LONG,
    _unflushed,
    data_files,
    read_changes,
    store_of,
    write_baskets,
)
from support import letters

import streamfim
from streamfim import InputError, OutputError, UsageError
from streamfim.cli.group import streamfim_command
from streamfim.store.durable import baselines


def figures(*columns):
    return [tuple(row[column] for column in columns) for row in read_changes()]


def itemset_figures():
    return figures("change", "items", "count", "previous_count")


def next_day(store, text):
    store.add(write_baskets("2024-02-01.txt", letters(text)))
    store.drop(keep_last=1)


def test_a_first_run_and_a_repeated_one_write_only_the_header():
    store = store_of(letters("ab×2 a"))
    for _ in range(2):
        streamfim.mine(store, min_count=2, changes="changes.csv")
        header = "change,items,length,count,support,previous_count,previous_support\n"
        assert Path("changes.csv").read_text() == header


def test_new_and_gone_rows_have_exact_counts_on_both_sides_even_from_dropped_batches():
    store = store_of(letters("a×3 b×3 c×2 e×3"))
    streamfim.mine(store, min_count=3, changes="changes.csv")
    next_day(store, "a×2 c×3 d×3 e×3")
    streamfim.mine(store, min_count=3, changes="changes.csv")
    assert itemset_figures() == [
        ("new", "c", "3", "2"),
        ("new", "d", "3", "0"),
        ("gone", "a", "2", "3"),
        ("gone", "b", "0", "3"),
    ]


def test_rules_have_all_their_counts_on_both_sides_and_no_figure_where_it_is_undefined():
    store = store_of(letters("ab×2 cd c×3 d×2"))
    streamfim.rules(store, min_count=2, min_confidence=1, changes="changes.csv")
    next_day(store, "b cd×2 d")
    streamfim.rules(store, min_count=2, min_confidence=1, changes="changes.csv")
    counts = ["count", "antecedent_count", "consequent_count", "confidence"]
    assert figures("change", "antecedent", *counts, *(f"previous_{name}" for name in counts)) == [
        ("new", "c", "2", "2", "3", "1", "1", "4", "3", "0.25"),
        ("gone", "b", "0", "1", "0", "0", "2", "2", "2", "1"),
        ("gone", "a", "0", "0", "1", "", "2", "2", "2", "1"),
    ]
    assert figures("conviction") == [("inf",), ("1",), ("",)]


@pytest.mark.parametrize(
    ("later", "min_change", "moved"),
    [
        ("ab×11 a×9 c×20", None, ["a", "b"]),  # Support, by exactly 10%.
        ("ab×11 a×9 c×20", "10.01%", []),
        ("ab×10 a×10 b×5 c×15", None, ["a", "b"]),  # Only the lift of the first.
        ("ab×20 a×20 c×40", 0, []),
    ],
)
def test_a_rule_moves_by_its_support_confidence_or_lift(later, min_change, moved):
    streamfim.rules(letters("ab×10 a×10 c×20"), min_count=1).write("earlier.csv")
    options = {"changes": "changes.csv", "against": "earlier.csv", "min_change": min_change}
    streamfim.rules(letters(later), min_count=1, **options)
    assert sorted(figures("change", "antecedent")) == [("moved", item) for item in moved]


@pytest.mark.parametrize("name", ["result.csv", "result.parquet", "result.db"])
def test_a_result_can_be_compared_with_the_file_that_it_replaces(name):
    streamfim.mine(letters("a×2 b×2 c"), min_count=2).write(name)
    later = streamfim.mine(letters("a×2 b c×2"), min_count=2)
    later.write(name, changes="changes.csv", against=name)
    assert itemset_figures() == [("new", "c", "2", ""), ("gone", "b", "1", "2")]
    assert [row.items for row in streamfim.load(name)] == [["a"], ["c"]]


def test_each_query_has_a_baseline_that_moves_only_once_its_outputs_are_written():
    store = store_of(letters("a×2"))
    streamfim.mine(store, min_count=2, changes="changes.csv")
    store.add(write_baskets("2024-02-01.txt", letters("b×2")))
    streamfim.mine(store, min_count=2)
    streamfim.mine(store, min_count=1, changes="changes.csv")
    assert not read_changes()
    Path("taken.db").write_text("not a database")
    with pytest.raises(OutputError):
        streamfim.mine(store, min_count=2).write("taken.db", changes="changes.csv")
    streamfim.mine(store, min_count=2, max_results=99, changes="changes.csv")
    assert ("new", "b", "2", "0") in itemset_figures()


def test_a_baseline_that_grew_old_frees_its_baskets_and_keeps_its_rows(monkeypatch):
    monkeypatch.setattr(baselines, "HELD_GENERATIONS", 1)
    store = store_of(letters("a×2 b z"))
    streamfim.mine(store, min_count=2, changes="changes.csv")
    next_day(store, "a b×2")
    assert not any(b"abz" in path.read_bytes() for path in data_files(store))
    streamfim.mine(store, min_count=2, changes="changes.csv")
    assert itemset_figures() == [("new", "b", "2", ""), ("gone", "a", "1", "2")]


def test_changes_keep_names_and_go_to_any_table_format():
    store, query = streamfim.Store("shop.fim"), {"min_count": 1}
    for day, row in enumerate(["1,7,tea", "2,8,jam"]):
        Path(f"{day}.csv").write_text(f"order,item,title\n{row}\n")
        store.add(f"{day}.csv", **LONG, item_name="title")
        store.drop(keep_last=1)
        streamfim.mine(store, **query).write("all.db", changes="all.db")
        streamfim.mine(store, **query, max_length=2, changes="changes.parquet")
    rows = sqlite3.connect("all.db").execute("SELECT change, item_names FROM changes").fetchall()
    assert rows == [("new", '["jam"]'), ("gone", '["tea"]')]
    assert pq.read_table("changes.parquet").column_names[-3:-1] == ["item_names", "previous_count"]
    assert pq.read_table("changes.parquet")["item_names"].to_pylist() == [["jam"], ["tea"]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"changes": "c.csv"}, UsageError, "Only a store remembers"),
        ({"against": "rules.csv"}, UsageError, "Name a file for the differences"),
        ({"changes": "c.txt", "against": "rules.csv"}, UsageError, "no format for changes"),
        ({"changes": "c.csv", "against": "absent.csv"}, InputError, "no file absent"),
        ({"changes": "c.csv", "against": "rules.csv"}, InputError, "holds rules"),
        ({"changes": "rules.csv", "against": "rules.csv"}, UsageError, "is an input"),
        ({"changes": "in.csv", "against": "rules.csv"}, UsageError, "is an input"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(options, error, message):
    streamfim.rules(write_baskets("in.csv", letters("ab a")), min_count=1).write("rules.csv")
    with pytest.raises(error, match=message):
        streamfim.mine("in.csv", min_count=1, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--changes c.csv", "Only a store remembers"),
        ("-o c.csv --changes c.csv --against in.csv", "named for two outputs"),
        ("-o in.csv", "is an input"),
        ("--sort lift", "Cannot sort by lift"),
    ],
)
def test_the_command_refuses_its_outputs_before_it_reads(options, message):
    Path("in.csv").write_text('a,"unclosed\n')
    done = CliRunner().invoke(streamfim_command, f"mine in.csv --min-count 1 {options}")
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_the_top_rules_are_another_query():
    found = streamfim.mine(store_of(letters("ab ab ac")), min_count=1)
    found.rules().write("all.csv", changes="changes.csv")
    found.rules(top=1).write("top.csv", changes="changes.csv")
    assert not read_changes()


def test_counted_itemsets_have_no_last_run():
    store = store_of(letters("ab a"))
    counted = streamfim.count(store, streamfim.mine(store, min_count=1))
    with pytest.raises(UsageError, match="Leave out changes"):
        counted.write("counts.csv", changes="changes.csv")


def test_a_result_that_lacks_its_number_of_baskets_is_not_compared():
    found = streamfim.mine([["a", "b"], ["a"]], min_count=1)
    found.write("earlier.txt")
    with pytest.raises(streamfim.InputError, match="how many baskets"):
        found.write("now.csv", changes="changes.csv", against="earlier.txt")


def test_a_result_that_was_cut_short_is_not_compared():
    found = streamfim.mine([["a", "b"], ["a"]], min_count=1)
    found.write("earlier.parquet", limit=1)
    with pytest.raises(streamfim.InputError, match="--limit"):
        found.write("now.csv", changes="changes.csv", against="earlier.parquet")
