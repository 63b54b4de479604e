"""Time every algorithm, kind, `count` and `expand`, beside PyFIM and rusket where they compete.

python scripts/benchmark_algorithms.py [--quick] [--baskets 5000000] [PART...]
"""

import gzip
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import fim
import pyarrow.compute as pc
import rusket
from timing import (
    MAIN_INPUTS,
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
from streamfim.query.itemsets import KINDS_OF

TARGETS = {"all": "s", "closed": "c", "maximal": "m"}
# Each has from 100,000 to two million rows.
CALLS = [
    ("chess.dat", 1600, "all"),
    ("mushroom.dat", 813, "all"),
    ("connect.dat.gz", 54_046, "all"),
    ("retail.dat", 5, "all"),
    ("T10I4D100K.dat", 10, "all"),
    ("chess.dat", 1600, "closed"),
    ("mushroom.dat", 20, "closed"),
    ("connect.dat.gz", 33_779, "closed"),
    ("retail.dat", 5, "closed"),
    ("T10I4D100K.dat", 10, "closed"),
    ("chess.dat", 959, "maximal"),
    ("retail.dat", 5, "maximal"),
    ("T10I4D100K.dat", 10, "maximal"),
]
QUICK = [("chess.dat", 2557), ("T10I4D100K.dat", 500)]
DENSE_AND_SPARSE = [("chess.dat", 1918), ("T10I4D100K.dat", 100)]
# Our kind and algorithm, and the peer: the faster on sparse baskets, or the one of the same name.
LARGE_JOBS = [
    ("closed", "auto", fim.eclat),
    ("maximal", "auto", fim.eclat),
    ("all", "fpgrowth", fim.fpgrowth),
    ("all", "apriori", fim.apriori),
]

Answer = tuple[int, int]


def public_lists(name: str) -> list[list[int]]:
    path = PUBLIC_DATA / "fimi" / name
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return [list(map(int, line.split())) for line in file]


def timed(call: Callable, repeats: int) -> tuple[float, Answer]:
    """The time of a call that gives a result, to its Arrow table, and its rows and their sum."""
    seconds, table = time_call(lambda: call().to_arrow(), repeats)
    return seconds, (len(table), pc.sum(table["count"]).as_py())


def by_pyfim(miner: Callable, lists: list, min_count: int, kind: str) -> tuple[float, Answer]:
    seconds, rows = time_call(partial(miner, lists, target=TARGETS[kind], supp=-min_count))
    # PyFIM leaves out the one row that is in every basket.
    universal = any(all(item in basket for basket in lists) for item in lists[0])
    return seconds, (len(rows) + universal, sum(row[1] for row in rows) + universal * len(lists))


def by_rusket(miner: Callable, lists: list, min_count: int) -> tuple[float, Answer]:
    # Half a basket lower, as it loses the itemsets that are exactly on its threshold.
    support = (min_count - 0.5) / len(lists)
    seconds, frame = time_call(lambda: miner(rusket.from_transactions(lists), min_support=support))
    return seconds, (len(frame), int((frame["support"] * len(lists)).round().sum()))


def python_calls(quick: bool) -> None:
    print("A warm `mine(lists).to_arrow()`, against the fastest call of PyFIM and rusket\n")
    titles = "Input|Count|Kind|Rows|streamfim, s|Fastest peer|Peer, s|Ratio"
    print_row(*titles.split("|"), header=True)
    for name, min_count, kind in CALLS[1::5] if quick else CALLS:
        lists = public_lists(name)
        call = partial(streamfim.mine, lists, min_count=min_count, kind=kind)
        timed(call, 1)
        ours, answer = timed(call, 3)
        peers = {
            f"PyFIM {miner.__name__}": by_pyfim(miner, lists, min_count, kind)
            for miner in (fim.eclat, fim.fpgrowth)
        }
        if kind == "all":  # rusket's Eclat is left out, as some of these take it minutes.
            peers["rusket fpgrowth"] = by_rusket(rusket.fpgrowth, lists, min_count)
        for peer, (_, theirs) in peers.items():
            require_equal(answer, theirs, f"{name} by {peer}")
        peer, (seconds, _) = min(peers.items(), key=lambda each: each[1][0])
        figures = f"{ours:.3f}", peer, f"{seconds:.3f}", f"{seconds / ours:.1f}"
        print_row(name, f"{min_count:,}", kind, f"{answer[0]:,}", *figures)


def every_algorithm(quick: bool) -> None:
    inputs = QUICK if quick else DENSE_AND_SPARSE
    print("Seconds for a warm call on a file, to its Arrow table, within 512 MB\n")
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
            seconds, answer = timed(call, 1)
            answers.append(answer)
            require_equal(answer, answers[0], f"{path.name} by {name}")
            yield (kind, name), seconds


def large_inputs(baskets: int) -> None:
    print(
        f"The whole command on {baskets:,} baskets within 512 MB, against PyFIM's call on lists\n"
    )
    titles = "Input|Count|Kind|Algorithm|Rows|streamfim, s|Peak, MB|PyFIM|PyFIM, s|Ratio"
    print_row(*titles.split("|"), header=True)
    for shape, full_size, full_count in MAIN_INPUTS[:2]:
        path, min_count = generated(shape, baskets), full_count * baskets // full_size
        lists = load_lists(path)
        for kind, algorithm, miner in LARGE_JOBS:
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder) / "itemsets.parquet"
                query = "--min-count", min_count, "--kind", kind, "--algorithm", algorithm
                ours = run_command(
                    "mine", path, *query, "--memory", "512MB", "-o", output, repeats=1
                )
                answer = rows_and_sum(output)
            seconds, theirs = by_pyfim(miner, lists, min_count, kind)
            require_equal(answer, theirs, f"{shape}, {kind}, by {algorithm}")
            figures = f"{answer[0]:,}", f"{ours.seconds:.2f}", f"{ours.peak_mb:.0f}"
            peer = miner.__name__, f"{seconds:.2f}", f"{seconds / ours.seconds:.1f}"
            print_row(shape, f"{min_count:,}", kind, algorithm, *figures, *peer)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["calls", "algorithms", "large"]))
@click.option("--baskets", default=2_000_000, show_default=True, help="Of the large inputs.")
@click.option("--quick", is_flag=True, help="Small inputs.")
def main(parts: tuple[str, ...], baskets: int, quick: bool) -> None:
    tables = {
        "calls": partial(python_calls, quick),
        "algorithms": partial(every_algorithm, quick),
        "large": partial(large_inputs, 100_000 if quick else baskets),
    }
    for part in parts or tables:
        tables[part]()
        print()


if __name__ == "__main__":
    main()
