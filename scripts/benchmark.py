"""The main benchmark: the whole command, file to Parquet, beside the peers' calls on loaded lists.

python scripts/benchmark.py [--quick] [PART...]
"""

import json
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import click
import duckdb
from peers import all_peers, pyfim
from timing import (
    MAIN_INPUTS,
    PUBLIC_DATA,
    ROOT,
    STREAMFIM,
    generated,
    load_lists,
    measure,
    print_row,
    print_titles,
    require_equal,
    rows_and_sum,
    run_command,
    time_call,
    time_result,
)

import streamfim

# A shape, its baskets, and the minimum count, with a seed that nothing was tuned on.
OTHER_SEED = 7
OTHER_INPUTS = [
    ("Text labels", "words", 50_000, 10),
    ("Text labels", "words", 1_000_000, 100),
    ("Long baskets", "documents", 20_000, 800),
    ("Long baskets", "documents", 300_000, 12_000),
    ("A dense table", "table", 20_000, 4000),
    ("A dense table", "table", 1_000_000, 200_000),
]

READ_GROCERIES = """
import csv, sys
baskets = [[item.strip() for item in row if item] for row in csv.reader(open(sys.argv[1]))]
"""
# Each writes a line for each rule, and one more.
SMALL_SCRIPTS = {
    "mlxtend": """
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
encoder = TransactionEncoder()
frame = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
itemsets = fpgrowth(frame, min_support=0.001, use_colnames=True)
association_rules(itemsets, len(frame), min_threshold=0.5 - 1e-9).to_csv(sys.argv[2])
""",
    "rusket": """
import rusket
itemsets = rusket.fpgrowth(rusket.from_transactions(baskets), min_support=0.001, use_colnames=True)
rules = rusket.association_rules(itemsets, len(baskets), min_threshold=0.5 - 1e-9)
rules.to_csv(sys.argv[2])
""",
    "efficient-apriori": """
from efficient_apriori import apriori
rules = apriori(baskets, min_support=0.001, min_confidence=0.5, max_length=99)[1]
print("rule", *rules, sep="\\n", file=open(sys.argv[2], "w"))
""",
}

ONLY_IMPORTS = """
import sys
sys.modules["scipy"] = None  # The command hides it from numba too.
import numba, pyarrow.compute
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


def main_job(share: int, out: Path) -> None:
    print_titles("Input|Minimum count|Itemsets|streamfim|Peak|PyFIM|Ratio|At 256MB")
    for shape, baskets, least in scaled(MAIN_INPUTS, share):
        path = generated(shape, baskets)
        job = ("mine", path, "--min-count", least, "-o", out, "--memory")
        ours = run_command(*job, "512MB", repeats=5)
        answer = rows_and_sum(out)
        tight = run_command(*job, "256MB", repeats=1)
        require_equal(rows_and_sum(out), answer, f"{shape} at 256MB")
        seconds, theirs = pyfim("eclat", counting=True)(load_lists(path), least, "all")
        require_equal(answer, theirs, shape)
        print_row(
            *(f"{shape}, {baskets:,} baskets", f"{least:,}", f"{answer[0]:,}"),
            *(f"{ours.seconds:.2f} s", f"{ours.peak_mb:.0f} MB"),
            *(f"{seconds:.1f} s", f"{seconds / ours.seconds:.1f}"),
            f"{tight.seconds:.1f} s, {tight.peak_mb:.0f} MB",
        )


def threads(share: int, out: Path) -> None:
    """The machine's own limit is what it gains by running two one-thread commands at once."""
    print_titles("Input|One thread|Two|Ratio|Ratio after start-up|The machine's limit")

    def run(job: tuple, count: int, name: str = "a") -> tuple[float, float]:
        files = "-o", out.with_stem(name), "--profile", (profile := out.with_name(f"{name}.json"))
        seconds = measure(*STREAMFIM, *job, "--threads", count, *files).seconds
        return seconds, json.loads(profile.read_text())["seconds"]

    for shape, baskets, least in scaled([*MAIN_INPUTS, ("quest", 20_000_000, 10_000)], share):
        job = ("mine", generated(shape, baskets), "--min-count", least, "--memory", "512MB")
        run(job, 2)
        rounds = []
        for _ in range(3):
            with ThreadPoolExecutor(2) as pool:
                together = statistics.mean(each for each, _ in pool.map(partial(run, job, 1), "ab"))
            rounds.append((*run(job, 1), *run(job, 2), together))
        one, one_inside, two, two_inside, together = map(
            statistics.median, zip(*rounds, strict=True)
        )
        ratios = (
            f"{ratio:.2f}" for ratio in (one / two, one_inside / two_inside, 2 * one / together)
        )
        print_row(f"{shape}, {baskets:,} baskets", f"{one:.2f} s", f"{two:.2f} s", *ratios)


