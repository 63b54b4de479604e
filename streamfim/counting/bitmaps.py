"""Weighted bitmaps: a column of bits for each item, and a bit in it for each basket.

All columns are `width` words wide and lie in one array. Its first `width` words are shifts: a bit
in word `w` of any column stands for `1 << words[w]` baskets. So a basket that occurs five times
has one bit among the ones and one among the fours, and a count is still a plain popcount.
"""

import numpy as np

from streamfim.runtime.bits import trailing_zeros
from streamfim.runtime.jit import helper, routine, unsigned
from streamfim.sets.rows import Sets

# Widths are multiples of this, for `and_count`.
BLOCK_WORDS = 8
WEIGHT_CLASSES = 64


def allocate_words(size: int) -> np.ndarray:
    """Room for bitmaps that starts on a cache line."""
    words = np.empty(size + BLOCK_WORDS, np.uint64)
    start = -words.ctypes.data // 8 % BLOCK_WORDS
    return words[start : start + size]


@helper
def tally_weights(counts: np.ndarray, class_bits: np.ndarray) -> None:
    """Add up how many bits of each weight these baskets need."""
    ones = 0
    for row in range(len(counts)):
        ones += counts[row] & 1
        rest = unsigned(counts[row]) & ~unsigned(1)
        while rest:
            class_bits[trailing_zeros(rest)] += 1
            rest &= rest - unsigned(1)
    class_bits[0] += ones


@helper
def width_for(class_bits: np.ndarray) -> int:
    """The words in a column that has so many bits of each weight."""
    width = 0
    for shift in range(WEIGHT_CLASSES):
        width += (class_bits[shift] + 63) >> 6
    return (width + BLOCK_WORDS - 1) & -BLOCK_WORDS


@routine
def lay_out(class_bits: np.ndarray, words: np.ndarray, width: int, columns: int) -> None:
    """Write the shifts and clear the columns. `class_bits` becomes each weight's first bit."""
    words[: width * (columns + 1)] = 0
    word = 0
    for shift in range(WEIGHT_CLASSES):
        stop = word + ((class_bits[shift] + 63) >> 6)
        words[word:stop] = shift
        class_bits[shift], word = word << 6, stop


@routine
def set_bits(
    rows: Sets, start: int, stop: int, next_bits: np.ndarray, words: np.ndarray, width: int
) -> None:
    """Enter some rows, whose items are column numbers. Column `c` starts at `(c + 1) * width`."""
    stride = unsigned(width)
    for row in range(unsigned(start), unsigned(stop)):
        weight = unsigned(rows.counts[row])
        first, last = unsigned(rows.offsets[row]), unsigned(rows.offsets[row + unsigned(1)])
        while weight:
            shift = unsigned(trailing_zeros(weight))
            weight &= weight - unsigned(1)
            bit = unsigned(next_bits[shift])
            next_bits[shift] += 1
            word, mask = stride + (bit >> unsigned(6)), unsigned(1) << (bit & unsigned(63))
            for position in range(first, last):
                words[word + rows.items[position] * stride] |= mask
