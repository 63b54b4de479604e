"""Baskets of at most 64 items as one word each, in which form they are cheap to cut and merge."""

from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import BLOCK_WORDS, lay_out, tally_weights, width_for
from streamfim.runtime.bits import SPREAD, bit_length, popcount, prefetch, swap_bits, trailing_zeros
from streamfim.runtime.jit import helper, routine, signed, unsigned

MASK_ITEMS = 64
MASK_BYTES = 16
# A block of 64 bitmaps, or the masks of its baskets.
TILE_WORDS = MASK_ITEMS * BLOCK_WORDS
# A larger table would leave the processor's cache.
TABLE_WORDS = 1 << 18


class Masks(NamedTuple):
    """Basket `b` has item `i` if bit `i` of `bits[b]` is set. None is empty."""

    bits: np.ndarray  # uint64
    counts: np.ndarray  # int64


def allocate_masks(size: int) -> Masks:
    """Room for so many baskets."""
    return Masks(np.empty(size, np.uint64), np.empty(size, np.int64))


@routine
def merge_masks(masks: Masks, start: int, stop: int, table: np.ndarray) -> int:
    """Merge equal baskets in place, as far as the table allows. Return where they then stop."""
    items = unsigned(0)
    for row in range(unsigned(start), unsigned(stop)):
        items |= masks.bits[row]
    needed = min(bit_length(stop - start), popcount(items)) + 2
    bits = min(needed, bit_length(min(len(table), TABLE_WORDS)) - 1)
    if bits < 3:
        return stop
    table, end, row = table[: 1 << bits], start, start
    while row < stop:
        row, filled = _tally(masks, row, stop, table)
        # The slots are read without a branch, and only up to the last one that is filled.
        slot, filled = unsigned(0), end + filled
        while end < filled:
            masks.bits[unsigned(end)] = table[slot]
            masks.counts[unsigned(end)] = table[slot + unsigned(1)]
            end += table[slot] != 0
            slot += unsigned(2)
    return end


@helper
def _tally(masks: Masks, row: int, stop: int, table: np.ndarray) -> tuple[int, int]:
    """Fill up to half of the slots, each a mask and its count. Return the next row and how many."""
    table[:] = 0
    # Masks that come in the order of another table's slots would pile up without this.
    salt, shift = unsigned(stop - row) * SPREAD, unsigned(66 - bit_length(len(table)))
    filled, last = 0, unsigned(len(table) - 1)
    while row < stop and 4 * filled < len(table):
        ahead, mask = masks.bits[unsigned(min(row + 12, stop - 1))], masks.bits[unsigned(row)]
        prefetch(table, (ahead ^ salt) * SPREAD >> shift << unsigned(1))
        slot = (mask ^ salt) * SPREAD >> shift << unsigned(1)
        while min(table[slot], table[slot] ^ mask):
            slot = (slot + unsigned(2)) & last
        filled += table[slot] == 0
        table[slot] = mask
        table[slot + unsigned(1)] += unsigned(masks.counts[unsigned(row)])
        row += 1
    return row, filled


@routine
def to_bitmaps(masks: Masks, columns: int, class_bits: np.ndarray, words: np.ndarray) -> int:
    """Lay out a column for each of so many items. Return the width, or -1 if `words` is short."""
    class_bits[:] = 0
    tally_weights(masks.counts, class_bits)
    width = width_for(class_bits)
    if width * (columns + 1 + MASK_ITEMS) > len(words):
        return -1
    lay_out(class_bits, words, width, signed(0))
    tiles = words[width * (columns + 1) :][: width * MASK_ITEMS]
    tiles[:] = 0
    for row in range(len(masks.bits)):
        weight = unsigned(masks.counts[row])
        while weight:
            shift = unsigned(trailing_zeros(weight))
            weight &= weight - unsigned(1)
            bit = class_bits[shift]
            class_bits[shift] += 1
            place = (bit & -TILE_WORDS) + (bit & 63) * BLOCK_WORDS + (bit >> 6) % BLOCK_WORDS
            tiles[unsigned(place)] = masks.bits[row]
    for block in range(0, width, BLOCK_WORDS):
        tile = tiles[block * MASK_ITEMS :]
        transpose(tile)
        for column in range(columns):
            copy_block(words, (column + 1) * width + block, tile, column * BLOCK_WORDS)
    return width


@routine
def transpose(tile: np.ndarray) -> None:
    """In each of eight lanes, swap bit `b` of the `w`-th word with bit `w` of the `b`-th."""
    size, low_bits = 32, unsigned(0xFFFFFFFF)
    while size:
        for pair in range(MASK_ITEMS // 2):
            word = pair + (pair & -size)
            swap_bits(tile, word * BLOCK_WORDS, (word + size) * BLOCK_WORDS, size, low_bits)
        size >>= 1
        low_bits ^= low_bits << unsigned(size)


@helper
def copy_block(target: np.ndarray, place: int, source: np.ndarray, start: int) -> None:
    """Copy one block of a bitmap."""
    for lane in range(unsigned(BLOCK_WORDS)):
        target[unsigned(place) + lane] = source[unsigned(start) + lane]
