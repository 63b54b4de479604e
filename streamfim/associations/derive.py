"""From itemsets to a table of rules: generate, prune, and keep the most frequent."""

import numpy as np

from streamfim.associations.constraints import check_size
from streamfim.associations.generation import generate_rules
from streamfim.associations.redundancy import non_redundant
from streamfim.associations.sides import Mined
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.rules import RuleQuery
from streamfim.results.rule_table import (
    ROWS_PER_RULE,
    RuleTable,
    confidences_of,
    itemsets_in,
    store_rules,
    take_rules,
)
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import index_rows
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import Parts, Sets, allocate, concatenate, row_count


def derive_rules(work: Workspace, mined: Mined, query: RuleQuery, max_results: int) -> RuleTable:
    """The rules of the itemsets, in the order of the result."""
    itemsets, prunes = mined.table, query.non_redundant or query.one_per_itemset
    # A low limit on the result is not one on the rules that pruning will drop.
    most = max(max_results, ItemsetQuery.max_results) if prunes else max_results
    parts = generate_rules(work, mined, query, most)
    if prunes:
        with work.step("prune"):
            if query.non_redundant:
                parts = non_redundant(work, parts, len(itemsets.labels))
            if query.one_per_itemset:
                parts = _one_per_itemset(work, parts)
        check_size(row_count(parts) // ROWS_PER_RULE, max_results)
    about = {**itemsets.about, "rule_query": query.given()}
    return RuleTable(parts, itemsets.labels, itemsets.baskets, itemsets.names, about)


def _one_per_itemset(work: Workspace, parts: Parts) -> Parts:
    """An itemset's rules are consecutive, so each part's last choice waits for the next part."""
    kept: Parts = []
    waiting = allocate(0, 0)
    for part in parts:
        rules = concatenate([waiting, part.load()])
        best = _most_confident(rules)
        kept += store_rules(work, take_rules(rules, best[:-1]))
        waiting = take_rules(rules, best[-1:])
    return kept + store_rules(work, waiting)


def _most_confident(rules: Sets) -> np.ndarray:
    """The number of each itemset's first rule among those with its highest confidence."""
    itemsets = index_rows(sort_each_row(itemsets_in(rules)))[1]
    confidences, highest = confidences_of(rules), np.zeros(len(itemsets))
    np.maximum.at(highest, itemsets, confidences)
    best = np.flatnonzero(confidences == highest[itemsets])
    return best[np.diff(itemsets[best], prepend=-1) != 0]
