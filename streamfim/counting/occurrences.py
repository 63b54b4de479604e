"""For each item, the baskets of a chunk that hold it, and their projection onto its neighbours."""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.bits import prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets

_AHEAD = unsigned(8)


class Occurrences(NamedTuple):
    """Item `i` has `places[starts[i]:starts[i + 1]]`. Each is a basket's row and a length.

    Baskets list ranks in ascending order, so that many items before it are more frequent.
    """

    baskets: Sets
    starts: np.ndarray
    places: np.ndarray


def find_occurrences(baskets: Sets, wanted: np.ndarray, fewest_before: int) -> Occurrences:
    """List where the `wanted` items come after at least so many others."""
    starts = np.zeros(len(wanted) + 2, np.uint32)
    _count_places(baskets, wanted, fewest_before, starts[2:])
    np.cumsum(starts, out=starts)
    places = np.empty(int(starts[-1] + _AHEAD) + 1, np.uint64)
    places[starts[-1] :] = 0
    _fill_places(baskets, wanted, fewest_before, starts[1:], places)
    return Occurrences(baskets, starts, places)


@kernel
def _count_places(baskets: Sets, wanted: np.ndarray, skipped: int, sizes: np.ndarray) -> None:
    for row in range(len(baskets.counts)):
        first = unsigned(baskets.offsets[row] + skipped)
        for position in range(first, unsigned(baskets.offsets[row + 1])):
            item = baskets.items[position]
            sizes[item] += wanted[item]


@kernel
def _fill_places(
    baskets: Sets, wanted: np.ndarray, skipped: int, cursors: np.ndarray, places: np.ndarray
) -> None:
    spare = np.uint32(len(places) - 1)
    for row in range(len(baskets.counts)):
        start = unsigned(baskets.offsets[row])
        for position in range(start + unsigned(skipped), unsigned(baskets.offsets[row + 1])):
            item = baskets.items[position]
            # An unwanted item writes to a spare place, which is cheaper than a branch.
            place = cursors[item]
            places[place if wanted[item] else spare] = (
                unsigned(row) << unsigned(32) | position - start
            )
            cursors[item] = place + wanted[item]


@helper
def occurrence(found: Occurrences, place: int) -> tuple[int, int, int]:
    """Where the more frequent items of one occurrence start and stop, and the basket's count."""
    baskets = found.baskets
    ahead = found.places[place + _AHEAD] >> unsigned(32)
    prefetch(baskets.items, baskets.offsets[ahead])
    row = found.places[place] >> unsigned(32)
    start = unsigned(baskets.offsets[row])
    return start, start + (found.places[place] & unsigned(0xFFFFFFFF)), baskets.counts[row]


@helper
def project(
    found: Occurrences, item: int, slots: np.ndarray, min_length: int, out: Sets, first_row: int
) -> int:
    """Append the item's baskets to `out`, with `slots[other]` for each more frequent item.

    Rows shorter than `min_length` are left out. Returns the rows that `out` then has.
    Unchecked: `out` has room for the whole chunk.
    """
    rows = unsigned(first_row)
    end = unsigned(out.offsets[rows])
    for place in range(unsigned(found.starts[item]), unsigned(found.starts[item + 1])):
        start, stop, count = occurrence(found, place)
        row_start = end
        for position in range(start, stop):
            slot = slots[found.baskets.items[position]]
            out.items[end] = slot
            end += unsigned(slot != DROPPED)
        long_enough = end - row_start >= unsigned(min_length)
        out.counts[rows], out.offsets[rows + unsigned(1)] = count, end
        rows += unsigned(long_enough)
        end = end if long_enough else row_start
    return signed(rows)
