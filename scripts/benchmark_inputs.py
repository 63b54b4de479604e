"""Time the readers: order lines against pandas and PyFIM, and then every kind of source.

python scripts/benchmark_inputs.py [--quick] [PART...]
"""

import contextlib
import functools
import sqlite3
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import duckdb
import fim
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.sparse
from generate import basket_lists
from timing import (
    DATA,
    PUBLIC_DATA,
    generated,
    load_lists,
    print_row,
    require_equal,
    rows_and_sum,
    run_command,
    time_call,
)

import streamfim

LONG = {"basket_id": "order", "item": "product"}
LONG_FLAGS = ["--basket-id", "order", "--item", "product"]
FIMI_SETS = {"retail": 89, "T10I4D100K": 100, "chess": 1918, "mushroom": 813}


def order_lines(baskets: int, shuffled: bool) -> Iterator[pa.Table]:
    """The Zipf baskets as rows. Shuffled ones have ids of 36 bytes, and the others numbers."""
    lists = pa.chunked_array(basket_lists("zipf", baskets)).combine_chunks()
    owners, items = pc.list_parent_indices(lists).cast(pa.int32()), lists.flatten()
    order, ids = np.arange(len(items), dtype=np.int32), pa.array(np.arange(baskets))
    if shuffled:
        random = np.random.default_rng(1)
        random.shuffle(order)
        noise = random.bytes(16 * baskets)
        ids = pa.array(str(uuid.UUID(bytes=noise[n : n + 16])) for n in range(0, len(noise), 16))
    for start in range(0, len(order), 1 << 20):
        rows = order[start : start + (1 << 20)]
        yield pa.table({"order": ids.take(owners.take(rows)), "product": items.take(rows)})


def written(name: str, write: Callable[[Path], Any]) -> Path:
    """An input, written on first use."""
    if not (path := DATA / name).exists():
        DATA.mkdir(parents=True, exist_ok=True)
        write(draft := DATA / f"draft-{name}")
        draft.rename(path)
    return path


def write_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    """Write rows in the format that the suffix names."""
    first = next(tables)
    if path.suffix == ".parquet":
        writer = pq.ParquetWriter(path, first.schema)
    elif path.suffix == ".arrow":
        writer = pa.ipc.new_file(path, first.schema)
    else:
        plain = pa.csv.WriteOptions(quoting_style="none")
        writer = pa.csv.CSVWriter(pa.output_stream(path), first.schema, write_options=plain)
    with writer:
        for table in (first, *tables):
            writer.write_table(table)


def order_file(baskets: int, suffix: str, shuffled: bool = False) -> Path:
    name = f"orders-{baskets}{'-shuffled' * shuffled}.{suffix}"
    return written(name, lambda path: write_tables(path, order_lines(baskets, shuffled)))


