"""The bitmap counter: AND along each candidate, over just the baskets of its rarest item.

Picking those baskets out does not pay for the first ranks of dense baskets, which are the head.
Their candidates share bitmaps of all the baskets.
"""

from collections.abc import Callable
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
from streamfim.counting.occurrences import Occurrences, find_occurrences, occurrence, project
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED, codes_for, translate
from streamfim.sets.rows import Sets, allocate, between, lengths_of, row_of

_SAMPLED_ROWS = 256
_LARGEST_HEAD = 1024
# ANDing this many bits takes about as long as projecting one item.
_BITS_PER_ITEM = 1000


class _Scratch(NamedTuple):
    slots: np.ndarray  # By rank: the item's column, or DROPPED.
    rows: Sets
    words: np.ndarray
    class_bits: np.ndarray
    prefix_at: np.ndarray  # By length: where the bitmap of the last candidate's prefix lies.
    useful: np.ndarray  # By position in the chunk: can this item be part of a longer itemset?


class _Group(NamedTuple):
    """Candidates that are counted over the same rows. Their first `implied` items are in all."""

    first: int
    stop: int
    implied: int
    columns: int


class BitmapCounter:
    """Counts candidates of `shortest` to `longest` items. So many start with each rank."""

    def __init__(self, work: Workspace, starting: np.ndarray, shortest: int, longest: int) -> None:
        self._starting, self._shortest = starting, shortest
        self._slots = np.full(len(starting), DROPPED)
        # Even with a column for every item, there is room for one basket of any weight.
        words = work.memory // 32 + (len(starting) + longest + 1) * WEIGHT_CLASSES
        prefix_at = np.empty(longest + 1, int)
        self._buffers = allocate_words(words), np.empty(WEIGHT_CLASSES, int), prefix_at

    def over(self, baskets: Sets, useful: np.ndarray) -> Callable[[int, Sets], None]:
        """Give the call that adds these baskets to the counts of one part of the candidates."""
        head, ranks = self._head_size(baskets), len(self._starting)
        wanted = self._starting > 0
        wanted[:head] = False
        found = find_occurrences(baskets, wanted, self._shortest - 1)
        rows = allocate(len(baskets.counts) + 1, len(baskets.items) + 1)
        scratch = _Scratch(self._slots, rows, *self._buffers, useful)
        if not head:
            return lambda number, candidates: _count(found, candidates, self._shortest, scratch)
        slots = codes_for(np.arange(head), ranks)
        shared = _Scratch(slots, translate(baskets, slots, self._shortest), *self._buffers, useful)
        if len(useful):
            useful |= baskets.items < head

        def add_counts(number: int, candidates: Sets) -> None:
            stop = int(np.searchsorted(candidates.items[candidates.offsets[:-1]], head))
            if stop:
                _count_group(candidates, _Group(0, stop, 0, head), len(shared.rows.counts), shared)
            _count(
                found, between(candidates, stop, len(candidates.counts)), self._shortest, scratch
            )

        return add_counts

    def _head_size(self, baskets: Sets) -> int:
        """Weigh the items that projecting would copy against the wider ANDs, in a sample."""
        sample = between(baskets, 0, min(len(baskets.counts), _SAMPLED_ROWS))
        starting, lengths = self._starting[:_LARGEST_HEAD], lengths_of(sample)
        before = np.arange(len(sample.items)) - np.repeat(sample.offsets[:-1], lengths)
        copied, holding = (
            np.bincount(sample.items.clip(max=len(starting)), weights, len(starting) + 1)[:-1]
            for weights in (before, None)
        )
        wider = starting * (len(lengths) - holding) / _BITS_PER_ITEM
        saved = starts_of(copied * (starting > 0) - holding - wider, float)
        return int(np.argmax(saved)) if saved.max() > len(sample.items) else 0


@kernel
def _count(found: Occurrences, candidates: Sets, shortest: int, scratch: _Scratch) -> None:
    """Add one chunk's counts to the candidates' counts."""
    first = 0
    while first < len(candidates.counts):
        item, stop = candidates.items[candidates.offsets[first]], first + 1
        while stop < len(candidates.counts) and candidates.items[candidates.offsets[stop]] == item:
            stop += 1
        if found.starts[item] < found.starts[item + 1]:
            others = candidates.items[candidates.offsets[first] : candidates.offsets[stop]]
            group = _Group(first, stop, 1, _assign_columns(others, scratch.slots))
            rows = project(found, item, scratch.slots, shortest - 1, scratch.rows, 0)
            _count_group(candidates, group, rows, scratch)
            if len(scratch.useful):
                # Another part may have more of its candidates, and so of its partners.
                is_whole = first > 0 and stop < len(candidates.counts)
                _mark_useful(found, item, shortest - 1 + is_whole, scratch)
            for position in range(len(others)):
                scratch.slots[others[position]] = DROPPED
        first = stop


@helper
def _assign_columns(items: np.ndarray, slots: np.ndarray) -> int:
    columns = 0
    for position in range(len(items)):
        if slots[items[position]] == DROPPED and items[position] != items[0]:
            slots[items[position]] = columns
            columns += 1
    return columns


@kernel
def _count_group(candidates: Sets, group: _Group, rows: int, scratch: _Scratch) -> None:
    """Count over so many of the scratch rows, in as many strips as memory demands."""
    done, strip = 0, rows
    while done < rows:
        strip = min(strip, rows - done)
        scratch.class_bits[:] = 0
        tally_weights(scratch.rows.counts[done : done + strip], scratch.class_bits)
        width = width_for(scratch.class_bits)
        if width * (group.columns + len(scratch.prefix_at)) > len(scratch.words):
            strip //= 2
            continue
        lay_out(scratch.class_bits, scratch.words, width, group.columns)
        set_bits(scratch.rows, done, done + strip, scratch.class_bits, scratch.words, width)
        _intersect(candidates, group, width, scratch)
        done += strip


@helper
def _intersect(candidates: Sets, group: _Group, width: int, scratch: _Scratch) -> None:
    """AND along each candidate, from where it parts from the one before."""
    previous, free = candidates.items[:0], (group.columns + 1) * width
    for candidate in range(group.first, group.stop):
        items, shared = row_of(candidates, candidate)[group.implied :], 0
        while shared < min(len(previous), len(items) - 1) and items[shared] == previous[shared]:
            shared += 1
        count = 0
        for position in range(shared, len(items)):
            column = (signed(scratch.slots[items[position]]) + 1) * width
            if position == 0 and len(items) > 1:
                scratch.prefix_at[0] = column
                continue
            prefix = scratch.prefix_at[position - 1] if position else column
            scratch.prefix_at[position] = free + position * width
            count = and_count(scratch.words, scratch.prefix_at[position], prefix, column, width)
        candidates.counts[candidate] += count
        previous = items


@routine
def _mark_useful(found: Occurrences, item: int, length: int, scratch: _Scratch) -> None:
    """A basket can hold a longer itemset with this rarest item only if it has enough partners."""
    items = found.baskets.items
    for place in range(unsigned(found.starts[item]), unsigned(found.starts[item + 1])):
        start, stop, _ = occurrence(found, place)
        partners = 0
        for position in range(start, stop):
            partners += scratch.slots[items[position]] != DROPPED
        if partners >= length:
            scratch.useful[stop] = True
            for position in range(start, stop):
                scratch.useful[position] |= scratch.slots[items[position]] != DROPPED
