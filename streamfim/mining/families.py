"""Families: what a depth-first search reports, and the itemsets that they stand for.

A family is a row of `item << 1 | mark`, with a count. When all itemsets are wanted, marked items
are perfect extensions: any subset of them may be added to the others, and the count stays. So the
size of a result is known, in closed form, before any of it is listed.
"""

from collections.abc import Sequence

import numpy as np

from streamfim.mining.limits import Limits, subsets_between
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import Parts, Sets, load_all, longest_of, row_of
from streamfim.sets.sink import Collector, Sink, commit, reserve


def expand_families(work: Workspace, families: Parts, limits: Limits) -> Parts:
    """Every itemset of the families that has a wanted length, with its items in order."""
    return work.flat_map(_expand_parts, work.group(families, work.memory / 4, 8), limits)


def _expand_parts(work: Workspace, parts: Sequence[Stored[Sets]], limits: Limits) -> Parts:
    families = sort_each_row(load_all(parts))
    longest = longest_of(families)
    with Collector(work, longest + 1) as itemsets:
        _expand(families, limits, np.empty((3, longest + 1), np.uint32), itemsets.sink)
    return itemsets.parts


@helper
def _marked(family: np.ndarray) -> int:
    marked = 0
    for position in range(len(family)):
        marked += family[position] & 1
    return marked


@kernel
def count_members(families: Sets, limits: Limits) -> float:
    """How many itemsets of a wanted length the families stand for."""
    total = 0.0
    for row in range(len(families.counts)):
        family = row_of(families, row)
        optional = _marked(family)
        fixed = len(family) - optional
        total += subsets_between(optional, limits.min_length - fixed, limits.max_length - fixed)
    return total


@kernel
def _expand(families: Sets, limits: Limits, scratch: np.ndarray, sink: Sink) -> None:
    fixed, optional, chosen = scratch[0], scratch[1], scratch[2]
    for row in range(len(families.counts)):
        family, fixed_size, optional_size = row_of(families, row), unsigned(0), unsigned(0)
        for position in range(len(family)):
            fixed[fixed_size] = optional[optional_size] = family[position] >> 1
            optional_size += unsigned(family[position] & 1)
            fixed_size += unsigned(~family[position] & 1)
        base, spare = signed(fixed_size), signed(optional_size)
        fixed[base] = optional[spare] = 0xFFFFFFFF
        for size in range(
            max(0, limits.min_length - base), min(spare, limits.max_length - base) + 1
        ):
            for place in range(size):
                chosen[place] = place
            chosen[size] = spare
            while True:
                _merge(fixed, optional, chosen, reserve(sink, base + size, 1)[: base + size])
                commit(sink, base + size, families.counts[row])
                if not _next_combination(chosen, size, spare):
                    break


@helper
def _merge(fixed: np.ndarray, optional: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    """Interleave the fixed items and the chosen ones. Both lists end with the largest number."""
    next_fixed, next_chosen = unsigned(0), unsigned(0)
    for position in range(len(out)):
        left, right = fixed[next_fixed], optional[chosen[next_chosen]]
        out[position] = min(left, right)
        next_fixed += unsigned(left < right)
        next_chosen += unsigned(left >= right)


@helper
def _next_combination(chosen: np.ndarray, size: int, among: int) -> bool:
    place = size - 1
    while place >= 0 and chosen[place] == among - size + place:
        place -= 1
    if place < 0:
        return False
    chosen[place] += 1
    for later in range(place + 1, size):
        chosen[later] = chosen[later - 1] + 1
    return True
