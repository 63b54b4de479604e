"""The lecture's rule generation: grow an itemset's consequents level by level while they hold."""

from typing import NamedTuple

import numpy as np

from streamfim.associations.constraints import EITHER, NEITHER, RIGHT, Constraints
from streamfim.results.rule_table import ROWS_PER_RULE
from streamfim.runtime.bits import prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.index import ABSENT, Index, find, hash_item, hash_items
from streamfim.sets.rows import Sets, row_of
from streamfim.sets.sink import Sink, check_stop, commit, emit, reserve

# A consequent is its parent's plus the item at one position of the itemset.
_PARENT, _POSITION = range(2)
_ROWS_AHEAD = 2


class Known(NamedTuple):
    """The counts of some itemsets, and by item its count or `ABSENT`, and its role."""

    itemsets: Index
    item_counts: np.ndarray
    roles: np.ndarray


class Growth(NamedTuple):
    """The memory for one itemset's confident consequents, which come in the order of the result."""

    consequents: np.ndarray
    taken: np.ndarray  # By position: is the item in the consequent?
    free: np.ndarray  # The positions of the items that may stand on either side.
    sides: np.ndarray  # Two rows: the antecedent and the consequent.


def allocate_growth(longest: int, consequents: int) -> Growth:
    """Room for itemsets of this length with so many rules."""
    return Growth(
        np.empty((consequents + 1, 2), np.uint32),
        np.empty(longest, np.uint8),
        np.empty(longest, np.uint32),
        np.empty((2, longest + 1), np.uint32),
    )


@kernel
def grow_rules(
    itemsets: Sets, known: Known, limits: Constraints, growth: Growth, rules: Sink, missing: Sink
) -> bool:
    """Write the confident rules, and to `missing` each side whose count is not known.

    The rules are complete only if nothing is missing. False means that `growth` was too small.
    """
    consequents, least = growth.consequents, limits.min_confidence
    for row in range(len(itemsets.counts)):
        check_stop(rules)
        items, count = row_of(itemsets, row), itemsets.counts[row]
        forced, free = _place_items(items, known.roles, growth)
        longest = min(len(items) - 1, limits.max_length)
        if limits.shortest_only:
            longest = min(longest, max(forced, 1))
        if forced > longest or count < 1:
            continue
        _prefetch_antecedents(itemsets, row + _ROWS_AHEAD, known)
        if forced and not _try_rule(items, count, known, least, growth, rules, missing):
            continue
        # Consequent 0 has only the forced items. Each joins with its later siblings; it, with any.
        parent, found = 0, 1
        while parent < found and forced + _mark(growth, parent, 1) < longest:
            sibling = parent + 1 if parent else 0
            while sibling < (found if parent else free):
                if parent and consequents[sibling, _PARENT] != consequents[parent, _PARENT]:
                    break
                position = consequents[sibling, _POSITION] if parent else growth.free[sibling]
                growth.taken[position] = 1
                if _try_rule(items, count, known, least, growth, rules, missing):
                    if found == len(consequents):
                        return False
                    consequents[found, _PARENT], consequents[found, _POSITION] = parent, position
                    found += 1
                growth.taken[position] = 0
                sibling += 1
            _mark(growth, parent, 0)
            parent += 1
    return True


@helper
def _place_items(items: np.ndarray, roles: np.ndarray, growth: Growth) -> tuple[int, int]:
    """Take the items that must be in the consequent. Return their number and that of the free."""
    forced, free = 0, 0
    for position in range(len(items)):
        role = roles[items[position]]
        if role == NEITHER:
            return len(items), 0
        growth.taken[position], growth.free[free] = role == RIGHT, position
        forced += role == RIGHT
        free += role == EITHER
    return forced, free


@helper
def _prefetch_antecedents(itemsets: Sets, row: int, known: Known) -> None:
    items, slots = row_of(itemsets, min(row, len(itemsets.counts) - 1)), known.itemsets.slots
    whole = hash_items(items)
    for position in range(len(items)):
        prefetch(slots, whole - hash_item(items[position]) & unsigned(len(slots) - 1))


@helper
def _mark(growth: Growth, consequent: int, taken: int) -> int:
    """Set `taken` for a consequent's free items, and return how many they are."""
    length = 0
    while consequent:
        growth.taken[growth.consequents[consequent, _POSITION]] = taken
        consequent = signed(growth.consequents[consequent, _PARENT])
        length += 1
    return length


@helper
def _try_rule(
    items: np.ndarray,
    count: int,
    known: Known,
    min_confidence: float,
    growth: Growth,
    rules: Sink,
    missing: Sink,
) -> bool:
    """Write the rule with the taken items as its consequent, if it is confident."""
    left, right = unsigned(0), unsigned(0)
    for position in range(len(items)):
        growth.sides[0, left] = growth.sides[1, right] = items[position]
        right += unsigned(growth.taken[position])
        left += unsigned(1 - growth.taken[position])
    antecedent, consequent = growth.sides[0, : signed(left)], growth.sides[1, : signed(right)]
    antecedent_count = _count_of(antecedent, known, missing)
    if antecedent_count == ABSENT or count / antecedent_count < min_confidence:
        return False
    consequent_count = _count_of(consequent, known, missing)
    reserve(rules, len(items), ROWS_PER_RULE)
    emit(rules, antecedent, antecedent_count)
    emit(rules, consequent, consequent_count)
    commit(rules, 0, count)
    return True


@helper
def _count_of(side: np.ndarray, known: Known, missing: Sink) -> int:
    if len(side) == 1 and known.item_counts[side[0]] != ABSENT:
        return known.item_counts[side[0]]
    row = find(known.itemsets, side, hash_items(side))
    if row != ABSENT:
        return known.itemsets.counts[row]
    emit(missing, side, 0)
    return ABSENT
