"""Writing results, reading them back and handing them to Python, against Polars and pandas.

python scripts/benchmark_outputs.py [--quick]

The peers start from the same table in their own memory. Every file is flushed to the disk.
"""

import contextlib
import json
import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd
import plotly.graph_objects as go
import polars as pl
from timing import (
    DATA,
    compare,
    generated,
    measure,
    print_header,
    print_row,
    require_equal,
    rows_and_sum,
)

import streamfim

FORMATS = ("arrow", "parquet", "csv", "jsonl", "db", "txt")
REPORTED_ROWS = 5_000


def sets_in(frame: pl.DataFrame) -> list[str]:
    return [name for name in ("items", "antecedent", "consequent") if name in frame.columns]


def with_json_sets(frame: pl.DataFrame) -> pl.DataFrame:
    """The labels are digits, so the peer is spared their escaping."""
    sets = {name: '["' + pl.col(name).list.join('","') + '"]' for name in sets_in(frame)}
    return frame.with_columns(**sets)


def write_fimi(frame: pl.DataFrame, path: Path) -> None:
    sides = pl.concat_str(
        [pl.col(name).list.join(" ") for name in sets_in(frame)], separator=" -> "
    )
    frame.select(pl.format("{} ({})", sides, "count")).write_csv(path, include_header=False)


def write_database(frame: pl.DataFrame, path: Path) -> None:
    """The rows, and the same index by item."""
    name = "itemsets" if "items" in frame.columns else "rules"
    items = pl.concat(
        frame.with_row_index("row", 1).select(item=side, side=pl.lit(side), row="row")
        for side in sets_in(frame)
    ).explode("item")
    path.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        with_json_sets(frame).to_pandas().to_sql(name, database, index=False)
        items.to_pandas().to_sql(f"{name}_items", database, index=False)
        database.execute(f"CREATE INDEX by_item ON {name}_items (item, side, row)")


WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    "arrow": pl.DataFrame.write_ipc,
    "parquet": partial(pl.DataFrame.write_parquet, compression="snappy"),
    "csv": lambda frame, path: with_json_sets(frame).write_csv(path),
    "jsonl": pl.DataFrame.write_ndjson,
    "db": write_database,
    "txt": write_fimi,
}


def read_database(path: Path) -> pl.DataFrame:
    with contextlib.closing(sqlite3.connect(path)) as database:
        frame = pd.read_sql(f"SELECT * FROM {path.stem.removeprefix('their-')}", database)
    return with_lists(pl.from_pandas(frame))


def with_lists(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(sets_in(frame)).str.json_decode(pl.List(pl.String)))


def read_fimi(path: Path) -> pl.DataFrame:
    lines = pl.read_csv(path, has_header=False).to_series().str.split_exact(" (", 1).struct.unnest()
    items, counts = lines.get_columns()
    return pl.DataFrame({"items": items.str.split(" "), "count": counts.str.head(-1).cast(int)})


READERS: dict[str, Callable[[Path], pl.DataFrame]] = {
    "arrow": pl.read_ipc,
    "parquet": pl.read_parquet,
    "csv": lambda path: with_lists(pl.read_csv(path, infer_schema_length=10_000)),
    "jsonl": partial(pl.read_ndjson, infer_schema_length=10_000),
    "db": read_database,
    "txt": read_fimi,
}


def flushed(write: Callable[[Path], Any], path: Path) -> Path:
    write(path)
    with path.open("rb") as file:
        os.fsync(file.fileno())
    return path


def same_rows(*frames: Any) -> tuple[bool, bool]:
    ours, theirs = (pl.DataFrame(frame) for frame in frames)
    names = [*sets_in(ours), "count"]
    return ours.select(names).equals(theirs.select(names)), True


def same_files(ours: Path, theirs: Path) -> tuple[Any, Any]:
    if ours.suffix == ".txt":
        return ours.read_bytes() == theirs.read_bytes(), True
    return same_rows(*map(READERS[ours.suffix[1:]], (ours, theirs)))


def files(result: Any, kind: str, folder: Path) -> None:
    frame = pl.DataFrame(result).rechunk()
    for suffix in FORMATS:
        ours, theirs = folder / f"{kind}.{suffix}", folder / f"their-{kind}.{suffix}"
        peer = "pandas" if suffix == "db" else "Polars"
        write = partial(flushed, result.write, ours)
        baseline = partial(flushed, partial(WRITERS[suffix], frame), theirs)
        compare(f"Write `.{suffix}`", write, peer, baseline, same_files)
        if (kind, suffix) != ("rules", "txt"):
            load, baseline = partial(streamfim.load, ours), partial(READERS[suffix], ours)
            compare(f"Load `.{suffix}`", load, peer, baseline, same_rows)
        theirs.unlink()


