"""Opening a result that was written earlier."""

from typing import Any

from streamfim.api.results.itemsets import Itemsets
from streamfim.api.results.rules import Rules
from streamfim.api.run import Run
from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.options import refuse_unknown
from streamfim.query.resources import Resources
from streamfim.results.loading.opening import KINDS
from streamfim.results.loading.tables import load_table
from streamfim.results.rule_table import RuleTable


def load(path: Any, table: str | None = None, **options: Any) -> Itemsets | Rules:
    """Open itemsets or rules from any file that `write` makes, but for the HTML report.

    In a SQLite file that has both, `table` picks "itemsets" or "rules". The default is the newer.

    >>> streamfim.mine([["milk", "bread"], ["milk"]], min_count=1).rules().write("rules.csv")
    >>> [rule.confidence for rule in load("rules.csv")]
    [0.5, 1.0]
    """
    refuse_unknown(options, Resources)
    if table not in (None, *KINDS):
        raise UsageError(f"table must be {' or '.join(KINDS)}, not {table!r}.")
    path = values.path(path)
    run = Run(path if path.is_file() else None, options)
    with run.working() as work:
        loaded = load_table(work, path, table)
    if isinstance(loaded, RuleTable):
        return Rules(run, loaded)
    query = ItemsetQuery.among(loaded.about["query"]) if "query" in loaded.about else None
    return Itemsets(run, loaded, query, None)
