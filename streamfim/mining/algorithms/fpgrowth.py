"""FP-growth: the depth-first listing, with each projected database as an FP-tree.

One tree holds all the baskets if the budget allows. Otherwise they are partitioned by item, and
each item's conditional tree is built from its projection.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from streamfim.counting.ranking import rank_items, ranked_baskets
from streamfim.mining.depth_first.decomposition import Search, itemsets_of, search_baskets
from streamfim.mining.depth_first.families import admit, forget
from streamfim.mining.depth_first.fptree import (
    ENTRIES,
    NODE_BYTES,
    NODES,
    Forest,
    add_entry,
    allocate_forest,
    insert,
    start_tree,
)
from streamfim.mining.depth_first.growth import Growth, Start, allocate_growth, grow
from streamfim.mining.depth_first.projection import (
    Projections,
    Searched,
    measure_rows,
    most_partners,
    start_path,
)
from streamfim.mining.limits import ALL, Goal
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.jit import helper, kernel, signed
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, longest_of, row_of
from streamfim.sets.sink import Collector, Sink, emit
from streamfim.store.baskets import Baskets

# Of a task's memory: the forest, and the part of that which the tree of all baskets may take.
_FOREST_SHARE = 0.6
_TREE_SHARE = 0.4
_LARGEST_FOREST = 2**30


class _Tree(NamedTuple):
    nodes: np.ndarray
    counts: np.ndarray
    header: np.ndarray


def fpgrowth(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """All the frequent itemsets."""
    families = _search_one_tree(work, baskets, watch)
    if families is None:
        search = Search(search_trees, method.pair_counter, watch)
        families = search_baskets(work, baskets, search)
    return itemsets_of(work, families, watch)


def _search_one_tree(work: Workspace, baskets: Baskets, watch: Watch) -> Parts | None:
    """The families, or none if the tree or its conditional trees do not fit."""
    with work.step("fp-tree", scans=1) as step:
        if not (built := _build_tree(work, baskets, watch)):
            step.name = "fp-tree, abandoned"
            return None
        tree, height = built
        step.details = {"nodes": tree.size("counts"), "height": height}
    with work.step("search"):
        entries, jobs = tree.size("header") // 4, 4 * work.workers - 3
        shares = [range(first, entries, jobs) for first in range(min(jobs, entries))]
        grown = work.map(_grow_share, shares, tree, watch)
    families = [part for parts, _ in grown for part in parts]
    if all(complete for _, complete in grown):
        return families
    forget(watch, families)
    return None


def _build_tree(
    work: Workspace, baskets: Baskets, watch: Watch
) -> tuple[Stored[_Tree], int] | None:
    """The FP-tree of all the baskets, and its height."""
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= watch.min_count)
    items, height = len(ranking.items), 0
    room = min(int(_nodes_in(work.memory * _FOREST_SHARE) * _TREE_SHARE), int(ranking.counts.sum()))
    forest = allocate_forest(room, items)
    _start_whole(forest, ranking.items, ranking.counts)
    for ranked in ranked_baskets(work, baskets.chunks, ranking.ranks, 1):
        watch.check_baskets(ranked)
        if not _insert_all(forest, ranked):
            return None
        height = max(height, longest_of(ranked))
    size = forest.used[NODES]
    tree = _Tree(forest.nodes[:size].ravel(), forest.counts[:size], forest.header[:items].ravel())
    return work.put(tree, narrow=False), height


def _grow_share(
    work: Workspace, entries: range, stored: Stored[_Tree], watch: Watch
) -> tuple[Parts, bool]:
    """The families whose rarest item is one of these header rows, and whether that is all."""
    size, items = stored.size("counts"), stored.size("header") // 4
    growth = allocate_growth(_nodes_in(work.memory * _FOREST_SHARE), items, items + 1)
    forest, tree = growth.forest, stored.load()
    forest.nodes[:size], forest.counts[:size] = tree.nodes.reshape(-1, 3), tree.counts
    forest.header[:items] = tree.header.reshape(-1, 4)
    forest.used[NODES], forest.used[ENTRIES] = size, items
    del tree
    with Collector(work, items + 1, partial(admit, watch)) as families:
        start = Start(0, 0, entries.start, entries.step)
        complete = _grow_whole(growth, start, watch.goal, families.sink)
    return families.parts, complete


def search_trees(
    projections: Projections, keys: np.ndarray, goal: Goal, memory: int, sink: Sink
) -> Searched:
    """The searcher of `fpgrowth`."""
    widest = most_partners(projections)
    growth = allocate_growth(
        _nodes_in(memory) + widest, widest, len(projections.prefix) + widest + 2
    )
    pairs = projections.pairs
    owners = np.repeat(np.arange(len(pairs.starts) - 1), np.diff(pairs.starts))
    by_rank = np.argsort(owners << 32 | pairs.partners)
    return Searched(*_search(projections, keys, by_rank, goal, growth, sink))


def _nodes_in(memory: float) -> int:
    return min(int(memory // (NODE_BYTES + 4)), _LARGEST_FOREST)


@kernel
def _start_whole(forest: Forest, items: np.ndarray, counts: np.ndarray) -> None:
    for rank in range(len(items)):
        add_entry(forest, items[rank] << 1, counts[rank])
    start_tree(forest, len(forest.nodes))


@kernel
def _insert_all(forest: Forest, baskets: Sets) -> bool:
    for row in range(len(baskets.counts)):
        if baskets.counts[row] and not insert(forest, row_of(baskets, row), baskets.counts[row]):
            return False
    return True


@kernel
def _grow_whole(growth: Growth, start: Start, goal: Goal, sink: Sink) -> bool:
    return grow(growth, start, goal, sink)


@kernel
def _search(
    projections: Projections,
    keys: np.ndarray,
    by_rank: np.ndarray,
    goal: Goal,
    growth: Growth,
    sink: Sink,
) -> tuple[int, tuple[int, int]]:
    """Return the key that did not fit or -1, and the nodes and height of the largest tree."""
    nodes = tallest = 0
    for key in keys:
        count, length, chosen = start_path(projections, key, ALL, growth.path)
        emit(sink, growth.path[:length], count)
        height = _plant(projections, key, by_rank, growth.forest)
        if growth.forest.used[NODES] > nodes:
            nodes, tallest = growth.forest.used[NODES], height
        if height < 0 or not grow(growth, Start(length, chosen, signed(0), signed(1)), goal, sink):
            return key, (nodes, tallest)
    return -1, (nodes, tallest)


@helper
def _plant(projections: Projections, key: int, by_rank: np.ndarray, forest: Forest) -> int:
    """Build the conditional tree of a projection. Return its height, or -1 if it does not fit."""
    (sets, starts), pairs = projections.rows, projections.pairs
    entry_of, branch, alone = forest.rows[0], forest.rows[1], forest.tally
    forest.used[NODES] = forest.used[ENTRIES] = 0
    for pair in by_rank[pairs.starts[key] : pairs.starts[key + 1]]:
        count = pairs.counts[pair]
        if count < projections.counts[projections.first + key]:
            entry = add_entry(forest, projections.items[pairs.partners[pair]] << 1, count)
            entry_of[pair - pairs.starts[key]], alone[entry] = entry, count
    start_tree(forest, measure_rows(projections.rows, key)[1] + forest.used[ENTRIES])
    height = 1
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            partners = row_of(sets, row)
            for position in range(len(partners)):
                branch[position] = entry = entry_of[partners[position]]
                alone[entry] -= sets.counts[row]
            if sets.counts[row] and not insert(forest, branch[: len(partners)], sets.counts[row]):
                return -1
            height = max(height, len(partners))
    # A projection leaves out the baskets with one partner, so they are what is left of its count.
    for entry in range(forest.used[ENTRIES]):
        branch[0], count, alone[entry] = entry, alone[entry], 0
        if count and not insert(forest, branch[:1], count):
            return -1
    return height
