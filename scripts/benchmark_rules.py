"""Rules and recommendations, against rusket, mlxtend, PyFIM and a DuckDB join.

python scripts/benchmark_rules.py [--quick]

Where no peer has an option, the baseline is rusket's rules and the few lines that apply it. For
closed and maximal itemsets it is given the counts of all the frequent ones, which streamfim has to
find in the baskets.
"""

import itertools
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import duckdb
import fim
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import rusket
from mlxtend.frequent_patterns import association_rules
from scipy.stats import hypergeom
from timing import (
    DATA,
    PUBLIC_DATA,
    compare,
    generated,
    load_lists,
    measure,
    print_header,
    rows_and_sum,
)

import streamfim

# No rule sits exactly on it, which is where the peers' rounding would lose some.
CONFIDENCE = 0.5000001
P_VALUE = 1e-6
PEERS_MEASURES = [
    "antecedent_support",
    "consequent_support",
    "representativity",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]

PYFIM_SCRIPT = """
import sys, fim, pandas
baskets = [line.split() for line in open(sys.argv[1])]
rules = fim.arules(baskets, -int(sys.argv[2]), float(sys.argv[3]), zmin=2, report="abcl", mode="o")
columns = ["consequent", "antecedent", "count", "antecedent_count", "confidence", "lift"]
pandas.DataFrame(rules, columns=columns).to_parquet(sys.argv[4])
"""
POLARS_SCRIPT = """
import sys, polars as pl
basket = sys.argv[3:]
rules = pl.read_parquet(sys.argv[1])
rules = rules.filter(pl.col("antecedent").list.set_difference(basket).list.len() == 0)
offers = rules.with_columns(item="consequent").explode("item").filter(~pl.col("item").is_in(basket))
offers = offers.sort("confidence", descending=True, maintain_order=True)
offers.unique("item", keep="first", maintain_order=True).write_parquet(sys.argv[2])
"""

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


def sums(rules: pa.Table) -> tuple[int, ...]:
    """The rows, and the sums of their counts."""
    return len(rules), *(pc.sum(rules[name]).as_py() for name in ("count", "antecedent_count"))


def significant(rules: pd.DataFrame, baskets: int) -> pd.DataFrame:
    supports = rules[["support", "antecedent support", "consequent support"]]
    both, antecedent, consequent = (supports * baskets).round().to_numpy().T
    return rules[hypergeom.sf(both - 1, baskets, antecedent, consequent) <= P_VALUE]


def most_confident(rules: pd.DataFrame, baskets: int) -> pd.DataFrame:
    itemsets = (rules["antecedents"] + rules["consequents"]).map(frozenset)
    return rules.loc[rules.groupby(itemsets, sort=False)["confidence"].idxmax()]


def non_redundant(rules: pd.DataFrame, baskets: int) -> pd.DataFrame:
    counts = (rules[["support", "antecedent support"]] * baskets).round().to_numpy()
    sides = zip(rules["antecedents"], rules["consequents"], strict=True)
    confidences = dict(zip(sides, (counts[:, 0] / counts[:, 1]).tolist(), strict=True))

    def has_rival(antecedent: tuple, consequent: tuple) -> bool:
        own, lengths = confidences[antecedent, consequent], range(len(antecedent) - 1, 0, -1)
        parts = (part for n in lengths for part in itertools.combinations(antecedent, n))
        return any(confidences.get((part, consequent), 0) >= own for part in parts)

    return rules[[not has_rival(*rule) for rule in confidences]]


def from_itemsets(name: str, path: Path, min_count: int, with_options: bool) -> None:
    lists = load_lists(path)
    itemsets = streamfim.mine(lists, min_count=min_count)
    frame = pd.DataFrame({"support": s.support, "itemsets": frozenset(s.items)} for s in itemsets)
    derive = partial(rusket.association_rules, frame, len(lists), min_threshold=CONFIDENCE)

    def row(job: str, peer: str, theirs: Callable, mined: Any = itemsets, **options: Any) -> None:
        def same(ours: pa.Table, theirs: pd.DataFrame) -> tuple[Any, Any]:
            counts = (theirs[["support", "antecedent support"]] * len(lists)).round()
            return sums(ours), (len(theirs), *counts.sum())

        rules = partial(mined.rules, min_confidence=CONFIDENCE, measure=PEERS_MEASURES, **options)
        compare(f"{name}, {job}", lambda: rules().to_arrow(), peer, theirs, same)

    row(f"{len(itemsets.rules()):,} rules", "rusket", derive)
    if not with_options:
        return
    row(
        "the same",
        "mlxtend",
        partial(association_rules, frame, len(lists), min_threshold=CONFIDENCE),
    )
    for option, value, prune in [
        ("max_p_value", P_VALUE, significant),
        ("one_per_itemset", True, most_confident),
        ("non_redundant", True, non_redundant),
    ]:
        theirs = partial(lambda prune: prune(derive(), len(lists)), prune)
        row(f"`{option}`", "rusket, then pandas", theirs, **{option: value})
    for kind in ("closed", "maximal"):
        mined = streamfim.mine(lists, min_count=min_count, kind=kind)

        def among(wanted: set[frozenset]) -> pd.DataFrame:
            rules = derive()
            return rules[(rules["antecedents"] + rules["consequents"]).map(frozenset).isin(wanted)]

        theirs = partial(among, {frozenset(each.items) for each in mined})
        row(f"from the {kind} itemsets", "rusket, then pandas", theirs, mined)


