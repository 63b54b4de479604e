"""Rules as a result."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from streamfim.api.results.base import Result
from streamfim.api.run import Run
from streamfim.errors import UsageError
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.options import refuse_unknown
from streamfim.query.output import Output
from streamfim.query.rules import RuleQuery
from streamfim.results.measures import named_measures, sorting_measure
from streamfim.results.rule_table import RuleTable
from streamfim.results.table import ItemsetTable
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets
from streamfim.store.matching import in_case_of_labels

if TYPE_CHECKING:
    from streamfim.api.recommending import Indexes, Recommendations


class Rules(Result):
    """Association rules, with their counts and measures.

    >>> rule, _ = streamfim.mine([["milk", "bread"], ["milk"]], min_count=1).rules()
    >>> rule.antecedent, rule.consequent, rule.confidence
    (['milk'], ['bread'], 0.5)
    """

    _row_name = "Rule"
    _table: RuleTable

    def __init__(self, run: Run, table: RuleTable) -> None:
        super().__init__(run, table)
        self._indexes: Indexes = {}

    def recommend(self, items: Any = None, **options: Any) -> "Recommendations":
        """`streamfim.recommend` from these rules, whose index is kept for the next call.

        >>> found = streamfim.rules([["milk", "bread"], ["milk"]], min_count=1)
        >>> [(row.item, row.confidence) for row in found.recommend(["milk"])]
        [('bread', 0.5)]
        """
        from streamfim.api.recommending import Request

        inherited = dataclasses.replace(self._run.resources, profile=None).given()
        if self._run.reading.ignore_case:
            inherited["ignore_case"] = True
        return Request(items, inherited | options).answer(
            self._table, self._run.inputs, self._indexes
        )

    def write(self, output: Any = None, **options: Any) -> None:
        """Write the rules, like any result. `sort` may name any measure, and adds its column.

        >>> found = streamfim.rules([["milk", "bread"], ["milk"]], min_count=1)
        >>> found.write("rules.csv", sort="cosine", limit=1)
        """
        sorted_by = copy.copy(self)
        sort = Output(sort=options.get("sort")).sort
        sorted_by._table = self._table.with_measures(sorting_measure(sort))
        Result.write(sorted_by, output, **options)


def check_query(options: Mapping[str, Any], kind: str) -> RuleQuery:
    """The rule options among these, refused if they cannot serve itemsets of this kind."""
    query = RuleQuery.among(options)
    named_measures(query.measure)
    if kind == "negative-border":
        raise UsageError(
            "The negative border holds only infrequent itemsets, so it gives no rules. "
            "Use --kind all, closed or maximal."
        )
    return query


def rules_of(
    run: Run,
    itemsets: ItemsetTable,
    asked: ItemsetQuery | None,
    baskets: Baskets | None,
    options: Mapping[str, Any],
) -> Rules:
    """The work of `Itemsets.rules`. Itemsets that were loaded from a file have no baskets."""
    from streamfim.associations.derive import derive_rules
    from streamfim.associations.sides import Mined
    from streamfim.associations.top import leading_among, top_rules

    refuse_unknown(options.keys() - {"top"}, RuleQuery)
    query = in_case_of_labels(check_query(options, asked.kind if asked else "all"), run.reading)
    top = None if options.get("top") is None else ItemsetQuery(top=options["top"]).top
    with run.working() as work:
        if baskets is None or asked is None:  # They are in the order of a file.
            parts = sort_parts(work, itemsets.parts, RESULT_ORDER)
            itemsets = dataclasses.replace(itemsets, parts=parts)
        if top:  # It makes another query of this one, as --changes sees them.
            recorded = {**itemsets.about.get("query", {}), "top": top}
            itemsets = dataclasses.replace(itemsets, about={**itemsets.about, "query": recorded})
        mined = Mined(itemsets, asked, baskets)
        if top:
            leading = leading_among(work, mined)
            return Rules(run, top_rules(work, leading, query, top, mined.max_results))
        return Rules(run, derive_rules(work, mined, query, mined.max_results))
