"""Time every algorithm, kind, `count` and `expand`, beside PyFIM and rusket where they compete.

python scripts/benchmark_algorithms.py [--quick] [PART...]
"""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import duckdb
from peers import all_peers, pyfim
from timing import (
    PUBLIC_DATA,
    generated,
    load_lists,
    print_row,
    print_titles,
    require_equal,
    rows_and_sum,
    run_command,
    time_call,
    time_result,
)

import streamfim
from streamfim.query.itemsets import KINDS_OF

# The minimum count of each kind, for 100,000 to two million rows.
CALLS = {
    "chess.dat": {"all": 1600, "closed": 1600, "maximal": 959},
    "mushroom.dat": {"all": 813, "closed": 20},
    "connect.dat.gz": {"all": 54_046, "closed": 33_779, "maximal": 6756},
    "retail.dat": {"all": 5, "closed": 5, "maximal": 5},
    "T10I4D100K.dat": {"all": 10, "closed": 10, "maximal": 10},
}
QUICK = [("chess.dat", 2557), ("T10I4D100K.dat", 500)]
DENSE_AND_SPARSE = [("chess.dat", 1918), ("T10I4D100K.dat", 100)]
# A shape, its baskets, the minimum count, and PyFIM's faster miner on it.
LARGE_INPUTS = [("quest", 2_000_000, 1000, "eclat"), ("table", 500_000, 100_000, "fpgrowth")]
LARGE_SEED = 7
LARGE_JOBS = [
    ("closed", "auto"),
    ("closed", "divide"),
    ("maximal", "auto"),
    ("all", "fpgrowth"),
    ("all", "eclat"),
    ("all", "apriori"),
]

# Each itemset is looked for in the baskets of its rarest item.
DUCKDB_COUNT = """
WITH baskets AS (SELECT string_split(line, ' ') AS items
                 FROM read_csv($path, header = false, columns = {'line': 'VARCHAR'})),
     rows AS (SELECT unnest(items) AS item, items FROM baskets),
     counts AS (SELECT item, count(*) AS n FROM rows GROUP BY item),
     asked AS (SELECT items, arg_min(item, n) AS item
               FROM (SELECT items, unnest(items) AS item FROM read_parquet($itemsets))
               JOIN counts USING (item) GROUP BY items)
SELECT count(DISTINCT asked.items), count(*) FROM asked JOIN rows USING (item)
WHERE list_has_all(rows.items, asked.items)
"""


def python_calls(quick: bool, folder: Path) -> None:
    """A warm `mine(lists).to_arrow()` and the peers' calls take turns, three times."""
    print_titles("Input|Count|Kind|Rows|streamfim|Fastest peer|Its call|Ratio")
    for name in ["mushroom.dat"] if quick else CALLS:
        lists = load_lists(PUBLIC_DATA / "fimi" / name)
        for kind, least in CALLS[name].items():
            ours, times = [], {peer: [] for peer in all_peers(kind)}
            for _ in range(3):
                seconds, answer = time_result(
                    partial(streamfim.mine, lists, min_count=least, kind=kind)
                )
                ours.append(seconds)
                for peer in list(times):
                    seconds, theirs = all_peers(kind)[peer](lists, least, kind)
                    require_equal(answer, theirs, f"{name} by {peer}")
                    times[peer].append(seconds)
                fastest = min(map(min, times.values()))
                times = {peer: each for peer, each in times.items() if min(each) < 2 * fastest}
            seconds, peer = min((statistics.median(each), peer) for peer, each in times.items())
            own = statistics.median(ours)
            figures = f"{own:.3f} s", peer, f"{seconds:.3f} s", f"{seconds / own:.1f}"
            print_row(name, f"{least:,}", kind, f"{answer[0]:,}", *figures)


def every_algorithm(quick: bool, folder: Path) -> None:
    inputs = QUICK if quick else DENSE_AND_SPARSE
    print_row("Kind", "By", *(f"{name} at {count:,}" for name, count in inputs), header=True)
    for name, count in QUICK:  # Which loads or compiles every kernel.
        dict(timed_ways(PUBLIC_DATA / "fimi" / name, count))
    columns = [dict(timed_ways(PUBLIC_DATA / "fimi" / name, count)) for name, count in inputs]
    for way in columns[0]:
        print_row(*way, *(f"{column[way]:.3f}" for column in columns))


