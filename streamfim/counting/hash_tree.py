"""The lecture's hash tree: candidates in the leaves, found by hashing the items of each basket.

An inner node at depth `d` hashes a candidate's `d`-th item, modulo a power of two that grows with
the candidates below it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamfim.runtime.bits import bit_length
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, row_of

LEAF_SIZE = 3

# A node: its stretch of the candidates, its depth, and where its table starts and its mask.
_START, _STOP, _DEPTH, _TABLE, _MASK = range(5)
_FIELDS = 5
_LEAF = -1
_EMPTY = 0  # The root is no node's child.


class HashTree(NamedTuple):
    """Node `n` has the candidates `order[start:stop]`, and its table has its children."""

    nodes: np.ndarray
    tables: np.ndarray
    order: np.ndarray


class _Visit(NamedTuple):
    stamps: np.ndarray  # By node: the last basket that reached it, plus one.
    places: np.ndarray  # By item: where the chunk last had it, plus one.
    stack: np.ndarray  # By depth: the node, and the end of the items that it has yet to hash.
    useful: np.ndarray


class HashTreeCounter:
    """Counts candidates of at least `shortest` items, with a tree for each part of them."""

    def __init__(self, work: Workspace, parts: Parts, rank_count: int, shortest: int) -> None:
        self._rank_count, self._shortest = rank_count, shortest
        self._trees: list[Stored[HashTree]] = [
            work.put(build_tree(part.load(), rank_count, shortest), narrow=False) for part in parts
        ]

    def over(self, baskets: Sets, useful: np.ndarray) -> Callable[[int, Sets], None]:
        """Give the call that adds these baskets to the counts of one part of the candidates."""

        def add_counts(number: int, candidates: Sets) -> None:
            tree = self._trees[number].load()
            stamps = np.zeros(len(tree.nodes) // _FIELDS, np.uint32)
            stack = np.empty((self._shortest + 1, 2), np.int64)
            visit = _Visit(stamps, np.zeros(self._rank_count, np.uint32), stack, useful)
            _count(tree._replace(nodes=tree.nodes.reshape(-1, _FIELDS)), baskets, candidates, visit)

        return add_counts


def build_tree(candidates: Sets, rank_count: int, height: int) -> HashTree:
    """Split every node that has more than `LEAF_SIZE` candidates, down to this depth."""
    rows = len(candidates.counts)
    nodes = np.empty((rows + rows * height // LEAF_SIZE + 1, _FIELDS), np.int32)
    tree = HashTree(nodes, np.empty(2 * rows * height, np.int32), np.arange(rows, dtype=np.uint32))
    size, cells = _build(candidates, rank_count, height, tree, np.empty(rows, np.uint32))
    return HashTree(nodes[:size].ravel(), tree.tables[:cells], tree.order)


@kernel
def _build(
    candidates: Sets, rank_count: int, height: int, tree: HashTree, spare: np.ndarray
) -> tuple[int, int]:
    """Return the nodes and table cells in use."""
    nodes, order, size, cells, number = tree.nodes, tree.order, 1, 0, 0
    nodes[0, _START], nodes[0, _STOP], nodes[0, _DEPTH] = 0, len(order), 0
    while number < size:
        node, number = nodes[number], number + 1
        start, stop, depth = signed(node[_START]), signed(node[_STOP]), node[_DEPTH]
        node[_TABLE] = _LEAF
        if stop - start <= LEAF_SIZE or depth == height:
            continue
        mask = (1 << bit_length(min(stop - start, rank_count))) - 1
        table = tree.tables[cells : cells + mask + 1]
        node[_TABLE], node[_MASK], cells = cells, mask, cells + mask + 1
        table[:] = _EMPTY
        first_child = size
        for place in range(start, stop):
            spare[place] = order[place]
            cell = row_of(candidates, order[place])[depth] & mask
            if table[cell] == _EMPTY:
                table[cell], nodes[size, _STOP], nodes[size, _DEPTH] = size, 0, depth + 1
                size += 1
            nodes[table[cell], _STOP] += 1
        end = start
        for child in range(first_child, size):
            below = nodes[child, _STOP]
            nodes[child, _START] = nodes[child, _STOP] = end
            end += below
        for place in range(start, stop):
            child = table[row_of(candidates, spare[place])[depth] & mask]
            order[nodes[child, _STOP]] = spare[place]
            nodes[child, _STOP] += 1
    return size, cells


@kernel
def _count(tree: HashTree, baskets: Sets, candidates: Sets, visit: _Visit) -> None:
    """The subset function. Candidates start with their rarest item, so baskets are read backwards.

    Several paths can lead to one node. The first has the most items left, so a stamp ends the rest.
    """
    nodes, stack, height = tree.nodes, visit.stack, len(visit.stack) - 1
    for row in range(len(baskets.counts)):
        start, stop = signed(baskets.offsets[row]), signed(baskets.offsets[row + 1])
        for position in range(start, stop):
            visit.places[baskets.items[position]] = position + 1
        depth, node, end = 0, 0, stop
        if nodes[node, _TABLE] == _LEAF:
            _check_leaf(tree, node, start, baskets.counts[row], candidates, visit)
            continue
        while True:
            if end - start < height - depth:
                if not depth:
                    break
                depth -= 1
                node, end = stack[depth, 0], stack[depth, 1]
                continue
            end -= 1
            cell = nodes[unsigned(node), _TABLE] + (
                baskets.items[end] & nodes[unsigned(node), _MASK]
            )
            child = signed(tree.tables[unsigned(cell)])
            if child == _EMPTY or visit.stamps[unsigned(child)] == row + 1:
                continue
            visit.stamps[unsigned(child)] = row + 1
            if nodes[unsigned(child), _TABLE] == _LEAF:
                _check_leaf(tree, child, start, baskets.counts[row], candidates, visit)
            else:
                stack[depth, 0], stack[depth, 1] = node, end
                depth, node = depth + 1, child


@helper
def _check_leaf(
    tree: HashTree, leaf: int, start: int, count: int, candidates: Sets, visit: _Visit
) -> None:
    """Count a leaf's candidates that are in the basket, which starts at this place in the chunk."""
    for place in range(tree.nodes[leaf, _START], tree.nodes[leaf, _STOP]):
        candidate = tree.order[unsigned(place)]
        items, held = row_of(candidates, candidate), True
        for position in range(len(items)):
            held &= visit.places[items[position]] > start
        if held:
            candidates.counts[candidate] += count
            for position in range(len(items) if len(visit.useful) else 0):
                visit.useful[visit.places[items[position]] - 1] = True
