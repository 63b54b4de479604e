"""The watch on the size of a result, which refuses an explosion as soon as it is certain."""

import threading
import zlib
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from streamfim.errors import TooManyResultsError
from streamfim.mining.limits import ALL, BORDER, NO_LIMIT, Goal, Limits, count_subsets
from streamfim.query.itemsets import DEFAULT_MAX_RESULTS
from streamfim.runtime.tally import Tally
from streamfim.runtime.workspace import Result, Workspace
from streamfim.sets.rows import Parts, Sets, lengths_of, where
from streamfim.store.baskets import Baskets

_LENGTHS_TALLIED = 256


class Watch:
    """Refuses as soon as the result is known to pass `max_results`. Tasks share one.

    On a cluster they have copies, so what a task learns here can only save work.
    """

    rises = False
    first_advice = "Raise the threshold"
    _lock = threading.Lock()

    def __init__(
        self, limits: Limits, max_results: int, included: np.ndarray | None = None
    ) -> None:
        self.limits, self.max_results = limits, max_results
        marks = np.zeros(0, bool) if included is None else included
        least = np.array([limits.min_count])
        self.goal = Goal(limits.kind, limits.min_length, limits.max_length, least, marks)
        self._found = Tally()
        self._unconfirmed = np.zeros(_LENGTHS_TALLIED + 1)

    @property
    def min_count(self) -> int:
        """The threshold by now."""
        return int(self.goal.min_count[0])

    def wants(self, length: int) -> bool:
        """Is every itemset of the right kind and this length a row?"""
        limits = self.limits
        return limits.min_length <= length <= limits.max_length and not len(self.goal.included)

    def wanted(self, itemsets: Sets) -> np.ndarray:
        """For each itemset, whether its length and its items make it a row."""
        lengths = lengths_of(itemsets).astype(np.int64)
        wanted = (self.limits.min_length <= lengths) & (lengths <= self.limits.max_length)
        if len(self.goal.included) and len(lengths):
            marks = self.goal.included[itemsets.items]
            wanted &= np.logical_or.reduceat(marks, itemsets.offsets[:-1])
        return wanted

    def keep(self, itemsets: Sets) -> Sets:
        """Count and return those that are rows, among itemsets of the right kind."""
        rows = where(itemsets, self.wanted(itemsets))
        self.add(rows, np.ones(len(rows.counts)))
        return rows

    def add(self, found: Sets, rows: np.ndarray) -> None:
        """Count the rows that each of `found` stands for. Negative numbers take some back."""
        self.check(self._found.add(float(rows.sum())))

    def add_families(self, families: Sets, rows: np.ndarray) -> None:
        """`add`, for what a depth-first search reports."""
        if self.limits.kind == ALL:
            self.add(families, rows)
        elif self.limits.max_length == NO_LIMIT:
            # Rarer items may extend these. But each starts a true row, and two of one length can
            # start the same one only where a projection was too large and was projected again.
            lengths = np.minimum(lengths_of(families), _LENGTHS_TALLIED)
            with self._lock:
                self._unconfirmed += np.bincount(lengths, rows, _LENGTHS_TALLIED + 1)
            self.check(self._unconfirmed[:-1].max())

    def settle(self, work: Workspace, families: Parts) -> None:
        """Fix the threshold, or refuse, once a search has reported all its families."""
        self.check(self._found.total)

    def resumable(self, work: Workspace, name: str, step: Callable[[], Result]) -> Result:
        """Run a step that a later run of the same search may take over."""
        if self.rises:
            return step()
        return work.resumable(f"{name} {self.limits} {zlib.crc32(self.goal.included.data)}", step)

    def check(self, at_least: float) -> None:
        """Refuse if so many rows are too many."""
        if at_least > self.max_results:
            self.refuse(at_least, self.limits.min_count)

    def check_length(self, length: int) -> None:
        """Every subset of a frequent itemset is frequent. With `--include`, it holds one."""
        self.check(self.subsets_of(length))

    def check_universal(self, baskets: Baskets) -> None:
        """The items that are in every basket are a frequent itemset, if any is."""
        universal = baskets.item_counts == baskets.count
        if not len(self.goal.included) or self.goal.included[universal].any():
            self.check_length(int(np.count_nonzero(universal)))

    def check_baskets(self, baskets: Sets) -> None:
        """A basket that is repeated often enough is a frequent itemset."""
        if not len(self.goal.included):
            frequent = baskets.counts >= self.limits.min_count
            self.check_length(int(lengths_of(baskets).max(initial=0, where=frequent)))

    def check_pairs(self, frequent: int) -> None:
        """The frequent pairs are rows, if their length is wanted."""
        if self.limits.kind == ALL and self.wants(2):
            self.check(frequent)

    def check_detour(self, itemsets: float, what: str) -> None:
        """Refuse an algorithm that would list far too many itemsets that are not rows."""
        if itemsets > 4 * max(self.max_results, DEFAULT_MAX_RESULTS):
            raise TooManyResultsError(
                f"This algorithm would go through {_spelled(itemsets)} {what} at a count of "
                f"{self.limits.min_count:,}. Raise the threshold, or use --algorithm auto."
            )

    def subsets_of(self, length: int) -> float:
        """The fewest rows that the subsets of a frequent itemset give."""
        kind, _, fewest, most = self.limits
        held = len(self.goal.included) > 0
        return count_subsets(length - held, fewest - held, most - held) if kind == ALL else 0

    def refuse(self, at_least: float, count: int) -> NoReturn:
        """Say that the result is too large, and what to do."""
        kind = self.limits.kind
        rows = "in the negative border at" if kind == BORDER else "that reach"
        advice = "use --kind closed, which loses nothing, " * (kind == ALL)
        raise TooManyResultsError(
            f"There are at least {_spelled(at_least)} itemsets {rows} a count of {count:,}, "
            f"and --max-results is {self.max_results:,}. {self.first_advice}, {advice}or set "
            "--max-length."
        )


def _spelled(size: float) -> str:
    return f"{size:,.0f}" if size < 1e15 else f"{size:.0e}"
