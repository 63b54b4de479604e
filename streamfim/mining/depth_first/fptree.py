"""FP-trees in arrays. A tree and its conditional trees lie one after another in a forest."""

from typing import NamedTuple

import numpy as np

from streamfim.mining.depth_first.projection import COUNT, ITEM
from streamfim.runtime.bits import SPREAD, bit_length
from streamfim.runtime.jit import helper, routine, signed, unsigned
from streamfim.sets.recode import heap_sort

NONE = -1
# A node: its row of the header table, its parent, and the next node of the same item.
ENTRY, PARENT, LINK = range(3)
# The rest of a header row: the head of its node links, and its row in the tree being built.
HEAD, _BELOW = 2, 3
# The used part of a forest: its nodes, its header rows, and the slots of the newest tree.
NODES, ENTRIES, _SLOTS = range(3)

NODE_BYTES = 12 + 8 + 16


class Forest(NamedTuple):
    """The root of a tree is no node, and its children have the parent `NONE`."""

    nodes: np.ndarray
    counts: np.ndarray
    header: np.ndarray
    slots: np.ndarray  # A hash table that finds a node's child while a tree is built.
    used: np.ndarray
    tally: np.ndarray  # By header row: its count in a conditional pattern base. Otherwise 0.
    rows: np.ndarray  # Room for header rows: those of a branch, or of a conditional pattern base.


def allocate_forest(nodes: int, items: int) -> Forest:
    """Room for so many nodes in all, of trees over at most so many items."""
    entries = items + nodes // 16
    return Forest(
        nodes=np.empty((nodes, 3), np.int32),
        counts=np.empty(nodes, np.int64),
        header=np.empty((entries, 4), np.int64),
        slots=np.empty(2 << nodes.bit_length(), np.int32),
        used=np.zeros(3, np.int64),
        tally=np.zeros(entries, np.int64),
        rows=np.empty((2, items + 1), np.uint32),
    )


@routine
def start_tree(forest: Forest, most_nodes: int) -> None:
    """Get ready to insert the branches of a new tree."""
    slots = min(2 << bit_length(most_nodes), len(forest.slots))
    forest.slots[:slots] = NONE
    forest.used[_SLOTS] = slots


@helper
def add_entry(forest: Forest, item: int, count: int) -> int:
    """Give an item the next row of the header table. Unchecked: there is one."""
    entry = forest.used[ENTRIES]
    row = forest.header[entry]
    row[ITEM], row[COUNT], row[HEAD] = item, count, NONE
    forest.used[ENTRIES] += 1
    return entry


@routine
def insert(forest: Forest, branch: np.ndarray, count: int) -> bool:
    """INSERTTREE, for header rows in ascending order. False means that the forest is full."""
    nodes, slots, parent = forest.nodes, forest.slots, NONE
    mask = unsigned(forest.used[_SLOTS] - 1)
    for position in range(len(branch)):
        entry = branch[position]
        slot = unsigned(parent << 32 | entry) * SPREAD >> unsigned(32) & mask
        node = signed(slots[slot])
        while node != NONE and (nodes[node, ENTRY] != entry or nodes[node, PARENT] != parent):
            slot = (slot + unsigned(1)) & mask
            node = signed(slots[slot])
        if node == NONE:
            node = forest.used[NODES]
            if node == len(nodes):
                return False
            forest.used[NODES] += 1
            nodes[node, ENTRY], nodes[node, PARENT] = entry, parent
            nodes[node, LINK], forest.counts[node] = forest.header[entry, HEAD], 0
            forest.header[entry, HEAD] = slots[slot] = node
        forest.counts[unsigned(node)] += count
        parent = node
    return True


@routine
def condition(forest: Forest, pivot: int, min_count: int, path: np.ndarray, length: int) -> int:
    """Add the conditional tree of a header row to the forest.

    Items that are in all of its baskets go on the path instead, as perfect extensions. Returns the
    new length of the path, or `NONE` if the forest is full.
    """
    header, tally, first = forest.header, forest.tally, forest.used[ENTRIES]
    base, steps = _tally_base(forest, pivot)
    frequent = 0
    for place in range(base):
        entry = forest.rows[0, place]
        header[entry, _BELOW] = NONE
        if tally[entry] == header[pivot, COUNT]:
            path[length] = header[entry, ITEM] | 1
            length += 1
        elif tally[entry] >= min_count:
            forest.rows[1, frequent] = entry
            frequent += 1
    if first + frequent > len(header):
        return NONE
    heap_sort(forest.rows[1, :frequent])
    for entry in forest.rows[1, :frequent]:
        header[entry, _BELOW] = add_entry(forest, header[entry, ITEM], tally[entry])
    for entry in forest.rows[0, :base]:
        tally[entry] = 0
    if frequent > 1:
        start_tree(forest, steps)
        if not _insert_base(forest, pivot):
            return NONE
    return length


@helper
def _tally_base(forest: Forest, pivot: int) -> tuple[int, int]:
    """Count the items above a row's nodes, and list them. Return how many, and the nodes passed."""
    nodes, listed, steps = forest.nodes, unsigned(0), 0
    node = forest.header[pivot, HEAD]
    while node != NONE:
        above, count = nodes[node, PARENT], forest.counts[node]
        while above != NONE:
            entry = unsigned(nodes[unsigned(above), ENTRY])
            forest.rows[0, listed] = entry
            listed += unsigned(forest.tally[entry] == 0)
            forest.tally[entry] += count
            above = nodes[unsigned(above), PARENT]
            steps += 1
        node = nodes[node, LINK]
    return signed(listed), steps


@helper
def _insert_base(forest: Forest, pivot: int) -> bool:
    nodes, branch = forest.nodes, forest.rows[0]
    node = forest.header[pivot, HEAD]
    while node != NONE:
        above, start = nodes[node, PARENT], unsigned(len(branch))
        while above != NONE:
            entry = forest.header[unsigned(nodes[unsigned(above), ENTRY]), _BELOW]
            branch[start - unsigned(1)] = entry
            start -= unsigned(entry != NONE)
            above = nodes[unsigned(above), PARENT]
        if not insert(forest, branch[signed(start) :], forest.counts[node]):
            return False
        node = nodes[node, LINK]
    return True


@helper
def is_single_path(forest: Forest, first: int, end: int) -> bool:
    """Is the tree with these header rows one branch? With one item it is, and has no nodes."""
    if end - first < 2:
        return True
    parent = NONE
    for entry in range(first, end):
        node = forest.header[entry, HEAD]
        if forest.nodes[node, PARENT] != parent or forest.nodes[node, LINK] != NONE:
            return False
        parent = node
    return True
