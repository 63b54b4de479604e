"""How recommendations are stored, and the columns that they make."""

import numpy as np

from streamfim.results.rule_table import ROWS_PER_RULE, RuleTable
from streamfim.results.table import Columns, small_type
from streamfim.runtime.arrays import to_arrow
from streamfim.sets.rows import Sets

# A recommendation is its rule's rows, then one with the item, counted by the basket's number.
SUGGESTED = ROWS_PER_RULE
ROWS_PER_RECOMMENDATION = ROWS_PER_RULE + 1


def suggestions_of(stored: Sets) -> tuple[np.ndarray, np.ndarray]:
    """The basket's number and the item of each stored recommendation."""
    rows = slice(SUGGESTED, None, ROWS_PER_RECOMMENDATION)
    return stored.counts[rows].copy(), stored.items[stored.offsets[rows]]


class RecommendationTable(RuleTable):
    """Items for baskets, each with the rule behind it."""

    stride = ROWS_PER_RECOMMENDATION

    def columns(self, stored: Sets) -> Columns:
        baskets, items = suggestions_of(stored)
        columns: Columns = {
            "basket": baskets + 1,
            "item": small_type(self.labels.take(to_arrow(items))),
            **super().columns(stored),
        }
        if self.names is not None:
            columns["item_name"] = small_type(self.names.take(to_arrow(items)))
        return columns
