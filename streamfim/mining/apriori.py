"""Apriori: level by level, with one scan of the baskets for each."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamfim.counting.candidates import count_candidates, survey
from streamfim.counting.ranking import Ranking, rank_items
from streamfim.mining.generation import join_and_prune
from streamfim.mining.levels import frequent_pairs
from streamfim.mining.limits import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import BY_ITEMS, sort_sets
from streamfim.sets.recode import recode
from streamfim.sets.rows import Parts, Sets, from_lengths, row_count, where
from streamfim.sets.runs import StoredRun
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets, Chunk


def apriori(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """All the frequent itemsets of a wanted length, in no order."""
    limits = watch.limits
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= limits.min_count)
    watch.check_length(int(np.count_nonzero(ranking.counts == baskets.count)))
    levels = itertools.islice(_levels(work, baskets, ranking, method, watch), limits.max_length)
    found: Parts = []
    for level in itertools.islice(levels, limits.min_length - 1, None):
        watch.add(row_count(level))
        found += level
    with work.step("recode"):
        return work.map(_as_items, found, work.put(Values(ranking.items)))


def _levels(
    work: Workspace, baskets: Baskets, ranking: Ranking, method: Method, watch: Watch
) -> Iterator[Parts]:
    """Yield each level's frequent itemsets as sorted rows of ranks, each rarest first."""
    ranks = np.arange(len(ranking.items), dtype=np.uint32)
    yield store(work, from_lengths(np.ones_like(ranks), ranks, ranking.counts))
    if len(ranks) < 2:
        return
    pairs, ranked = frequent_pairs(
        work, baskets.chunks, baskets.count, ranking, method.pair_counter, watch
    )
    level, chunks = work.flat_map(_pair_rows, pairs), [Chunk(part) for part in ranked]
    del pairs, ranked
    same_ranks = work.put(Values(ranks))
    for length in itertools.count(3):
        yield level
        with work.step(f"candidates {length}"):
            candidates = survey(work, join_and_prune(work, level), len(ranks))
        if not candidates.parts:
            return
        with work.step(f"level {length}", level=length, counter="bitmaps", scans=1) as step:
            counted, chunks = count_candidates(work, chunks, same_ranks, candidates, trim=True)
            level = work.flat_map(_reaching, counted, watch.limits.min_count)
            step.candidates, step.frequent = row_count(counted), row_count(level)


def _pair_rows(work: Workspace, run: StoredRun) -> Parts:
    pairs = run.record.load()
    rarer = np.repeat(np.array(run.keys, np.uint32), np.diff(pairs.starts))
    items = np.column_stack([rarer, pairs.partners]).ravel()
    return store(
        work, sort_sets(from_lengths(np.full(len(rarer), 2), items, pairs.counts), BY_ITEMS)
    )


def _reaching(work: Workspace, part: Stored[Sets], min_count: int) -> Parts:
    sets = part.load()
    return store(work, where(sets, sets.counts >= min_count))


def _as_items(work: Workspace, part: Stored[Sets], items: Stored[Values]) -> Stored[Sets]:
    return work.put(recode(part.load(), items.load().values))
