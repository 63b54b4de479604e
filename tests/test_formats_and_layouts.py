"""Every layout, from every format that can hold it, gives the baskets that were put in."""

import contextlib
import csv
import datetime
import gc
import io
import json
import pickle
import random
import sqlite3
import uuid
from pathlib import Path
from unittest import mock

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reading import Read, bag, refusal, saved
from support import PLANS, following

import streamfim
from streamfim import MemoryLimitError
from streamfim.api.run import Run
from streamfim.readers.cells.coding import Coder
from streamfim.readers.opening import open_source
from streamfim.readers.text import texts

ITEMS = ["whole milk", "007", "7", "NA", "café, noir", '12" pizza', "柜子", "2024-01-02"]
_random = random.Random(1)
BASKETS = [_random.sample(ITEMS, _random.randint(1, 5)) for _ in range(40)]


def long_rows():
    rows = [{"id": f"b{n}", "item": item} for n, basket in enumerate(BASKETS) for item in basket]
    return random.Random(2).sample(rows, len(rows))


LAYOUTS = {
    "long": (long_rows(), {"basket_id": "id", "item": "item"}, BASKETS),
    "one-hot": ([{item: item in basket for item in ITEMS} for basket in BASKETS], {}, BASKETS),
    "amounts": (
        [
            {item: 2.5 if item in basket else -n for item in ITEMS}
            for n, basket in enumerate(BASKETS)
        ],
        {"layout": "one-hot"},
        BASKETS,
    ),
    "table": (
        [{"first": basket[0], "size": len(basket) % 3 or None} for basket in BASKETS],
        {"layout": "table"},
        [[f"first={b[0]}"] + [f"size={len(b) % 3}"] * bool(len(b) % 3) for b in BASKETS],
    ),
    "parted": (
        [{"n": n, "items": " | ".join(basket)} for n, basket in enumerate(BASKETS)],
        {"item": "items", "item_separator": "|"},
        BASKETS,
    ),
    "lists": ([{"items": basket} for basket in BASKETS], {}, BASKETS),
}


def delimited(name, separator=",", compression=None):
    def write(rows):
        writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
        with pa.output_stream(name, compression=compression) as file:
            file.write(text.getvalue().encode())
        return name

    return write


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), "data.PARQUET", row_group_size=16)
    return "data.PARQUET"


def arrow(new, **options):
    def write(rows):
        table = pa.Table.from_pylist(rows)
        with new("data.arrow", table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, 25)
        return "data.arrow"

    return write


def sqlite(rows):
    with sqlite3.connect("a #b?.db") as database:
        pd.DataFrame(rows, dtype=object).to_sql('odd "name"', database, index=False)
    database.close()
    return "a #b?.db"


