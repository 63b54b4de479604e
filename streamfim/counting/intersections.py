"""The bitmap counter: AND along each candidate, over just the baskets of its rarest item."""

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
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, allocate, row_of


class _Scratch(NamedTuple):
    slots: np.ndarray  # By rank: the item's column, or DROPPED.
    rows: Sets
    words: np.ndarray
    class_bits: np.ndarray
    prefix_at: np.ndarray  # By length: where the bitmap of the last candidate's prefix lies.
    useful: np.ndarray  # By position in the chunk: can this item be part of a longer itemset?


class BitmapCounter:
    """Counts candidates of `shortest` to `longest` items whose first is among `first_items`."""

    def __init__(
        self, work: Workspace, first_items: np.ndarray, shortest: int, longest: int
    ) -> None:
        self._first_items, self._shortest = first_items, shortest
        self._slots = np.full(len(first_items), DROPPED)
        # Even with a column for every item, there is room for one basket of any weight.
        words = work.memory // 32 + (len(first_items) + longest) * WEIGHT_CLASSES
        self._buffers = allocate_words(words), np.empty(WEIGHT_CLASSES, int), np.empty(longest, int)

    def over(self, baskets: Sets, useful: np.ndarray) -> Callable[[int, Sets], None]:
        """Give the call that adds these baskets to the counts of one part of the candidates."""
        found = find_occurrences(baskets, self._first_items, self._shortest - 1)
        rows = allocate(len(baskets.counts) + 1, len(baskets.items) + 1)
        scratch = _Scratch(self._slots, rows, *self._buffers, useful)
        return lambda number, candidates: _count(found, candidates, self._shortest, scratch)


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
            columns = _assign_columns(others, scratch.slots)
            rows = project(found, item, scratch.slots, shortest - 1, scratch.rows, 0)
            _count_projection(candidates, first, stop, rows, columns, scratch)
            if len(scratch.useful):
                _mark_useful(found, item, shortest, scratch)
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


@routine
def _count_projection(
    candidates: Sets, first: int, stop: int, rows: int, columns: int, scratch: _Scratch
) -> None:
    """Count candidates with one rarest item, in as many strips of its rows as memory demands."""
    done, strip = 0, rows
    while done < rows:
        strip = min(strip, rows - done)
        scratch.class_bits[:] = 0
        tally_weights(scratch.rows.counts[done : done + strip], scratch.class_bits)
        width = width_for(scratch.class_bits)
        if width * (columns + len(scratch.prefix_at)) > len(scratch.words):
            strip //= 2
            continue
        lay_out(scratch.class_bits, scratch.words, width, columns)
        set_bits(scratch.rows, done, done + strip, scratch.class_bits, scratch.words, width)
        _intersect(candidates, first, stop, width, (columns + 1) * width, scratch)
        done += strip


@helper
def _intersect(
    candidates: Sets, first: int, stop: int, width: int, free: int, scratch: _Scratch
) -> None:
    """AND along each candidate, from where it parts from the one before."""
    previous = candidates.items[:0]
    for candidate in range(first, stop):
        items, shared = row_of(candidates, candidate), 1
        while shared < min(len(previous), len(items) - 1) and items[shared] == previous[shared]:
            shared += 1
        count = 0
        for position in range(shared, len(items)):
            column = (signed(scratch.slots[items[position]]) + 1) * width
            if position == 1 and len(items) > 2:
                scratch.prefix_at[1] = column
                continue
            prefix = scratch.prefix_at[position - 1] if position > 1 else column
            scratch.prefix_at[position] = free + (position - 1) * width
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
