"""Rules as a result."""

from collections.abc import Mapping
from typing import Any

from streamfim.api.result import Result
from streamfim.api.run import Run
from streamfim.associations.derive import derive_rules
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.options import refuse_unknown
from streamfim.query.rules import RuleQuery
from streamfim.results.table import ItemsetTable
from streamfim.store.baskets import Baskets


class Rules(Result):
    """Association rules, with their counts and measures.

    >>> rule, _ = streamfim.mine([["milk", "bread"], ["milk"]], min_count=1).rules()
    >>> rule.antecedent, rule.consequent, rule.confidence
    (['milk'], ['bread'], 0.5)
    """

    _row_name = "Rule"


def rules_of(
    run: Run,
    itemsets: ItemsetTable,
    mined: ItemsetQuery,
    baskets: Baskets | None,
    options: Mapping[str, Any],
) -> Rules:
    """The work of `Itemsets.rules`. Itemsets that were loaded from a file have no baskets."""
    refuse_unknown(options, RuleQuery)
    query = RuleQuery(**options)
    assert baskets is not None
    with run.working() as work:
        return Rules(run, derive_rules(work, itemsets, mined, baskets, query))
