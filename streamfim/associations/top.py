"""`--top` for rules: take more and more of the most frequent itemsets, until they give enough."""

import dataclasses
from collections.abc import Callable

from streamfim.associations.constraints import check_size
from streamfim.associations.derive import derive_rules
from streamfim.associations.narrowing import mine_for_rules
from streamfim.associations.sides import Mined
from streamfim.errors import TooManyResultsError
from streamfim.mining.top import first_with_ties
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.rules import RuleQuery
from streamfim.results.ordering import ordered
from streamfim.results.rule_table import BOTH, ROWS_PER_RULE, RuleTable, rules_where, store_rules
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets
from streamfim.store.baskets import Baskets

# Given a number and a limit on the rows: that many of the most frequent itemsets, with ties.
Leading = Callable[[int, int], Mined]

_GROWTH = 8
# Scans take most of the time of a search, so the first already asks for up to so many more.
_FIRST_EXTRA = 10_000
# A guess that gives so many rows for each one asked for went too deep, into a mass of ties.
_OVERSHOOT, _FEW_ROWS = 64, 1_000_000


def top_rules(
    work: Workspace, leading: Leading, query: RuleQuery, top: int, max_results: int
) -> RuleTable:
    """The `top` most frequent rules, and those that tie with the last."""
    too_few, wanted = 0, min(_GROWTH * top, top + _FIRST_EXTRA)
    while True:
        is_guess = wanted > too_few + 1
        most = max(max_results, ItemsetQuery.max_results)
        most = min(most, _OVERSHOOT * wanted + _FEW_ROWS) if is_guess else most
        try:
            mined = leading(wanted, most)
            rules = derive_rules(work, mined, query, most)
        except TooManyResultsError:
            if not is_guess:
                raise
            wanted = (too_few + 1 + wanted) // 2
            continue
        if len(rules) >= top or len(mined.table) < wanted:
            rules = _with_ties(work, rules, top)
            check_size(len(rules), max_results)
            return rules
        too_few = len(mined.table)
        wanted = _GROWTH * too_few


def leading_among(work: Workspace, mined: Mined) -> Leading:
    """The first of itemsets that were already found."""

    def leading(rows: int, most: int) -> Mined:
        parts = first_with_ties(work, mined.table.parts, rows)
        return mined._replace(table=dataclasses.replace(mined.table, parts=parts))

    return leading


def leading_in(
    work: Coordinator, baskets: Baskets, asked: ItemsetQuery, method: Method, query: RuleQuery
) -> Leading:
    """Itemsets that are mined on demand."""

    def leading(rows: int, most: int) -> Mined:
        search = dataclasses.replace(asked, top=rows, max_results=most)
        return mine_for_rules(work, baskets, search, method, query)

    return leading


def _with_ties(work: Workspace, rules: RuleTable, rows: int) -> RuleTable:
    if len(rules) <= rows:
        return rules
    least = int(ordered(work, rules, None, rows).parts[-1].load().counts[-1])
    return dataclasses.replace(rules, parts=work.flat_map(_reaching, rules.parts, least))


def _reaching(work: Workspace, part: Stored[Sets], least: int) -> Parts:
    rules = part.load()
    return store_rules(work, rules_where(rules, rules.counts[BOTH::ROWS_PER_RULE] >= least))
