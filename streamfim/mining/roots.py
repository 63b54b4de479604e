"""Turning a projection into bitmaps, which are the root of its search."""

from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import (
    WEIGHT_CLASSES,
    allocate_words,
    lay_out,
    set_bits,
    tally_weights,
    width_for,
)
from streamfim.mining.projection import (
    COLUMN_FIELDS,
    COUNT,
    ITEM,
    Projections,
    allocate_path,
    measure_rows,
    merge_equal_rows,
    most_partners,
    start_path,
)
from streamfim.runtime.jit import helper, routine, unsigned
from streamfim.sets.runs import Gathered

# The rest of a column: where its bitmap lies, and its number among the root's partners.
AT, NUMBER = 2, 3
_NODE_FIELDS = 8


class Stacks(NamedTuple):
    """The memory of a search."""

    words: np.ndarray
    columns: np.ndarray
    nodes: np.ndarray
    path: np.ndarray
    pair_counts: np.ndarray  # A square over the root's partners.
    class_bits: np.ndarray


class Root(NamedTuple):
    """A projection, whose path, columns and bitmaps are at the bottom of the stacks."""

    baskets: int
    length: int
    chosen: int
    columns: int
    partners: int  # The perfect extensions too, which have a bitmap but no column.
    width: int  # Negative if the bitmaps do not fit.
    has_pair_counts: bool


def allocate_stacks(projections: Projections, memory: int) -> Stacks:
    """Divide so many bytes among the stacks."""
    widest = most_partners(projections)
    return Stacks(
        words=allocate_words(memory * 5 // 8 // 8),
        columns=np.empty((memory // 8 // 32 + widest, COLUMN_FIELDS), np.int64),
        nodes=np.empty((widest + 1, _NODE_FIELDS), np.int64),
        path=allocate_path(projections),
        pair_counts=np.empty(memory // 4 // 4, np.uint32),
        class_bits=np.empty(WEIGHT_CLASSES, np.int64),
    )


@routine
def plant(projections: Projections, key: int, kind: int, stacks: Stacks) -> Root:
    """Put one projection at the bottom of the stacks."""
    pairs = projections.pairs
    count, length, chosen = start_path(projections, key, kind, stacks.path)
    start, partners = pairs.starts[key], pairs.starts[key + 1] - pairs.starts[key]
    width, has_pair_counts = _build_bitmaps(projections.rows, key, partners, count, stacks)
    columns = 0
    for number in range(partners):
        column = stacks.columns[columns]
        column[ITEM] = projections.items[pairs.partners[start + number]] << 1
        column[COUNT] = pairs.counts[start + number]
        column[AT], column[NUMBER] = (number + 1) * width, number
        columns += column[COUNT] < count
    return Root(count, length, chosen, columns, partners, width, has_pair_counts)


@helper
def _build_bitmaps(
    gathered: Gathered, key: int, partners: int, count: int, stacks: Stacks
) -> tuple[int, bool]:
    """Return the width, or -1 if the bitmaps do not fit, and whether pairs were counted too."""
    (sets, starts), class_bits = gathered, stacks.class_bits
    rows, items = measure_rows(gathered, key)
    if not rows:
        return 0, False
    merge_equal_rows(gathered, key, stacks.words)
    class_bits[:] = 0
    for run in range(len(starts)):
        tally_weights(sets.counts[starts[run, key] : starts[run, key + 1]], class_bits)
    width = width_for(class_bits)
    if (partners + 3) * width > len(stacks.words):
        return -1, False
    lay_out(class_bits, stacks.words, width, partners)
    for run in range(len(starts)):
        set_bits(sets, starts[run, key], starts[run, key + 1], class_bits, stacks.words, width)
    # In sparse rows, counting the pairs is cheaper than the ANDs that would find them infrequent.
    by_rows = 4 * items + items * items // rows
    by_columns = partners * partners * (width + 8) // 16
    if by_rows > by_columns or partners * partners > len(stacks.pair_counts) or count >> 32:
        return width, False
    _count_pairs(gathered, key, partners, stacks.pair_counts)
    return width, True


@helper
def _count_pairs(gathered: Gathered, key: int, partners: int, cells: np.ndarray) -> None:
    sets, starts = gathered
    cells[: partners * partners] = 0
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            start, count = unsigned(sets.offsets[row]), sets.counts[row]
            for later in range(start + unsigned(1), unsigned(sets.offsets[row + 1])):
                for earlier in range(start, later):
                    one, two = sets.items[later], sets.items[earlier]
                    cells[max(one, two) * unsigned(partners) + min(one, two)] += count
