"""Turning a projection into bitmaps, which are the root of its search."""

import math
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
from streamfim.mining.depth_first.projection import (
    COLUMN_FIELDS,
    COUNT,
    ITEM,
    Projections,
    allocate_path,
    measure_rows,
    merge_equal_rows,
    most_partners,
    sort_by_count,
    start_path,
)
from streamfim.mining.limits import Goal
from streamfim.runtime.bits import trailing_zeros
from streamfim.runtime.jit import helper, routine, signed, unsigned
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
    class_bits: np.ndarray
    places: np.ndarray  # By partner: its column.
    pair_counts: np.ndarray  # A triangle over the partners.
    neighbours: np.ndarray  # By column of the root: a bit for it, and for those frequent with it.


class Root(NamedTuple):
    """A projection, whose path, columns and bitmaps are at the bottom of the stacks."""

    baskets: int
    length: int
    chosen: int
    columns: int
    pivots: int  # Only so many of the columns can lead to an item of `--include`.
    partners: int  # The perfect extensions too, which have a bitmap but no column.
    width: int  # Negative if the bitmaps do not fit.
    has_neighbours: bool


def allocate_stacks(projections: Projections, memory: int) -> Stacks:
    """Divide so many bytes among the stacks."""
    widest = most_partners(projections)
    paired = min(widest, math.isqrt(memory // 4 // 3))
    return Stacks(
        words=allocate_words(memory * 5 // 8 // 8),
        # A path has a node for each partner at most, and a node a column for each.
        columns=np.empty((min(memory // 8 // 32, widest**2) + widest, COLUMN_FIELDS), np.int64),
        nodes=np.empty((widest + 1, _NODE_FIELDS), np.int64),
        path=allocate_path(projections),
        class_bits=np.empty(WEIGHT_CLASSES, np.int64),
        places=np.empty(widest, np.uint32),
        pair_counts=np.empty(paired * (paired + 1) // 2, np.uint32),
        neighbours=np.empty((paired, paired // 64 + 1), np.uint64),
    )


@routine
def plant(projections: Projections, key: int, goal: Goal, stacks: Stacks) -> Root:
    """Put one projection at the bottom of the stacks."""
    pairs = projections.pairs
    count, length, chosen = start_path(projections, key, goal.kind, stacks.path)
    start, partners = pairs.starts[key], pairs.starts[key + 1] - pairs.starts[key]
    rows, items = measure_rows(projections.rows, key)
    width, columns = _build_bitmaps(projections.rows, key, partners, stacks) if rows else 0, 0
    for number in range(partners - 1, -1, -1):
        column = stacks.columns[columns]
        column[ITEM] = projections.items[pairs.partners[start + number]] << 1
        column[COUNT] = pairs.counts[start + number]
        column[AT], column[NUMBER] = (number + 1) * width, number
        columns += column[COUNT] < count
    sort_by_count(stacks.columns, 0, columns)
    pivots = _included_first(stacks, length, columns, goal.included)
    # In sparse rows, counting the pairs is cheaper than the ANDs that would find them infrequent.
    is_sparse = 4 * items + items * items // max(rows, 1) < partners * partners * (width + 8) // 8
    has_neighbours = is_sparse and partners <= len(stacks.neighbours) and not count >> 32
    if has_neighbours:
        _find_neighbours(projections.rows, key, (partners, columns), goal.min_count[0], stacks)
    return Root(count, length, chosen, columns, pivots, partners, width, has_neighbours)


@helper
def next_neighbour(stacks: Stacks, pivot: int, first: int, stop: int) -> int:
    """The pivot's first neighbour from this column on, or at least `stop`."""
    while first < stop:
        bits = stacks.neighbours[unsigned(pivot), unsigned(first >> 6)] >> unsigned(first & 63)
        if bits:
            return first + trailing_zeros(bits)
        first = (first | 63) + 1
    return first


@helper
def _build_bitmaps(gathered: Gathered, key: int, partners: int, stacks: Stacks) -> int:
    """Return the width, or -1 if the bitmaps do not fit."""
    (sets, starts), class_bits = gathered, stacks.class_bits
    merge_equal_rows(gathered, key, stacks.words)
    class_bits[:] = 0
    for run in range(len(starts)):
        tally_weights(sets.counts[starts[run, key] : starts[run, key + 1]], class_bits)
    width = width_for(class_bits)
    if (partners + 3) * width > len(stacks.words):
        return -1
    lay_out(class_bits, stacks.words, width, partners)
    for run in range(len(starts)):
        set_bits(sets, starts[run, key], starts[run, key + 1], class_bits, stacks.words, width)
    return width


@helper
def _included_first(stacks: Stacks, length: int, end: int, included: np.ndarray) -> int:
    """Return how many columns lead to an included item, and move those ahead."""
    columns, moved = stacks.columns, 0
    for position in range(length):
        if not len(included) or included[stacks.path[position] >> 1]:
            return end
    for column in range(end):
        if included[columns[column, ITEM] >> 1]:
            for field in range(COLUMN_FIELDS):
                ahead = columns[moved, field]
                columns[moved, field], columns[column, field] = columns[column, field], ahead
            moved += 1
    return moved


@helper
def _find_neighbours(
    gathered: Gathered, key: int, sizes: tuple[int, int], min_count: int, stacks: Stacks
) -> None:
    (sets, starts), (partners, columns), cells = gathered, sizes, stacks.pair_counts
    cells[: partners * (partners + 1) // 2] = 0
    for column in range(columns):
        stacks.places[stacks.columns[column, NUMBER]] = column
        stacks.neighbours[column, : columns // 64 + 1] = 0
        _link(stacks.neighbours, column, column)
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            start, count = unsigned(sets.offsets[row]), unsigned(sets.counts[row])
            for later in range(start + unsigned(1), unsigned(sets.offsets[row + 1])):
                one = unsigned(sets.items[later])
                for earlier in range(start, later):
                    two = unsigned(sets.items[earlier])
                    high, low = max(one, two), min(one, two)
                    cell = (high * (high + unsigned(1)) >> unsigned(1)) + low
                    missing = unsigned(min_count - 1) - cells[cell]
                    cells[cell] += count
                    if missing < count:
                        _link(
                            stacks.neighbours,
                            signed(stacks.places[one]),
                            signed(stacks.places[two]),
                        )


@helper
def _link(neighbours: np.ndarray, one: int, two: int) -> None:
    neighbours[one, two >> 6] |= unsigned(1) << unsigned(two & 63)
    neighbours[two, one >> 6] |= unsigned(1) << unsigned(one & 63)
