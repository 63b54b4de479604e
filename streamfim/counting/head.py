"""The projections of the most frequent items, where the baskets are dense.

As rows they would grow with the square of a basket's length. So the scan keeps each basket once,
as a mask of the first ranks, and an item's projection is cut from those when it is searched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.masks import TABLE_WORDS, Masks, allocate_masks, merge_masks
from streamfim.counting.triples import Triples
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import popcount, trailing_zeros
from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets
from streamfim.sets.sink import Collector, Sink, commit, reserve

# Going through this many masks takes about as long as one item of a projected row.
_MASKS_PER_ITEM = 2


class Cut(NamedTuple):
    """The projections of a range of ranks. The `k`-th starts at `starts[k]`."""

    masks: Masks
    starts: np.ndarray


NO_CUT = Cut(allocate_masks(0), np.zeros(0, np.int64))


def head_size(pairs: Triples, counts: np.ndarray) -> int:
    """How many of the first ranks, whose pairs are given, are projected sooner from masks."""
    items = np.diff(starts_of(pairs.counts * imperfect(pairs, counts))[pairs.starts])
    return int(np.argmax(starts_of(_MASKS_PER_ITEM * items - counts[0])))


def imperfect(pairs: Triples, counts: np.ndarray) -> np.ndarray:
    """For each pair, is it rarer than its rarer item? `counts` start at the first of those."""
    sizes = np.diff(pairs.starts)
    return pairs.counts < np.repeat(counts[: len(sizes)], sizes)


def partner_bits(pairs: Triples, counts: np.ndarray) -> np.ndarray:
    """For each of some first ranks, its partners as a mask, less the perfect extensions."""
    bits = imperfect(pairs, counts).astype(np.uint64) << pairs.partners
    return np.diff(starts_of(bits, np.uint64)[pairs.starts])


def masks_of(work: Workspace, baskets: Sets, head: int) -> Masks:
    """The ranked baskets that have three or more of the first `head` ranks."""
    masks = allocate_masks(len(baskets.counts))
    size = _merged(work, masks, 0, _to_masks(baskets, head, masks))
    return Masks(masks.bits[:size], masks.counts[:size])


def cut_projections(
    work: Workspace, chunks: Sequence[Stored[Masks]], ranks: range, partners: np.ndarray, room: int
) -> Cut | None:
    """The projections of these ranks onto `partners`, unless they take over `room` masks."""
    masks = allocate_masks(room + 1 + max((chunk.size("bits") for chunk in chunks), default=0))
    starts = np.zeros(len(ranks) + 1, np.int64)
    for key, rank in enumerate(ranks):
        start = end = int(starts[key])
        for chunk in chunks:
            work.check_stop()
            if end > room and (end := _merged(work, masks, start, end)) > room * 3 // 4:
                return None
            end = _add_holding(chunk.load(), rank, partners[key], masks, end)
        starts[key + 1] = _merged(work, masks, start, end)
    return Cut(masks, starts)


def projected_rows(
    work: Workspace, chunk: Stored[Masks], rank: int, pairs: Triples, kept: int
) -> Parts:
    """A chunk's share of a projection onto `kept`, as rows of places in the rank's partners."""
    masks, places = allocate_masks(chunk.size("bits") + 1), np.zeros(rank, np.uint32)
    places[pairs.partners] = np.arange(len(pairs.partners))
    size = _merged(work, masks, 0, _add_holding(chunk.load(), rank, kept, masks, 0))
    with Collector(work, rank) as rows:
        _to_rows(masks, size, places, rows.sink)
    return rows.parts


def _merged(work: Workspace, masks: Masks, start: int, stop: int) -> int:
    table = np.empty(min(TABLE_WORDS, work.memory // 128, 8 * (stop - start)), np.uint64)
    return _merge(masks, start, stop, table)


@kernel
def _merge(masks: Masks, start: int, stop: int, table: np.ndarray) -> int:
    return merge_masks(masks, start, stop, table)


@kernel
def _to_masks(baskets: Sets, head: int, masks: Masks) -> int:
    size = unsigned(0)
    for row in range(len(baskets.counts)):
        mask = unsigned(0)
        for position in range(unsigned(baskets.offsets[row]), unsigned(baskets.offsets[row + 1])):
            rank = baskets.items[position]
            mask |= unsigned(rank < head) << unsigned(rank & 63)
        masks.bits[size], masks.counts[size] = mask, baskets.counts[row]
        size += unsigned(popcount(mask) >= 3)
    return signed(size)


@kernel
def _add_holding(baskets: Masks, rank: int, partners: int, out: Masks, start: int) -> int:
    """Append the baskets with this rank and two of its partners, as masks of those."""
    end = unsigned(start)
    for row in range(len(baskets.bits)):
        mask = baskets.bits[row] & partners
        out.bits[end], out.counts[end] = mask, baskets.counts[row]
        end += baskets.bits[row] >> unsigned(rank) & unsigned(popcount(mask) >= 2)
    return signed(end)


@kernel
def _to_rows(masks: Masks, size: int, places: np.ndarray, sink: Sink) -> None:
    for row in range(size):
        mask = masks.bits[row]
        length = popcount(mask)
        items = reserve(sink, length, 1)
        for position in range(length):
            items[position] = places[trailing_zeros(mask)]
            mask &= mask - unsigned(1)
        commit(sink, length, masks.counts[row])
