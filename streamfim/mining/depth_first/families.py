"""Families: what a depth-first search reports, and the itemsets that they stand for.

A family is a row of `item << 1 | mark`, with a count. When all itemsets are wanted, marked items
are perfect extensions: any subset of them may be added to the others, and the count stays. So the
size of a result is known, in closed form, before any of it is listed.
"""

import numpy as np

from streamfim.mining.limits import ALL, Goal, subsets_between
from streamfim.mining.watch import Watch
from streamfim.runtime.jit import helper, kernel
from streamfim.sets.rows import Parts, Sets, longest_of, row_of, where


def admit(watch: Watch, families: Sets) -> Sets:
    """Show the watch what a search found, and return what is worth keeping."""
    families = where(families, families.counts >= watch.min_count)
    rows = member_counts(families, watch.goal)
    watch.add_families(families, rows)
    if watch.limits.kind != ALL:
        return families
    families = where(families, rows > 0)
    watch.check_length(longest_of(families))
    return families


def forget(watch: Watch, families: Parts) -> None:
    """Take back families that were admitted, and will be found again."""
    for part in families:
        watch.add_families(sets := part.load(), -member_counts(sets, watch.goal))


def member_counts(families: Sets, goal: Goal) -> np.ndarray:
    """How many itemsets of a wanted length, and with an included item, each family stands for."""
    rows = np.empty(len(families.counts))
    _count_members(families, goal, rows)
    return rows


@helper
def lacks_included(family: np.ndarray, goal: Goal) -> bool:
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
        if not lacks_included(family, goal):
            rows[row] = subsets_between(optional, fewest, most)
            continue
        rows[row] = 0
        for position in range(len(family)):
            if optional and family[position] & 1 and goal.included[family[position] >> 1]:
                optional -= 1
                rows[row] += subsets_between(optional, fewest - 1, most - 1)
