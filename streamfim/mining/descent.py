"""The depth-first search of one projection, over bitmaps, for all, closed or maximal itemsets.

A node has a column for each item that can extend it. The child for one column is that column ANDed
with the later ones. For closed and maximal itemsets the earlier ones come along too: they may not
be added, but they show when a node or a whole subtree is not closed or not maximal.
"""

from typing import NamedTuple

import numpy as np

from streamfim.mining.limits import ALL, MAXIMAL, Limits
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, routine, unsigned
from streamfim.sets.sink import Sink, check_stop, emit

# A column: its item as `item << 1`, its count, where its bitmap lies, and its number at the root.
ITEM, COUNT, AT, NUMBER = range(4)
# A node: its columns (first, next to visit, end), its first free word, and the length of its path
# with and without the perfect extensions.
_FIRST, _NEXT, _END, _FREE, _LENGTH, _CHOSEN = range(6)
NODE_FIELDS = 6


class Stacks(NamedTuple):
    """The memory of a search."""

    words: np.ndarray
    columns: np.ndarray
    nodes: np.ndarray
    path: np.ndarray
    pair_counts: np.ndarray  # A square over the root's partners.


class Root(NamedTuple):
    """A projection, whose path, columns and bitmaps are at the bottom of the stacks."""

    baskets: int
    length: int
    chosen: int
    columns: int
    partners: int  # The perfect extensions too, which have a bitmap but no column.
    width: int
    has_pair_counts: bool


@routine
def descend(root: Root, stacks: Stacks, limits: Limits, sink: Sink) -> bool:
    """Report the families at and below the root. False means that the stacks were too small."""
    words, columns, nodes, path = stacks.words, stacks.columns, stacks.nodes, stacks.path
    width, depth = root.width, -1
    count, length, chosen = root.baskets, root.length, root.chosen
    first, tail, end, free = 0, 0, root.columns, (root.partners + 1) * root.width
    while True:
        if _report(count, length, chosen, (first, tail, end), free, width, stacks, limits, sink):
            _sort_by_count(columns, tail, end)
            depth += 1
            node = nodes[depth]
            node[_FIRST], node[_NEXT], node[_END] = first, tail, end
            node[_FREE], node[_LENGTH], node[_CHOSEN] = free, length, chosen
        pruned = True
        while pruned:
            while depth >= 0 and nodes[depth, _NEXT] == nodes[depth, _END]:
                depth -= 1
            if depth < 0:
                return True
            check_stop(sink)
            node = nodes[depth]
            pivot, first, free = node[_NEXT], node[_END], node[_FREE]
            node[_NEXT] += 1
            count, at = columns[pivot, COUNT], columns[pivot, AT]
            length, chosen = node[_LENGTH] + 1, node[_CHOSEN] + 1
            path[length - 1] = columns[pivot, ITEM]
            tail = end = first
            start = pivot + 1 if limits.kind == ALL else node[_FIRST]
            stop = start if limits.kind == ALL and chosen == limits.max_length else first
            pruned = False
            for other in range(start, stop):
                if other == pivot:
                    tail = end
                    continue
                if root.has_pair_counts and not depth:
                    one, two = columns[pivot, NUMBER], columns[other, NUMBER]
                    cell = max(one, two) * root.partners + min(one, two)
                    if stacks.pair_counts[unsigned(cell)] < limits.min_count:
                        continue
                if free + 3 * width > len(words) or end == len(columns):
                    return False
                both = and_count(words, free, at, columns[other, AT], width)
                if both == count:
                    if other < pivot:
                        pruned = True
                        break
                    path[length] = columns[other, ITEM] | (limits.kind == ALL)
                    length += 1
                else:
                    # Written in any case and kept if frequent, which a branch could not predict.
                    kept = columns[unsigned(end)]
                    kept[ITEM], kept[COUNT], kept[AT] = columns[other, ITEM], both, free
                    end += both >= limits.min_count
                    free += width * (both >= limits.min_count)


@helper
def _report(
    count: int,
    length: int,
    chosen: int,
    span: tuple[int, int, int],
    free: int,
    width: int,
    stacks: Stacks,
    limits: Limits,
    sink: Sink,
) -> bool:
    """Report a node if it may be a row, and say whether its children may.

    `span` is where its earlier columns start, where its later ones do, and where they end.
    """
    first, tail, end = span
    if length + end - tail < limits.min_length:
        return False
    if limits.kind == ALL:
        if length >= limits.min_length:
            emit(sink, stacks.path[:length], count)
        return tail < end and chosen < limits.max_length
    # One item more than is wanted, to show which of the longest are dominated.
    if length > limits.max_length + 1:
        return False
    if limits.kind != MAXIMAL:
        emit(sink, stacks.path[:length], count)
        return tail < end
    if tail == end:
        if first == tail:
            emit(sink, stacks.path[:length], count)
        return False
    return not _look_ahead(length, span, free, width, stacks, limits, sink)


@helper
def _look_ahead(
    length: int,
    span: tuple[int, int, int],
    free: int,
    width: int,
    stacks: Stacks,
    limits: Limits,
    sink: Sink,
) -> bool:
    """If the path with all its later columns is frequent, nothing else below can be maximal."""
    first, tail, end = span
    columns = stacks.columns
    count, at = columns[tail, COUNT], columns[tail, AT]
    for column in range(tail + 1, end):
        count, at = and_count(stacks.words, free, at, columns[column, AT], width), free
        if count < limits.min_count:
            return False
    for column in range(first, tail):
        if (
            and_count(stacks.words, free + width, at, columns[column, AT], width)
            >= limits.min_count
        ):
            return True
    for column in range(tail, end):
        stacks.path[length + column - tail] = columns[column, ITEM]
    emit(sink, stacks.path[: length + end - tail], count)
    return True


@helper
def _sort_by_count(columns: np.ndarray, start: int, stop: int) -> None:
    """Rarest first, so that the columns with most work below them have the fewest baskets."""
    for unsorted in range(start + 1, stop):
        moved = columns[unsorted]
        item, count, at, number = moved[ITEM], moved[COUNT], moved[AT], moved[NUMBER]
        place = unsigned(unsorted)
        while place > start and columns[place - unsigned(1), COUNT] > count:
            for field in range(4):
                columns[place, field] = columns[place - unsigned(1), field]
            place -= unsigned(1)
        moved = columns[place]
        moved[ITEM], moved[COUNT], moved[AT], moved[NUMBER] = item, count, at, number
