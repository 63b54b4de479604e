"""Twins: items that are in exactly the same baskets.

Two baskets of 100,000 items have five billion pairs but one closed itemset. A closed or maximal
itemset holds all the twins of its items, so one of them can stand for the others in the search.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.itemsets import count_itemsets
from streamfim.counting.ranking import Ranking, deal, rank_items, ranked_baskets
from streamfim.mining.limits import ALL, NO_LIMIT
from streamfim.mining.watch import Watch
from streamfim.query.values import LARGEST_COUNT
from streamfim.runtime.jit import helper, kernel, signed
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import (
    Parts,
    Sets,
    from_lengths,
    lengths_of,
    load_all,
    longest_of,
    row_of,
    where,
)
from streamfim.sets.sink import Collector, Sink, commit, reserve, store
from streamfim.store.baskets import Baskets, Chunk


class _Twins(NamedTuple):
    """Classes of two or more twins as rows, and by item the row that it stands for, or -1."""

    offsets: np.ndarray
    items: np.ndarray
    classes: np.ndarray


def search_without_twins(
    work: Workspace, baskets: Baskets, watch: Watch, search: Callable[[Baskets, Watch], Parts]
) -> Parts:
    """What `search` gives. All frequent itemsets are only checked for being too many."""
    classes = _find_twins(work, baskets, watch.min_count)
    limits, included = watch.limits, watch.goal.included.copy()
    if limits.kind == ALL:
        watch.check_length(0 if len(included) else longest_of(classes))
        return search(baskets, watch)
    firsts = classes.items[classes.offsets[:-1]]
    counts, rows = baskets.item_counts.copy(), np.full(len(baskets.item_counts), -1)
    counts[classes.items], counts[firsts], rows[firsts] = 0, classes.counts, np.arange(len(firsts))
    if len(included):
        included[firsts] = np.logical_or.reduceat(included[classes.items], classes.offsets[:-1])
    # Lengths are known only once the twins are back.
    any_length = limits.min_length == 1 and limits.max_length == NO_LIMIT
    most = watch.max_results if any_length else LARGEST_COUNT
    narrowed = dataclasses.replace(baskets, item_counts=counts)
    found = search(narrowed, Watch(limits._replace(min_length=1), most, included))
    return work.flat_map(_restore, found, work.put(_Twins(*classes[:2], rows)), watch)


def _find_twins(work: Workspace, baskets: Baskets, min_count: int) -> Sets:
    """The classes of frequent twins, with their counts."""
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= min_count)
    with work.step("twins", scans=1) as step:
        hands = list(enumerate(deal(work, baskets.chunks)))
        sums = np.zeros(len(ranking.items), np.uint64)
        parts = work.map(_sum_baskets, hands, ranking.ranks, len(sums), units=len(baskets.chunks))
        for part in parts:
            sums += part.load().values
        suspects = _alike(ranking, sums)
        step.scans += len(suspects.counts) > 0
        # Equal sums can be chance. Twins are as frequent together as each is alone.
        classes = load_all(count_itemsets(work, baskets, store(work, suspects)))
    highest = np.maximum.reduceat(baskets.item_counts[classes.items], classes.offsets[:-1])
    return where(classes, classes.counts == highest)


def _sum_baskets(
    work: Workspace, job: tuple[int, Sequence[Chunk]], ranks: Stored[Values], rank_count: int
) -> Stored[Values]:
    """By rank, the sum of a random number for each of its baskets."""
    random, sums = np.random.default_rng(job[0]), np.zeros(rank_count, np.uint64)
    for baskets in ranked_baskets(work, job[1], ranks, 1):
        numbers = random.integers(2**64, size=len(baskets.counts), dtype=np.uint64)
        np.add.at(sums, baskets.items, np.repeat(numbers, lengths_of(baskets)))
    return work.put(Values(sums))


def _alike(ranking: Ranking, sums: np.ndarray) -> Sets:
    _, sizes = np.unique(sums, return_counts=True)
    return where(from_lengths(sizes, ranking.items[np.argsort(sums, kind="stable")]), sizes > 1)


def _restore(work: Workspace, part: Stored[Sets], stored: Stored[_Twins], watch: Watch) -> Parts:
    def wanted(itemsets: Sets) -> Sets:
        return sort_each_row(where(itemsets, watch.wanted(itemsets)))

    itemsets, twins = part.load(), stored.load()
    with Collector(work, longest_of(itemsets) + len(twins.items), wanted) as restored:
        _add_twins(itemsets, twins, restored.sink)
    return restored.parts


@helper
def _length_with_twins(itemset: np.ndarray, twins: _Twins) -> int:
    length = 0
    for item in itemset:
        own = twins.classes[item]
        length += signed(twins.offsets[own + 1] - twins.offsets[own]) if own >= 0 else 1
    return length


@kernel
def _add_twins(itemsets: Sets, twins: _Twins, sink: Sink) -> None:
    for row in range(len(itemsets.counts)):
        itemset = row_of(itemsets, row)
        whole, length = reserve(sink, _length_with_twins(itemset, twins), 1), 0
        for item in itemset:
            whole[length], twin_class = item, twins.classes[item]
            length += 1
            if twin_class >= 0:
                start, stop = twins.offsets[twin_class], twins.offsets[twin_class + 1]
                for twin in twins.items[start + 1 : stop]:
                    whole[length] = twin
                    length += 1
        commit(sink, length, itemsets.counts[row])
