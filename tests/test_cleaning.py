"""--where, names, lookups, letter case, and what the summary says of them."""

import json
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import Read, bag, refusal, saved
from support import FIXTURES, following, plans

import streamfim
from streamfim.cli.commands import info

LONG = {"basket_id": "id", "item": "item"}


def passing(cells, where, separator="\t", **options):
    """The positions of the cells that meet a condition on the column x."""
    if isinstance(cells, pa.Array):
        source = pa.table({"id": range(len(cells)), "item": range(len(cells)), "x": cells})
    else:
        rows = [("id", "item", "x"), *((n, n, cell) for n, cell in enumerate(cells))]
        source = saved("\n".join(separator.join(map(str, row)) for row in rows))
    return sorted(int(item) for (item,) in Read(source, where=where, **LONG, **options).baskets)


@pytest.mark.parametrize(
    ("cells", "where", "kept"),
    [
        (["10", "9", "-1", "", "1e3", "+9.5", "−2"], "x>9", [0, 4, 5]),
        (["1", "1.0", "01", "", "one"], "X = 1", [0, 1]),
        (["1", "2", "", "one"], "x!=1", [1, 2, 3]),
        (["7", "007"], "x=007", [1]),
        (["12345678901234567", "12345678901234568"], "x=12345678901234567", [0]),
        (["1,5", "2,550", "1.234,5"], "x<2,6", [0, 1]),
        (["1,234.5", "1,200", "3"], "x>100", [0, 1]),
        (["1,200", "-1,200", "1 200"], "x>0", [0, 2]),
        (["2.550", "3"], "x<=2.55", [0]),
        (["UK", " UK", "uk", ""], "x=UK", [0, 1]),
        (["UK", ""], "x!=", [0]),
        (["a>b", "c"], "x='a>b'", [0]),
        (["536", "C536", ""], "x<'C'", [0]),
        (["TRUE", "false"], "x=True", [0]),
        (["2024-01-31T09:00", "2024-02-01", "2024-01-30", ""], "x<=2024-01-31", [0, 2]),
        (pa.array([3, None, -1]), "x>=0", [0]),
        (pa.array([0.1, 0.2], pa.float32()), "x<=0.1", [0]),
        (pa.array([Decimal("2.55"), Decimal("2.56")]), "x=2.55", [0]),
        (pa.array([True, False]), "x=true", [0]),
        (pa.array([True, False]), "x=1", [0]),
        (pa.array([date(2024, 1, 31), date(2024, 2, 1)]), "x>2024-01-31", [1]),
        (pa.array([date(2024, 1, 31), date(2024, 2, 1)]), "x>=2024-02-01 00:00", [1]),
        (
            pa.array([datetime(2024, 1, 31, 9), datetime(2024, 1, 31, 11)]),
            "x>2024-01-31T10:00",
            [1],
        ),
    ],
)
def test_where(cells, where, kept):
    assert passing(cells, where) == kept


@pytest.mark.parametrize(
    ("cells", "where", "words"),
    [
        (["1", "n/a"], "x>0", 'line 3: x is "n/a", which is no number'),
        (["1", "1,200"], "x>5", "--decimal"),
        (["31/01/2024"], "x>2024-01-01", "no date"),
        (["31/01/2024"], "x>01/01/2024", "neither a number nor a date"),
        (["1"], "x>O", "neither a number nor a date"),
        (["1"], "x>1,200", "two numbers"),
        (["1"], "x>0 and x<5", "one comparison"),
        (["1"], "x=>0", "one comparison"),
        (["1"], "x", "such as 'Quantity>0'"),
        (["1"], "y>0", 'no column "y"'),
    ],
)
def test_where_refuses(cells, where, words):
    with pytest.raises(streamfim.StreamfimError) as caught:
        passing(cells, where)
    assert words in str(caught.value)


def test_the_advice_of_where_works():
    assert passing(["1", "n/a"], "x>0", missing="n/a") == [0]
    with pytest.raises(streamfim.InputError, match="two numbers"):
        passing(["1.200"], "x>5", separator=";")
    assert passing(["1.200"], "x>5", separator=";", decimal="comma") == [0]
    assert passing(["1.200"], "x>5", separator=";", decimal="point") == []


@settings(max_examples=60)
@given(
    where=st.text("x<>=!'\" 10.,-e:T/é", max_size=9).map("x{}".format),
    cells=st.lists(st.text("10.,-+e T:", max_size=7), min_size=1, max_size=4),
)
def test_any_condition_gives_rows_or_a_message(where, cells):
    try:
        assert set(passing(cells, where)) <= set(range(len(cells)))
    except streamfim.StreamfimError as error:
        assert "--where" in str(error) or "line" in str(error)


ORDERS = """id,item,name,n,kind
1,A,Tea,1,drink
1,B,Cup,1,ware
2,A,tea?,1,drink
2,A,Tea,1,drink
2,C,,1,drink
2,D,Pot,1,
3,B,Mug,1,ware
4,B,Mug,-1,ware
4,B,Mug,-1,ware
5,NONE,,1,
,A,Tea,1,drink
"""
SOLD = LONG | {"where": "n>0", "missing": "NONE"}