def xlsx(rows):
    book = openpyxl.Workbook()
    for row in [["Sales"], [], list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save("data.xlsx")
    return "data.xlsx"


FLAT_FORMATS = {
    "csv": delimited("data.csv"),
    "tsv.gz": delimited("data.tsv.gz", "\t", "gzip"),
    "csv.zst": delimited("data.csv.zst", ";", "zstd"),
    "bz2 by content": delimited("data", ",", "bz2"),
    "sqlite": sqlite,
    "xlsx": xlsx,
}
FORMATS = FLAT_FORMATS | {
    "parquet": parquet,
    "arrow": arrow(pa.ipc.new_file, compression="lz4"),
    "arrow stream": arrow(pa.ipc.new_stream),
    "jsonl": lambda rows: saved("\n".join(map(json.dumps, rows)), "data.jsonl"),
    "pandas": pd.DataFrame,
    "pandas in chunks": lambda rows: (pd.DataFrame(part) for part in (rows[:20], rows[20:])),
    "polars": lambda rows: pl.from_arrow(pa.Table.from_pylist(rows)),
    "lazy polars": lambda rows: pl.from_arrow(pa.Table.from_pylist(rows)).lazy(),
    "duckdb": lambda rows: duckdb.from_arrow(pa.Table.from_pylist(rows)),
    "records": iter,
}
PAIRS = [(f, k) for f in FORMATS for k in LAYOUTS if not (k == "lists" and f in FLAT_FORMATS)]


@pytest.mark.parametrize(("form", "layout"), PAIRS)
def test_each_layout_in_each_format(form, layout):
    rows, options, expected = LAYOUTS[layout]
    with following(list(PLANS)[PAIRS.index((form, layout)) % len(PLANS)]):
        assert Read(FORMATS[form](rows), **options).baskets == bag(expected)


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl"])
def test_pieces_of_files_pickle(form):
    source, options = (
        FORMATS[form](long_rows()),
        {"basket_id": "id", "item": "item", "where": "id!=x"},
    )
    run = Run(source, options)
    with run.working() as work:
        (piece,) = open_source(work, source, run.reading).pieces
    assert pickle.loads(pickle.dumps(piece)).size == piece.size > 0


@given(
    rows=st.lists(
        st.tuples(st.text("ab0é ", max_size=11), st.sampled_from([*ITEMS, ""]), st.booleans()),
        min_size=1,
        max_size=60,
    ),
    plan=st.sampled_from(list(PLANS)),
    most=st.sampled_from([None, 1, 2]),
)
def test_grouping_is_by_id_whatever_the_order(rows, plan, most):
    expected = {}
    for basket, item, kept in rows:
        if kept and basket.strip():
            expected.setdefault(basket.strip(), set()).update({item} - {""})
    source = FORMATS["csv"]([{"id": b, "item": item, "kept": int(kept)} for b, item, kept in rows])
    with following(plan):
        found = Read(source, basket_id="id", item="item", where="kept>0", max_basket_size=most)
    assert found.baskets == bag(b for b in expected.values() if len(b) <= (most or len(b)))


@pytest.mark.parametrize("form", ["tsv.gz", "sqlite", "arrow"])
def test_for_a_cluster_a_stream_is_one_piece_that_opens_its_file(form):
    source = FORMATS[form](long_rows())
    run = Run(source, {"basket_id": "id", "item": "item"})
    with run.working() as work, mock.patch.object(work, "resources", mock.Mock(cluster="any")):
        (piece,) = open_source(work, source, run.reading).pieces
        coded = list(pickle.loads(pickle.dumps(piece)).read(work, Coder()))
    assert sum(len(each.ids) for each in coded) == len(long_rows())


def test_a_few_ids_with_many_rows_are_merged_as_they_come():
    rows = "".join(f"{n % 2},{n % 7}\n" for n in range(600))
    with following("spill everything"):
        found = Read(saved("id,item\n" + rows), basket_id="id", item="item")
    assert found.baskets == bag(["0123456"] * 2)


def test_many_runs_are_merged_before_they_are_grouped():
    rows = [(f"{n * 7 % 40:020}", n % 13) for n in range(120)]
    with following("spill everything"):
        found = Read(rows, basket_id="c1", item="c2")
    assert found.baskets == bag({i for b, i in rows if b == basket} for basket, _ in rows[:40])


def test_an_id_is_the_same_basket_in_every_file_of_any_format():
    saved("ID;Item\n1;a\n2;b\n", "shop/2024/one.csv")
    saved('{"item": "c", "id": 1}\n{"item": "d", "id": "3"}\n', "shop/two.jsonl")
    pq.write_table(pa.table({"id": [2.0, np.nan], "item": ["e", "f"]}), "shop/three.parquet")
    for name in ("README.txt", "_SUCCESS", ".hidden.csv", "logo.png"):
        saved("no data", f"shop/{name}")
    found = Read("shop", basket_id="id", item="item")
    assert found.baskets == bag(["ac", "be", "d"])
    assert "not logo.png" in found.summary
    assert "1 row with no basket id" in found.summary
    assert Read("shop/**/o*.csv", basket_id="id", item="item").baskets == bag("ab")


def test_ids_of_several_columns_do_not_run_together():
    found = Read(saved("a,b,item\n1,23,x\n12,3,y\n1,23,z\n"), basket_id=["a", "b"], item="item")
    assert found.baskets == bag(["xz", "y"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: [[10, 2], [], [2, -1]],
        lambda: ((item for item in basket) for basket in [[10, 2], [], [2, -1]]),
        lambda: [np.array([10, 2]), None, {np.int8(2), -1}],
        lambda: [[10.0, 2], [None, float("nan"), pd.NA], [2, -1]],
        lambda: pd.DataFrame([[10, 2], [None, None], [2, -1]]),
        lambda: pd.Series([(10, 2), (), (2, -1)]),
        lambda: pl.Series([[10, 2], None, [2, -1]]),
        lambda: pa.array([[0], [10, 2], [], [2, -1]])[1:],
        lambda: saved("[10, 2]\r\n\r\n[]\r\n[2, -1]", "lists.txt"),
    ],
)
def test_integers_come_back_as_integers(make):
    assert Read(make()).in_order == [[2, 10], [], [-1, 2]]


@pytest.mark.parametrize("plan", PLANS)
def test_python_lists_of_any_length_and_type(plan):
    baskets = [["a" * 900, " b "], list(map(str, range(300))), [1, "1", 2**70, b"c", "é"], []] * 3
    with following(plan):
        found = Read(baskets)
    clean = [["a" * 900, "b"], baskets[1], ["1", str(2**70), "c", "é"], []]
    assert found.baskets == bag(clean * 3)


def test_a_basket_that_its_generator_reuses_is_copied():
    def baskets(basket=[]):  # noqa: B006
        for item in "abc":
            basket[:] = [item]
            yield basket

    assert Read(baskets()).baskets == bag("abc")


MATRIX = np.array([[item in basket for item in ITEMS] for basket in [*BASKETS, []]])


@pytest.mark.parametrize("plan", ["in memory", "spill everything"])
@pytest.mark.parametrize(
    "make",
    [
        np.asarray,
        lambda m: np.asfortranarray(m * 1.0),
        lambda m: scipy.sparse.csr_matrix(m * 3 - 1),
        scipy.sparse.coo_array,
        pd.DataFrame,
        lambda m: pd.DataFrame(m).astype("boolean").where(m),
        lambda m: pd.DataFrame(m).astype("bool[pyarrow]").where(m),
        lambda m: np.ma.array(np.ones_like(m), mask=~m),
        lambda m: pd.DataFrame(m).astype(pd.SparseDtype(bool, False)),
        lambda m: pd.DataFrame.sparse.from_spmatrix(scipy.sparse.csr_matrix(m * 1.0)),
    ],
)
def test_one_hot_matrices(make, plan):
    with following(plan):
        assert Read(make(MATRIX)).in_order == [list(np.flatnonzero(row)) for row in MATRIX]


def test_frames_as_pandas_users_have_them():
    frame = pd.DataFrame({"id": [5, 5, 7], "item": pd.Categorical(["a", "b", None])})
    assert Read(frame.set_index("id"), basket_id="id", item="item").baskets == bag(["ab", ""])
    mixed = pd.DataFrame({"id": [1, "1", "x"], "item": [85123, "85123A", np.nan]})
    assert Read(mixed, basket_id="id", item="item").baskets == bag([["85123", "85123A"], []])
    assert Read(pd.DataFrame([["a", "b"], ["c", None]])).in_order == [["a", "b"], ["c"]]
    codes = pd.DataFrame([[7, 4006381333931], [7, None]])
    assert Read(codes).in_order == [[7, 4006381333931], [7]]
    pd.DataFrame({"a": [True, False], "b": True}, index=[7, 9]).to_parquet("hot.parquet")
    assert Read("hot.parquet").in_order == [["a", "b"], ["b"]]
    assert Read([(1, "a"), (1, "b")], basket_id="c1", item="c2").baskets == bag(["ab"])


def test_uuids_and_intervals_are_read_as_their_text():
    key = uuid.UUID(int=7**40)
    ids = pa.ExtensionArray.from_storage(pa.uuid(), pa.array([key.bytes, None], pa.binary(16)))
    pq.write_table(pa.table({"id": ids, "item": ["a", "b"]}), "typed.parquet")
    files = ["typed.parquet", saved(f"id,item\n{key},c\n")]
    assert Read(files, basket_id="id", item="item").baskets == bag(["ac"])
    ages = pd.DataFrame({"age": pd.cut([5, 50, 200], [0, 18, 99])})
    assert Read(ages, layout="table").in_order == [["age=(0, 18]"], ["age=(18, 99]"], []]


def test_rare_types_of_columns():
    halves = pa.array(np.array([1, 0], np.float16))
    hot = pa.table({"a": halves, "b": pa.array([0, 2**64 - 1], pa.uint64())})
    assert Read(hot, layout="one-hot").in_order == [["a"], ["b"]]
    rows = duckdb.sql("SELECT INTERVAL 1 DAY AS id, 7.00::DECIMAL(5, 2) AS item")
    assert Read(rows, basket_id="id", item="item").in_order == [[7]]


def test_text_that_is_not_utf8_matters_only_in_the_columns_in_use():
    with contextlib.closing(sqlite3.connect("old.db")) as database, database:
        database.execute("CREATE TABLE t AS SELECT 1 AS id, 'é' AS item, CAST(x'e9' AS TEXT) AS n")
    assert Read("old.db", basket_id="id", item="item").in_order == [["é"]]
    assert "not UTF-8" in str(refusal("old.db", basket_id="id", item="n"))
    assert "half.jsonl" in str(refusal(saved('["\\ud800"]', "half.jsonl")))


def test_parquet_with_more_columns_than_fit_is_refused():
    pq.write_table(pa.table({f"p{n}": [True] for n in range(1500)}), "wide.parquet")
    assert "1,500 columns" in str(refusal("wide.parquet", memory="48MB"))


def test_polars_categories():
    frame = pl.DataFrame({"id": [1, 1], "item": pl.Series(["a", "b"], dtype=pl.Categorical)})
    assert Read(frame, basket_id="id", item="item").baskets == bag(["ab"])
    assert Read(frame.group_by("id").agg("item"), item="item").baskets == bag(["ab"])


@pytest.mark.parametrize("plan", ["in memory", "tiny chunks"])
def test_a_sheet_is_read_as_excel_shows_it(plan):
    book = openpyxl.Workbook()
    cells = [7.0, 2.5, "007", "a&b <row>", True, "#N/A", datetime.datetime(2024, 1, 31)]
    for row, cell in enumerate(["item", *cells], 3):
        book.active.cell(row, 2, row if row > 3 else "id")
        book.active.cell(row, 3, cell)
    book.active["B900000"], book.active["C900000"] = "far", "x"
    book.save("data.xlsx")
    with following(plan):
        found = Read("data.xlsx", basket_id="id", item="item")
    shown = ["7", "2.5", "007", "a&b <row>", "true", "#N/A", "2024-01-31", "x"]
    assert found.baskets == bag([item] for item in shown)
    assert "line 900000" in str(refusal("data.xlsx", basket_id="id", item="item", where="id>0"))


def test_a_stray_cell_in_the_last_corner_of_a_sheet_costs_no_rectangle():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "b"
    book.save("data.xlsx")
    assert Read("data.xlsx", layout="baskets").baskets == bag("ab")


@pytest.mark.parametrize("form", ["parquet", "polars"])
def test_a_wide_batch_is_cut_into_blocks(form):
    matrix = np.random.default_rng(1).random((90, 40)) < 0.2
    rows = [{f"p{n}": bool(cell) for n, cell in enumerate(row)} for row in matrix]
    with following((12_000, 0.3)):
        found = Read(FORMATS[form](rows))
    assert found.baskets == bag([f"p{n}" for n in np.flatnonzero(row)] for row in matrix)


def test_a_database_with_several_tables_needs_one_named():
    with sqlite3.connect("shop.db") as database:
        database.executescript(
            "CREATE TABLE t (id, item); INSERT INTO t VALUES (1, 'a'), ('1', 2), (2, NULL);"
            "CREATE VIEW v AS SELECT * FROM t WHERE item IS NOT NULL"
        )
    database.close()
    options = {"basket_id": "id", "item": "item"}
    assert [each.options for each in refusal("shop.db", **options).choices] == [
        {"table": "t"},
        {"table": "v"},
    ]
    assert Read("shop.db", table="V", **options).baskets == bag(["a2"])
    assert "one of t and v" in str(refusal("shop.db", table="x", **options))


@pytest.mark.parametrize("form", ["parquet", "arrow", "sqlite", "xlsx", "tsv.gz", "csv.zst"])
def test_a_file_that_was_cut_short_is_named(form):
    path = Path(FORMATS[form](long_rows()))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert f"Cannot read {path}" in str(refusal(path, basket_id="id", item="item"))


@pytest.mark.parametrize("offsets", [[0, 2, 3], [0, 3, 8, 10]], ids=["of lists", "of texts"])
def test_a_damaged_offset_in_an_arrow_file_is_refused(offsets):
    path = Path(arrow(pa.ipc.new_file)([{"items": ["tea", "bread"]}, {"items": ["ox"]}]))
    sound, wild = (np.int32([0, second, *offsets[2:]]).tobytes() for second in (offsets[1], 2**30))
    path.write_bytes(path.read_bytes().replace(sound, wild))
    assert f"Cannot read {path}" in str(refusal(path))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ([["a", "b"], "a b"], "Split it"),
        ([[("a", 1)]], "cannot be a tuple"),
        ([[True, False]], "one-hot"),
        ({1: ["a"]}, ".values()"),
        (7, "cannot be a int"),
        ([[b"\xff"]], "not UTF-8"),
        (pd.DataFrame({"id": [1, 2], "item": ["a", "b"]}), "basket_id='id', item='item'"),
        (pa.table({"items": [[{"a": 1}]]}), "cannot be an item"),
    ],
)
def test_what_python_cannot_mean(source, words):
    assert words in str(refusal(source))


