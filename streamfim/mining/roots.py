"""Turning each projection of a range of items into bitmaps, and searching it."""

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
from streamfim.counting.triples import Triples
from streamfim.mining.descent import AT, COUNT, ITEM, NODE_FIELDS, NUMBER, Root, Stacks, descend
from streamfim.mining.limits import ALL, Limits
from streamfim.runtime.bits import bit_length
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.sets.index import Index, hash_items, insert
from streamfim.sets.rows import row_of
from streamfim.sets.runs import Gathered
from streamfim.sets.sink import Sink

# Rows this long on average promise a deep search, which repays merging the equal ones.
_MERGED_FROM_LENGTH = 5


class Projections(NamedTuple):
    """Ranks from `first` on, with their pairs and rows. `items` and `counts` are by rank."""

    prefix: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    first: int
    pairs: Triples
    rows: Gathered


def search_projections(
    projections: Projections, keys: np.ndarray, limits: Limits, memory: int, sink: Sink
) -> int:
    """Report the families of the projections at these places in the range.

    Returns the first place whose search needed more than `memory` bytes, or -1.
    """
    widest = int(np.diff(projections.pairs.starts).max())
    stacks = Stacks(
        words=allocate_words(memory * 5 // 8 // 8),
        columns=np.empty((memory // 8 // 32 + widest, 4), np.int64),
        nodes=np.empty((widest + 1, NODE_FIELDS), np.int64),
        path=np.empty(len(projections.prefix) + widest + 2, np.uint32),
        pair_counts=np.empty(memory // 4 // 4, np.uint32),
    )
    return _search(projections, keys, limits, stacks, np.empty(WEIGHT_CLASSES, np.int64), sink)


@kernel
def _search(
    projections: Projections,
    keys: np.ndarray,
    limits: Limits,
    stacks: Stacks,
    class_bits: np.ndarray,
    sink: Sink,
) -> int:
    pairs, prefix, path = projections.pairs, projections.prefix, stacks.path
    chosen = 1
    for position in range(len(prefix)):
        path[position] = prefix[position]
        chosen += ~prefix[position] & 1
    for key in keys:
        count = projections.counts[projections.first + key]
        start, partners = pairs.starts[key], pairs.starts[key + 1] - pairs.starts[key]
        width, has_pair_counts = _build_bitmaps(
            projections.rows, key, partners, count, stacks, class_bits
        )
        if width < 0:
            return key
        path[len(prefix)] = projections.items[projections.first + key] << 1 | (limits.kind != ALL)
        length, columns = len(prefix) + 1, 0
        for number in range(partners):
            item = projections.items[pairs.partners[start + number]] << 1
            if pairs.counts[start + number] == count:
                path[length] = item | (limits.kind == ALL)
                length += 1
            else:
                column = stacks.columns[columns]
                column[ITEM], column[COUNT] = item, pairs.counts[start + number]
                column[AT], column[NUMBER] = (number + 1) * width, number
                columns += 1
        root = Root(count, length, chosen, columns, partners, width, has_pair_counts)
        if not descend(root, stacks, limits, sink):
            return key
    return -1


@routine
def _build_bitmaps(
    gathered: Gathered, key: int, partners: int, count: int, stacks: Stacks, class_bits: np.ndarray
) -> tuple[int, bool]:
    """Return the width, or -1 if the bitmaps do not fit, and whether pairs were counted too."""
    sets, starts = gathered
    rows = items = 0
    for run in range(len(starts)):
        rows += starts[run, key + 1] - starts[run, key]
        items += signed(sets.offsets[starts[run, key + 1]]) - sets.offsets[starts[run, key]]
    if not rows:
        return 0, False
    slots = 2 << bit_length(rows)
    if rows > 512 and items >= _MERGED_FROM_LENGTH * rows and slots <= len(stacks.words):
        _merge_equal_rows(gathered, key, stacks.words[:slots])
    class_bits[:] = 0
    for run in range(len(starts)):
        tally_weights(sets.counts[starts[run, key] : starts[run, key + 1]], class_bits)
    width = width_for(class_bits)
    if (partners + 3) * width > len(stacks.words):
        return -1, False
    lay_out(class_bits, stacks.words, width, partners)
    for run in range(len(starts)):
        set_bits(sets, starts[run, key], starts[run, key + 1], class_bits, stacks.words, width)
    # In sparse rows, counting the pairs is cheaper than the ANDs that would find them infrequent.
    by_rows = 4 * items + items * items // rows
    by_columns = partners * partners * (width + 8) // 16
    if by_rows > by_columns or partners * partners > len(stacks.pair_counts) or count >> 32:
        return width, False
    _count_pairs(gathered, key, partners, stacks.pair_counts)
    return width, True


@helper
def _merge_equal_rows(gathered: Gathered, key: int, slots: np.ndarray) -> None:
    """Move the count of each repeated row to its first. A row with no count takes no bit."""
    sets, starts = gathered
    index = Index(sets.offsets, sets.items, sets.counts, slots)
    slots[:] = 0
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            count, sets.counts[row] = sets.counts[row], 0
            sets.counts[insert(index, row, hash_items(row_of(sets, row)))] += count


@helper
def _count_pairs(gathered: Gathered, key: int, partners: int, cells: np.ndarray) -> None:
    sets, starts = gathered
    cells[: partners * partners] = 0
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            start, count = unsigned(sets.offsets[row]), sets.counts[row]
            for later in range(start + unsigned(1), unsigned(sets.offsets[row + 1])):
                for earlier in range(start, later):
                    one, two = sets.items[later], sets.items[earlier]
                    cells[max(one, two) * unsigned(partners) + min(one, two)] += count
