"""A rule query in the numbers that the kernel takes, its other thresholds, and its size limit."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.errors import TooManyResultsError
from streamfim.query.rules import RuleQuery
from streamfim.results.fisher import ROUNDING
from streamfim.results.rule_table import counts_of, rules_where
from streamfim.sets.rows import Sets, lengths_of
from streamfim.store.matching import require_items

# The sides on which an item may stand.
NEITHER, LEFT, RIGHT, EITHER = range(4)
_NO_LIMIT = 2**31


class Constraints(NamedTuple):
    """What ends the growth of a consequent."""

    roles: np.ndarray
    min_confidence: float
    max_length: int
    shortest_only: bool


def constraints_of(query: RuleQuery, roles: np.ndarray) -> Constraints:
    """The part of the query that generation can use."""
    # A longer consequent is never more confident, but it may pass a test that a shorter one fails.
    tests = (query.min_lift, query.min_interest, query.max_p_value, query.non_redundant or None)
    shortest_only = query.one_per_itemset and all(test is None for test in tests)
    max_length = min(query.max_consequent_length or _NO_LIMIT, _NO_LIMIT)
    return Constraints(roles, query.min_confidence, max_length, shortest_only)


def roles_of(labels: pa.Array, query: RuleQuery) -> np.ndarray:
    """By item, the sides on which it may stand."""
    roles = np.zeros(len(labels), np.uint8)
    for role, patterns, flag in [
        (LEFT, query.antecedent, "--antecedent"),
        (RIGHT, query.consequent, "--consequent"),
    ]:
        roles[require_items(labels, patterns, flag) if patterns else slice(None)] |= role
    return roles


def meeting_thresholds(rules: Sets, query: RuleQuery, baskets: int) -> Sets:
    """The rules that reach the lift, the interest and the significance."""
    if query.min_lift is not None:
        rules = rules_where(rules, counts_of(rules, baskets).measure("lift") >= query.min_lift)
    if query.min_interest is not None:
        interest = counts_of(rules, baskets).measure("interest")
        rules = rules_where(rules, interest >= query.min_interest)
    if query.max_p_value is not None:
        p = counts_of(rules, baskets).measure("p_value")
        rules = rules_where(rules, p <= query.max_p_value * (1 + ROUNDING))
    return rules


def certain_rules(itemsets: Sets, item_counts: np.ndarray, query: RuleQuery) -> float:
    """A lower bound on the rules of these itemsets, with none of them listed.

    If one item alone makes a confident antecedent, so does every antecedent that holds it.
    """
    if query.given().keys() - {"min_confidence", "measure"}:
        return 0
    lengths, alone = lengths_of(itemsets), item_counts[itemsets.items]
    ratios = np.repeat(itemsets.counts, lengths) / np.maximum(alone, 1)
    strong = np.add.reduceat((ratios >= query.min_confidence) & (alone > 0), itemsets.offsets[:-1])
    subsets = np.exp2(np.minimum(lengths, 100))
    return float(np.sum(subsets * (1 - np.exp2(-strong)) - 1, where=strong > 0))


def check_size(rules: float, max_results: int) -> None:
    """Refuse if so many rules are too many."""
    if rules > max_results:
        size = f"{rules:,.0f}" if rules < 1e15 else f"{rules:.0e}"
        raise TooManyResultsError(
            f"There are at least {size} rules, and --max-results is {max_results:,}. Raise the "
            "threshold or --min-confidence, or set --max-consequent-length or --max-length."
        )
