"""Apriori: level by level, with one scan of the baskets for each."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from streamfim.counting.ranking import Ranking, rank_items
from streamfim.counting.triples import imperfect, sums_by_item
from streamfim.mining.levelwise.border import negative_border
from streamfim.mining.levelwise.generation import count_level, join_and_prune
from streamfim.mining.levelwise.levels import as_rows, frequent_pairs, pair_level, reaching
from streamfim.mining.limits import BORDER
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, singletons
from streamfim.sets.runs import StoredRun
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets, Chunk


def apriori(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """All the frequent itemsets, or their negative border, in no order."""
    if watch.limits.kind == BORDER:
        return negative_border(work, baskets, method, watch, free_only=False)
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= watch.min_count)
    watch.check_universal(baskets)
    items, found = work.put(Values(ranking.items)), []
    for length, level in enumerate(_levels(work, baskets, ranking, method, watch), 1):
        found += work.flat_map(as_rows, level, items, watch)
        if length == watch.limits.max_length:
            break
    return found


def _levels(
    work: Workspace, baskets: Baskets, ranking: Ranking, method: Method, watch: Watch
) -> Iterator[Parts]:
    """Yield the frequent itemsets of each length."""
    ranks = len(ranking.items)
    yield store(work, singletons(np.arange(ranks), ranking.counts))
    if ranks < 2:
        return
    pairs, ranked = frequent_pairs(work, baskets, ranking, method.pair_counter, watch)
    if not len(watch.goal.included):
        watch.check_length(max(work.map(_longest_closure, pairs, work.put(Values(ranking.counts)))))
    level, chunks = work.flat_map(pair_level, pairs, watch.min_count), list(map(Chunk, ranked))
    del pairs, ranked
    for length in itertools.count(3):
        if not level:
            return
        yield level
        step = partial(_next_level, work, level, chunks, ranks, method, watch)
        level, chunks = watch.resumable(work, f"level {length} {baskets.count}", step)


def _longest_closure(work: Workspace, run: StoredRun, counts: Stored[Values]) -> int:
    """An item is frequent together with all the partners that are in every basket of it."""
    pairs = run.record.load()
    perfect = ~imperfect(pairs, counts.load().values[run.keys.start :])
    return 1 + int(sums_by_item(pairs, perfect).max(initial=0))


def _next_level(
    work: Workspace, level: Parts, chunks: list[Chunk], ranks: int, method: Method, watch: Watch
) -> tuple[Parts, list[Chunk]]:
    if watch.rises:
        level = work.flat_map(reaching, level, watch.min_count)
    candidates = join_and_prune(work, level, watch)
    counted, chunks = count_level(work, candidates, chunks, ranks, method, watch)
    return work.flat_map(reaching, counted, watch.min_count), chunks
