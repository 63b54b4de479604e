"""How many rows have each count, worked out from families without listing their members."""

from collections.abc import Iterable

import numpy as np

from streamfim.mining.depth_first.families import member_counts
from streamfim.mining.limits import Goal
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets

# Counts, and how many rows have each.
Histogram = tuple[np.ndarray, np.ndarray]


def histogram_of(work: Workspace, part: Stored[Sets], goal: Goal | None) -> Histogram:
    """Of the families that a search for `goal` reported, or else of plain itemsets."""
    sets = part.load()
    return merged([(sets.counts, member_counts(sets, goal) if goal else np.ones(len(sets.counts)))])


def merged(histograms: Iterable[Histogram]) -> Histogram:
    """One histogram, with each count once and the highest first."""
    counts, rows = map(np.concatenate, zip((np.zeros(0, int), []), *histograms, strict=True))
    distinct = np.unique(counts)
    return distinct[::-1], np.bincount(np.searchsorted(distinct, counts), rows)[::-1]
