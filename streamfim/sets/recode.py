"""Giving items other codes, and putting each row in ascending order."""

from typing import cast

import numpy as np

from streamfim.runtime.bits import items_below, popcount
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.sets.rows import Sets, allocate, between

# The new code of an item that is to be left out.
DROPPED = np.uint32(0xFFFFFFFF)

_LANES = 16
_LONGEST_RANKED_ROW = 512


def recode(sets: Sets, codes: np.ndarray, min_length: int = 0) -> Sets:
    """Replace each item by `codes[item]`, sort each row, and drop rows that become too short.

    The items of a row must have different new codes.
    """
    kept = translate(sets, codes, min_length)
    return _sorted(kept, cast(np.ndarray, kept.items.base))


def translate(sets: Sets, codes: np.ndarray, min_length: int) -> Sets:
    """`recode` without the sorting. The items are the start of an array with room to spare."""
    out = allocate(len(sets.counts), len(sets.items) + _LANES)
    return between(out, 0, _translate(sets, codes, min_length, out))


def sort_each_row(sets: Sets) -> Sets:
    """The same sets, each in ascending order."""
    return _sorted(sets, np.append(sets.items, np.zeros(_LANES, np.uint32)))


def _sorted(sets: Sets, padded_items: np.ndarray) -> Sets:
    items = np.empty(len(sets.items), np.uint32)
    _sort_each_row(sets.offsets, padded_items, items)
    return sets._replace(items=items)


def codes_for(items: np.ndarray, item_count: int) -> np.ndarray:
    """The codes that number `items` from 0 in their order, and drop all others."""
    codes = np.full(item_count, DROPPED)
    codes[items] = np.arange(len(items))
    return codes


@kernel
def _translate(sets: Sets, codes: np.ndarray, min_length: int, out: Sets) -> int:
    rows, end = unsigned(0), unsigned(0)
    for row in range(len(sets.counts)):
        start = end
        for position in range(unsigned(sets.offsets[row]), unsigned(sets.offsets[row + 1])):
            code = codes[sets.items[position]]
            out.items[end] = code
            end += unsigned(code != DROPPED)
        long_enough = end - start >= unsigned(min_length)
        out.counts[rows], out.offsets[rows + unsigned(1)] = sets.counts[row], end
        rows += unsigned(long_enough)
        end = end if long_enough else start
    return signed(rows)


@kernel
def _sort_each_row(offsets: np.ndarray, unsorted: np.ndarray, items: np.ndarray) -> None:
    """An item's place is the number of smaller ones, which is counted without a branch.

    Unchecked: `unsorted` is padded by 16 items.
    """
    for row in range(len(offsets) - 1):
        start, stop = unsigned(offsets[row]), unsigned(offsets[row + 1])
        length = signed(stop - start)
        if length <= _LANES:
            inside = unsigned((1 << length) - 1)
            for position in range(start, stop):
                item = unsorted[position]
                smaller = popcount(items_below(unsorted, start, item) & inside)
                items[start + unsigned(smaller)] = item
        elif length <= _LONGEST_RANKED_ROW:
            last = signed(start) + (length - 1) // _LANES * _LANES
            inside = unsigned((1 << signed(stop) - last) - 1)
            for position in range(start, stop):
                item = unsorted[position]
                smaller = popcount(items_below(unsorted, last, item) & inside)
                for block in range(signed(start), last, _LANES):
                    smaller += popcount(items_below(unsorted, block, item))
                items[start + unsigned(smaller)] = item
        else:
            for position in range(start, stop):
                items[position] = unsorted[position]
            heap_sort(items[signed(start) : signed(stop)])


@routine
def heap_sort(items: np.ndarray) -> None:
    """Sort in place."""
    for root in range(len(items) // 2 - 1, -1, -1):
        _sift_down(items, root, len(items))
    for size in range(len(items) - 1, 0, -1):
        items[0], items[size] = items[size], items[0]
        _sift_down(items, 0, size)


@helper
def _sift_down(heap: np.ndarray, parent: int, size: int) -> None:
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and heap[child + 1] > heap[child]:
            child += 1
        if heap[parent] >= heap[child]:
            return
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child
