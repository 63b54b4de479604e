"""Eclat: the depth-first listing, with each projected database in vertical form.

An item's column lists the baskets that hold it. Projecting onto an item intersects its list with
those of the later items, and the lists that stay frequent are the database one level down.
"""

from typing import NamedTuple

import numpy as np

from streamfim.mining.depth_first.decomposition import Search, itemsets_of, search_baskets
from streamfim.mining.depth_first.projection import (
    COLUMN_FIELDS,
    COUNT,
    ITEM,
    Projections,
    Searched,
    allocate_path,
    measure_rows,
    merge_equal_rows,
    most_partners,
    sort_by_count,
    start_path,
)
from streamfim.mining.limits import ALL, Goal
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, row_of
from streamfim.sets.sink import Sink, check_stop, emit
from streamfim.store.baskets import Baskets

# The rest of a column: where its list starts and stops.
_START, _STOP = 2, 3
# A database on the stack: its next column, the end of its columns, and the end of its lists.
_NEXT, _END, _FREE = range(3)


class _Vertical(NamedTuple):
    """Stacks with one database for each item of the path. A basket is its row's number."""

    lists: np.ndarray
    columns: np.ndarray
    databases: np.ndarray
    path: np.ndarray
    weights: np.ndarray  # By basket: its count while it holds the item projected onto, else 0.
    spare_words: np.ndarray


def eclat(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """All the frequent itemsets."""
    families = search_baskets(work, baskets, Search(search_lists, method.pair_counter, watch))
    return itemsets_of(work, families, watch)


def search_lists(
    projections: Projections, keys: np.ndarray, goal: Goal, memory: int, sink: Sink
) -> Searched:
    """The searcher of `eclat`."""
    widest = most_partners(projections)
    words = np.empty(memory * 5 // 8 // 8 + 1, np.uint64)
    vertical = _Vertical(
        lists=words.view(np.uint32),
        columns=np.empty((memory // 8 // 32 + widest, COLUMN_FIELDS), np.int64),
        databases=np.empty((widest + 1, 3), np.int64),
        path=allocate_path(projections),
        weights=np.zeros(len(projections.rows.sets.counts), np.int64),
        spare_words=words,
    )
    return Searched(_search(projections, keys, goal, vertical, sink))


@kernel
def _search(
    projections: Projections, keys: np.ndarray, goal: Goal, vertical: _Vertical, sink: Sink
) -> int:
    for key in keys:
        count, length, chosen = start_path(projections, key, ALL, vertical.path)
        emit(sink, vertical.path[:length], count)
        if measure_rows(projections.rows, key)[1] >= len(vertical.lists):
            return key
        merge_equal_rows(projections.rows, key, vertical.spare_words)
        _transpose(projections, key, count, vertical)
        room = goal.max_length - chosen
        if not _list(length, room, projections.rows.sets.counts, goal, vertical, sink):
            return key
    return -1


@routine
def _transpose(projections: Projections, key: int, count: int, vertical: _Vertical) -> None:
    """Make a projection the first database on the stack."""
    (sets, starts), pairs, columns = projections.rows, projections.pairs, vertical.columns
    first, partners = pairs.starts[key], pairs.starts[key + 1] - pairs.starts[key]
    columns[:partners] = 0
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            for partner in row_of(sets, row):
                columns[partner, _STOP] += sets.counts[row] > 0
    free = 0
    for partner in range(partners):
        size = columns[partner, _STOP]
        columns[partner, _START] = columns[partner, _STOP] = free
        free += size
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            if sets.counts[row]:
                for partner in row_of(sets, row):
                    vertical.lists[columns[partner, _STOP]] = row
                    columns[partner, _STOP] += 1
    end = 0
    for partner in range(partners):
        column = columns[end]
        column[_START], column[_STOP] = columns[partner, _START], columns[partner, _STOP]
        column[ITEM] = projections.items[pairs.partners[first + partner]] << 1
        column[COUNT] = pairs.counts[first + partner]
        end += column[COUNT] < count
    _push(vertical, 0, 0, end, free)


@routine
def _list(
    length: int, room: int, counts: np.ndarray, goal: Goal, vertical: _Vertical, sink: Sink
) -> bool:
    """DFS_LISTING, to a depth of `room` items. False means that the stacks were too small."""
    columns, depth = vertical.columns, 0
    while depth >= 0:
        database = vertical.databases[depth]
        pivot, end, free = database[_NEXT], database[_END], database[_FREE]
        if pivot == end or length + depth + end - pivot < goal.min_length:
            depth -= 1
            continue
        check_stop(sink)
        database[_NEXT] += 1
        vertical.path[length + depth] = columns[pivot, ITEM]
        emit(sink, vertical.path[: length + depth + 1], columns[pivot, COUNT])
        if depth + 1 == room or pivot + 1 == database[_END]:
            continue
        held = vertical.lists[columns[pivot, _START] : columns[pivot, _STOP]]
        for basket in held:
            vertical.weights[basket] = counts[basket]
        for other in range(pivot + 1, database[_END]):
            if end == len(columns) or free + len(held) >= len(vertical.lists):
                return False
            count, stop = _intersect(vertical, columns[other, _START], columns[other, _STOP], free)
            if count >= goal.min_count[0]:
                column = columns[end]
                column[ITEM], column[COUNT] = columns[other, ITEM], count
                column[_START], column[_STOP] = free, stop
                end, free = end + 1, stop
        for basket in held:
            vertical.weights[basket] = 0
        depth += 1
        _push(vertical, depth, database[_END], end, free)
    return True


@helper
def _intersect(vertical: _Vertical, start: int, stop: int, free: int) -> tuple[int, int]:
    """Copy the baskets of a list that have a weight to `free`. Return their count and their end."""
    count, end = 0, unsigned(free)
    for position in range(unsigned(start), unsigned(stop)):
        basket = vertical.lists[position]
        weight = vertical.weights[basket]
        vertical.lists[end] = basket
        end += unsigned(weight != 0)
        count += weight
    return count, signed(end)


@helper
def _push(vertical: _Vertical, depth: int, first: int, end: int, free: int) -> None:
    sort_by_count(vertical.columns, first, end)
    database = vertical.databases[depth]
    database[_NEXT], database[_END], database[_FREE] = first, end, free
