"""The projections of the most frequent items, where the baskets are dense.

As rows they would grow with the square of a basket's length. So the scan keeps each basket once,
as a mask of the first ranks, and an item's projection is cut from those when it is searched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.masks import MASK_ITEMS, TABLE_WORDS, Masks, allocate_masks, merge_masks
from streamfim.counting.triples import Triples, imperfect, sums_by_item
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import popcount, trailing_zeros
from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Sets
from streamfim.sets.runs import Gathered

# Going through this many masks takes about as long as one item of a projected row.
_MASKS_PER_ITEM = 2


class Cut(NamedTuple):
    """The projections of a range of ranks. The `k`-th starts at `starts[k]`."""

    masks: Masks
    starts: np.ndarray


class Partners(NamedTuple):
    """The frequent pairs of a range of ranks, and the counts of the ranks from its first on."""

    pairs: Triples
    counts: np.ndarray


NO_CUT = Cut(allocate_masks(0), np.zeros(0, np.int64))


def head_size(pairs: Triples, counts: np.ndarray, baskets: int) -> int:
    """How many of the first ranks, whose pairs are given, are projected sooner from masks."""
    items = sums_by_item(pairs, pairs.counts * imperfect(pairs, counts))
    return int(np.argmax(starts_of(_MASKS_PER_ITEM * items - max(baskets, counts[0]))))


def masks_of(work: Workspace, baskets: Sets, head: int) -> Masks:
    """The ranked baskets that have three or more of the first `head` ranks."""
    masks = allocate_masks(len(baskets.counts))
    size = _merged(work, masks, 0, _to_masks(baskets, head, masks))
    return Masks(masks.bits[:size], masks.counts[:size])


def cut_projections(
    work: Workspace, chunks: Sequence[Stored[Masks]], ranks: range, partners: Partners, room: int
) -> Cut | None:
    """The projections of these ranks, unless they take more than `room` masks."""
    bits = imperfect(*partners).astype(np.int64) << partners.pairs.partners
    kept = sums_by_item(partners.pairs, bits).view(np.uint64)
    masks = allocate_masks(room + 1 + max((chunk.size("bits") for chunk in chunks), default=0))
    starts = np.zeros(len(ranks) + 1, np.int64)
    for key, rank in enumerate(ranks):
        start = end = int(starts[key])
        for chunk in chunks:
            work.check_stop()
            if end > room and (end := _merged(work, masks, start, end)) > room * 3 // 4:
                return None
            end = _add_holding(chunk.load(), rank, kept[key], masks, end)
        starts[key + 1] = _merged(work, masks, start, end)
    return Cut(Masks(*(array[: starts[-1]] for array in masks)), starts)


def row_bytes(cut: Cut) -> int:
    """What `cut_as_rows` takes."""
    return ROW_BYTES * len(cut.masks.bits) + ITEM_BYTES * int(
        np.bitwise_count(cut.masks.bits).sum()
    )


def cut_as_rows(cut: Cut, pairs: Triples) -> Gathered:
    """The same projections as rows, whose items are places in their rank's list of partners."""
    offsets = starts_of(np.bitwise_count(cut.masks.bits), np.uint32)
    rows = Sets(offsets, np.empty(offsets[-1], np.uint32), cut.masks.counts)
    _fill_rows(cut, pairs, np.empty(MASK_ITEMS, np.uint32), rows)
    return Gathered(rows, cut.starts[None, :])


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
def _fill_rows(cut: Cut, pairs: Triples, places: np.ndarray, rows: Sets) -> None:
    for key in range(len(cut.starts) - 1):
        for pair in range(pairs.starts[key], pairs.starts[key + 1]):
            places[pairs.partners[pair]] = pair - pairs.starts[key]
        for row in range(cut.starts[key], cut.starts[key + 1]):
            mask = cut.masks.bits[row]
            for position in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
                rows.items[position] = places[unsigned(trailing_zeros(mask))]
                mask &= mask - unsigned(1)
