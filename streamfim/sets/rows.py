"""The one layout for baskets, itemsets and candidates: rows of item codes, each with a count."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.bits import prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned, view
from streamfim.runtime.scratch import Stored

ITEM_BYTES = 4
ROW_BYTES = 12


class Sets(NamedTuple):
    """Row `r` is `items[offsets[r]:offsets[r + 1]]`. A basket's count is how often it occurs."""

    offsets: np.ndarray  # uint32, from 0 to len(items)
    items: np.ndarray  # uint32
    counts: np.ndarray  # int64


# More rows than may fit in memory, in parts that each do.
Parts = list[Stored[Sets]]


def allocate(rows: int, items: int) -> Sets:
    """Room for so many rows and items, to be filled by a kernel."""
    sets = Sets(np.empty(rows + 1, np.uint32), np.empty(items, np.uint32), np.empty(rows, np.int64))
    sets.offsets[0] = 0
    return sets


def from_lengths(lengths: np.ndarray, items: np.ndarray, counts: np.ndarray | int = 1) -> Sets:
    """Rows of these lengths, cut from `items`."""
    counts = np.full(len(lengths), counts) if isinstance(counts, int) else counts
    return Sets(
        starts_of(lengths, np.uint32),
        np.ascontiguousarray(items, np.uint32),
        np.ascontiguousarray(counts, np.int64),
    )


def singletons(items: np.ndarray, counts: np.ndarray | int = 1) -> Sets:
    """A row for each item."""
    return from_lengths(np.ones(len(items), np.uint32), items, counts)


def lengths_of(sets: Sets) -> np.ndarray:
    """The number of items in each row."""
    return np.diff(sets.offsets)


def longest_of(sets: Sets) -> int:
    """The number of items in the longest row."""
    return int(lengths_of(sets).max(initial=0))


def row_count(parts: Sequence[Stored[Sets]]) -> int:
    """The number of rows in all the parts."""
    return sum(part.size("counts") for part in parts)


def loaded_bytes(parts: Sequence[Stored]) -> int:
    """What the parts would take if all were loaded."""
    return sum(part.loaded_bytes for part in parts)


def between(sets: Sets, start: int, stop: int) -> Sets:
    """View the rows from `start` up to `stop`."""
    offsets = sets.offsets[start : stop + 1]
    items = sets.items[offsets[0] : offsets[-1]]
    return Sets(offsets - offsets[0] if start else offsets, items, sets.counts[start:stop])


def split(sets: Sets, limit: float) -> Iterator[Sets]:
    """Yield consecutive rows in pieces of at most `limit` bytes, or of one row."""
    if len(sets.items) * ITEM_BYTES + len(sets.counts) * ROW_BYTES > limit:
        for piece in cut(lengths_of(sets) * signed(ITEM_BYTES) + ROW_BYTES, limit):
            yield between(sets, piece.start, piece.stop)
    elif len(sets.counts):
        yield sets


def concatenate(pieces: Sequence[Sets]) -> Sets:
    """All the rows of the pieces, in order."""
    if len(pieces) < 2:
        return pieces[0] if pieces else allocate(0, 0)
    return from_lengths(
        np.concatenate([lengths_of(piece) for piece in pieces]),
        np.concatenate([piece.items for piece in pieces]),
        np.concatenate([piece.counts for piece in pieces]),
    )


def interleave(pieces: Sequence[Sets]) -> Sets:
    """The first row of each piece, then the second of each, and so on."""
    if len(pieces) == 1:
        return pieces[0]
    order = np.arange(len(pieces) * len(pieces[0].counts), dtype=np.uint32)
    return take(concatenate(pieces), order.reshape(len(pieces), -1).T.ravel())


def load_all(parts: Sequence[Stored[Sets]]) -> Sets:
    """All the rows of the parts. It holds them twice for a moment."""
    return concatenate([part.load() for part in parts])


def take(sets: Sets, rows: np.ndarray) -> Sets:
    """The rows with these numbers, in this order."""
    rows = np.ascontiguousarray(rows, np.uint32)
    taken = allocate(len(rows), 0)
    taken = taken._replace(items=np.empty(_measure_rows(sets, rows, taken), np.uint32))
    _copy_rows(sets, rows, taken)
    return taken


def where(sets: Sets, chosen: np.ndarray) -> Sets:
    """The rows for which `chosen` is true."""
    return sets if chosen.all() else take(sets, np.flatnonzero(chosen))


@view
def row_of(sets: Sets, row: int) -> np.ndarray:
    """The items of one row."""
    return sets.items[sets.offsets[row] : sets.offsets[row + 1]]


@helper
def same_items(left: np.ndarray, right: np.ndarray) -> bool:
    """Are the two rows equal, item by item?"""
    if len(left) != len(right):
        return False
    for position in range(len(left)):
        if left[position] != right[position]:
            return False
    return True


@kernel
def _measure_rows(sets: Sets, rows: np.ndarray, taken: Sets) -> int:
    end = 0
    for position in range(len(rows)):
        row = rows[position]
        end += signed(sets.offsets[row + 1]) - signed(sets.offsets[row])
        taken.offsets[position + 1] = end
        taken.counts[position] = sets.counts[row]
    return end


@kernel
def _copy_rows(sets: Sets, rows: np.ndarray, taken: Sets) -> None:
    for position in range(len(rows)):
        prefetch(sets.items, sets.offsets[rows[min(position + 8, len(rows) - 1)]])
        source = unsigned(sets.offsets[rows[position]])
        start, stop = unsigned(taken.offsets[position]), unsigned(taken.offsets[position + 1])
        # A fixed length is one instruction and no branch. The next row overwrites the excess.
        if stop - start <= 16 and start + 16 <= len(taken.items) and source + 16 <= len(sets.items):
            for step in range(unsigned(16)):
                taken.items[start + step] = sets.items[source + step]
        else:
            for step in range(stop - start):
                taken.items[start + step] = sets.items[source + step]
