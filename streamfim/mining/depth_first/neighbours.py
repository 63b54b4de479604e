"""Which columns of a root are frequent together.

In sparse rows, counting the pairs is cheaper than the ANDs that would find them infrequent.
"""

import numpy as np

from streamfim.mining.depth_first.stacks import NUMBER, Stacks
from streamfim.runtime.bits import trailing_zeros
from streamfim.runtime.jit import helper, signed, unsigned
from streamfim.sets.runs import Gathered


@helper
def find_neighbours(
    gathered: Gathered, key: int, sizes: tuple[int, int], min_count: int, stacks: Stacks
) -> None:
    """Count the pairs in the rows of a projection, which has so many partners and columns."""
    (sets, starts), (partners, columns), cells = gathered, sizes, stacks.pair_counts
    cells[: partners * (partners + 1) // 2] = 0
    for column in range(columns):
        stacks.places[stacks.columns[column, NUMBER]] = column
        stacks.neighbours[column, : columns // 64 + 1] = 0
        _link(stacks.neighbours, column, column)
    for run in range(len(starts)):
        for row in range(starts[run, key], starts[run, key + 1]):
            start, count = unsigned(sets.offsets[row]), unsigned(sets.counts[row])
            for later in range(start + unsigned(1), unsigned(sets.offsets[row + 1])):
                one = unsigned(sets.items[later])
                for earlier in range(start, later):
                    two = unsigned(sets.items[earlier])
                    high, low = max(one, two), min(one, two)
                    cell = (high * (high + unsigned(1)) >> unsigned(1)) + low
                    missing = unsigned(min_count - 1) - cells[cell]
                    cells[cell] += count
                    if missing < count:
                        places = stacks.places
                        _link(stacks.neighbours, signed(places[one]), signed(places[two]))


@helper
def next_neighbour(stacks: Stacks, pivot: int, first: int, stop: int) -> int:
    """The pivot's first neighbour from this column on, or at least `stop`."""
    while first < stop:
        bits = stacks.neighbours[unsigned(pivot), unsigned(first >> 6)] >> unsigned(first & 63)
        if bits:
            return first + trailing_zeros(bits)
        first = (first | 63) + 1
    return first


@helper
def _link(neighbours: np.ndarray, one: int, two: int) -> None:
    neighbours[one, two >> 6] |= unsigned(1) << unsigned(two & 63)
    neighbours[two, one >> 6] |= unsigned(1) << unsigned(one & 63)