def in_python(result: Any, column: str, folder: Path) -> None:
    frame, ours, theirs = pl.DataFrame(result), folder / "ours.arrow", folder / "theirs.arrow"

    def ranked(limit: int | None) -> pl.DataFrame:
        rows = frame.lazy().sort(column, descending=True, maintain_order=True)
        return (rows.head(limit) if limit else rows).collect()

    for limit in (None, 10):
        compare(
            f"`sort='{column}', limit={limit}`, to `.arrow`",
            partial(flushed, partial(result.write, sort=column, limit=limit), ours),
            "Polars",
            partial(flushed, lambda path, limit=limit: ranked(limit).write_ipc(path), theirs),
            same_files,
        )
    compare(
        "`to_pandas()`",
        result.to_pandas,
        "Polars",
        frame.to_pandas,
        lambda *frames: (each["count"].sum() for each in frames),
    )
    compare(
        "Iterate",
        lambda: sum(row[2] for row in result),
        "Polars",
        lambda: sum(row[2] for row in frame.iter_rows()),
        lambda *totals: totals,
    )

    def write_page(path: Path) -> None:
        rows = ranked(REPORTED_ROWS).to_pandas()
        chart = go.Figure(go.Scatter(x=rows["support"], y=rows[column], mode="markers"))
        path.write_text(chart.to_html() + rows.to_html())

    def shown_rows(ours: Path, theirs: Path) -> tuple[int, int]:
        data = json.loads(ours.read_text().split("const DATA = ")[1].split(";\n")[0])
        return len(data["columns"][0]["values"]), theirs.read_text().count("<tr>\n      <th>")

    report = partial(flushed, result.write, folder / "ours.html")
    baseline = partial(flushed, write_page, folder / "theirs.html")
    compare("The report", report, "Polars, plotly and pandas", baseline, shown_rows)


def commands(baskets: Path, least: int, folder: Path) -> None:
    """Each command that reads a result, from each format. Arrow's time is the baseline."""
    closed = streamfim.mine(baskets, min_count=least, kind="closed")
    for suffix in FORMATS:
        closed.write(folder / f"closed.{suffix}")
    out, basket = folder / "out.parquet", next(iter(closed.rules())).antecedent
    changes = ["--min-count", least + 1, "--limit", 1, "--changes", out]
    jobs: dict[str, tuple[str, Callable[[Path], list]]] = {
        "recommend": ("rules", lambda file: ["recommend", file, *basket, "-o", out]),
        "count --itemsets": (
            "itemsets",
            lambda file: ["count", baskets, "--itemsets", file, "-o", out],
        ),
        "expand": ("closed", lambda file: ["expand", file, "-o", out]),
        "mine --against": ("itemsets", lambda file: ["mine", baskets, "--against", file, *changes]),
    }
    print("\nSeconds for the whole command, by the format of the result that it reads\n")
    print_row("Command", *(f"`.{suffix}`" for suffix in FORMATS), header=True)
    for name, (kind, arguments) in jobs.items():
        takes_text = name in ("count --itemsets", "expand")
        paths = [folder / f"{kind}.{suffix}" for suffix in FORMATS[: None if takes_text else -1]]
        run = partial(measure, sys.executable, "-m", "streamfim")
        run(*arguments(paths[0]))  # It may compile.
        answer, seconds = rows_and_sum(out), []
        for path in paths:
            seconds.append(f"{run(*arguments(path)).seconds:.2f}")
            require_equal(rows_and_sum(out), answer, f"{name} from {path.name}")
        print_row(f"`{name}`", *seconds, *[""] * (len(FORMATS) - len(paths)))


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use only the small result.")
def main(quick: bool) -> None:
    baskets = generated("quest", 100_000, part=1)
    with tempfile.TemporaryDirectory(dir=DATA) as name:
        folder = Path(name)
        for least in [400] if quick else [400, 10]:
            itemsets = streamfim.mine(baskets, min_count=least)
            results = [(itemsets, "itemsets", "length"), (itemsets.rules(), "rules", "lift")]
            for result, kind, column in results:
                print_header(f"{len(result):,} {kind}, from Python")
                files(result, kind, folder)
                in_python(result, column, folder)
        commands(baskets, least, folder)


if __name__ == "__main__":
    main()