@plans
def test_the_summary_counts_what_each_step_left_out(plan):
    with following(plan):
        found = Read(saved(ORDERS), max_basket_size=2, **SOLD)
    assert found.baskets == bag(["AB", "B", ""])
    for words in (
        "2 rows by --where 'n>0'",
        "1 row with no basket id",
        "1 cell by --missing",
        "1 basket with no row left by --where",
        "1 basket over --max-basket-size 2",
    ):
        assert words in found.summary


@plans
def test_the_most_frequent_name_is_shown(plan):
    with following(plan):
        found = Read(saved(ORDERS), item_name="name", **SOLD)
    assert found.names == {"A": "Tea", "B": "Cup", "C": "C", "D": "Pot"}


def test_a_column_with_no_names_leaves_the_labels():
    assert Read(saved("id,item,name\n1,A,\n"), item_name="name", **LONG).names == {"A": "A"}


@plans
@pytest.mark.parametrize("lookup", [None, "lookup.csv"])
def test_a_level_replaces_its_items(plan, lookup):
    saved("Products\nKind;ITEM\ndrink;A\ndrink;A\nware; B\ndrink;C\n;D\ntoy;Z\n", "lookup.csv")
    with following(plan):
        found = Read(saved(ORDERS), level="kind", lookup=lookup, item_name="name", **SOLD)
    assert found.baskets == bag([["drink", "ware"], ["drink"], ["ware"], []])
    assert found.names == {"drink": "Tea", "ware": "Cup"}


def test_a_lookup_serves_baskets_with_no_columns():
    products = pd.DataFrame(
        {"sku": [1, 2, 3], "name": ["Tea", "Cup", "Pot"], "kind": ["x", "y", "y"]}
    )
    assert Read([[1, 2], [4]], lookup=products, item_name="name").names == {
        1: "Tea",
        2: "Cup",
        4: "4",
    }
    found = Read(saved("1 2 3\n4\n2 3\n"), lookup=products, level="kind", max_basket_size=1)
    assert found.in_order == [[], ["y"]]
    assert "1 item with no kind" in found.summary


@pytest.mark.parametrize(
    ("lookup", "words"),
    [
        ("item,kind\nA,x\nA,y\n", '"A" more than one kind: x and y'),
        ("item,kind\nZ,x\n", "for no item"),
        ("sku,kind\nA,x\n", 'lookup.csv has no column "item"'),
        ("", "lookup.csv is empty"),
    ],
)
def test_a_lookup_that_does_not_fit(lookup, words):
    options = {"lookup": saved(lookup, "lookup.csv"), "level": "kind"}
    assert words in str(refusal(saved(ORDERS), **LONG, **options))


def test_labels_that_differ_only_in_case_are_pointed_out():
    baskets = [["Milk", "tea"], ["milk", "MILK", "tea."], ["Été", "été"]]
    summary = Read(baskets).summary
    assert "letter case" in summary
    assert "2 more pairs" in summary
    assert '"tea" and "tea."' in summary
    assert Read(baskets, ignore_case=True).in_order == [["milk", "tea"], ["milk", "tea."], ["été"]]
    assert "differ" not in Read([["Milk", "Tea"]]).summary


def test_an_option_names_an_item_in_any_form_that_a_file_could():
    baskets = [["café", "a b", "tea"]]
    found = streamfim.mine(baskets, min_count=1, exclude=["cafe\u0301", " a\xa0* "])
    assert [row.items for row in found] == [["tea"]]


def test_info_shows_how_a_file_was_read():
    line = [str(FIXTURES / "orders.csv"), "--basket-id=InvoiceNo", "--item=StockCode"]
    line += ["--item-name=Description", "--where=Quantity>0"]
    shown = CliRunner().invoke(info.command, line).stdout
    assert all(words in shown for words in ("grouped by InvoiceNo", "Teacup", "Left out 8 rows"))
    found = json.loads(CliRunner().invoke(info.command, [*line, "--json"]).stdout)
    assert (found["baskets"], found["items"], "batches" in found) == (112, 15, False)


def test_a_lookup_saved_by_pandas_is_not_keyed_by_its_row_numbers():
    names = saved(",id,name\n0,1,milk\n1,2,bread\n", "names.csv")
    found = Read(saved("1 2\n1\n"), lookup=names, item_name="name")
    assert found.names == {"1": "milk", "2": "bread"}


def test_a_lookup_leaves_a_column_of_lists_as_it_is():
    names = saved("sku,name\nA,milk\nB,bread\n", "names.csv")
    options = {"layout": "baskets", "item": "sku", "item_separator": ";", "item_name": "name"}
    found = Read(saved("order,sku\n1,A;B\n2,A\n"), lookup=names, **options)
    assert found.baskets == bag(["AB", "A"])


def test_a_groupby_is_not_mined_as_its_keys():
    groups = pd.DataFrame({"id": [1, 1, 2], "item": ["a", "b", "a"]}).groupby("id")["item"]
    assert "cannot be a Series" in str(refusal(groups))