def against_the_basket_file(quick: bool, out: Path) -> None:
    baskets = 500_000 if quick else 5_000_000
    options = ["--min-count", baskets // 10_000, "--memory", "512MB", "-o", out]
    print_row("Input", "Rows", "Seconds", "Times the basket file's", "Peak RSS", header=True)
    plain = run_command("mine", generated("zipf", baskets), *options)
    answer = rows_and_sum(out)
    print_row("Basket file", f"{baskets:,}", f"{plain.seconds:.1f}", 1, f"{plain.peak_mb:.0f} MB")
    path = order_file(baskets, "csv", shuffled=True)
    long = run_command("mine", path, *LONG_FLAGS, *options, repeats=1)
    require_equal(rows_and_sum(out), answer, path.name)
    rows = sum(len(lists.values) for lists in basket_lists("zipf", baskets))
    figures = f"{long.seconds:.1f}", f"{long.seconds / plain.seconds:.1f}", f"{long.peak_mb:.0f} MB"
    print_row("Shuffled CSV, ids of 36 bytes", f"{rows:,}", *figures)


def against_pandas(quick: bool, out: Path) -> None:
    baskets = 100_000 if quick else 1_000_000
    count = baskets // 2000
    print_row("Order lines to rules", "streamfim", "groupby and PyFIM", "Ratio", header=True)
    for suffix, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        path = order_file(baskets, suffix)
        options = ["--min-count", count, "--max-consequent-length", 1, "--memory", "512MB"]
        ours = run_command("rules", path, *LONG_FLAGS, *options, "-o", out)

        def peer(read: Callable = read, path: Path = path) -> list:
            lists = read(path).groupby("order")["product"].agg(list).tolist()
            return fim.arules(lists, supp=-count, conf=50, zmin=2, mode="o", report="a")

        seconds, rules = time_call(peer)
        require_equal(rows_and_sum(out), (len(rules), sum(rule[2] for rule in rules)), path.name)
        figures = f"{ours.seconds:.2f} s", f"{seconds:.1f} s", f"{seconds / ours.seconds:.1f}"
        print_row(f"{baskets:,} baskets in {suffix}", *figures)


def from_lists(quick: bool, out: Path) -> None:
    print_row("Python lists to a table", "streamfim", "PyFIM", "Ratio", header=True)
    for name, count in FIMI_SETS.items():
        if (path := PUBLIC_DATA / "fimi" / f"{name}.dat").exists():
            lists = load_lists(path)
            mine = functools.partial(streamfim.mine, lists, min_count=count)
            ours, table = time_call(lambda mine=mine: mine().to_arrow(), 5)
            theirs, found = time_call(functools.partial(fim.eclat, lists, supp=-count), 3)
            # PyFIM leaves out the items that are in every basket.
            everywhere = pc.sum(pc.equal(table["count"], len(lists))).as_py()
            require_equal(len(table) - everywhere, len(found), name)
            print_row(name, f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}")


def write_sqlite(path: Path, frame: pd.DataFrame) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database:
        frame.to_sql("orders", database, index=False)


def write_xlsx(path: Path, frame: pd.DataFrame) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(row)
    book.save(path)


def sources(baskets: int) -> Iterator[tuple[str, Any, dict[str, Any], pd.DataFrame]]:
    """Each kind of source, its options, and the order lines that it stands for."""
    table = pq.read_table(order_file(baskets, "parquet"))
    frame, lists = table.to_pandas(), load_lists(plain := generated("zipf", baskets))
    yield "Basket file", plain, {}, frame
    for suffix in ("csv", "csv.gz", "csv.zst", "parquet", "arrow"):
        yield f"Long, {suffix}", order_file(baskets, suffix), LONG, frame
    named = f"orders-{baskets}"
    lines = written(f"{named}.jsonl", pl.from_arrow(table).write_ndjson)
    yield "Long, JSON Lines", lines, LONG, frame
    yield "Long, SQLite", written(f"{named}.db", lambda to: write_sqlite(to, frame)), LONG, frame
    few = frame[frame["order"] < baskets // 100]
    yield (
        "Long, csv.bz2",
        order_file(baskets // 10, "csv.bz2"),
        LONG,
        pq.read_table(order_file(baskets // 10, "parquet")).to_pandas(),
    )
    yield "Long, xlsx", written(f"{named}.xlsx", lambda to: write_xlsx(to, few)), LONG, few
    yield "Long, pandas", frame, LONG, frame
    yield "Long, Polars", pl.from_arrow(table), LONG, frame
    yield "Long, DuckDB", duckdb.from_arrow(table), LONG, frame
    yield "Python lists of integers", lists, {}, frame
    yield (
        "Python lists of strings",
        [line.split() for line in plain.read_text().splitlines()],
        {},
        frame,
    )
    yield "A column of lists", pa.table({"items": lists}), {}, frame
    matrix = scipy.sparse.csr_matrix(
        (np.ones(len(frame), bool), (frame["order"], frame["product"]))
    )
    yield "One-hot, SciPy", matrix, {}, frame
    top = frame["product"].value_counts().index[:200]
    narrow = frame[frame["product"].isin(top)]
    dense = pd.DataFrame(matrix[:, top].toarray(), columns=top)
    yield "One-hot of 200 columns, pandas", dense, {}, narrow
    yield "One-hot of 200 columns, sparse pandas", dense.astype(pd.SparseDtype(bool)), {}, narrow
    hot = pl.from_pandas(dense.rename(columns="item {}".format))
    yield (
        "One-hot of 200 columns, parquet",
        written(f"{named}-hot.parquet", hot.write_parquet),
        {},
        narrow,
    )
    yield (
        "One-hot of 200 columns, csv",
        written(f"{named}-hot.csv", hot.cast(pl.Int8).write_csv),
        {},
        narrow,
    )


def every_source(quick: bool, out: Path) -> None:
    print_row("Source", "Items in baskets", "Seconds to read", "Million a second", header=True)
    for name, source, options, frame in sources(50_000 if quick else 500_000):
        read = functools.partial(streamfim.info, source, memory="512MB", **options)
        seconds, found = min((time_call(read) for _ in range(2)), key=lambda run: run[0])
        held = found.items, round(found.lengths["mean"] * found.baskets)
        require_equal(held, (frame["product"].nunique(), len(frame)), name)
        print_row(name, f"{len(frame):,}", f"{seconds:.2f}", f"{len(frame) / seconds / 1e6:.2f}")


PARTS = {
    "shuffled": against_the_basket_file,
    "pandas": against_pandas,
    "lists": from_lists,
    "sources": every_source,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(parts: tuple[str, ...], quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in parts or PARTS:
            PARTS[part](quick, Path(folder, "result.parquet"))
            print()


if __name__ == "__main__":
    main()