def test_too_many_labels_are_refused_before_all_are_read(monkeypatch):
    lines = (" ".join(f"{10 * n + k:036}" for k in range(10)) for n in range(40_000))
    name = saved("\n".join(lines) + '\n"an unclosed quote', "labels.dat")
    monkeypatch.setattr(texts, "_LARGEST_RANGE_BYTES", 1 << 20)
    with pytest.raises(MemoryLimitError, match=r"about 4\d\d,\d+ distinct labels.*--memory \d+MB"):
        Read(name, memory="48MB", threads=1)


def test_a_table_that_is_longer_than_its_sample_is_closed_cleanly():
    with contextlib.closing(sqlite3.connect("long.db")) as database, database:
        database.execute("CREATE TABLE orders (id, item)")
        database.executemany("INSERT INTO orders VALUES (?, 'a')", zip(range(5000)))
    assert Read("long.db", basket_id="id", item="item").baskets == bag("a" * 5000)
    gc.collect()  # An error in a finalizer fails the test.


def test_a_table_whose_name_starts_like_a_licence_is_data():
    for name in ("license_sales.csv", "LICENSE-MIT.txt", "readme.csv", "sales.csv"):
        saved(f"{name[0]}\n", f"shop/{name}")
    assert Read("shop").baskets == bag("ls")


@pytest.mark.parametrize("as_file", [False, True])
def test_many_categories_do_not_make_the_blocks_small(as_file):
    ids = pd.Series(np.arange(200_000) // 2).astype(str).astype("category")
    source = pd.DataFrame({"id": ids, "item": ["a", "b"] * 100_000})
    if as_file:
        source.to_parquet(source := "orders.parquet")
    with mock.patch.object(Coder, "rows", autospec=True, side_effect=Coder.rows) as blocks:
        found = streamfim.mine(source, basket_id="id", item="item", min_count=1, memory="512MB")
    assert [row.count for row in found] == [100_000] * 3
    assert blocks.call_count < 10
