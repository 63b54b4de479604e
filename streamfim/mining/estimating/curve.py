"""The number of itemsets at each of a ladder of thresholds."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from streamfim.mining.estimating.sample import LEAST_COUNT, Sample
from streamfim.mining.estimating.trial import GaveUpError, Patience, Trial, run_trial
from streamfim.mining.limits import MAXIMAL, limits_of
from streamfim.query.itemsets import ItemsetQuery
from streamfim.runtime.coordinator import Coordinator

EXACT, SAMPLED, EXTRAPOLATED, AT_LEAST = "exact", "sampled", "extrapolated", "at least"

# The families that a trial may go through: for the threshold that was asked about, and for others.
PATIENCE_WHEN_ASKED = 4_000_000
PATIENCE = 1_000_000
# The search for maximal itemsets reports only where it ends.
_STEPS_PER_MAXIMAL = 6
_ASTRONOMICAL = 1e30
_SUPPORTS = [
    *(percent / 100 for percent in (100, 99, 98, 95, 90, 80, 70, 60, 50, 40, 30)),
    *(float(f"{digit}e-{power}") for power in range(1, 12) for digit in (2, 1, 0.5)),
]


class Point(NamedTuple):
    """So many itemsets reach a threshold. `basis` says how that is known."""

    min_support: float
    min_count: int
    itemsets: int
    basis: str


def counted_kind(query: ItemsetQuery) -> str:
    """For the negative border, it is the frequent itemsets inside it that are counted."""
    return query.kind if query.kind in ("closed", "maximal") else "all"


class Curve:
    """Points that are known so far, by minimum count. Lower thresholds cost more to know."""

    def __init__(
        self, work: Coordinator, sample: Sample, query: ItemsetQuery, included: np.ndarray | None
    ) -> None:
        self.points: dict[int, Point] = {}
        self._work, self._sample = work, sample
        self._included = included
        self._limits = limits_of(dataclasses.replace(query, kind=counted_kind(query)), sample.total)
        self._trials: list[Trial] = []
        self._failed_at, self._at_least = 0, 0.0
        # Of supports that come to one count, the highest.
        self._ladder = {
            ItemsetQuery(min_support=support).min_count_in(sample.total): support
            for support in reversed(_SUPPORTS)
        }

    def ask(self, min_count: int, support: float) -> None:
        """Put a threshold on the ladder, and try harder for it than for the others."""
        self._ladder[min_count] = support
        if self._scaled(min_count) >= self._least:
            self._try(min_count, PATIENCE_WHEN_ASKED)

    def descend(self, enough: int) -> None:
        """Go down the ladder until there are `enough` itemsets, or no trial can tell."""
        # A maximal itemset at one threshold says nothing of another, so none can be skipped.
        stride = 1 if self._limits.kind == MAXIMAL else 3
        highest = self._sample.baskets.item_counts.max(initial=0)
        rungs = [n for n in sorted(self._ladder)[::-1] if self._least <= self._scaled(n) <= highest]
        while rungs := [n for n in rungs if n > self._failed_at and n not in self.points]:
            most = max(
                (p.itemsets for p in self.points.values() if p.min_count > rungs[0]), default=0
            )
            if most > enough:
                return
            if not self._try(rungs[: stride if most * 100 < enough else 1][-1], PATIENCE):
                stride = 1

    def point_at(self, min_count: int) -> Point:
        """The point of a threshold on the ladder, by extrapolation if no trial reached it."""
        if min_count in self.points:
            return self.points[min_count]
        above = sorted(p for p in self.points.values() if p.min_count > min_count and p.itemsets)
        least = above[0].itemsets if above else 0.0
        if min_count <= self._failed_at:
            least = max(least, self._at_least)
        guess = _extrapolated(above[:2], min_count, self._sample.total) if len(above) > 1 else 0
        is_bound = self._sample.share == 1 and self._limits.kind != MAXIMAL and least >= guess
        basis = AT_LEAST if is_bound else EXTRAPOLATED
        return Point(self._ladder[min_count], min_count, _rounded(max(guess, least)), basis)

    def last_point(self) -> Point:
        """Where the descent ended."""
        if self._failed_at:
            return self.point_at(self._failed_at)
        nothing = Point(1.0, self._sample.total, 0, EXACT if self._sample.share == 1 else SAMPLED)
        return min(self.points.values(), default=nothing)

    def trial_for(self, min_count: int) -> Trial | None:
        """The trial that was most like a run at this threshold."""
        scaled = max(self._scaled(min_count), 1)
        return min(self._trials, key=lambda t: abs(math.log(t.min_count / scaled)), default=None)

    @property
    def _least(self) -> int:
        return 1 if self._sample.share == 1 else LEAST_COUNT

    def _scaled(self, min_count: int) -> float:
        return round(min_count * self._sample.share, 6)

    def _try(self, min_count: int, patience: int) -> bool:
        """Run a trial, and read off the points that it shows."""
        limits = self._limits._replace(min_count=int(self._scaled(min_count)))
        patience //= _STEPS_PER_MAXIMAL if limits.kind == MAXIMAL else 1
        try:
            trial = run_trial(
                self._work, self._sample.baskets, Patience(limits, self._included, patience)
            )
        except GaveUpError as failure:
            self._at_least = max(self._at_least, failure.args[0])
            self._failed_at = max(self._failed_at, min_count)
            return False
        self._trials.append(trial)
        shown = (
            [min_count] if limits.kind == MAXIMAL else [n for n in self._ladder if n >= min_count]
        )
        for count in shown:
            if (point := self._read(trial, count)) is None:
                self._failed_at = max(self._failed_at, count)
            else:
                self.points[count] = point
        return True

    def _read(self, trial: Trial, min_count: int) -> Point | None:
        support, share = self._ladder[min_count], self._sample.share
        if share == 1:
            return Point(support, min_count, int(trial.reaching(min_count)), EXACT)
        if self._limits.kind == MAXIMAL:
            return Point(support, min_count, _rounded(trial.reaching(0)), SAMPLED)
        itemsets = _without_chance(trial, self._scaled(min_count), share)
        return None if itemsets is None else Point(support, min_count, _rounded(itemsets), SAMPLED)


def _without_chance(trial: Trial, scaled: float, share: float) -> float | None:
    """The itemsets whose expected count in the sample is `scaled` or more, if it can tell.

    Rare itemsets outnumber frequent ones, so more rise above a threshold by chance than fall below
    it. Where their number goes as count ** -slope, that is as if the threshold were lower by
    (slope + 1) / 2 in a small sample. So the sample is read that much higher up.
    """
    noise = math.sqrt(scaled)
    near, far = (_reaching(trial, count) + 1 for count in (scaled, scaled + noise))
    shift = 0.0
    for _ in range(8):
        slope = math.log(near / far) / math.log1p(noise / (scaled - shift))
        shift = min((1 - share) * (slope + 1) / 2, scaled - 1)
    return _reaching(trial, scaled + min(shift, noise)) if shift <= max(noise, scaled / 3) else None


def _reaching(trial: Trial, count: float) -> float:
    """Between whole counts, a geometric mean."""
    lower, upper = (trial.reaching(int(count) + step) + 1 for step in (0, 1))
    return lower * (upper / lower) ** (count % 1) - 1


def _extrapolated(points: list[Point], min_count: int, baskets: int) -> float:
    """Go on from two points in a line, with the logarithm of the itemsets over the log-odds.

    That is a power law in sparse baskets, and close to exponential growth in dense ones.
    """
    counts = np.array([min_count, *(point.min_count for point in points)])
    here, near, far = np.log(counts / (baskets + 1 - counts))
    growth = math.log(points[0].itemsets / points[1].itemsets) * (near - here) / (far - near)
    return math.exp(min(math.log(points[0].itemsets) + growth, math.log(_ASTRONOMICAL)))


def _rounded(estimate: float) -> int:
    """Two digits are all that an estimate has."""
    return int(float(f"{round(estimate):.1e}"))
