"""Turning a projection into bitmaps, which are the root of its search."""

from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import lay_out, set_bits, tally_weights, width_for
from streamfim.counting.masks import Masks, to_bitmaps
from streamfim.mining.depth_first.neighbours import find_neighbours
from streamfim.mining.depth_first.projection import (
    COLUMN_FIELDS,
    COUNT,
    ITEM,
    Projections,
    measure_rows,
    merge_equal_rows,
    sort_by_count,
    start_path,
)
from streamfim.mining.depth_first.stacks import AT, NUMBER, Node, Stacks
from streamfim.mining.limits import Goal
from streamfim.runtime.jit import helper, routine
from streamfim.sets.runs import Gathered


class Root(NamedTuple):
    """A projection at the bottom of the stacks. Its width is negative if it does not fit."""

    node: Node
    pivots: int  # Only so many of the columns can lead to an item of `--include`.
    has_neighbours: bool


@routine
def plant(projections: Projections, key: int, goal: Goal, stacks: Stacks) -> Root:
    """Put one projection at the bottom of the stacks."""
    pairs, is_cut = projections.pairs, len(projections.cut.starts) > 0
    count, length, chosen = start_path(projections, key, goal.kind, stacks.path)
    start, partners = pairs.starts[key], pairs.starts[key + 1] - pairs.starts[key]
    rows, items = measure_rows(projections.rows, key)
    bitmaps, width, end = partners, 0, 0
    if is_cut:
        bitmaps, width = projections.first + key, _from_masks(projections, key, stacks)
    elif rows:
        width = _from_rows(projections.rows, key, partners, stacks)
    for number in range(partners - 1, -1, -1):
        column, rank = stacks.columns[end], pairs.partners[start + number]
        column[ITEM], column[COUNT] = projections.items[rank] << 1, pairs.counts[start + number]
        column[AT], column[NUMBER] = ((rank if is_cut else number) + 1) * width, number
        end += column[COUNT] < count
    sort_by_count(stacks.columns, 0, end)
    pivots = _included_first(stacks, length, end, goal.included)
    is_sparse = 4 * items + items * items // max(rows, 1) < partners * partners * (width + 8) // 8
    can_count = not is_cut and partners <= len(stacks.neighbours) and not count >> 32
    if is_sparse and can_count:
        find_neighbours(projections.rows, key, (partners, end), goal.min_count[0], stacks)
    node = Node(count, length, chosen, 0, 0, end, 0, width, (bitmaps + 1) * width)
    return Root(node, pivots, is_sparse and can_count)


@helper
def _from_masks(projections: Projections, key: int, stacks: Stacks) -> int:
    """Make a bitmap for each earlier rank. Return the width, or -1 if they do not fit."""
    (bits, counts), starts = projections.cut
    own = Masks(bits[starts[key] : starts[key + 1]], counts[starts[key] : starts[key + 1]])
    return to_bitmaps(own, projections.first + key, stacks.class_bits, stacks.words)


@helper
def _from_rows(gathered: Gathered, key: int, partners: int, stacks: Stacks) -> int:
    """Make a bitmap for each partner. Return the width, or -1 if they do not fit."""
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
