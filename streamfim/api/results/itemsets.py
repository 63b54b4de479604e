"""Itemsets as a result: a table, its query and its baskets."""

from typing import Any

from streamfim.api.results.base import Result
from streamfim.api.results.rules import Rules, rules_of
from streamfim.api.run import Run
from streamfim.query.itemsets import Derivation, ItemsetQuery
from streamfim.query.options import refuse_unknown
from streamfim.results.table import ItemsetTable, Table
from streamfim.store.baskets import Baskets


class Itemsets(Result):
    """Itemsets with their counts, the most frequent first.

    >>> streamfim.mine([["milk", "bread"], ["milk"]], min_count=2)
    items  length  count  support
    milk        1      2    1.000
    1 row
    """

    _row_name = "Itemset"
    _table: ItemsetTable

    def __init__(
        self, run: Run, table: Table, query: ItemsetQuery | None, baskets: Baskets | None
    ) -> None:
        super().__init__(run, table)
        self.query, self._baskets = query, baskets

    def rules(self, **options: Any) -> Rules:
        """The rules whose two sides together are one of these itemsets.

        >>> len(streamfim.mine([["milk", "bread"], ["milk"]], min_count=1).rules(min_confidence=1))
        1
        """
        return rules_of(self._run, self._table, self.query, self._baskets, options)

    def expand(self, **options: Any) -> "Itemsets":
        """All the frequent itemsets with their counts, if these are all the closed ones.

        The baskets are not read. The one option is `max_results`.

        >>> len(streamfim.mine([["milk", "bread"]], min_count=1, kind="closed").expand())
        3
        """
        from streamfim.mining.expanding.expansion import expand_table

        refuse_unknown(options, Derivation)
        given = {"max_results": self.query.max_results} if self.query else {}
        max_results = Derivation(**given | options).max_results
        with self._run.working() as work:
            table = expand_table(work, self._table, max_results)
        query = ItemsetQuery(**table.about["query"])
        return Itemsets(self._run, table, query, self._baskets)
