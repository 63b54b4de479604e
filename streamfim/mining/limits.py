"""A query in the numbers that kernels take."""

from typing import NamedTuple

import numpy as np

from streamfim.query.itemsets import ItemsetQuery
from streamfim.runtime.jit import helper, kernel

ALL, CLOSED, MAXIMAL, BORDER = range(4)
NO_LIMIT = 2**31
_KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL, "negative-border": BORDER}
_ASTRONOMICAL = 1e30


class Limits(NamedTuple):
    """Which itemsets are rows of the result."""

    kind: int
    min_count: int
    min_length: int
    max_length: int


class Goal(NamedTuple):
    """The limits as a running search sees them."""

    kind: int
    min_length: int
    max_length: int
    min_count: np.ndarray  # One number, which `--top` raises while the search runs.
    included: np.ndarray  # By item, whether `--include` names it. Empty without that option.


def limits_of(query: ItemsetQuery, baskets: int) -> Limits:
    """The query's limits among so many baskets."""
    min_length, max_length = min(query.min_length, NO_LIMIT), query.max_length or NO_LIMIT
    return Limits(
        _KINDS[query.kind], query.min_count_in(baskets), min_length, min(max_length, NO_LIMIT)
    )


@helper
def subsets_between(items: int, fewest: int, most: int) -> float:
    """How many subsets have from `fewest` to `most` of so many items, or a huge lower bound."""
    if fewest <= 0 and items <= min(most, 62):
        return float(1 << items)
    total = 0.0
    for size in range(max(fewest, 0), min(most, items) + 1):
        subsets = 1.0
        for chosen in range(min(size, items - size)):
            subsets = subsets * (items - chosen) / (chosen + 1)
            if subsets > _ASTRONOMICAL:
                return _ASTRONOMICAL
        total += subsets
    return total


@kernel
def count_subsets(items: int, fewest: int, most: int) -> float:
    """`subsets_between`, for Python."""
    return subsets_between(items, fewest, most) if items >= 0 else 0.0