def other_shapes(share: int, out: Path) -> None:
    print_titles("Input|Itemsets|Command|Peak|Python, from lists|Fastest peer|Its call|Ratios")
    for name, shape, baskets, least in OTHER_INPUTS[:: 2 if share > 1 else 1]:
        path = generated(shape, baskets, OTHER_SEED)
        command = run_command("mine", path, "--min-count", least, "--memory", "512MB", "-o", out)
        lists = load_lists(path)
        ours, answer = time_result(partial(streamfim.mine, lists, min_count=least, memory="512MB"))
        require_equal(answer, rows_and_sum(out), name)
        times = {}
        for peer, call in all_peers("all").items():
            times[peer], theirs = call(lists, least, "all")
            require_equal(answer, theirs, f"{name} by {peer}")
        peer, seconds = min(times.items(), key=lambda each: each[1])
        print_row(
            *(f"{name}, {baskets:,}", f"{answer[0]:,}"),
            *(f"{command.seconds:.2f} s", f"{command.peak_mb:.0f} MB", f"{ours:.3f} s"),
            *(peer, f"{seconds:.2f} s", f"{seconds / command.seconds:.1f}, {seconds / ours:.1f}"),
        )


def other_jobs(share: int, out: Path) -> None:
    print_row("Job", "streamfim", "Beside", "Its time", "Ratio", header=True)

    def row(job: str, ours: float, peer: str, theirs: float) -> None:
        print_row(job, f"{ours:.2f} s", peer, f"{theirs:.2f} s", f"{theirs / ours:.1f}")

    def script(text: str, *arguments: Path) -> float:
        return sorted(measure(sys.executable, "-c", text, *arguments) for _ in range(3))[1].seconds

    shape, baskets, least = scaled(MAIN_INPUTS, share)[0]
    path, pairs = generated(shape, baskets), ("--min-length", 2, "--max-length", 2)
    ours = run_command("mine", path, "--min-count", least, *pairs, "--memory", "512MB", "-o", out)
    query = {"path": str(path), "least": least}
    seconds, theirs = time_call(lambda: duckdb.execute(DUCKDB_PAIRS, query).fetchone())
    require_equal(rows_and_sum(out), theirs, "pairs")
    row(f"Frequent pairs of {shape}", ours.seconds, "A DuckDB self-join", seconds)

    small, csv = PUBLIC_DATA / "wild/groceries.csv", out.with_suffix(".csv")
    small = small if small.exists() else ROOT / "fixtures/baskets.csv"
    job = ("rules", small, "--min-support", "0.1%", "-o", csv)
    ours, title = run_command(*job, repeats=5), f"{small.name} to rules at 0.1%"
    lines = len(csv.read_text().splitlines())
    for peer, text in SMALL_SCRIPTS.items():
        seconds = script(READ_GROCERIES + text, small, csv)
        require_equal(lines, len(csv.read_text().splitlines()), peer)
        row(title, ours.seconds, f"A script with {peer}", seconds)
    row(title, ours.seconds, "Only importing our libraries", script(ONLY_IMPORTS))
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(out.with_name("kernels"))):
        first = measure(*STREAMFIM, *job)
    print(
        f"\nIts first run, which compiles, takes {first.seconds:.0f} s and {first.peak_mb:.0f} MB."
    )


def scaled(inputs: list[tuple[str, int, int]], share: int) -> list[tuple[str, int, int]]:
    return [(shape, baskets // share, least // share) for shape, baskets, least in inputs]


PARTS = {"main": main_job, "threads": threads, "shapes": other_shapes, "others": other_jobs}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--quick", is_flag=True, help="Small inputs.")
def main(parts: tuple[str, ...], quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in parts or PARTS:
            PARTS[part](25 if quick else 1, Path(folder) / "out.parquet")
            print()


if __name__ == "__main__":
    main()
