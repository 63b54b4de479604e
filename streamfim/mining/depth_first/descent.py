"""The depth-first search of one projection, over bitmaps, for all, closed or maximal itemsets.

A node has a column for each item that can extend it. The child for one column is that column ANDed
with the later ones. For closed and maximal itemsets the earlier ones come along too: they may not
be added, but they show when a node or a whole subtree is not closed or not maximal.
"""

import numpy as np

from streamfim.mining.depth_first.projection import (
    COUNT,
    ITEM,
    Projections,
    Searched,
    sort_by_count,
)
from streamfim.mining.depth_first.roots import (
    AT,
    Root,
    Stacks,
    allocate_stacks,
    next_neighbour,
    plant,
)
from streamfim.mining.limits import ALL, MAXIMAL, Goal
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine, unsigned
from streamfim.sets.sink import Sink, check_stop, emit

# A node: its columns (first, next to visit, end of those to visit, end), its first free word, and
# the length of its path with and without the perfect extensions.
_FIRST, _NEXT, _STOP, _END, _FREE, _LENGTH, _CHOSEN = range(7)


def search_bitmaps(
    projections: Projections, keys: np.ndarray, goal: Goal, memory: int, sink: Sink
) -> Searched:
    """The searcher of `auto`."""
    return Searched(_search(projections, keys, goal, allocate_stacks(projections, memory), sink))


@kernel
def _search(
    projections: Projections, keys: np.ndarray, goal: Goal, stacks: Stacks, sink: Sink
) -> int:
    for key in keys:
        if projections.counts[projections.first + key] >= goal.min_count[0]:
            root = plant(projections, key, goal, stacks)
            if root.width < 0 or not _descend(root, stacks, goal, sink):
                return key
    return -1


@routine
def _descend(root: Root, stacks: Stacks, goal: Goal, sink: Sink) -> bool:
    """Report the families at and below the root. False means that the stacks were too small."""
    words, columns, nodes, path = stacks.words, stacks.columns, stacks.nodes, stacks.path
    width, depth = root.width, -1
    count, length, chosen = root.baskets, root.length, root.chosen
    first, tail, end, free = 0, 0, root.columns, (root.partners + 1) * root.width
    while True:
        if _report(count, length, chosen, (first, tail, end), free, width, stacks, goal, sink):
            depth += 1
            if depth:
                sort_by_count(columns, tail, end)
            node = nodes[depth]
            node[_FIRST], node[_NEXT], node[_END] = first, tail, end
            node[_FREE], node[_LENGTH], node[_CHOSEN] = free, length, chosen
            node[_STOP] = end if depth else root.pivots
        pruned = True
        while pruned:
            while depth >= 0 and nodes[depth, _NEXT] == nodes[depth, _STOP]:
                depth -= 1
            if depth < 0:
                return True
            check_stop(sink)
            node = nodes[depth]
            pivot, first, free = node[_NEXT], node[_END], node[_FREE]
            node[_NEXT] += 1
            count, at = columns[pivot, COUNT], columns[pivot, AT]
            min_count = goal.min_count[0]
            if count < min_count:
                continue
            length, chosen = node[_LENGTH] + 1, node[_CHOSEN] + 1
            path[length - 1] = columns[pivot, ITEM]
            tail = end = first
            other = pivot if goal.kind == ALL else node[_FIRST] - 1
            stop = other if goal.kind == ALL and chosen == goal.max_length else first
            pruned, is_sparse = False, root.has_neighbours and not depth
            while True:
                other = next_neighbour(stacks, pivot, other + 1, stop) if is_sparse else other + 1
                if other >= stop:
                    break
                if other == pivot:
                    tail = end
                    continue
                if free + 3 * width > len(words) or end == len(columns):
                    return False
                both = and_count(words, free, at, columns[other, AT], width)
                if both == count:
                    if other < pivot:
                        pruned = True
                        break
                    path[length] = columns[other, ITEM] | (goal.kind == ALL)
                    length += 1
                else:
                    # Written in any case and kept if frequent, which a branch could not predict.
                    kept = columns[unsigned(end)]
                    kept[ITEM], kept[COUNT], kept[AT] = columns[other, ITEM], both, free
                    end += both >= min_count
                    free += width * (both >= min_count)


@helper
def _report(
    count: int,
    length: int,
    chosen: int,
    span: tuple[int, int, int],
    free: int,
    width: int,
    stacks: Stacks,
    goal: Goal,
    sink: Sink,
) -> bool:
    """Report a node if it may be a row, and say whether its children may.

    `span` is where its earlier columns start, where its later ones do, and where they end.
    """
    first, tail, end = span
    if length + end - tail < goal.min_length:
        return False
    if goal.kind == ALL:
        if length >= goal.min_length:
            emit(sink, stacks.path[:length], count)
        return tail < end and chosen < goal.max_length
    # One item more than is wanted, to show which of the longest are dominated.
    if length > goal.max_length + 1:
        return False
    if goal.kind != MAXIMAL:
        emit(sink, stacks.path[:length], count)
        return tail < end
    if tail == end:
        if first == tail:
            emit(sink, stacks.path[:length], count)
        return False
    return not _look_ahead(length, span, free, width, stacks, goal, sink)


@helper
def _look_ahead(
    length: int,
    span: tuple[int, int, int],
    free: int,
    width: int,
    stacks: Stacks,
    goal: Goal,
    sink: Sink,
) -> bool:
    """If the path with all its later columns is frequent, nothing else below can be maximal."""
    first, tail, end = span
    columns = stacks.columns
    count, at = columns[tail, COUNT], columns[tail, AT]
    for column in range(tail + 1, end):
        count, at = and_count(stacks.words, free, at, columns[column, AT], width), free
        if count < goal.min_count[0]:
            return False
    for column in range(first, tail):
        if (
            and_count(stacks.words, free + width, at, columns[column, AT], width)
            >= goal.min_count[0]
        ):
            return True
    for column in range(tail, end):
        stacks.path[length + column - tail] = columns[column, ITEM]
    emit(sink, stacks.path[: length + end - tail], count)
    return True
