"""Time every kind of source and of cleaning, from the source to a table of itemsets.

The peer reads and groups with Polars and mines with PyFIM, or for one-hot sources with rusket.
Ratios compare warm calls. The command's time includes its start-up. WORDS choose sources by name.

python scripts/benchmark_inputs.py [--quick] [WORD...]
"""

import contextlib
import functools
import shlex
import sqlite3
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import duckdb
import fim
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine
import rusket
import scipy.sparse
from generate import basket_lists
from timing import (
    DATA,
    Answer,
    Measured,
    generated,
    load_lists,
    measure,
    print_row,
    require_equal,
    rows_and_sum,
    time_call,
)

import streamfim
from streamfim.query.reading import Choice

SMALL, LARGE, SHUFFLED = 2_000, 200_000, 5_000_000
LONG = {"basket_id": "order", "item": "sku"}
ONE_HOT_COLUMNS, TABLE_COLUMNS, MANY_FILES = 200, 20, 2_000


class Case(NamedTuple):
    """`source` makes what streamfim is given. `peer` takes that, and the minimum count."""

    name: str
    source: Callable[[], Any]
    options: dict[str, Any]
    peer: Callable[[Any, int], Answer]
    support: float = 0.001


class Shop:
    """The same Zipf baskets in every form. Files are written on first use."""

    def __init__(self, baskets: int) -> None:
        self.baskets = baskets

    @functools.cached_property
    def lines(self) -> pl.DataFrame:
        """Order lines with a code, a name, a quantity and a price. One in fifty is a return."""
        lists = pl.Series("number", pa.chunked_array(basket_lists("zipf", self.baskets)))
        number, noise = pl.col("number"), pl.int_range(pl.len()) * 7919 % 50
        return (
            lists.to_frame()
            .with_row_index("order", 500_000)
            .explode("number")
            .with_columns(
                sku=pl.format("P{}", number),
                name=pl.format("Red Teacup No. {}", number),
                quantity=pl.when(noise == 0).then(-1).otherwise(noise % 12 + 1),
                price=number % 2000 / 100,
            )
        )

    @functools.cached_property
    def matrix(self) -> scipy.sparse.csr_matrix:
        cells = self.lines["order"].to_numpy() - 500_000, self.lines["number"].to_numpy()
        return scipy.sparse.csr_matrix((np.ones(len(self.lines), bool), cells))

    @functools.cached_property
    def one_hot(self) -> pd.DataFrame:
        top = np.argsort(-self.matrix.getnnz(axis=0), kind="stable")[:ONE_HOT_COLUMNS]
        return pd.DataFrame(self.matrix[:, top].toarray(), columns=[f"P{n}" for n in top])

    def survey(self) -> pl.DataFrame:
        """A dense table: each column has a few answers, of which the first is the likeliest."""
        answers = np.random.default_rng(1).geometric(0.5, (TABLE_COLUMNS, self.baskets))
        table = pl.DataFrame({f"q{number}": column for number, column in enumerate(answers)})
        return table.select(pl.format("answer {}", name).alias(name) for name in table.columns)

    def lists(self, column: str, merged: int = 1) -> pl.DataFrame:
        """Baskets as a column of lists, so many of them `merged` into each."""
        return self.lines.group_by(pl.col("order") // merged).agg(column).sort("order")[[column]]

    def write_days(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for day, lines in enumerate(self.lists("name").iter_slices(200)):
            (folder / f"{day:04}.csv").write_text("\n".join(lines["name"].list.join(",")))

    def file(self, name: str, write: Callable[[Path], Any]) -> Callable[[], Path]:
        return lambda: written(f"shop-{self.baskets}-{name}", write)

    def text(self, name: str, column: str, separator: str, merged: int = 1) -> Callable[[], Path]:
        def write(path: Path) -> None:
            lines = self.lists(column, merged)[column].cast(pl.List(str)).list.join(separator)
            path.write_text("\n".join(lines) + "\n")

        return self.file(name, write)


def written(name: str, write: Callable[[Path], Any]) -> Path:
    """An input, written on first use."""
    if not (path := DATA / name).exists():
        DATA.mkdir(parents=True, exist_ok=True)
        write(draft := DATA / f"draft-{name}")
        draft.rename(path)
    return path


def write_packed(frame: pl.DataFrame, path: Path) -> None:
    with pa.output_stream(path) as file:
        file.write(frame.write_csv().encode())


def write_sqlite(frame: pl.DataFrame, path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        frame.to_pandas().to_sql("lines", database, index=False)


def write_folder(frame: pl.DataFrame, path: Path) -> None:
    path.mkdir(exist_ok=True)
    step = max(500, len(frame) // MANY_FILES)
    for number, part in enumerate(frame.iter_slices(step)):
        part.write_csv(path / f"{number:04}.csv")


def pyfim(load: Callable[[Any], list]) -> Callable[[Any, int], Answer]:
    """The peer that mines what `load` makes of a source."""

    def mine(source: Any, count: int) -> Answer:
        found = fim.fpgrowth(load(source), supp=-count)
        return len(found), sum(row[1] for row in found)

    return mine


def polars(read: Callable[[Any], Any]) -> Callable[[Any, int], Answer]:
    """The peer that groups the order lines that `read` gives."""
    return pyfim(lambda at: read(at).lazy().group_by("order").agg("sku").collect()["sku"].to_list())


def by_rusket(load: Callable[[Any], Any] = lambda frame: frame) -> Callable[[Any, int], Answer]:
    """The peer that mines a one-hot frame."""

    def mine(source: Any, count: int) -> Answer:
        baskets = (frame := load(source)).shape[0]
        # Half a basket lower, as it loses the itemsets that are exactly on its threshold.
        found = rusket.fpgrowth(frame, min_support=(count - 0.5) / baskets, use_colnames=False)
        return len(found), int((found["support"] * baskets).round().sum())

    return mine


def split_lines(separator: str) -> Callable[[Any, int], Answer]:
    return pyfim(lambda path: [line.split(separator) for line in path.read_text().splitlines()])


def read_days(folder: Path) -> list:
    return [line.split(",") for path in folder.iterdir() for line in path.read_text().splitlines()]


def frequent_items(path: Path, count: int) -> Answer:
    # An empty basket keeps PyFIM from leaving out the items that are in every one.
    found = fim.fpgrowth([[], *load_lists(path)], supp=-count, zmax=1)
    return len(found), sum(row[1] for row in found)


def read_sqlite(path: Path) -> pl.DataFrame:
    with contextlib.closing(sqlite3.connect(path)) as database:
        return pl.read_database('SELECT "order", sku FROM lines', database)


def read_sheet(path: Path) -> pl.DataFrame:
    sheet = python_calamine.load_workbook(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return pl.DataFrame(rows, header, orient="row")


def read_attributes(path: Path) -> list:
    table = pl.read_csv(path)
    return table.select((f"{name}=" + pl.col(name)).alias(name) for name in table.columns).rows()


def basket_files(shop: Shop) -> Iterator[Case]:
    yield Case(
        "Basket file, numbers", shop.text("numbers.dat", "number", " "), {}, split_lines(" ")
    )
    yield Case("Basket file, names", shop.text("names.csv", "name", ","), {}, split_lines(","))
    long = shop.text("long.dat", "number", " ", merged=100)
    yield Case("Basket file, a hundred in each", long, {"max_length": 1}, frequent_items)
    yield Case(
        "Basket files of 200 lines", shop.file("baskets", shop.write_days), {}, pyfim(read_days)
    )


def order_files(shop: Shop) -> Iterator[Case]:
    def quoted(path: Path) -> None:
        shop.lines.write_csv(path, quote_style="always")

    def sheet(path: Path) -> None:
        shop.lines.head(len(shop.lines) // 10).to_pandas().to_excel(path, index=False)

    forms: dict[str, tuple[str, Callable, Callable]] = {
        "CSV": (".csv", lambda to: shop.lines.write_csv(to), pl.scan_csv),
        "quoted CSV": ("-quoted.csv", quoted, pl.scan_csv),
        "gzip": (".csv.gz", lambda to: write_packed(shop.lines, to), pl.scan_csv),
        "zstd": (".csv.zst", lambda to: write_packed(shop.lines, to), pl.scan_csv),
        "many small CSV files": ("-days", lambda to: write_folder(shop.lines, to), pl.scan_csv),
        "Parquet": (".parquet", lambda to: shop.lines.write_parquet(to), pl.scan_parquet),
        "Arrow": (".arrow", lambda to: shop.lines.write_ipc(to), pl.scan_ipc),
        "JSON Lines": (".jsonl", lambda to: shop.lines.write_ndjson(to), pl.scan_ndjson),
        "SQLite": (".db", lambda to: write_sqlite(shop.lines, to), read_sqlite),
        "xlsx, a tenth": (".xlsx", sheet, read_sheet),
    }
    for name, (ending, write, read) in forms.items():
        yield Case(f"Long, {name}", shop.file(f"lines{ending}", write), LONG, polars(read))


def cleaning(shop: Shop) -> Iterator[Case]:
    def products(path: Path) -> None:
        shelves = shop.lines.select("sku", shelf=pl.format("S{}", pl.col("number") % 5000))
        shelves.unique(maintain_order=True).write_csv(path)

    def by_shelf(path: Path) -> pl.LazyFrame:
        return pl.scan_csv(path).join(pl.scan_csv(lookup), on="sku").with_columns(sku="shelf")

    def with_names(path: Path) -> pl.DataFrame:
        frame = pl.read_csv(path, columns=["order", "sku", "name"])
        frame.group_by("sku").agg(pl.col("name").mode().first())
        return frame

    lines = shop.file("lines.csv", lambda to: shop.lines.write_csv(to))
    lookup, lower = shop.file("products.csv", products)(), pl.col("sku").str.to_lowercase()
    ways: dict[str, tuple[dict[str, Any], Callable]] = {
        "--where": (
            {"where": "quantity>0"},
            lambda at: pl.scan_csv(at).filter(pl.col.quantity > 0),
        ),
        "--item-name": ({"item_name": "name"}, with_names),
        "--lookup, --level": ({"lookup": str(lookup), "level": "shelf"}, by_shelf),
        "--ignore-case": ({"ignore_case": True}, lambda at: pl.scan_csv(at).with_columns(lower)),
    }
    for name, (options, read) in ways.items():
        yield Case(f"Long, CSV, {name}", lines, LONG | options, polars(read))
    yield Case("Long, CSV, standard input", lines, LONG, polars(pl.scan_csv))


def wide_files(shop: Shop) -> Iterator[Case]:
    def read_flags(path: Path) -> pl.DataFrame:
        return pl.read_csv(path).cast(pl.Boolean)

    ones = shop.file("hot.csv", lambda to: pl.from_pandas(shop.one_hot).cast(pl.Int8).write_csv(to))
    yield Case("One-hot, CSV of 0 and 1", ones, {}, by_rusket(read_flags))
    words = shop.file("hot-words.csv", lambda to: pl.from_pandas(shop.one_hot).write_csv(to))
    yield Case("One-hot, CSV of true and false", words, {}, by_rusket(read_flags))
    columnar = shop.file("hot.parquet", lambda to: shop.one_hot.to_parquet(to))
    yield Case("One-hot, Parquet", columnar, {}, by_rusket(pl.read_parquet))
    survey = shop.file("survey.csv", lambda to: shop.survey().write_csv(to))
    yield Case("Table, CSV", survey, {"layout": "table"}, pyfim(read_attributes), 0.1)


def python_objects(shop: Shop) -> Iterator[Case]:
    yield Case("Long, pandas", lambda: shop.lines.to_pandas(), LONG, polars(pl.from_pandas))
    yield Case("Long, Polars", lambda: shop.lines, LONG, polars(lambda frame: frame))
    relation = functools.partial(duckdb.from_arrow, shop.lines.to_arrow())
    yield Case("Long, DuckDB", relation, LONG, polars(lambda rows: rows.pl()))
    loaded = pyfim(lambda lists: lists)
    yield Case("Lists of integers", lambda: shop.lists("number")["number"].to_list(), {}, loaded)
    yield Case("Lists of strings", lambda: shop.lists("name")["name"].to_list(), {}, loaded)
    column = pyfim(lambda frame: frame["sku"].to_list())
    yield Case("Lists in a Polars column", lambda: shop.lists("sku"), {}, column)
    yield Case("One-hot, pandas", lambda: shop.one_hot, {}, by_rusket())
    sparse = pd.SparseDtype(bool, False)
    yield Case("One-hot, sparse pandas", lambda: shop.one_hot.astype(sparse), {}, by_rusket())
    yield Case("One-hot, Polars", lambda: pl.from_pandas(shop.one_hot), {}, by_rusket())
    yield Case("One-hot, SciPy", lambda: shop.matrix, {}, by_rusket())
    table = {"layout": "table"}
    yield Case(
        "Table, pandas", lambda: shop.survey().to_pandas(), table, by_rusket(pd.get_dummies), 0.1
    )


def cases(shop: Shop) -> Iterator[Case]:
    for family in (basket_files, order_files, cleaning, wide_files, python_objects):
        yield from family(shop)


def run_mine(path: Path, options: dict[str, Any], out: Path, piped: bool = False) -> Measured:
    """The whole command, within 512MB."""
    flags = Choice("", {k: v if v is True else str(v) for k, v in options.items()}).as_flags()
    source = shlex.quote(str(path))
    mine = f"exec {shlex.quote(sys.executable)} -m streamfim mine {flags} --memory 512MB -o {out}"
    return measure("sh", "-c", f"{mine} - <{source}" if piped else f"{mine} {source}")


def by_call(case: Case, source: Any, count: int) -> Answer:
    with contextlib.ExitStack() as stack:
        if "standard input" in case.name:
            stack.callback(setattr, sys, "stdin", sys.stdin)
            sys.stdin, source = stack.enter_context(source.open()), "-"
        counts = streamfim.mine(source, min_count=count, **case.options).to_arrow()["count"]
    return len(counts), pc.sum(counts).as_py() or 0


def figures(case: Case, baskets: int, out: Path) -> list[str]:
    """Our call, the peer's, their ratio, and for a file the whole command."""
    source, count = case.source(), max(10, round(case.support * baskets))
    ours, answer = time_call(lambda: by_call(case, source, count), 3)
    theirs, expected = time_call(lambda: case.peer(source, count), 3 if baskets == SMALL else 1)
    require_equal(answer, expected, case.name)
    command = ""
    if isinstance(source, Path):
        options = case.options | {"min_count": count}
        whole = run_mine(source, options, out, piped="standard input" in case.name)
        require_equal(rows_and_sum(out), expected, f"{case.name}, by command")
        command = f"{whole.seconds:.2f} s, {whole.peak_mb:.0f} MB"
    return [f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}", command]


def write_shuffled(baskets: int, path: Path) -> None:
    """The Zipf baskets as order lines in random order, with ids of 36 bytes."""
    lists = pa.chunked_array(basket_lists("zipf", baskets)).combine_chunks()
    owners, items = pc.list_parent_indices(lists).cast(pa.int32()), lists.flatten()
    random = np.random.default_rng(1)
    order, noise = random.permutation(len(items)), random.bytes(16 * baskets)
    ids = pa.array(str(uuid.UUID(bytes=noise[n : n + 16])) for n in range(0, len(noise), 16))
    with path.open("wb") as file:
        for number, rows in enumerate(np.array_split(order, 64)):
            lines = pa.table({"order": ids.take(owners.take(rows)), "product": items.take(rows)})
            pl.from_arrow(lines).write_csv(file, include_header=not number)


def beyond_memory(baskets: int, out: Path) -> None:
    """Grouping rows that do not fit, against a basket file that needs no grouping."""
    shuffled = written(f"orders-{baskets}-shuffled.csv", functools.partial(write_shuffled, baskets))
    options = {"min_count": baskets // 10_000}
    plain, answer = run_mine(generated("zipf", baskets), options, out), rows_and_sum(out)
    long = run_mine(shuffled, options | {"basket_id": "order", "item": "product"}, out)
    require_equal(rows_and_sum(out), answer, shuffled.name)
    print_row(f"{baskets:,} baskets", "Command", "Times the basket file's", "Peak", header=True)
    for name, run in (("Basket file", plain), ("Long, shuffled CSV, ids of 36 bytes", long)):
        ratio = run.seconds / plain.seconds
        print_row(name, f"{run.seconds:.1f} s", f"{ratio:.1f}", f"{run.peak_mb:.0f} MB")


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--quick", is_flag=True, help="Use only small inputs.")
def main(words: tuple[str, ...], quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result.parquet")
        for baskets in [SMALL] if quick else [SMALL, LARGE]:
            print_row(f"{baskets:,} baskets", "Call", "Peer", "Ratio", "Command", header=True)
            for case in cases(Shop(baskets)):
                if not words or any(word in case.name for word in words):
                    print_row(case.name, *figures(case, baskets, out))
            print()
        if not words or "shuffled" in words:
            beyond_memory(SHUFFLED // 10 if quick else SHUFFLED, out)


if __name__ == "__main__":
    main()
