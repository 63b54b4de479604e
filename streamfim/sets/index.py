"""A hash index over rows in memory. Equal sets must list their items in the same order."""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.bits import SPREAD, prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.rows import Sets, row_of, same_items, take

ABSENT = -1
# Slots are at most half full and a power of two, and each row also has its hash for a moment.
INDEX_BYTES_PER_ROW = 40

_LOW = unsigned(0xFFFFFFFF)


class Index(NamedTuple):
    """Rows, and slots that each hold the top of a row's hash over its number plus one."""

    offsets: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    slots: np.ndarray


def slots_for(rows: int) -> int:
    """How many slots so many rows need."""
    return 1 << (2 * rows).bit_length()


def index_rows(sets: Sets) -> tuple[Index, np.ndarray]:
    """Index the rows. Also return, for each row, the first one that equals it."""
    index = Index(*sets, np.zeros(slots_for(len(sets.counts)), np.uint64))
    firsts = np.empty(len(sets.counts), np.uint32)
    _insert_rows(index, hashes_of(sets), firsts)
    return index, firsts


def find_rows(index: Index, sets: Sets) -> np.ndarray:
    """For each of `sets`, the first indexed row that equals it, or `ABSENT`."""
    found = np.empty(len(sets.counts), np.int64)
    _find_rows(index, sets, hashes_of(sets), found)
    return found


def merge_duplicates(sets: Sets, combine: np.ufunc = np.add) -> Sets:
    """Keep the first of equal rows, with their counts combined."""
    firsts = index_rows(sets)[1]
    repeated = firsts != np.arange(len(firsts), dtype=np.uint32)
    if not repeated.any():
        return sets
    counts = sets.counts.copy()
    combine.at(counts, firsts[repeated], sets.counts[repeated])
    return take(sets._replace(counts=counts), np.flatnonzero(~repeated))


def hashes_of(sets: Sets) -> np.ndarray:
    """The hash of each row."""
    hashes = np.empty(len(sets.counts), np.uint64)
    _hash_rows(sets, hashes)
    return hashes


@helper
def hash_item(item: int) -> int:
    """A set's hash is the sum of these, so that adding or removing an item is one step."""
    mixed = (unsigned(item) + unsigned(1)) * SPREAD
    mixed = (mixed ^ mixed >> unsigned(32)) * unsigned(0xD6E8FEB86659FD93)
    return mixed ^ mixed >> unsigned(32)


@helper
def hash_items(items: np.ndarray) -> int:
    """The hash of one set."""
    total = unsigned(0)
    for position in range(len(items)):
        total += hash_item(items[position])
    return total


@helper
def _slot_of(index: Index, items: np.ndarray, hashed: int) -> int:
    """The slot that holds this set, or the empty one where it belongs."""
    mask = unsigned(len(index.slots) - 1)
    slot = hashed & mask
    while index.slots[slot]:
        entry = index.slots[slot]
        if (entry ^ hashed) <= _LOW:
            row = signed(entry & _LOW) - 1
            if same_items(index.items[index.offsets[row] : index.offsets[row + 1]], items):
                break
        slot = (slot + unsigned(1)) & mask
    return slot


@helper
def find(index: Index, items: np.ndarray, hashed: int) -> int:
    """The first indexed row that equals `items`, whose hash is given, or `ABSENT`."""
    return signed(index.slots[_slot_of(index, items, hashed)] & _LOW) - 1


@helper
def insert(index: Index, row: int, hashed: int) -> int:
    """Index a row, whose hash is given, unless an equal one is. Return the one that is indexed."""
    slot = _slot_of(index, index.items[index.offsets[row] : index.offsets[row + 1]], hashed)
    if not index.slots[slot]:
        index.slots[slot] = hashed & ~_LOW | unsigned(row + 1)
    return signed(index.slots[slot] & _LOW) - 1


@helper
def _prefetch_slot(index: Index, hashes: np.ndarray, row: int) -> None:
    ahead = hashes[min(row + 12, len(hashes) - 1)]
    prefetch(index.slots, ahead & unsigned(len(index.slots) - 1))


@kernel
def _hash_rows(sets: Sets, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_items(row_of(sets, row))


@kernel
def _insert_rows(index: Index, hashes: np.ndarray, firsts: np.ndarray) -> None:
    for row in range(len(hashes)):
        _prefetch_slot(index, hashes, row)
        firsts[row] = insert(index, row, hashes[row])


@kernel
def _find_rows(index: Index, sets: Sets, hashes: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(hashes)):
        _prefetch_slot(index, hashes, row)
        found[row] = find(index, row_of(sets, row), hashes[row])
