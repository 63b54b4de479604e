"""An index that finds which of many sets lie inside a given one: a trie, laid out depth first.

A search starts at the root of each of the given items, and skips every branch whose item is not
among them. Sets that list their rarest item first keep those branches small.
"""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.jit import helper, kernel, signed
from streamfim.sets.order import BY_ITEMS, sorted_rows
from streamfim.sets.recode import codes_for, recode
from streamfim.sets.rows import Sets, longest_of, row_of, take


class Trie(NamedTuple):
    """Node `n` has an item, and its branch ends before `ends[n]`. Node 0 is an empty branch."""

    items: np.ndarray
    ends: np.ndarray
    roots: np.ndarray  # By item: the node of the sets that start with it, or 0.


def rarest_first(sets: Sets) -> Sets:
    """The same sets, each starting with the item that the fewest of them hold."""
    by_rarity = np.argsort(np.bincount(sets.items), kind="stable").astype(np.uint32)
    ranked = recode(sets, codes_for(by_rarity, len(by_rarity)))
    return ranked._replace(items=by_rarity[ranked.items])


def build_trie(sets: Sets, roots: int) -> tuple[Trie, np.ndarray]:
    """Index sets whose first items are below `roots`. Also return the node where each ends."""
    order = sorted_rows(sets, BY_ITEMS)
    room = len(sets.items) + 1
    trie = Trie(np.zeros(room, np.uint32), np.zeros(room, np.uint32), np.zeros(roots, np.uint32))
    nodes = np.empty(len(order), np.uint32)
    size = _insert(take(sets, order), order, trie, np.empty(longest_of(sets), np.uint32), nodes)
    return trie._replace(items=trie.items[:size].copy(), ends=trie.ends[:size].copy()), nodes


@helper
def mark(present: np.ndarray, items: np.ndarray, value: int) -> None:
    """Set or clear the items of a search."""
    for position in range(len(items)):
        present[items[position]] = value


@helper
def next_inside(trie: Trie, present: np.ndarray, node: int, stop: int) -> int:
    """The first node from `node` on whose item is present, passing over other branches."""
    while node < stop and not present[trie.items[node]]:
        node = signed(trie.ends[node])
    return node


@kernel
def _insert(sets: Sets, order: np.ndarray, trie: Trie, path: np.ndarray, nodes: np.ndarray) -> int:
    """Add sorted sets, and return the number of nodes."""
    size, depth = 1, 0
    for row in range(len(order)):
        items, shared = row_of(sets, row), 0
        while shared < min(depth, len(items)) and trie.items[path[shared]] == items[shared]:
            shared += 1
        depth = len(items)
        for position in range(shared, depth):
            path[position], trie.items[size] = size, items[position]
            size += 1
        for position in range(depth):
            trie.ends[path[position]] = size
        trie.roots[items[0]], nodes[order[row]] = path[0], path[depth - 1]
    return size
