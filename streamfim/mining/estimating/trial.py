"""One search of a sample, which counts the itemsets without listing them and gives up in time."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import numpy as np

from streamfim.mining.algorithms.auto import search_families
from streamfim.mining.depth_first.decomposition import itemsets_of
from streamfim.mining.histogram import Histogram, histogram_of, merged
from streamfim.mining.inclusion import holding_included
from streamfim.mining.limits import ALL, Limits
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.tally import Tally
from streamfim.runtime.workspace import Result, Workspace
from streamfim.sets.rows import Sets, lengths_of, row_count
from streamfim.store.baskets import Baskets

# Beyond this, floats no longer count exactly, and nobody needs the last digits.
_COUNTABLE = 10**15
# So many pairs in baskets take about as long as one family.
_PAIRS_PER_FAMILY = 200


class GaveUpError(Exception):
    """The search would take too long. The argument is the fewest itemsets that there can be."""


class Trial(NamedTuple):
    """What a search found, and the most bytes of records that its scans added to the baskets."""

    min_count: int
    histogram: Histogram
    mean_length: float
    record_bytes: int

    def reaching(self, count: int) -> float:
        """How many of the itemsets reach a count."""
        counts, itemsets = self.histogram
        return float(itemsets[counts >= count].sum())


class Patience(Watch):
    """Ends a search by the work that it has done, and not by the clock, so that plans repeat."""

    def __init__(self, limits: Limits, included: np.ndarray | None, families: int) -> None:
        super().__init__(limits, _COUNTABLE, included)
        self._most, self._done, self._at_least = families, Tally(), 0.0

    def add_families(self, families: Sets, rows: np.ndarray) -> None:
        super().add_families(families, rows)
        self._spend(len(rows))

    def check_baskets(self, baskets: Sets) -> None:
        super().check_baskets(baskets)
        self._spend(np.square(lengths_of(baskets), dtype=float).sum() / 2 / _PAIRS_PER_FAMILY)

    def check_pairs(self, frequent: int) -> None:
        super().check_pairs(frequent)
        if frequent > self._most:
            raise GaveUpError(self._at_least)

    def check(self, at_least: float) -> None:
        self._at_least = max(self._at_least, at_least)
        super().check(at_least)

    def refuse(self, at_least: float, count: int) -> NoReturn:
        raise GaveUpError(at_least)

    def resumable(self, work: Workspace, name: str, step: Callable[[], Result]) -> Result:
        """A step on a sample is of no use to a later run."""
        return step()

    def _spend(self, families: float) -> None:
        if self._done.add(families) > self._most:
            raise GaveUpError(self._at_least)


def run_trial(work: Coordinator, baskets: Baskets, watch: Patience) -> Trial:
    """Count the itemsets that a run would find in these baskets."""
    before, first_step = work.scratch.stored_bytes(), len(work.profile.steps)
    if len(watch.goal.included):
        baskets = holding_included(work, baskets, watch)
    parts = search_families(work, baskets, Method(), watch)
    scans = [step.record_bytes for step in work.profile.steps[first_step:] if step.scans]
    goal = watch.goal if watch.limits.kind == ALL else None
    if goal is None:
        parts = itemsets_of(work, parts, watch)
    with work.step("tally"):
        histogram = merged(work.map(histogram_of, parts, goal))
    length = sum(part.size("items") for part in parts) / max(1, row_count(parts))
    length = min(length, watch.limits.max_length)
    return Trial(watch.min_count, histogram, length, max([before, *scans]) - before)