def timed_ways(path: Path, min_count: int) -> Iterator[tuple[tuple[str, str], float]]:
    """Yield each kind with each way to get it, and the time that takes."""
    mine = partial(streamfim.mine, path, memory="512MB")
    for kind in KINDS_OF["auto"]:
        query = partial(mine, min_count=min_count, kind=kind)
        ways = {name: partial(query, algorithm=name) for name in KINDS_OF if kind in KINDS_OF[name]}
        if kind == "all":
            found = query()
            ways["apriori, hash tree"] = partial(ways["apriori"], candidate_counter="hash-tree")
            ways["`--top`, as many"] = partial(mine, top=len(found))
            ways["`expand`, from closed"] = query(kind="closed").expand
            ways["`count`, given them"] = partial(streamfim.count, path, found, memory="512MB")
            ways["`count --closure`"] = partial(ways["`count`, given them"], closure=True)
        answers = []
        for name, call in ways.items():
            seconds, answer = time_result(call, repeats=1, warm_up=False)
            answers.append(answer)
            require_equal(answer, answers[0], f"{path.name} by {name}")
            yield (kind, name), seconds


def large_inputs(quick: bool, folder: Path) -> None:
    """The whole command within 512MB, against PyFIM's miner of the same name or its faster one."""
    print_titles("Input|Job|Rows|streamfim|Peak|Beside|Its time|Ratio")
    for shape, baskets, least, faster in LARGE_INPUTS:
        share = 20 if quick else 1
        path = generated(shape, baskets // share, LARGE_SEED)
        for job, *figures in large_jobs(path, least // share, faster, folder):
            print_row(f"{shape}, {baskets // share:,}", job, *figures)


def large_jobs(path: Path, least: int, faster: str, folder: Path) -> Iterator[tuple]:
    lists, peers, output = load_lists(path), {}, folder / "found.parquet"

    def row(job: str, arguments: tuple, peer: str, theirs: tuple) -> tuple:
        ours = run_command(*arguments, "--memory", "512MB", "-o", output, repeats=1)
        require_equal(answer := rows_and_sum(output), theirs[1], f"{job} on {path.name}")
        figures = f"{answer[0]:,}", f"{ours.seconds:.2f} s", f"{ours.peak_mb:.0f} MB"
        return job, *figures, peer, f"{theirs[0]:.2f} s", f"{theirs[0] / ours.seconds:.1f}"

    for kind, algorithm in LARGE_JOBS:
        miner = algorithm if algorithm in ("fpgrowth", "eclat") else faster
        if (kind, miner) not in peers:
            peers[kind, miner] = pyfim(miner, counting=True)(lists, least, kind)
        query = "--min-count", least, "--kind", kind, "--algorithm", algorithm
        yield row(
            f"{kind}, {algorithm}", ("mine", path, *query), f"PyFIM {miner}", peers[kind, miner]
        )
        if kind == "closed":
            output.rename(folder / "closed.parquet")
    everything = f"PyFIM {faster}, mining", peers["all", faster]
    yield row("`--top`, as many", ("mine", path, "--top", peers["all", faster][1][0]), *everything)
    yield row("`expand`", ("expand", folder / "closed.parquet"), *everything)
    streamfim.load(output).write(asked := folder / "asked.parquet", limit=200)
    query = {"path": str(path), "itemsets": str(asked)}
    joined = time_call(lambda: duckdb.execute(DUCKDB_COUNT, query).fetchone())
    yield row("`count`", ("count", path, "--itemsets", asked), "A DuckDB join", joined)


PARTS = {"calls": python_calls, "algorithms": every_algorithm, "large": large_inputs}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--quick", is_flag=True, help="Small inputs.")
def main(parts: tuple[str, ...], quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in parts or PARTS:
            PARTS[part](quick, Path(folder))
            print()


if __name__ == "__main__":
    main()
