"""The main benchmark: the whole command, file to Parquet, beside PyFIM's call on loaded baskets.

python scripts/benchmark.py [--quick]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import duckdb
import fim
from timing import (
    MAIN_INPUTS,
    PUBLIC_DATA,
    ROOT,
    generated,
    load_lists,
    measure,
    print_row,
    require_equal,
    rows_and_sum,
    run_command,
    time_call,
)

import streamfim

MLXTEND_SCRIPT = """
import csv, sys
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
baskets = [[item.strip() for item in row if item] for row in csv.reader(open(sys.argv[1]))]
encoder = TransactionEncoder()
frame = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
itemsets = fpgrowth(frame, min_support=0.001, use_colnames=True)
association_rules(itemsets, len(frame), min_threshold=0.5 - 1e-9).to_csv(sys.argv[2])
"""

DUCKDB_PAIRS = """
WITH baskets AS (SELECT row_number() OVER () AS id, string_split(line, ' ')::INT[] AS items
                 FROM read_csv($path, header = false, columns = {'line': 'VARCHAR'})),
     rows AS (SELECT id, unnest(items) AS item FROM baskets),
     kept AS (SELECT * FROM rows SEMI JOIN
              (SELECT item FROM rows GROUP BY item HAVING count(*) >= $least) USING (item))
SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM kept a JOIN kept b USING (id)
                              WHERE a.item < b.item GROUP BY a.item, b.item HAVING n >= $least)
"""


def against_pyfim(inputs: list[tuple[Path, str, int]], out: Path) -> None:
    columns = ["Input", "Minimum count", "Itemsets", "streamfim", "Peak", "PyFIM", "Ratio"]
    print_row(*columns, "One thread", "At 256MB", header=True)
    for path, name, least in inputs:
        job = ("mine", path, "--min-count", least, "-o", out, "--memory")
        ours = run_command(*job, "512MB", repeats=5)
        answer = rows_and_sum(out)
        single = run_command(*job, "512MB", "--threads", 1)
        tight = run_command(*job, "256MB", repeats=1)
        require_equal(rows_and_sum(out), answer, f"{name} at 256MB")
        seconds, spectrum = time_call(partial(fim.eclat, load_lists(path), supp=-least, report="#"))
        theirs = sum(spectrum.values()), sum(count * n for (_, count), n in spectrum.items())
        require_equal(answer, theirs, name)
        print_row(
            name,
            f"{least:,}",
            f"{answer[0]:,}",
            f"{ours.seconds:.2f} s",
            f"{ours.peak_mb:.0f} MB",
            f"{seconds:.1f} s",
            f"{seconds / ours.seconds:.1f}",
            f"{single.seconds:.2f} s ({single.seconds / ours.seconds:.2f} times)",
            f"{tight.seconds:.1f} s, {tight.peak_mb:.0f} MB",
        )


def against_others(path: Path, least: int, out: Path) -> None:
    print_row("Job", "streamfim", "Peer", "Its time", "Ratio", header=True)

    def row(job: str, ours: float, peer: str, theirs: float) -> None:
        print_row(job, f"{ours:.2f} s", peer, f"{theirs:.2f} s", f"{theirs / ours:.1f}")

    pairs = ("--min-length", 2, "--max-length", 2, "--memory", "512MB")
    ours = run_command("mine", path, "--min-count", least, *pairs, "-o", out)
    query = {"path": str(path), "least": least}
    seconds, theirs = time_call(lambda: duckdb.execute(DUCKDB_PAIRS, query).fetchone())
    require_equal(rows_and_sum(out), theirs, "pairs")
    row("Frequent pairs of the first input", ours.seconds, "DuckDB self-join", seconds)

    small, csv = PUBLIC_DATA / "wild/groceries.csv", out.with_suffix(".csv")
    small = small if small.exists() else ROOT / "fixtures/baskets.csv"
    ours = run_command("rules", small, "--min-support", "0.1%", "-o", csv, repeats=5)
    rules = len(csv.read_text().splitlines())
    script = [measure(sys.executable, "-c", MLXTEND_SCRIPT, small, csv) for _ in range(3)]
    require_equal(rules, len(csv.read_text().splitlines()), small.name)
    row(f"{small.name} to rules at 0.1%", ours.seconds, "mlxtend script", sorted(script)[1].seconds)


def outputs(path: Path, least: int, out: Path) -> None:
    """Only the writing, from Python."""
    found = streamfim.mine(path, min_count=least, memory="512MB")
    print_row(f"{len(found):,} itemsets to", "Seconds", "Million rows a second", "MB", header=True)
    for suffix in (".parquet", ".arrow", ".csv", ".jsonl", ".txt", ".db"):
        target = out.with_suffix(suffix)
        found.write(target, limit=10)
        seconds, _ = time_call(partial(found.write, target))
        rate, size = len(found) / seconds / 1e6, target.stat().st_size / 2**20
        print_row(f"`{suffix}`", f"{seconds:.2f}", f"{rate:.1f}", f"{size:.0f}")


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="A twenty-fifth of the baskets.")
def main(quick: bool) -> None:
    share = 25 if quick else 1
    inputs = [
        (generated(shape, size // share), f"{shape}, {size // share:,} baskets", least // share)
        for shape, size, least in MAIN_INPUTS
    ]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.parquet"
        against_pyfim(inputs, out)
        print()
        against_others(inputs[0][0], inputs[0][2], out)
        print()
        outputs(inputs[0][0], 20 if quick else 70, out)


if __name__ == "__main__":
    main()
