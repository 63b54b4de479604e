"""Gély's divide and conquer: the closed itemsets with an item, and then those without it.

The items that were ruled out are the lecture's N, and a closure that holds one was listed before.
The first division, by each itemset's rarest item, is the projection of the baskets.
"""

import numpy as np

from streamfim.mining.depth_first.decomposition import Search, itemsets_of, search_baskets
from streamfim.mining.depth_first.projection import COUNT, ITEM, Projections, Searched
from streamfim.mining.depth_first.roots import Root, plant
from streamfim.mining.depth_first.stacks import AT, Node, Stacks, allocate_stacks
from streamfim.mining.limits import Goal
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts
from streamfim.sets.sink import Sink, check_stop, emit
from streamfim.store.baskets import Baskets

# The last field of a column: the depth at which its item joined the closed itemset.
_JOINED = 3
_OUTSIDE = 2**62
# A call of LISTCLOSED: the next column to divide by, and its itemset's length and bitmap.
_NEXT, _LENGTH, _BITMAP = range(3)


def divide(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """The closed itemsets, in no order."""
    search = Search(search_closures, method.pair_counter, watch, takes_masks=True)
    return itemsets_of(work, search_baskets(work, baskets, search), watch)


def search_closures(
    projections: Projections, keys: np.ndarray, goal: Goal, memory: int, sink: Sink
) -> Searched:
    """The searcher of `divide`."""
    return Searched(_search(projections, keys, goal, allocate_stacks(projections, memory), sink))


@kernel
def _search(
    projections: Projections, keys: np.ndarray, goal: Goal, stacks: Stacks, sink: Sink
) -> int:
    for key in keys:
        root = plant(projections, key, goal, stacks)
        if root.node.width < 0 or not _list_closed(root, stacks, goal, sink):
            return key
    return -1


@routine
def _list_closed(root: Root, stacks: Stacks, goal: Goal, sink: Sink) -> bool:
    """LISTCLOSED, with one bitmap for each call. False means that those did not fit."""
    top, calls, depth = root.node, stacks.frames, 0
    columns = stacks.columns[: top.end]
    columns[:, _JOINED] = _OUTSIDE
    emit(sink, stacks.path[: top.length], top.count)
    calls[0, _NEXT], calls[0, _LENGTH] = 0, top.length
    while depth >= 0:
        pivot, length = calls[depth, _NEXT], calls[depth, _LENGTH]
        # One item more than is wanted shows which of the longest are not closed after all.
        if pivot == (top.end if depth else root.pivots) or length > goal.max_length:
            _leave(columns, depth)
            depth -= 1
            continue
        calls[depth, _NEXT] += 1
        if columns[pivot, _JOINED] != _OUTSIDE:
            continue
        count, at = columns[pivot, COUNT], columns[pivot, AT]
        free = top.free + depth * top.width
        if free + 2 * top.width > len(stacks.words):
            return False
        if depth:
            count, at = and_count(stacks.words, free, calls[depth, _BITMAP], at, top.width), free
        if count < goal.min_count[0]:
            continue
        check_stop(sink)
        closed = _close(top, stacks, pivot, (at, count), depth + 1, length)
        if closed:
            emit(sink, stacks.path[:closed], count)
            depth += 1
            call = calls[depth]
            call[_NEXT], call[_LENGTH], call[_BITMAP] = pivot + 1, closed, at
    return True


@helper
def _close(
    top: Node, stacks: Stacks, pivot: int, held: tuple[int, int], depth: int, length: int
) -> int:
    """Add to the path every item that is in all the baskets `held`, a bitmap and its count.

    Returns the new length, or 0 if one of those items comes before the pivot and so is ruled out.
    """
    (at, count), spare = held, top.free + depth * top.width
    for number in range(top.end):
        column = stacks.columns[number]
        if column[_JOINED] != _OUTSIDE or column[COUNT] < count:
            continue
        if number == pivot or and_count(stacks.words, spare, at, column[AT], top.width) == count:
            if number < pivot:
                return 0
            column[_JOINED], stacks.path[length] = depth, column[ITEM]
            length += 1
    return length


@helper
def _leave(columns: np.ndarray, depth: int) -> None:
    for column in range(len(columns)):
        if columns[column, _JOINED] == depth:
            columns[column, _JOINED] = _OUTSIDE
