"""Pincer-Search: Apriori from below, while the candidates for maximal itemsets shrink from above.

Those candidates are the MFCS. Each scan counts its new members along with a level, and the
infrequent itemsets of that level split the members that hold them. A level keeps an itemset as
long as it lies inside a member, which makes the lecture's recovery step needless.

One set system holds the MFCS and the maximal itemsets found, so neither ever gains a subset of the
other. Its items are ranks.
"""

import itertools

import numpy as np

from streamfim.counting.itemsets import count_itemsets
from streamfim.counting.projections import read_pairs
from streamfim.counting.ranking import Ranking, rank_items
from streamfim.mining.hypergraphs.incidence import (
    VACANT,
    Incidence,
    SetSystem,
    add_rows,
    add_set,
    bitmap_of,
    has_room,
    holders,
    is_held,
    remove_set,
    used_words,
)
from streamfim.mining.levelwise.generation import join, join_and_prune, without
from streamfim.mining.levelwise.levels import as_rows, count_reaching, frequent_pairs, pair_level
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.bits import trailing_zeros
from streamfim.runtime.jit import helper, kernel, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.rows import Parts, Sets, from_lengths, row_count, row_of, singletons, where
from streamfim.sets.runs import StoredRun
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets

_UNCOUNTED = -1


def pincer(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """The maximal itemsets, in no order."""
    min_count = watch.min_count
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= min_count)
    items, found = work.put(Values(ranking.items)), []
    if ranking.counts[-1] == baskets.count:
        # The first pass has counted the first member, which is all the frequent items.
        whole = from_lengths(np.array([len(ranking.items)]), ranking.items, baskets.count)
        return store(work, watch.keep(whole))
    members = SetSystem(work, len(ranking.items), "The MFCS of pincer", "--algorithm auto")
    level, first_length = _first_passes(work, baskets, ranking, members, method, watch)
    for length in itertools.count(first_length):
        if not _open_members(members, min_count).any():
            break
        candidates = join_and_prune(work, _inside(work, level, members, min_count), watch)
        candidates = _inside(work, candidates, members, min_count)
        slots = np.flatnonzero(members.counts == _UNCOUNTED)
        asked = candidates + members.rows(slots)
        scans = any(part.size("items") > part.size("counts") for part in asked)
        with work.step(f"level {length}", level=length, scans=int(scans)) as step:
            counted = _count(work, baskets, asked, items, method)
            level, from_above = counted[: len(candidates)], counted[len(candidates) :]
            if from_above:
                members.counts[slots] = np.concatenate([part.load().counts for part in from_above])
            maximal = members.rows(slots[members.counts[slots] >= min_count])
            found += work.flat_map(as_rows, maximal, items, watch)
            for part in level:
                members.feed(_split, where(sets := part.load(), sets.counts < min_count))
            step.candidates, step.frequent = row_count(level), count_reaching(level, min_count)
            step.details = {"mfcs": len(slots), "maximal": row_count(maximal)}
    return found


def _first_passes(
    work: Workspace,
    baskets: Baskets,
    ranking: Ranking,
    members: SetSystem,
    method: Method,
    watch: Watch,
) -> tuple[Parts, int]:
    """Start the MFCS. Return the last level that is known, and the length of the next."""
    ranks = np.arange(len(ranking.items))
    if baskets.baskets_by_length[len(ranks) :].sum() >= watch.min_count:
        members.feed(add_rows, from_lengths(np.array([len(ranks)]), ranks, _UNCOUNTED), True)
        return store(work, singletons(ranks, ranking.counts)), 2
    # Too few baskets could hold all the frequent items, so this scan is for the pairs alone.
    pairs = frequent_pairs(work, baskets, ranking, method.pair_counter, watch).pairs
    level = work.flat_map(pair_level, pairs, watch.min_count)
    with work.step("MFCS"):
        # Splitting by pairs would pass through this: each item with its more frequent partners.
        for run in reversed(pairs):
            members.feed(add_rows, _with_partners(run), True)
        partners = work.map(without, join(work, level, watch), 0)
        for part, counts in zip(partners, CountTable(work, level).counts_of(partners), strict=True):
            members.feed(_split, where(part.load(), counts.load().values == ABSENT))
    return level, 3


def _with_partners(run: StoredRun) -> Sets:
    """Each rank of a run with its partners, the rarest first."""
    pairs = read_pairs([run], run.keys)
    items = np.insert(pairs.partners, pairs.starts[1:], run.keys)
    return from_lengths(np.diff(pairs.starts)[::-1] + 1, items[::-1], _UNCOUNTED)


def _open_members(members: SetSystem, min_count: int) -> np.ndarray:
    """By slot, whether its set is in the MFCS."""
    return (members.counts != VACANT) & (members.counts < min_count)


def _inside(work: Workspace, parts: Parts, members: SetSystem, min_count: int) -> Parts:
    """The itemsets that lie inside a member of the MFCS. No infrequent one does."""
    kept, mfcs = [], bitmap_of(_open_members(members, min_count))
    for part in parts:
        inside = np.zeros(part.size("counts"), bool)
        _mark_inside(members.incidence, sets := part.load(), mfcs, inside)
        kept += store(work, where(sets, inside))
    return kept


def _count(
    work: Workspace, baskets: Baskets, parts: Parts, items: Stored[Values], method: Method
) -> Parts:
    """The same rows of ranks, with their counts."""
    counted = count_itemsets(
        work, baskets, work.map(_named, parts, items), method.candidate_counter
    )
    return work.map(_with_counts, list(zip(parts, counted, strict=True)))


def _named(work: Workspace, part: Stored[Sets], items: Stored[Values]) -> Stored[Sets]:
    sets = part.load()
    return work.put(sets._replace(items=items.load().values[sets.items]))


def _with_counts(work: Workspace, job: tuple[Stored[Sets], Stored[Sets]]) -> Stored[Sets]:
    return work.put(job[0].load()._replace(counts=job[1].load().counts))


@kernel
def _mark_inside(members: Incidence, sets: Sets, among: np.ndarray, inside: np.ndarray) -> None:
    for row in range(len(inside)):
        for word in range(len(among)):
            if holders(members, row_of(sets, row), word, among[word]):
                inside[row] = True
                break


@kernel
def _split(members: Incidence, infrequent: Sets, first: int) -> int:
    """MFCS-gen, for `SetSystem.feed`."""
    for row in range(first, len(infrequent.counts)):
        itemset = row_of(infrequent, row)
        for word in range(used_words(members)):
            holding = holders(members, itemset, word, ~unsigned(0))
            while holding:
                if not has_room(members, len(itemset)):
                    return row
                _replace(members, word << 6 | trailing_zeros(holding), itemset)
                holding &= holding - unsigned(1)
    return len(infrequent.counts)


@helper
def _replace(members: Incidence, slot: int, itemset: np.ndarray) -> None:
    """Replace a member by its subsets that lack one item of the itemset, where those are new."""
    items = members.items[: remove_set(members, slot)]
    for item in itemset:
        for position in range(len(items)):
            if items[position] == item:
                items[position], items[0] = items[0], item
        if not is_held(members, items[1:]):
            add_set(members, items[1:], _UNCOUNTED)
