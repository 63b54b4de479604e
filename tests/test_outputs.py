import csv
import gzip
import io
import json
import sqlite3
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import FIXTURES, following, letters, plans

import streamfim

FORMATS = ["csv", "jsonl", "parquet", "arrow", "db"]
AWKWARD = [
    '=cmd("x")',
    "a,b",
    "back\\slash",
    "tab\there",
    "007",
    "2024-01-01",
    "NA",
    "café ☕",
    "\x01",
    'a","b',
]


def rows(result):
    return [tuple(map(repr, row)) for row in result]


@pytest.mark.parametrize("plan", ["in memory", "spill everything"])
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("items", [AWKWARD, [-5, 2, 10, 2**40]], ids=["text", "integers"])
def test_every_format_loads_back_whole(plan, suffix, items):
    with following(plan):
        itemsets = streamfim.mine([items[:4], items[2:], items[1:3], []], min_count=1, max_length=2)
        for result in (itemsets, itemsets.rules()):
            result.write(f"result.{suffix}")
            loaded = streamfim.load(f"result.{suffix}")
            assert (type(loaded), loaded.baskets) == (type(result), 4)
            assert rows(loaded) == rows(result)


@pytest.mark.parametrize("suffix", [*FORMATS, "txt"])
def test_an_empty_result_keeps_its_columns(suffix):
    nothing = streamfim.mine(letters("a b"), min_count=2)
    nothing.write(f"none.{suffix}")
    assert streamfim.load(f"none.{suffix}").to_arrow().column_names == [
        "items",
        "length",
        "count",
        "support",
    ]
    assert len(nothing.rules()) == 0


def test_other_programs_read_the_files():
    itemsets = streamfim.mine([AWKWARD, AWKWARD[:2]], min_count=1, max_length=2)
    expected = [row.items for row in itemsets]
    for suffix in FORMATS:
        itemsets.write(f"out.{suffix}")
    with Path("out.csv").open(newline="") as file:
        assert [json.loads(row["items"]) for row in csv.DictReader(file)] == expected
    assert [
        json.loads(line)["items"] for line in Path("out.jsonl").read_text().splitlines()
    ] == expected
    assert pq.read_table("out.parquet").equals(itemsets.to_arrow())
    assert pq.read_schema("out.parquet").field("items").type.value_type == pa.string()
    assert polars.read_ipc("out.arrow")["items"].to_list() == expected
    assert polars.DataFrame(itemsets)["items"].to_list() == expected
    assert [row[0] for row in duckdb.sql("select items from itemsets").fetchall()] == expected
    assert [list(items) for items in itemsets.to_pandas()["items"]] == expected


def test_standard_output_that_cannot_take_the_format(monkeypatch):
    itemsets = streamfim.mine(letters("a"), min_count=1)
    monkeypatch.setattr("sys.stdout", io.StringIO())
    with pytest.raises(streamfim.UsageError, match="print the result"):
        itemsets.write()
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    with pytest.raises(streamfim.UsageError, match="terminal cannot show parquet"):
        itemsets.write(format="parquet")


def test_fimi_text():
    itemsets = streamfim.mine(letters("ab×2 a"), min_count=2)
    itemsets.write("out.txt")
    assert Path("out.txt").read_text() == "a (3)\nb (2)\na b (2)\n"
    assert [row[:3] for row in streamfim.load("out.txt")] == [row[:3] for row in itemsets]
    with pytest.raises(streamfim.OutputError, match="whole milk"):
        streamfim.mine([["whole milk"]], min_count=1).write("out.txt")
    assert [path.name for path in Path().iterdir()] == ["out.txt"]
    assert Path("out.txt").read_text().startswith("a (3)")


def test_sqlite_finds_rules_by_item_and_leaves_other_tables():
    database = sqlite3.connect("shop.db", isolation_level=None)
    database.executescript("create table mine (x); insert into mine values (1)")
    rules = streamfim.rules(FIXTURES / "baskets.csv", min_support=0.02)
    for _ in range(2):
        rules.write("shop.db")
    query = "select rules.count from rules_items join rules on rules.rowid = row where item = 'jam'"
    expected = [rule.count for rule in rules if "jam" in rule.antecedent + rule.consequent]
    assert sorted(count for (count,) in database.execute(query)) == sorted(expected) != []
    assert "SCAN" not in str(database.execute(f"explain query plan {query}").fetchall())
    assert database.execute("select * from mine").fetchall() == [(1,)]


