"""FP-growth's recursion over conditional trees."""

from typing import NamedTuple

import numpy as np

from streamfim.mining.depth_first.fptree import (
    ENTRIES,
    NODES,
    NONE,
    Forest,
    allocate_forest,
    condition,
    is_single_path,
)
from streamfim.mining.depth_first.projection import COUNT, ITEM
from streamfim.mining.limits import Goal
from streamfim.runtime.jit import helper, routine
from streamfim.sets.sink import Sink, check_stop, emit

# A tree on the stack: its header rows (first, next to visit, end), the end of its nodes, the length
# of its path, and whether it is a single branch.
_FIRST, _NEXT, _END, _NODES, _LENGTH, _SINGLE = range(6)


class Growth(NamedTuple):
    """A forest with a tree for each fixed item of the path."""

    forest: Forest
    trees: np.ndarray
    path: np.ndarray


class Start(NamedTuple):
    """The path so far, with and without perfect extensions, and which header rows to visit."""

    length: int
    chosen: int
    first: int
    step: int


def allocate_growth(nodes: int, items: int, longest: int) -> Growth:
    """Room to search trees over so many items."""
    trees = np.empty((items + 1, 6), np.int64)
    return Growth(allocate_forest(nodes, items), trees, np.empty(longest, np.uint32))


@routine
def grow(growth: Growth, start: Start, goal: Goal, sink: Sink) -> bool:
    """Report the families of the forest's one tree. False means that the forest became full."""
    forest, path, depth = growth.forest, growth.path, 0
    _push(growth, depth, depth, start.length)
    growth.trees[0, _NEXT] = start.first
    while depth >= 0:
        tree = growth.trees[depth]
        first, pivot, length = tree[_FIRST], tree[_NEXT], tree[_LENGTH] + 1
        if pivot >= tree[_END]:
            depth -= 1
            continue
        tree[_NEXT] += 1 if depth else start.step
        count = forest.header[pivot, COUNT]
        if count < goal.min_count[0] or length + pivot - first < goal.min_length:
            continue
        check_stop(sink)
        path[length - 1] = forest.header[pivot, ITEM]
        if tree[_SINGLE]:
            # Any of the items above can be added, and the count stays.
            for above in range(first, pivot):
                path[length] = forest.header[above, ITEM] | 1
                length += 1
        elif start.chosen + depth + 1 < goal.max_length:
            forest.used[NODES], forest.used[ENTRIES] = tree[_NODES], tree[_END]
            length = condition(forest, pivot, goal.min_count[0], path, length)
            if length == NONE:
                return False
            depth += 1
            _push(growth, depth, tree[_END], length)
        emit(sink, path[:length], count)
    return True


@helper
def _push(growth: Growth, depth: int, first: int, length: int) -> None:
    """Put the forest's newest tree, whose header rows start at `first`, on the stack."""
    forest, tree = growth.forest, growth.trees[depth]
    tree[_FIRST], tree[_NEXT], tree[_END] = first, first, forest.used[ENTRIES]
    tree[_NODES], tree[_LENGTH] = forest.used[NODES], length
    tree[_SINGLE] = is_single_path(forest, first, tree[_END])
