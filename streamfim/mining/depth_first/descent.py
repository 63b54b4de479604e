"""The depth-first search of one projection, over bitmaps, for all, closed or maximal itemsets.

A node has a column for each item that can extend it. The child for one column is that column ANDed
with the later ones. For closed and maximal itemsets the earlier ones come along too: they may not
be added, but they show when a node or a whole subtree is not closed or not maximal.
"""

import numpy as np

from streamfim.mining.depth_first.condensing import condense, is_worth_condensing
from streamfim.mining.depth_first.neighbours import next_neighbour
from streamfim.mining.depth_first.projection import (
    COUNT,
    ITEM,
    Projections,
    Searched,
    sort_by_count,
)
from streamfim.mining.depth_first.roots import Root, plant
from streamfim.mining.depth_first.stacks import AT, Node, Stacks, allocate_stacks
from streamfim.mining.limits import ALL, MAXIMAL, Goal
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine, unsigned
from streamfim.sets.sink import Sink, check_stop, emit

# A frame: the next column to visit, and those fields of its node that the children need.
_NEXT, _LENGTH, _CHOSEN, _FIRST, _END, _BASE, _WIDTH, _FREE = range(8)
# In place of a child's count: it is of no use, or the stacks are too small for it.
_PRUNED, _NO_ROOM = 0, -1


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
            if root.node.width < 0 or not _descend(root, stacks, goal, sink):
                return key
    return -1


@routine
def _descend(root: Root, stacks: Stacks, goal: Goal, sink: Sink) -> bool:
    """Report the families at and below the root. False means that the stacks were too small."""
    frames, node, depth = stacks.frames, root.node, -1
    while node.count != _NO_ROOM:
        if node.count != _PRUNED and _report(node, stacks, goal, sink):
            depth += 1
            if depth:
                sort_by_count(stacks.columns, node.tail, node.end)
                if is_worth_condensing(node, stacks, goal):
                    node = condense(node, stacks)
            _keep(node, frames[depth])
        while depth > 0 and frames[depth, _NEXT] == frames[depth, _END]:
            depth -= 1
        if depth < 0 or (depth == 0 and frames[0, _NEXT] == root.pivots):
            return True
        check_stop(sink)
        node = _next_child(frames[depth], root.has_neighbours and not depth, stacks, goal)
    return False


@helper
def _keep(node: Node, frame: np.ndarray) -> None:
    frame[_NEXT], frame[_LENGTH], frame[_CHOSEN] = node.tail, node.length, node.chosen
    frame[_FIRST], frame[_END] = node.first, node.end
    frame[_BASE], frame[_WIDTH], frame[_FREE] = node.base, node.width, node.free


@helper
def _next_child(frame: np.ndarray, is_sparse: bool, stacks: Stacks, goal: Goal) -> Node:
    """Add a node's next column to the path, and AND it with the others."""
    pivot, first, base, width = frame[_NEXT], frame[_END], frame[_BASE], frame[_WIDTH]
    length, chosen, free = frame[_LENGTH] + 1, frame[_CHOSEN] + 1, frame[_FREE]
    frame[_NEXT] += 1
    words, columns, min_count = stacks.words[base:], stacks.columns, goal.min_count[0]
    count, at = columns[pivot, COUNT], columns[pivot, AT]
    stacks.path[length - 1] = columns[pivot, ITEM]
    tail = end = stop = first
    other = pivot if goal.kind == ALL else frame[_FIRST] - 1
    if count < min_count:
        count, stop = _PRUNED, other
    elif goal.kind == ALL and chosen == goal.max_length:
        stop = other
    while True:
        other = next_neighbour(stacks, pivot, other + 1, stop) if is_sparse else other + 1
        if other >= stop:
            break
        if other == pivot:
            tail = end
            continue
        if free + 3 * width > len(words) or end == len(columns):
            count = _NO_ROOM
            break
        both = and_count(words, free, at, columns[other, AT], width)
        if both != count:
            # Written in any case and kept if frequent, which a branch could not predict.
            kept = columns[unsigned(end)]
            kept[ITEM], kept[COUNT], kept[AT] = columns[other, ITEM], both, free
            end += both >= min_count
            free += width * (both >= min_count)
        elif other > pivot:
            stacks.path[length] = columns[other, ITEM] | (goal.kind == ALL)
            length += 1
        else:
            count = _PRUNED
            break
    return Node(count, length, chosen, first, tail, end, base, width, free)


@helper
def _report(node: Node, stacks: Stacks, goal: Goal, sink: Sink) -> bool:
    """Report a node if it may be a row, and say whether its children may."""
    items, is_leaf = stacks.path[: node.length], node.tail == node.end
    if node.length + node.end - node.tail < goal.min_length:
        return False
    if goal.kind == ALL:
        if node.length >= goal.min_length:
            emit(sink, items, node.count)
        return not is_leaf and node.chosen < goal.max_length
    # One item more than is wanted, to show which of the longest are dominated.
    if node.length > goal.max_length + 1:
        return False
    if goal.kind != MAXIMAL or node.first == node.end:
        emit(sink, items, node.count)
    if is_leaf or node.length > goal.max_length:
        return False
    return goal.kind != MAXIMAL or not _look_ahead(node, stacks, goal.min_count[0], sink)


@helper
def _look_ahead(node: Node, stacks: Stacks, min_count: int, sink: Sink) -> bool:
    """If the path with all its later columns is frequent, nothing else below can be maximal."""
    words, columns, free, width = stacks.words[node.base :], stacks.columns, node.free, node.width
    count, at = columns[node.tail, COUNT], columns[node.tail, AT]
    for column in range(node.tail + 1, node.end):
        count, at = and_count(words, free, at, columns[column, AT], width), free
        if count < min_count:
            return False
    for column in range(node.first, node.tail):
        if and_count(words, free + width, at, columns[column, AT], width) >= min_count:
            return True
    length = node.length
    for column in range(node.tail, node.end):
        stacks.path[length] = columns[column, ITEM]
        length += 1
    emit(sink, stacks.path[:length], count)
    return True
