"""How rules are stored, and the columns that they make."""

import numpy as np

from streamfim.results.measures import MEASURES, Counts, measure
from streamfim.results.table import Columns, Table
from streamfim.sets.rows import Sets, take

# A rule is three stored rows: each side with its own count, then no items and the rule's count.
ROWS_PER_RULE = 3


def counts_of(rules: Sets, baskets: int) -> Counts:
    """The four counts of stored rules."""
    antecedent, consequent, both = rules.counts.reshape(-1, ROWS_PER_RULE).T
    return Counts(both, antecedent, consequent, np.array(baskets))


def take_rules(rules: Sets, chosen: np.ndarray) -> Sets:
    """The stored rules with these numbers."""
    return take(rules, (chosen[:, None] * ROWS_PER_RULE + np.arange(ROWS_PER_RULE)).ravel())


class RuleTable(Table):
    """Rules with their measures, which are worked out as they are read."""

    stride = ROWS_PER_RULE

    def columns(self, stored: Sets) -> Columns:
        counts = counts_of(stored, self.baskets)
        firsts = np.arange(0, len(stored.counts), ROWS_PER_RULE)
        return {
            "antecedent": take(stored, firsts),
            "consequent": take(stored, firsts + 1),
            "count": counts.both,
            "antecedent_count": counts.antecedent,
            "consequent_count": counts.consequent,
            **{name: measure(name, counts) for name in MEASURES},
        }
