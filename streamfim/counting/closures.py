"""The closure of any itemsets: the items common to all the baskets that hold them.

A closure starts as the first such basket, and each strip of baskets, as bitmaps, takes items away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import BLOCK_WORDS, allocate_words
from streamfim.counting.ranking import ranked_baskets
from streamfim.runtime.bits import and_count, trailing_zeros
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, load_all, longest_of, row_of
from streamfim.sets.sink import Collector, Sink, emit, reserve
from streamfim.store.baskets import Baskets, Chunk

_WIDTH = BLOCK_WORDS
# After the shifts, which stay zero: two spare bitmaps, an empty one, and one for each item.
_HELD, _SPARE, _ABSENT, _FIRST_ITEM = range(_WIDTH, 5 * _WIDTH, _WIDTH)
_OPEN, _FILLED = range(2)


class _Closures(NamedTuple):
    """Row `r` has `lengths[r]` items at `starts[r]` of the arena: none until its first basket."""

    arena: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    open_rows: np.ndarray  # Those that can still lose an item.
    sizes: np.ndarray  # How many rows are open, and how much of the arena is filled.


class _Strip(NamedTuple):
    words: np.ndarray
    at: np.ndarray  # By item: where its bitmap lies.


def with_closures(work: Workspace, baskets: Baskets, itemsets: Parts) -> Parts:
    """Each counted itemset, and then its closure. One that no basket holds stands for its own."""
    jobs = work.group(itemsets, work.memory / 10, jobs_each=1)
    same_items = work.put(Values(np.arange(len(baskets.item_counts), dtype=np.uint32)))
    with work.step("closures", scans=len(jobs)):
        return work.flat_map(_close, jobs, baskets.chunks, same_items)


def _close(
    work: Workspace, parts: Sequence[Stored[Sets]], chunks: Sequence[Chunk], items: Stored[Values]
) -> Parts:
    itemsets = load_all(parts)
    rows, held = len(itemsets.counts), np.flatnonzero(itemsets.counts)
    arena = np.empty(2 * len(itemsets.items), np.uint32)
    starts, lengths = np.zeros((2, rows), np.int64)
    closures = _Closures(arena, starts, lengths, held, np.array([len(held), 0]))
    at = np.full(items.size("values"), _ABSENT)
    for baskets in ranked_baskets(work, chunks, items, 1):
        if not closures.sizes[_OPEN]:
            break
        columns = max(longest_of(baskets), min(len(at), work.memory // 8 // (8 * _WIDTH)))
        strip, done = _Strip(allocate_words(_FIRST_ITEM + columns * _WIDTH), at), 0
        while (done := _narrow(baskets, done, itemsets, closures, strip)) < len(baskets.counts):
            size = 2 * len(closures.arena) + longest_of(baskets)
            work.require(3 * closures.arena.itemsize * size, "Holding the closures")
            closures = closures._replace(arena=np.resize(closures.arena, size))
    longest = 2 * max(longest_of(itemsets), int(closures.lengths.max()))
    with Collector(work, longest) as pairs:
        _list_pairs(itemsets, closures, pairs.sink)
    return pairs.parts


@kernel
def _narrow(baskets: Sets, first: int, itemsets: Sets, closures: _Closures, strip: _Strip) -> int:
    """Go through the baskets from `first` on. Return the first strip that filled the arena."""
    while first < len(baskets.counts):
        stop, fits, place = _enter(baskets, first, strip), True, 0
        while fits and place < closures.sizes[_OPEN]:
            row = closures.open_rows[place]
            itemset = row_of(itemsets, row)
            fits = _narrow_one(baskets, first, itemset, row, closures, strip)
            if closures.lengths[row] == len(itemset):
                closures.sizes[_OPEN] -= 1
                closures.open_rows[place] = closures.open_rows[closures.sizes[_OPEN]]
            else:
                place += 1
        for item in baskets.items[baskets.offsets[first] : baskets.offsets[stop]]:
            strip.at[item] = _ABSENT
        if not fits:
            break
        first = stop
    return first


@helper
def _enter(baskets: Sets, first: int, strip: _Strip) -> int:
    """Make bitmaps of as many baskets as fit, and return the next one."""
    words, free, row = strip.words, _FIRST_ITEM, first
    words[:_FIRST_ITEM] = 0
    while row < min(len(baskets.counts), first + 64 * _WIDTH):
        basket, new = row_of(baskets, row), 0
        for item in basket:
            new += strip.at[item] == _ABSENT
        if free + new * _WIDTH > len(words):
            break
        for item in basket:
            if strip.at[item] == _ABSENT:
                words[free : free + _WIDTH] = 0
                strip.at[item], free = free, free + _WIDTH
            words[strip.at[item] + (row - first >> 6)] |= unsigned(1) << unsigned(row - first & 63)
        row += 1
    return row


@helper
def _narrow_one(
    baskets: Sets, first: int, itemset: np.ndarray, row: int, closures: _Closures, strip: _Strip
) -> bool:
    words, at, count = strip.words, strip.at[itemset[0]], 0
    for item in itemset:
        count, at = and_count(words, _HELD, at, strip.at[item], _WIDTH), _HELD
        if not count:
            return True
    before = closures.arena[closures.starts[row] :][: closures.lengths[row]]
    if not len(before):
        word = 0
        while not words[_HELD + word]:
            word += 1
        before = row_of(baskets, first + (word << 6) + trailing_zeros(words[_HELD + word]))
        if closures.sizes[_FILLED] + len(before) > len(closures.arena):
            return False
        closures.starts[row] = closures.sizes[_FILLED]
    after, length = closures.arena[closures.starts[row] :], 0
    for item in before:
        after[length] = item
        length += and_count(words, _SPARE, _HELD, strip.at[item], _WIDTH) == count
    closures.lengths[row] = length
    closures.sizes[_FILLED] = max(closures.sizes[_FILLED], closures.starts[row] + length)
    return True


@kernel
def _list_pairs(itemsets: Sets, closures: _Closures, sink: Sink) -> None:
    for row in range(len(itemsets.counts)):
        itemset = closure = row_of(itemsets, row)
        if closures.lengths[row]:
            closure = closures.arena[closures.starts[row] :][: closures.lengths[row]]
        reserve(sink, len(itemset) + len(closure), signed(2))
        emit(sink, itemset, itemsets.counts[row])
        emit(sink, closure, itemsets.counts[row])
