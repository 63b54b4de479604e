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
import pyarrow.parquet as pq
from mlxtend.frequent_patterns import association_rules
from timing import DATA, PUBLIC_DATA, generated, load_lists, print_row, require_equal, time_call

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

# The fastest join that was tried: a rule meets only the baskets with its two rarest items, and its
# other items are tested one by one, which DuckDB does faster than `list_has_all`.
RECOMMEND = """
WITH popularity AS (
    SELECT item, count(*) AS baskets FROM (SELECT unnest(items) AS item FROM baskets) GROUP BY item
),
ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY confidence DESC, rowid) AS place FROM rules
),
keyed AS MATERIALIZED (
    SELECT place, consequent, list(item ORDER BY coalesce(baskets, 0), item) AS side,
        side[1] AS first, coalesce(side[2], side[1]) AS second {others}
    FROM (SELECT place, consequent, unnest(antecedent) AS item FROM ranked)
    LEFT JOIN popularity USING (item) GROUP BY place, consequent
),
pairs AS (
    SELECT *, unnest(items) AS second FROM (SELECT *, unnest(items) AS first FROM baskets)
),
offers AS (
    SELECT basket, items, place, unnest(consequent) AS item
    FROM pairs JOIN keyed USING (first, second) WHERE true {tests}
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
    path = DATA / f"{shape}-rules.parquet"
    mined.rules(top=rule_count).write(path, limit=rule_count)
    lists = pa.array(load_lists(generated(shape, basket_count)))
    database, rules = duckdb.connect(), pq.read_table(path)
    database.from_arrow(rules).create("rules")
    numbered = pa.table({"basket": range(1, len(lists) + 1), "items": lists})
    database.from_arrow(numbered).create("baskets")
    places = range(3, pc.max(pc.list_value_length(rules["antecedent"])).as_py() + 1)
    query = RECOMMEND.format(
        others="".join(f", side[{n}] AS item{n}" for n in places),
        tests="".join(f" AND (item{n} IS NULL OR list_contains(items, item{n}))" for n in places),
    )
    # DuckDB starts from its own tables. streamfim also reads both files and builds its index.
    compare(
        f"Recommendations for {basket_count:,} {shape} baskets from {len(rules):,} rules",
        "DuckDB",
        lambda: streamfim.recommend(path, baskets=generated(shape, basket_count)).to_arrow(),
        lambda: database.sql(query).to_arrow_table(),
        lambda ours, theirs: (ours.equals(theirs.cast(ours.schema)), True),
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(quick: bool) -> None:
    print_row("Job", "Rows", "streamfim", "Peer", "Its time", "Ratio", header=True)
    small = generated("quest", 100_000, part=1)
    chess, retail = PUBLIC_DATA / "fimi/chess.dat", PUBLIC_DATA / "fimi/retail.dat"
    from_itemsets("100,000 quest baskets", small, 200 if quick else 10)
    if chess.exists():
        from_itemsets("chess", chess, 2800 if quick else 2490)
        from_baskets("chess", chess, 2557 if quick else 1918)
        from_baskets("retail", retail, 89 if quick else 9)
    from_baskets("100,000 quest baskets", small, 25)
    if not quick:
        from_baskets("1,000,000 zipf baskets", generated("zipf", 1_000_000), 100)
    for shape in ("quest", "zipf"):
        recommending(shape, *((20_000, 10_000) if quick else (1_000_000, 100_000)))


if __name__ == "__main__":
    main()
