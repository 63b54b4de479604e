"""The most frequent rows of a result."""

from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, where
from streamfim.sets.sink import store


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
