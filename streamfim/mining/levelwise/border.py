"""The negative border: the candidates of each level that turn out to be infrequent.

An itemset is free if each of its subsets has a higher count. Were a subset of a border itemset not
free, one item could go and leave it infrequent. So it is enough to follow the free itemsets, which
on dense data are a tiny part of the frequent ones.
"""

import math
from typing import NamedTuple

import numpy as np

from streamfim.counting.ranking import Ranking, rank_items
from streamfim.counting.triples import Triples
from streamfim.mining.levelwise.generation import count_level, join_and_prune
from streamfim.mining.levelwise.levels import as_rows, frequent_pairs, pair_level
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, singletons, where
from streamfim.sets.runs import StoredRun
from streamfim.sets.sink import Collector, Sink, commit, reserve, store
from streamfim.store.baskets import Baskets, Chunk


class _Ranks(NamedTuple):
    """A run's first rank, each rank's item, and the ranks that may make a row with it."""

    first: int
    items: np.ndarray
    included: np.ndarray
    partners: tuple[np.ndarray, np.ndarray]  # Of a rank that is not included, and of one that is.


def negative_border(
    work: Workspace, baskets: Baskets, method: Method, watch: Watch, free_only: bool
) -> Parts:
    """The infrequent itemsets whose subsets are all frequent, in no order."""
    counts, limits = baskets.item_counts, watch.limits
    border = infrequent_items(work, baskets, watch)
    chosen = (counts >= limits.min_count) & ~(free_only & (counts == baskets.count))
    ranking = rank_items(work, counts, chosen)
    if len(ranking.items) < 2 or limits.max_length < 2:
        return border
    items = work.put(Values(ranking.items))
    missing, level, chunks = _second_level(work, baskets, ranking, method, watch)
    border += missing
    if free_only:
        level = work.flat_map(_free_pairs, level, work.put(Values(ranking.counts)))
    for _ in range(3, limits.max_length + 1):
        if not (candidates := join_and_prune(work, level, watch)):
            break
        counted, chunks = count_level(work, candidates, chunks, len(ranking.items), method, watch)
        jobs = list(zip(candidates, counted, strict=True))
        sifted = work.map(_sift, jobs, limits.min_count, free_only)
        level = [part for frequent, _ in sifted for part in frequent]
        infrequent = [part for _, rest in sifted for part in rest]
        border += work.flat_map(as_rows, infrequent, items, watch)
    return border


def infrequent_items(work: Workspace, baskets: Baskets, watch: Watch) -> Parts:
    """The first level of the border."""
    counts = baskets.item_counts
    items = np.flatnonzero((counts > 0) & (counts < watch.min_count))
    return store(work, watch.keep(singletons(items, counts[items])))


def _second_level(
    work: Workspace, baskets: Baskets, ranking: Ranking, method: Method, watch: Watch
) -> tuple[Parts, Parts, list[Chunk]]:
    """The pairs of the border, the frequent pairs, and the ranked baskets."""
    wanted = 0
    if watch.limits.min_length <= 2:
        others = np.count_nonzero(~_included(ranking.items, watch))
        wanted = math.comb(len(ranking.items), 2) - math.comb(others, 2)
    lengths = np.arange(len(baskets.baskets_by_length), dtype=float)
    occurring = baskets.baskets_by_length @ (lengths * (lengths - 1) / 2)
    watch.check(wanted - math.ceil(occurring / watch.min_count))
    pairs, ranked = frequent_pairs(work, baskets, ranking, method.pair_counter, watch)
    level = work.flat_map(pair_level, pairs, watch.min_count)
    watch.check(wanted - sum(part.size("counts") for part in level))
    items = work.put(Values(ranking.items))
    missing = work.flat_map(_infrequent_pairs, pairs if wanted else [], items, watch)
    return missing, level, list(map(Chunk, ranked))


def _included(items: np.ndarray, watch: Watch) -> np.ndarray:
    return watch.goal.included[items] if len(watch.goal.included) else np.ones(len(items), bool)


def _infrequent_pairs(
    work: Workspace, run: StoredRun, stored: Stored[Values], watch: Watch
) -> Parts:
    items = stored.load().values
    included, tally = _included(items, watch), np.zeros(len(items), np.int64)
    partners = np.flatnonzero(included), np.arange(len(items))
    ranks = _Ranks(run.keys.start, items, included, partners)
    with Collector(work, 2, watch.keep) as border:
        _list_infrequent(run.record.load(), ranks, watch.min_count, tally, border.sink)
    return border.parts


def _free_pairs(work: Workspace, part: Stored[Sets], counts: Stored[Values]) -> Parts:
    pairs = part.load()
    return store(work, where(pairs, pairs.counts < counts.load().values[pairs.items[::2]]))


def _sift(
    work: Workspace, job: tuple[Stored[Sets], Stored[Sets]], min_count: int, free_only: bool
) -> tuple[Parts, Parts]:
    """The candidates to go on with, and the infrequent ones."""
    rarest_subset, counted = job[0].load().counts, job[1].load()
    frequent = counted.counts >= min_count
    kept = frequent & (counted.counts < rarest_subset) if free_only else frequent
    return store(work, where(counted, kept)), store(work, where(counted, ~frequent))


@kernel
def _list_infrequent(
    pairs: Triples, ranks: _Ranks, min_count: int, tally: np.ndarray, sink: Sink
) -> None:
    first, items, included, partners = ranks
    for key in range(len(pairs.starts) - 1):
        rank = first + key
        for pair in range(pairs.starts[key], pairs.starts[key + 1]):
            tally[pairs.partners[pair]] = pairs.counts[pair]
        for partner in partners[1] if included[rank] else partners[0]:
            if partner >= rank:
                break
            if tally[partner] < min_count:
                row = reserve(sink, 2, 1)
                row[0], row[1] = min(items[rank], items[partner]), max(items[rank], items[partner])
                commit(sink, 2, tally[partner])
        for pair in range(pairs.starts[key], pairs.starts[key + 1]):
            tally[pairs.partners[pair]] = 0
