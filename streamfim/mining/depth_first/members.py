"""The itemsets that families stand for."""

from collections.abc import Sequence

import numpy as np

from streamfim.mining.depth_first.families import lacks_included
from streamfim.mining.limits import Goal
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import (
    Parts,
    Sets,
    load_all,
    longest_of,
    row_of,
    where,
)
from streamfim.sets.sink import Collector, Sink, commit, reserve


def members_of(work: Workspace, parts: Sequence[Stored[Sets]], goal: Goal) -> Parts:
    """The wanted itemsets of the families, each with its items in order."""
    families = load_all(parts)
    families = sort_each_row(where(families, families.counts >= goal.min_count[0]))
    longest = longest_of(families)
    with Collector(work, longest + 1) as itemsets:
        _expand(families, goal, np.empty((3, longest + 1), np.uint32), itemsets.sink)
    return itemsets.parts


@kernel
def _expand(families: Sets, goal: Goal, scratch: np.ndarray, sink: Sink) -> None:
    for row in range(len(families.counts)):
        family = row_of(families, row)
        # Without an included item of its own, a family is listed by the first one that is added.
        whole = not lacks_included(family, goal)
        for first in range(1 if whole else len(family)):
            if whole or goal.included[family[first] >> 1]:
                base, spare = _separate(family, -1 if whole else first, goal, scratch)
                _list_members(base, spare, families.counts[row], goal, scratch, sink)


@helper
def _separate(family: np.ndarray, first: int, goal: Goal, scratch: np.ndarray) -> tuple[int, int]:
    """List the fixed and the optional items, and count both.

    The item at `first` becomes fixed, and included ones before it are left out.
    """
    fixed, optional = scratch[0], scratch[1]
    fixed_size, optional_size = unsigned(0), unsigned(0)
    for position in range(len(family)):
        item, mark = family[position] >> 1, unsigned(family[position] & (position != first))
        if position >= first or not goal.included[item]:
            fixed[fixed_size] = optional[optional_size] = item
            optional_size += mark
            fixed_size += mark ^ unsigned(1)
    fixed[fixed_size] = optional[optional_size] = 0xFFFFFFFF
    return signed(fixed_size), signed(optional_size)


@helper
def _list_members(
    base: int, spare: int, count: int, goal: Goal, scratch: np.ndarray, sink: Sink
) -> None:
    fixed, optional, chosen = scratch[0], scratch[1], scratch[2]
    for size in range(max(0, goal.min_length - base), min(spare, goal.max_length - base) + 1):
        for place in range(size):
            chosen[place] = place
        chosen[size] = spare
        while True:
            _merge(fixed, optional, chosen, reserve(sink, base + size, 1)[: base + size])
            commit(sink, base + size, count)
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