def test_sqlite_never_replaces_a_table_of_the_users():
    database = sqlite3.connect("shop.db", isolation_level=None)
    database.executescript("create table Itemsets (x); insert into itemsets values (1)")
    with pytest.raises(streamfim.OutputError, match="did not write"):
        streamfim.mine(letters("a"), min_count=1).write("shop.db")
    assert database.execute("select name from sqlite_master").fetchall() == [("Itemsets",)]


@plans
@pytest.mark.parametrize("limit", [None, 1, 7])
@pytest.mark.parametrize("sort", [None, "lift", "interest", "antecedent_count"])
def test_sort_is_stable_and_limit_cuts(plan, sort, limit):
    with following(plan):
        rules = streamfim.rules(letters("abc×3 abd bcd×2 cd ae e×2"), min_count=1, min_confidence=0)
        rules.write("out.arrow", sort=sort, limit=limit)
    expected = sorted(rules, key=lambda rule: -getattr(rule, sort) if sort else 0)[:limit]
    assert rows(streamfim.load("out.arrow")) == rows(expected)


def test_a_line_longer_than_a_block_loads():
    items = [f"{number:0300}" for number in range(4000)]
    streamfim.mine([items], min_count=1, kind="closed").write("long.csv")
    assert [row.items for row in streamfim.load("long.csv")] == [items]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("content", ["a,b\n1,2\n", 'items,count\n"[""a"",""a""]",1\n', "[1]\n"])
def test_what_is_no_result_is_refused(suffix, content):
    Path(f"other.{suffix}").write_text(content)
    with pytest.raises(streamfim.InputError, match=f"other.{suffix}"):
        streamfim.load(f"other.{suffix}")


def saved_again(name, spell, separator=",", above=()):
    """Save a CSV file as a spreadsheet would, with `spell(column, number)` for each number."""
    with Path(name).open(newline="") as file:
        header, *lines = csv.reader(file)
    lines = [
        [c if c[0] == "[" else spell(column, c) for column, c in zip(header, line, strict=True)]
        for line in lines
    ]
    with Path("saved.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator).writerows(
            [*above, map(str.title, header), *lines, []]
        )
    return "saved.csv"


def test_a_result_loads_as_a_spreadsheet_saved_it():
    itemsets = streamfim.mine(letters("ab×1200 a×1000 bc×333 c"), min_count=1)

    def german(column, number):
        return f"{float(number):,.{0 if 'count' in column else 9}f}".translate({44: 46, 46: 44})

    for result in (itemsets, itemsets.rules()):
        result.write("result.csv")
        saved = saved_again("result.csv", german, ";", [["Our findings"], []])
        assert "1.200;" in Path(saved).read_text()
        assert rows(streamfim.load(saved)) == rows(result)
        Path(saved_again("result.csv", lambda _, number: number, "\t")).rename("tabs.txt")
        Path("result.csv.gz").write_bytes(gzip.compress(Path("result.csv").read_bytes()))
        assert (
            rows(streamfim.load("tabs.txt"))
            == rows(streamfim.load("result.csv.gz"))
            == rows(result)
        )


def test_rounded_supports_give_no_wrong_number_of_baskets():
    itemsets = streamfim.mine(letters("ab×1200 a×1000 bc×333 c"), min_count=1)

    def rounded(column, number):
        return f"{float(number):.0%}" if column == "support" else number

    itemsets.write("itemsets.csv")
    loaded = streamfim.load(saved_again("itemsets.csv", rounded))
    assert loaded.baskets == 0 and "rounded" in loaded.summary[0]
    itemsets.rules().write("rules.csv")
    with pytest.raises(streamfim.InputError, match="rounded"):
        streamfim.load(saved_again("rules.csv", rounded))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("[1],[1],1,1,1,1", "an item twice"),
        ("[1],[2],1", "line 3: the row has 3 cells"),
        ("[1],2,1,1,1,1", "line 3 has no consequent such as"),
        ("[1],[2],1.5,1,1,1", "line 3 has no whole count"),
        ("[1],[x],1,1,1,1", "all of text or all of integers"),
    ],
)
def test_an_edited_row_is_refused(row, message):
    header = "antecedent,consequent,count,antecedent_count,consequent_count,support"
    Path("rules.csv").write_text(f"{header}\n[3],[4],1,1,1,1\n{row}\n")
    with pytest.raises(streamfim.InputError, match=message):
        streamfim.load("rules.csv")


def test_fimi_text_of_other_miners():
    Path("found.txt").write_bytes(b" (9)\r\nb  a (7)\r\r(x) c\r\n")
    assert [row[:3] for row in streamfim.load("found.txt")] == [
        (["a", "b"], 2, 7),
        (["(x)", "c"], 2, 0),
    ]
