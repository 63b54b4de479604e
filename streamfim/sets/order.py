"""Ordering rows in memory, by a radix sort on keys that pack several items.

Rounds of numpy's sort on the same keys measured up to twice as slow.
"""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.bits import bit_length, rank_block
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.rows import Sets, row_of, take

# The row numbers and keys, both twice, and the stack of unsorted ranges.
SORT_BYTES_PER_ROW = 32

# A range this small is ranked, with each key's place in its lowest bits.
_PLACE_BITS = 7
_SMALL_RANGE = 1 << _PLACE_BITS
_KEY_BITS = 63 - _PLACE_BITS
_RADIX_BITS = 11
_COUNT_DEPTH, _LENGTH_DEPTH, _ITEM_DEPTH = 0, 1, 2


class Order(NamedTuple):
    """Compare by count (highest first) and by length if asked, and then item by item."""

    by_count: bool
    by_length: bool


BY_ITEMS = Order(by_count=False, by_length=False)
RESULT_ORDER = Order(by_count=True, by_length=True)


class _Keyed(NamedTuple):
    rows: np.ndarray
    keys: np.ndarray


class _Room(NamedTuple):
    spare: _Keyed
    buckets: np.ndarray
    ranking: np.ndarray  # For a small range: its keys, their ranks, and its rows.
    stack: np.ndarray  # Unsorted ranges: start, stop, depth, and whether their keys are in place.