def from_baskets(name: str, path: Path, min_count: int, with_options: bool) -> None:
    baskets = load_lists(path)

    def row(job: str, least: int, appear: dict, **options: Any) -> None:
        query = {"min_confidence": CONFIDENCE, "max_consequent_length": 1, **options}
        theirs = partial(fim.arules, zmin=2, report="ab", mode="o", appear=appear)
        compare(
            f"{name}, {job}",
            lambda: streamfim.rules(baskets, **query).to_arrow(),
            "PyFIM",
            lambda: theirs(baskets, -least, 100 * CONFIDENCE),
            lambda ours, theirs: (
                sums(ours),
                (len(theirs), *(sum(rule[place] for rule in theirs) for place in (2, 3))),
            ),
        )

    row(f"count {min_count:,}", min_count, {None: "x"}, min_count=min_count)
    if with_options:
        top = streamfim.rules(baskets, top=1000, min_confidence=CONFIDENCE, max_consequent_length=1)
        (item,), least = (last := list(top)[-1]).consequent, last.count
        row("`consequent`", min_count, {None: "a", item: "x"}, min_count=min_count, consequent=item)
        row("`top=1000`, whose count the peer is told", least, {None: "x"}, top=1000)


def rules_file(shape: str, rule_count: int) -> Path:
    mined = streamfim.mine(load_lists(generated(shape, 100_000, part=1)), min_count=10)
    path = DATA / f"{shape}-rules.parquet"
    mined.rules(top=rule_count).write(path, limit=rule_count)
    return path


def one_at_a_time(rule_count: int, calls: int) -> None:
    rules = streamfim.load(rules_file("quest", rule_count))
    baskets = load_lists(generated("quest", 20_000))[:calls]
    ranked = sorted(rules, key=lambda rule: -rule.confidence)
    ranked = [(frozenset(rule.antecedent), rule.consequent) for rule in ranked]

    def scan(basket: set[int]) -> list[int]:
        offers = (item for needed, items in ranked if needed <= basket for item in items)
        return list(dict.fromkeys(item for item in offers if item not in basket))

    compare(
        f"{calls:,} calls for one basket each, {len(rules):,} rules",
        lambda: [[row.item for row in rules.recommend(basket)] for basket in baskets],
        "A scan of frozensets",
        lambda: [scan(set(basket)) for basket in baskets],
        lambda *answers: answers,
    )


def many_at_once(shape: str, basket_count: int, rule_count: int) -> None:
    path, lists = (
        rules_file(shape, rule_count),
        pa.array(load_lists(generated(shape, basket_count))),
    )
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
        f"{basket_count:,} {shape} baskets, {len(rules):,} rules",
        lambda: streamfim.recommend(path, baskets=generated(shape, basket_count)).to_arrow(),
        "DuckDB",
        lambda: database.sql(query).to_arrow_table(),
        lambda ours, theirs: (ours.equals(theirs.cast(ours.schema)), True),
    )


def commands(basket_count: int) -> None:
    path, least = generated("zipf", basket_count), max(10, basket_count // 10_000)
    rules, offers, theirs = (DATA / f"{name}.parquet" for name in ("rules", "offers", "theirs"))
    run, script = partial(measure, sys.executable, "-m", "streamfim"), [sys.executable, "-c"]
    query = ["--min-count", least, "--min-confidence", CONFIDENCE, "--max-consequent-length", 1]
    compare(
        f"`rules`, {basket_count:,} zipf baskets",
        lambda: run("rules", path, *query, "-o", rules),
        "PyFIM script",
        lambda: measure(*script, PYFIM_SCRIPT, path, least, 100 * CONFIDENCE, theirs),
        lambda *_: map(rows_and_sum, (rules, theirs)),
    )
    basket = pq.read_table(rules)["antecedent"][-1].as_py()
    compare(
        f"`recommend`, one basket, {rows_and_sum(rules)[0]:,} rules",
        lambda: run("recommend", rules, *basket, "-o", offers),
        "Polars script",
        lambda: measure(*script, POLARS_SCRIPT, rules, theirs, *basket),
        lambda *_: map(rows_and_sum, (offers, theirs)),
    )


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Use small inputs.")
def main(quick: bool) -> None:
    quest = generated("quest", 100_000, part=1)
    chess, retail = PUBLIC_DATA / "fimi/chess.dat", PUBLIC_DATA / "fimi/retail.dat"
    print_header("From itemsets to a table of rules, with 13 measures")
    from_itemsets("quest", quest, 300 if quick else 200, with_options=True)
    if not quick:
        from_itemsets("quest", quest, 10, with_options=False)
    if chess.exists():
        from_itemsets("chess", chess, 2950 if quick else 2700, with_options=True)
    print_header("From lists to a table of rules with one-item consequents")
    from_baskets("100,000 quest baskets", quest, 25, with_options=True)
    if chess.exists() and not quick:
        from_baskets("chess", chess, 1918, with_options=True)
        from_baskets("retail", retail, 9, with_options=True)
    print_header("Recommendations from Python")
    for rule_count in [5_000] if quick else [5_000, 100_000]:
        one_at_a_time(rule_count, 200)
    for shape in ("quest", "zipf"):
        many_at_once(shape, *((20_000, 5_000) if quick else (100_000, 100_000)))
    print_header("Whole commands")
    for basket_count in [20_000] if quick else [20_000, 1_000_000]:
        commands(basket_count)


if __name__ == "__main__":
    main()
