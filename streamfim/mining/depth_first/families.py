"""Families: what a depth-first search reports, and the itemsets that they stand for.

A family is a row of `item << 1 | mark`, with a count. When all itemsets are wanted, marked items
are perfect extensions: any subset of them may be added to the others, and the count stays. So the
size of a result is known, in closed form, before any of it is listed.
"""

from collections.abc import Sequence

import numpy as np

from streamfim.mining.limits import ALL, Goal, subsets_between
from streamfim.mining.watch import Watch
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import Parts, Sets, load_all, longest_of, row_of, where
from streamfim.sets.sink import Collector, Sink, commit, reserve


def admit(watch: Watch, families: Sets) -> Sets:
    """Show the watch what a search found, and return what is worth keeping."""
    families = where(families, families.counts >= watch.min_count)
    rows = rows_of(families, watch.goal)
    watch.add_families(families, rows)
    if watch.limits.kind != ALL:
        return families
    families = where(families, rows > 0)
    watch.check_length(longest_of(families))
    return families


def forget(watch: Watch, families: Parts) -> None:
    """Take back families that were admitted, and will be found again."""
    for part in families:
        watch.add_families(sets := part.load(), -rows_of(sets, watch.goal))


def rows_of(families: Sets, goal: Goal) -> np.ndarray:
    """How many itemsets of a wanted length, and with an included item, each family stands for."""
    rows = np.empty(len(families.counts))
    _count_members(families, goal, rows)
    return rows


def expand_families(work: Workspace, families: Parts, watch: Watch) -> Parts:
    """The wanted itemsets of the families, each with its items in order."""
    jobs = work.group(families, work.memory / 4)
    return work.flat_map(_expand_parts, jobs, watch.goal)


def _expand_parts(work: Workspace, parts: Sequence[Stored[Sets]], goal: Goal) -> Parts:
    families = load_all(parts)
    families = sort_each_row(where(families, families.counts >= goal.min_count[0]))
    longest = longest_of(families)
    with Collector(work, longest + 1) as itemsets:
        _expand(families, goal, np.empty((3, longest + 1), np.uint32), itemsets.sink)
    return itemsets.parts


@helper
def _lacks_included(family: np.ndarray, goal: Goal) -> bool:
    """Does `--include` leave out the family's member that has none of the optional items?"""
    if not len(goal.included):
        return False
    for position in range(len(family)):
        optional = goal.kind == ALL and family[position] & 1
        if not optional and goal.included[family[position] >> 1]:
            return False
    return True


@kernel
def _count_members(families: Sets, goal: Goal, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        family, optional = row_of(families, row), 0
        if goal.kind == ALL:
            for position in range(len(family)):
                optional += family[position] & 1
        fewest = goal.min_length - len(family) + optional
        most = goal.max_length - len(family) + optional
        if not _lacks_included(family, goal):
            rows[row] = subsets_between(optional, fewest, most)
            continue
        rows[row] = 0
        for position in range(len(family)):
            if optional and family[position] & 1 and goal.included[family[position] >> 1]:
                optional -= 1
                rows[row] += subsets_between(optional, fewest - 1, most - 1)


@kernel
def _expand(families: Sets, goal: Goal, scratch: np.ndarray, sink: Sink) -> None:
    for row in range(len(families.counts)):
        family = row_of(families, row)
        # Without an included item of its own, a family is listed by the first one that is added.
        whole = not _lacks_included(family, goal)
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