def sorted_rows(sets: Sets, order: Order) -> np.ndarray:
    """The numbers of the rows, in order. Equal rows keep their order."""
    size = len(sets.counts)
    keyed = _Keyed(np.arange(size, dtype=np.uint32), np.empty(size, np.int64))
    room = _Room(
        spare=_Keyed(np.empty(size, np.uint32), np.empty(size, np.int64)),
        buckets=np.empty(2**_RADIX_BITS + 1, np.uint32),
        ranking=np.zeros(3 * _SMALL_RANGE, np.int64),
        stack=np.empty((size // 2 + 1, 4), np.uint32),
    )
    _sort(sets, order, (int(sets.items.max(initial=0)) + 1).bit_length(), keyed, room)
    return keyed.rows


def sort_sets(sets: Sets, order: Order) -> Sets:
    """The rows, in order."""
    return take(sets, sorted_rows(sets, order))


def ranges_of(sets: Sets, splitters: Sets, order: Order) -> np.ndarray:
    """For each row, how many of the sorted `splitters` come before it."""
    ranges = np.empty(len(sets.counts), np.uint32)
    _bisect(sets, splitters, order, ranges)
    return ranges


@helper
def _key(sets: Sets, row: int, depth: int, order: Order, item_bits: int) -> int:
    """The part of a row that decides at this depth. A missing item is zero, and sorts first."""
    if depth == _COUNT_DEPTH:
        return ~sets.counts[row] if order.by_count else 0
    start, stop = signed(sets.offsets[row]), signed(sets.offsets[row + 1])
    if depth == _LENGTH_DEPTH:
        return stop - start if order.by_length else 0
    packed = _KEY_BITS // item_bits
    start += (depth - _ITEM_DEPTH) * packed
    present = min(packed, stop - start)
    key = 0
    for position in range(present):
        key = key << item_bits | sets.items[unsigned(start + position)] + 1
    return key << (packed - max(present, 0)) * item_bits


@helper
def _push(stack: np.ndarray, top: int, start: int, stop: int, depth: int, keyed: bool) -> int:
    """Note a range that is still unsorted, and whether its keys for this depth are in place."""
    if stop - start < 2:
        return top
    stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = start, stop, depth, keyed
    return top + 1


@helper
def _rank(rows: np.ndarray, keys: np.ndarray, low: int, ranking: np.ndarray) -> None:
    """Sort a small range by counting the smaller keys, which takes no branch."""
    ranks, old_rows = ranking[_SMALL_RANGE:], ranking[2 * _SMALL_RANGE :]
    for place in range(len(rows)):
        ranking[place], old_rows[place] = keys[place] - low << _PLACE_BITS | place, rows[place]
    for block in range(0, len(rows), 8):
        rank_block(ranking, _SMALL_RANGE + block, block, len(rows))
    for place in range(len(rows)):
        rank = unsigned(ranks[place])
        rows[rank], keys[rank] = old_rows[place], (ranking[place] >> _PLACE_BITS) + low


@helper
def _distribute(
    rows: np.ndarray, keys: np.ndarray, spare: _Keyed, low: int, shift: int, ends: np.ndarray
) -> None:
    """Sort by `(key - low) >> shift`, and leave in `ends` where each bucket ends."""
    ends[:] = 0
    for position in range(len(keys)):
        ends[(unsigned(keys[position]) - unsigned(low) >> unsigned(shift)) + unsigned(1)] += 1
    for bucket in range(1, len(ends)):
        ends[bucket] += ends[bucket - 1]
    for position in range(len(keys)):
        chosen = unsigned(keys[position]) - unsigned(low) >> unsigned(shift)
        place = ends[chosen]
        ends[chosen] += 1
        spare.rows[place], spare.keys[place] = rows[position], keys[position]
    for position in range(len(keys)):
        rows[position], keys[position] = spare.rows[position], spare.keys[position]


@kernel
def _sort(sets: Sets, order: Order, item_bits: int, keyed: _Keyed, room: _Room) -> None:
    spare, buckets, ranking, stack = room
    top = _push(stack, 0, 0, len(keyed.rows), _COUNT_DEPTH, False)
    while top:
        top -= 1
        start, depth = signed(stack[top, 0]), signed(stack[top, 2])
        stop = signed(stack[top, 1])
        rows, keys = keyed.rows[start:stop], keyed.keys[start:stop]
        if not stack[top, 3]:
            for position in range(len(rows)):
                keys[position] = _key(sets, rows[position], depth, order, item_bits)
        low = high = keys[0]
        for position in range(len(keys)):
            low, high = min(low, keys[position]), max(high, keys[position])
        spread = unsigned(high) - unsigned(low)
        if not spread:
            if depth < _ITEM_DEPTH or low & (1 << item_bits) - 1:
                top = _push(stack, top, start, stop, depth + 1, False)
        elif len(rows) <= _SMALL_RANGE and bit_length(spread) <= _KEY_BITS:
            _rank(rows, keys, low, ranking)
            first = 0
            for position in range(1, len(keys) + 1):
                if position == len(keys) or keys[position] != keys[first]:
                    top = _push(stack, top, start + first, start + position, depth, True)
                    first = position
        else:
            shift = max(0, bit_length(spread) - min(_RADIX_BITS, bit_length(len(rows))))
            ends = buckets[: signed(spread >> unsigned(shift)) + 2]
            _distribute(rows, keys, spare, low, shift, ends)
            first = 0
            for bucket in range(len(ends) - 1):
                top = _push(stack, top, start + first, start + ends[bucket], depth, True)
                first = signed(ends[bucket])


@helper
def _precedes(left: Sets, left_row: int, right: Sets, right_row: int, order: Order) -> bool:
    if order.by_count and left.counts[left_row] != right.counts[right_row]:
        return left.counts[left_row] > right.counts[right_row]
    first, second = row_of(left, left_row), row_of(right, right_row)
    if not order.by_length or len(first) == len(second):
        for position in range(min(len(first), len(second))):
            if first[position] != second[position]:
                return first[position] < second[position]
    return len(first) < len(second)


@kernel
def _bisect(sets: Sets, splitters: Sets, order: Order, ranges: np.ndarray) -> None:
    for row in range(len(ranges)):
        low, high = 0, len(splitters.counts)
        while low < high:
            middle = (low + high) >> 1
            if _precedes(splitters, middle, sets, row, order):
                low = middle + 1
            else:
                high = middle
        ranges[row] = low
