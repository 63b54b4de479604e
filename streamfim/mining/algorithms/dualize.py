"""Dualize and Advance: find what the known maximal itemsets miss, and grow that into new ones.

The smallest itemsets inside none of them are the minimal transversals of their complements. A
round counts all of those and extends the frequent ones. When none is frequent, they are the
negative border. Extending asks for one count after another, so the baskets are held as bitmaps.
"""

import itertools
from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import (
    WEIGHT_CLASSES,
    allocate_words,
    lay_out,
    set_bits,
    tally_weights,
    width_for,
)
from streamfim.counting.ranking import Ranking, rank_items, ranked_baskets
from streamfim.mining.hypergraphs.incidence import (
    Incidence,
    SetSystem,
    add_set,
    bitmap_of,
    has_room,
    is_held,
    words_for,
)
from streamfim.mining.hypergraphs.transversals import Hypergraph, list_transversals
from streamfim.mining.levelwise.border import infrequent_items
from streamfim.mining.levelwise.levels import as_rows
from streamfim.mining.limits import BORDER
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, signed
from streamfim.runtime.scratch import Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import recode
from streamfim.sets.rows import (
    Parts,
    Sets,
    between,
    row_count,
    row_of,
    singletons,
    where,
)
from streamfim.sets.sink import Collector
from streamfim.store.baskets import Baskets

_ADVICE = "--algorithm auto"


class _Bitmaps(NamedTuple):
    """A column for each rank, and two spare ones."""

    words: np.ndarray
    width: int
    ranks: int


def dualize(work: Workspace, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """The maximal itemsets, or the negative border, in no order."""
    ranking = rank_items(work, baskets.item_counts, baskets.item_counts >= watch.min_count)
    found = infrequent_items(work, baskets, watch) if watch.limits.kind == BORDER else []
    if not len(ranking.items):
        return found
    bitmaps, items = _read_bitmaps(work, baskets, ranking), work.put(Values(ranking.items))
    maximal = SetSystem(work, bitmaps.ranks, "Holding the maximal itemsets of dualize", _ADVICE)
    for number in itertools.count(1):
        known = len(maximal.counts)
        with work.step(f"round {number}") as step:
            border, step.candidates = _round(work, bitmaps, maximal, ranking.items, watch)
            new = maximal.rows(np.arange(known, len(maximal.counts)))
            step.frequent = row_count(new)
        if not new:
            break
        if watch.limits.kind != BORDER:
            found += work.flat_map(as_rows, new, items, watch)
    return found + border


def _round(
    work: Workspace, bitmaps: _Bitmaps, maximal: SetSystem, items: np.ndarray, watch: Watch
) -> tuple[Parts, int]:
    """Add maximal itemsets. Return the border if there were none, and how many sets were tried."""
    known, tried, rows = len(maximal.counts), 0, 0

    def advance(transversals: Sets) -> Sets:
        nonlocal tried, rows
        maximal.feed(_advance, transversals, bitmaps, watch.min_count)
        tried += len(transversals.counts)
        if watch.limits.kind == BORDER:
            border = recode(where(transversals, transversals.counts < watch.min_count), items)
            transversals = where(border, watch.wanted(border))
            watch.check(rows := rows + len(transversals.counts))
        watch.check_detour(tried, "transversals in one round")
        is_last = watch.limits.kind == BORDER and len(maximal.counts) == known
        return transversals if is_last else between(transversals, 0, 0)

    if not known:
        advance(singletons(np.arange(bitmaps.ranks), 0))
        return [], tried
    with Collector(work, bitmaps.ranks, advance) as border:
        list_transversals(work, _complements(maximal), border.sink, _ADVICE)
    return border.parts, tried


def _complements(maximal: SetSystem) -> Hypergraph:
    by_set, by_item = maximal.incidence[:2]
    sets = len(maximal.counts)
    return Hypergraph(
        by_set[:sets] ^ bitmap_of(np.ones(len(by_item), bool)),
        by_item[:, : words_for(sets)] ^ bitmap_of(np.ones(sets, bool)),
    )


def _read_bitmaps(work: Workspace, baskets: Baskets, ranking: Ranking) -> _Bitmaps:
    ranks, class_bits, parts, width = len(ranking.items), np.zeros(WEIGHT_CLASSES, np.int64), [], 0
    with work.step("bitmaps", scans=2):
        for ranked in ranked_baskets(work, baskets.chunks, ranking.ranks, 1):
            width = _measure(ranked, class_bits)
            parts.append(work.put(ranked))
        size = (ranks + 3) * width
        work.require(2 * 8 * size, "Holding the baskets as bitmaps for dualize", _ADVICE)
        bitmaps = _Bitmaps(allocate_words(size), width, ranks)
        for number, part in enumerate(parts):
            _enter(part.load(), class_bits, bitmaps, number == 0)
    return bitmaps


@kernel
def _measure(baskets: Sets, class_bits: np.ndarray) -> int:
    tally_weights(baskets.counts, class_bits)
    return width_for(class_bits)


@kernel
def _enter(baskets: Sets, class_bits: np.ndarray, bitmaps: _Bitmaps, is_first: bool) -> None:
    if is_first:
        lay_out(class_bits, bitmaps.words, bitmaps.width, bitmaps.ranks)
    set_bits(baskets, signed(0), len(baskets.counts), class_bits, bitmaps.words, bitmaps.width)


@kernel
def _advance(
    maximal: Incidence, transversals: Sets, first: int, bitmaps: _Bitmaps, min_count: int
) -> int:
    """Count each transversal, and extend it if it is frequent and new. For `SetSystem.feed`."""
    words, width, ranks = bitmaps
    for row in range(first, len(transversals.counts)):
        itemset, held, count = row_of(transversals, row), (ranks + 1) * width, 0
        at = (signed(itemset[0]) + 1) * width
        for rank in itemset[len(itemset) > 1 :]:
            count, at = and_count(words, held, at, (signed(rank) + 1) * width, width), held
        transversals.counts[row] = count
        if count >= min_count and not is_held(maximal, itemset):
            if not has_room(maximal, 1):
                return row
            _extend(maximal, bitmaps, min_count)
    return len(transversals.counts)


@helper
def _extend(maximal: Incidence, bitmaps: _Bitmaps, min_count: int) -> None:
    """Add each item that leaves the baskets in the first spare column frequent."""
    words, width, ranks = bitmaps
    held, spare, length, count = (ranks + 1) * width, (ranks + 2) * width, 0, 0
    for rank in range(ranks):
        both = and_count(words, spare, held, (rank + 1) * width, width)
        if both >= min_count:
            held, spare, count = spare, held, both
            maximal.items[length] = rank
            length += 1
    add_set(maximal, maximal.items[:length], count)
