"""Rules against mlxtend and PyFIM, and recommendations against a DuckDB join.

python scripts/benchmark_rules.py [--quick]
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import duckdb
import fim
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from mlxtend.frequent_patterns import association_rules
from timing import PUBLIC_DATA, generated, load_lists, print_row, require_equal, time_call

import streamfim

# No rule sits exactly on it, which is where the peers' rounding would lose some.
CONFIDENCE = 0.5000001
MLXTEND_MEASURES = [
    "antecedent_support",
    "consequent_support",
    "representativity",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]

# The fastest of the joins that were tried: each rule meets only the baskets with its rarest item.
RECOMMEND = """
WITH purchases AS (SELECT basket, items, unnest(items) AS item FROM baskets),
popularity AS (SELECT item, count(*) AS baskets FROM purchases GROUP BY item),
ranked AS (SELECT *, row_number() OVER (ORDER BY confidence DESC, rowid) AS place FROM rules),
rarest AS (
    SELECT place, antecedent, consequent, arg_min(item, baskets) AS item
    FROM (SELECT *, unnest(antecedent) AS item FROM ranked) JOIN popularity USING (item)
    GROUP BY ALL
),
offers AS (
    SELECT basket, items, place, unnest(consequent) AS item
    FROM purchases JOIN rarest USING (item) WHERE list_has_all(items, antecedent)
),
best AS (
    SELECT basket, item, min(place) AS place FROM offers
    WHERE NOT list_contains(items, item) GROUP BY ALL
)
SELECT basket, item, ranked.* EXCLUDE (place) FROM best JOIN ranked USING (place)
ORDER BY basket, place, item
"""


def compare(job: str, peer: str, ours: Callable, theirs: Callable, same: Callable) -> None:
    """Print both times for one job. `same` gives the two answers in a form that must be equal."""
    ours()
    our_seconds, our_answer = time_call(ours, repeats=3)
    their_seconds, their_answer = time_call(theirs)
    require_equal(*same(our_answer, their_answer), job)
    times = f"{our_seconds:.2f} s", peer, f"{their_seconds:.2f} s"
    print_row(job, f"{len(our_answer):,}", *times, f"{their_seconds / our_seconds:.1f}")


def sums(rules: pa.Table) -> tuple[int, ...]:
    """The rows, and the sums of their counts."""
    return len(rules), *(pc.sum(rules[name]).as_py() for name in ("count", "antecedent_count"))


def from_itemsets(name: str, path: Path, min_count: int) -> None:
    itemsets = streamfim.mine(path, min_count=min_count)
    frame = pd.DataFrame({"support": s.support, "itemsets": frozenset(s.items)} for s in itemsets)

    def same(ours: pa.Table, theirs: pd.DataFrame) -> tuple[Any, Any]:
        counts = (theirs[["support", "antecedent support"]] * itemsets.baskets).round()
        return sums(ours), (len(theirs), *counts.sum())

    compare(
        f"Rules from {len(itemsets):,} itemsets of {name}",
        "mlxtend",
        lambda: itemsets.rules(min_confidence=CONFIDENCE, measure=MLXTEND_MEASURES).to_arrow(),
        lambda: association_rules(frame, itemsets.baskets, min_threshold=CONFIDENCE),
        same,
    )


def from_baskets(name: str, path: Path, min_count: int) -> None:
    baskets = load_lists(path)
    query = {"min_count": min_count, "min_confidence": CONFIDENCE, "max_consequent_length": 1}
    compare(
        f"One-item consequents from {name} as lists, count {min_count:,}",
        "PyFIM",
        lambda: streamfim.rules(baskets, **query).to_arrow(),
        lambda: fim.arules(baskets, -min_count, 100 * CONFIDENCE, zmin=2, report="ab", mode="o"),
        lambda ours, theirs: (
            sums(ours),
            (len(theirs), *(sum(rule[place] for rule in theirs) for place in (2, 3))),
        ),
    )


def recommending(shape: str, basket_count: int, rule_count: int) -> None:
    mined = streamfim.mine(load_lists(generated(shape, 100_000, part=1)), min_count=10)
    mined.rules(top=rule_count).write(path := generated(shape, basket_count).with_suffix(".arrow"))
    lists = pa.array(load_lists(generated(shape, basket_count)))
    baskets = pa.table({"basket": range(1, len(lists) + 1), "items": lists})
    database = duckdb.connect()
    database.from_arrow(baskets).create("baskets")
    database.from_arrow(rules := streamfim.load(path).to_arrow()).create("rules")
    compare(
        f"Recommendations for {basket_count:,} {shape} baskets from {len(rules):,} rules",
        "DuckDB",
        lambda: streamfim.recommend(path, baskets=baskets.select(["items"])).to_arrow(),
        lambda: database.sql(RECOMMEND).to_arrow_table(),
        lambda ours, theirs: (ours.equals(theirs.cast(ours.schema)), True),
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(quick: bool) -> None:
    print_row("Job", "Rows", "streamfim", "Peer", "Its time", "Ratio", header=True)
    small, large = generated("quest", 100_000, part=1), generated("zipf", 1_000_000)
    chess, retail = PUBLIC_DATA / "fimi/chess.dat", PUBLIC_DATA / "fimi/retail.dat"
    from_itemsets("100,000 quest baskets", small, 200 if quick else 25)
    if chess.exists():
        from_itemsets("chess", chess, 2800 if quick else 2490)
        from_baskets("chess", chess, 2557 if quick else 1918)
        from_baskets("retail", retail, 89 if quick else 9)
    from_baskets("100,000 quest baskets", small, 25)
    if not quick:
        from_baskets("1,000,000 zipf baskets", large, 100)
    recommending("quest", *((100_000, 10_000) if quick else (1_000_000, 100_000)))


if __name__ == "__main__":
    main()
