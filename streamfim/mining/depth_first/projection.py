"""What a depth-first search is given: for each item, its frequent partners and its baskets.

The baskets list partners by number. They leave out the perfect extensions, and baskets with fewer
than two other partners, so the count of a single partner has to come from the pairs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamfim.counting.head import Cut
from streamfim.counting.triples import Triples
from streamfim.mining.limits import ALL, Goal
from streamfim.runtime.bits import bit_length
from streamfim.runtime.jit import helper, routine, signed, unsigned
from streamfim.sets.index import Index, hash_items, insert
from streamfim.sets.rows import row_of
from streamfim.sets.runs import Gathered
from streamfim.sets.sink import Sink

# Rows this long on average promise a deep search, which repays merging the equal ones.
_MERGED_FROM_LENGTH = 5

# A column: its item as `item << 1`, its count, and two numbers that say where its baskets are.
ITEM, COUNT = range(2)
COLUMN_FIELDS = 4


class Projections(NamedTuple):
    """Ranks from `first` on, with their pairs and rows. `items` and `counts` are by rank.

    All of them hold the family `prefix`. A rank's key is its place in the range. The first ranks
    of dense baskets have no `rows` but are `cut` from masks, whose bits are ranks.
    """

    prefix: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    first: int
    pairs: Triples
    rows: Gathered
    cut: Cut


class Searched(NamedTuple):
    """The first key whose search did not fit, or -1, and the nodes and height of a tree."""

    failed: int
    largest_tree: tuple[int, int] = (0, 0)


# Reports the families of the projections with these keys, within so many bytes. A projection
# with no rows must always fit.
Searcher = Callable[[Projections, np.ndarray, Goal, int, Sink], Searched]


def most_partners(projections: Projections) -> int:
    """The partners of the item that has most."""
    return int(np.diff(projections.pairs.starts).max())


def allocate_path(projections: Projections) -> np.ndarray:
    """Room for the longest family."""
    return np.empty(len(projections.prefix) + most_partners(projections) + 2, np.uint32)


@routine
def start_path(
    projections: Projections, key: int, kind: int, path: np.ndarray
) -> tuple[int, int, int]:
    """Write the projection's own family. Return its count, its length and its fixed items."""
    prefix, pairs, chosen = projections.prefix, projections.pairs, 1
    count = projections.counts[projections.first + key]
    for position in range(len(prefix)):
        path[position] = prefix[position]
        chosen += ~prefix[position] & 1
    path[len(prefix)] = projections.items[projections.first + key] << 1 | (kind != ALL)
    length = len(prefix) + 1
    for pair in range(pairs.starts[key], pairs.starts[key + 1]):
        if pairs.counts[pair] == count:
            path[length] = projections.items[pairs.partners[pair]] << 1 | (kind == ALL)
            length += 1
    return count, length, chosen


@helper
def measure_rows(gathered: Gathered, key: int) -> tuple[int, int]:
    """The rows of a projection, and the items in them."""
    sets, starts = gathered
    rows = items = 0
    for run in range(len(starts)):
        rows += starts[run, key + 1] - starts[run, key]
        items += signed(sets.offsets[starts[run, key + 1]]) - sets.offsets[starts[run, key]]
    return rows, items


@routine
def merge_equal_rows(gathered: Gathered, key: int, spare_words: np.ndarray) -> None:
    """Where it pays, move the count of each repeated row to its first, and leave it none."""
    sets, starts = gathered
    rows, items = measure_rows(gathered, key)
    slots = 2 << bit_length(rows)
    if rows <= 512 or items < _MERGED_FROM_LENGTH * rows or slots > len(spare_words):
        return
    index = Index(sets.offsets, sets.items, sets.counts, spare_words[:slots])
    index.slots[:] = 0
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            count, sets.counts[row] = sets.counts[row], 0
            sets.counts[insert(index, row, hash_items(row_of(sets, row)))] += count


@helper
def sort_by_count(columns: np.ndarray, start: int, stop: int) -> None:
    """Rarest first, so that the columns with most work below them have the fewest baskets."""
    gap = 1
    while 9 * gap < stop - start:
        gap = 3 * gap + 1
    while gap:  # Shell sort, which for the usual few columns is insertion sort.
        for unsorted in range(start + gap, stop):
            moved = columns[unsigned(unsorted)]
            item, count, third, fourth = moved[ITEM], moved[COUNT], moved[2], moved[3]
            place = unsorted
            while place - gap >= start and columns[unsigned(place - gap), COUNT] > count:
                for field in range(COLUMN_FIELDS):
                    columns[unsigned(place), field] = columns[unsigned(place - gap), field]
                place -= gap
            moved = columns[unsigned(place)]
            moved[ITEM], moved[COUNT], moved[2], moved[3] = item, count, third, fourth
        gap //= 3
