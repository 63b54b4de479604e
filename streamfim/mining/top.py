"""`--top`: the most frequent rows, found by raising the threshold as they come in.

Counting and projecting need a floor before any row is known. It starts high, where a run is cheap,
and comes down while there are too few rows. Coming down too far costs little, as the search then
raises the threshold again.
"""

from collections.abc import Callable

import numpy as np

from streamfim.mining.histogram import Histogram, histogram_of, merged
from streamfim.mining.limits import ALL
from streamfim.mining.watch import Watch
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, lengths_of, row_count, where
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets

# A search for closed itemsets also reports some that turn out not to be.
_SURPLUS = 1.5


class _CrowdedError(Exception):
    """So many rows reach a count that only a higher threshold can do. The arguments are the two."""


class _RisingWatch(Watch):
    """Raises the threshold to the highest count that `target` of the rows so far reach."""

    rises = True
    first_advice = "--top keeps all that tie, so give a higher threshold in its place"

    def __init__(self, watch: Watch, floor: int, target: float) -> None:
        limits = watch.limits._replace(min_count=floor)
        super().__init__(limits, watch.max_results, watch.goal.included)
        self._target = min(target, self.max_results + 1) if limits.kind == ALL else target
        self._histogram = merged([])

    def add(self, found: Sets, rows: np.ndarray) -> None:
        # Astronomical numbers would swallow the others, which taking them back would show.
        rows = rows.clip(-self.max_results - 1, self.max_results + 1)
        with self._lock:
            self._histogram = merged([self._histogram, (found.counts, rows)])
            count, size = _last_place(self._histogram, self._target, self.limits.min_count)
            # Too many ties mean a refusal unless the threshold rises, so no more are needed.
            self.goal.min_count[0] = count + (self.limits.kind == ALL and size > self.max_results)

    def add_families(self, families: Sets, rows: np.ndarray) -> None:
        self.add(families, rows)

    def settle(self, work: Workspace, families: Parts) -> None:
        histogram = merged(work.map(histogram_of, families, self.goal))
        count, size = _last_place(histogram, self._target, self.limits.min_count)
        if self.limits.kind == ALL and size > self.max_results:
            self.refuse(size, count)
        self.goal.min_count[0] = count

    def check(self, at_least: float) -> None:
        """Rows at the floor say nothing about those at the final threshold."""

    def check_universal(self, baskets: Baskets) -> None:
        universal = int(np.count_nonzero(baskets.item_counts == baskets.count))
        if not len(self.goal.included) and (size := self.subsets_of(universal)) > self.max_results:
            self.refuse(size, baskets.count)

    def check_baskets(self, baskets: Sets) -> None:
        lengths = lengths_of(baskets) * (baskets.counts >= self.limits.min_count)
        if len(lengths) and not len(self.goal.included):
            longest = np.argmax(lengths)
            if (size := self.subsets_of(int(lengths[longest]))) > self.max_results:
                raise _CrowdedError(size, int(baskets.counts[longest]))


def most_frequent(
    work: Workspace, find: Callable[[Watch], Parts], item_counts: np.ndarray, watch: Watch, top: int
) -> Parts:
    """The `top` rows that `find` gives, all that tie with the last, and perhaps some rarer ones."""
    floor, lowest = _floors(item_counts, watch, top)
    target = top if watch.limits.kind == ALL else top * _SURPLUS
    crowded = None
    while True:
        attempt = _RisingWatch(watch, floor, target)
        try:
            parts = find(attempt)
        except _CrowdedError as error:
            crowded = error.args
            floor = lowest = crowded[1] + 1
            continue
        found = row_count(parts)
        if found < top and watch.limits.kind != ALL and attempt.min_count > floor:
            target *= 2 * top / max(found, 1)
        elif found < min(top, watch.max_results + 1) and floor > lowest:
            floor = max(lowest, int(floor * np.clip((found / top) ** 0.75, 1 / 8, 0.8)))
        elif found < top and crowded:
            attempt.refuse(*crowded)
        else:
            count, size = _last_place(merged(work.map(histogram_of, parts, None)), top, floor)
            if size > watch.max_results:
                attempt.refuse(size, count)
            return parts


def first_with_ties(work: Workspace, parts: Parts, rows: int) -> Parts:
    """So many of the sorted rows, and those that have the count of the last."""
    kept: Parts = []
    least = 0
    for part in parts:
        sets = part.load()
        if not least and rows <= len(sets.counts):
            least = sets.counts[rows - 1]
        if sets.counts[-1] < least:
            return kept + store(work, where(sets, sets.counts >= least))
        kept.append(part)
        rows -= len(sets.counts)
    return kept


def _floors(item_counts: np.ndarray, watch: Watch, top: int) -> tuple[int, int]:
    """The floor to try first, and one that is surely low enough."""
    counts = np.append(np.sort(item_counts[item_counts > 0])[::-1], 1)
    last = len(counts) - 1
    # In dense baskets, this many items already make enough rows.
    enough = min(top - 1, 2 * top.bit_length()) + watch.limits.min_length - 1
    items_are_rows = watch.limits.kind == ALL and watch.wants(1)
    surely_enough = min(top - 1, last) if items_are_rows else last
    return int(counts[min(enough, last)]), int(counts[surely_enough])


def _last_place(histogram: Histogram, target: float, floor: int) -> tuple[int, float]:
    """The highest count that `target` rows reach, or else the floor, and the rows that reach it."""
    counts, rows = histogram
    sizes = np.cumsum(rows)
    enough = np.flatnonzero(sizes >= target)
    return (int(counts[enough[0]]), sizes[enough[0]]) if len(enough) else (floor, rows.sum())
