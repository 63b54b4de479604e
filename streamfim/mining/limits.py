"""A query in the numbers that kernels take, and the watch on the size of its result."""

import threading
from typing import NamedTuple, NoReturn

from streamfim.errors import TooManyResultsError
from streamfim.query.itemsets import ItemsetQuery
from streamfim.runtime.jit import helper, kernel
from streamfim.sets.rows import Sets, lengths_of

ALL, CLOSED, MAXIMAL = range(3)
_KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}
_NO_LIMIT = 2**31
_ASTRONOMICAL = 1e30


class Limits(NamedTuple):
    """Which itemsets are rows of the result."""

    kind: int
    min_count: int
    min_length: int
    max_length: int


def limits_of(query: ItemsetQuery, baskets: int) -> Limits:
    """The query's limits among so many baskets."""
    max_length = min(query.max_length or _NO_LIMIT, _NO_LIMIT)
    return Limits(_KINDS[query.kind], query.min_count_in(baskets), query.min_length, max_length)


class Watch:
    """Refuses as soon as the result is known to pass `max_results`. Tasks share one."""

    _lock = threading.Lock()

    def __init__(self, limits: Limits, max_results: int) -> None:
        self.limits, self.max_results = limits, max_results
        self._found = 0.0

    def add(self, found: float) -> None:
        """Count rows that were found, or take back some that will be found again."""
        with self._lock:
            self._found += found
        self.check(self._found)

    def check(self, at_least: float) -> None:
        """Refuse if so many rows are too many."""
        if at_least > self.max_results:
            self._refuse(at_least)

    def check_length(self, length: int) -> None:
        """Every subset of a frequent itemset is frequent."""
        if self.limits.kind == ALL:
            self.check(count_subsets(length, self.limits.min_length, self.limits.max_length))

    def check_baskets(self, baskets: Sets) -> None:
        """A basket that is repeated often enough is a frequent itemset."""
        frequent = baskets.counts >= self.limits.min_count
        self.check_length(int(lengths_of(baskets).max(initial=0, where=frequent)))

    def check_pairs(self, frequent: int) -> None:
        """The frequent pairs are rows, if their length is wanted."""
        if self.limits.kind == ALL and self.limits.min_length <= 2 <= self.limits.max_length:
            self.check(frequent)

    def _refuse(self, at_least: float) -> NoReturn:
        size = f"{at_least:,.0f}" if at_least < 1e15 else f"{at_least:.0e}"
        advice = "use --kind closed, which loses nothing, " * (self.limits.kind == ALL)
        raise TooManyResultsError(
            f"There are at least {size} itemsets that reach a count of {self.limits.min_count:,}, "
            f"and --max-results is {self.max_results:,}. Raise the threshold, {advice}or set "
            "--max-length."
        )


@helper
def subsets_between(items: int, fewest: int, most: int) -> float:
    """How many subsets have from `fewest` to `most` of so many items, or a huge lower bound."""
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
    return subsets_between(items, fewest, most)
