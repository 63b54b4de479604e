"""The lecture's rule generation: grow an itemset's consequents level by level while they hold."""

from typing import NamedTuple

import numpy as np

from streamfim.associations.constraints import EITHER, NEITHER, RIGHT, Constraints
from streamfim.associations.lookup import UNINDEXED, Lookup, count_of
from streamfim.results.rule_table import ROWS_PER_RULE
from streamfim.runtime.bits import prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.index import ABSENT, Index, hash_item, hash_items
from streamfim.sets.rows import Sets, row_of
from streamfim.sets.sink import Sink, check_stop, commit, reserve

OUTGROWN = -1

# A consequent is its parent's plus the item at one position of the itemset.
_PARENT, _POSITION = range(2)


class Growth(NamedTuple):
    """The memory for one itemset's confident consequents, which come in the order of the result."""

    consequents: np.ndarray
    free: np.ndarray  # The positions of the items that may stand on either side.
    taken: np.ndarray  # By position: is the item in the consequent?
    hashes: np.ndarray  # By position: the item's share of a set's hash.
    most_unindexed: int


class _Itemset(NamedTuple):
    items: np.ndarray
    baskets: int
    hashed: int
    shortest: int  # Of its consequents.


def allocate_growth(longest: int, consequents: int, most_unindexed: int) -> Growth:
    """Room for itemsets of this length with so many rules."""
    return Growth(
        np.empty((consequents + 1, 2), np.uint32),
        np.empty(longest, np.uint32),
        np.empty(longest, np.uint8),
        np.empty(longest, np.uint64),
        most_unindexed,
    )


@kernel
def grow_rules(
    itemsets: Sets, lookup: Lookup, limits: Constraints, growth: Growth, rules: Sink
) -> int:
    """Write the confident rules of the first itemsets, which are complete if no side is open.

    Returns how many itemsets it took to pass `most_unindexed`, or `OUTGROWN` if one is too large.
    """
    consequents, least = growth.consequents, limits.min_confidence
    for row in range(len(itemsets.counts)):
        check_stop(rules)
        if lookup.tally[UNINDEXED] > growth.most_unindexed:
            return row
        items, count = row_of(itemsets, row), itemsets.counts[row]
        forced, free = _place_items(items, limits.roles, growth)
        itemset = _Itemset(items, count, hash_items(items), max(forced, 1))
        longest = min(len(items) - 1, limits.max_length)
        if limits.shortest_only:
            longest = min(longest, itemset.shortest)
        if forced > longest or count < 1:
            continue
        _prefetch_antecedents(itemsets, row, lookup.itemsets)
        if forced and not _try_rule(itemset, forced, growth, least, lookup, rules):
            continue
        # Consequent 0 has only the forced items. Each joins with its later siblings; it, with any.
        parent, found = 0, 1
        while parent < found:
            length = forced + _mark(growth, parent, 1) + 1
            if length > longest:
                break
            sibling = parent + 1 if parent else 0
            while sibling < (found if parent else free):
                if parent and consequents[sibling, _PARENT] != consequents[parent, _PARENT]:
                    break
                position = consequents[sibling, _POSITION] if parent else growth.free[sibling]
                growth.taken[position] = 1
                if _try_rule(itemset, length, growth, least, lookup, rules):
                    if found == len(consequents):
                        return OUTGROWN
                    consequents[found, _PARENT], consequents[found, _POSITION] = parent, position
                    found += 1
                growth.taken[position] = 0
                sibling += 1
            _mark(growth, parent, 0)
            parent += 1
    return len(itemsets.counts)


@helper
def _place_items(items: np.ndarray, roles: np.ndarray, growth: Growth) -> tuple[int, int]:
    """Take the items that must be in the consequent. Return their number and that of the free."""
    forced, free = 0, 0
    for position in range(len(items)):
        role = roles[items[position]]
        if role == NEITHER:
            return len(items), 0
        growth.taken[position], growth.free[free] = role == RIGHT, position
        growth.hashes[position] = hash_item(items[position])
        forced += role == RIGHT
        free += role == EITHER
    return forced, free


@helper
def _prefetch_antecedents(itemsets: Sets, row: int, index: Index) -> None:
    """A look-up reads a slot, then an offset, then items. Fetch each for a row further ahead."""
    for stage in range(3):
        items = row_of(itemsets, min(row + 3 - stage, len(itemsets.counts) - 1))
        whole = hash_items(items)
        for position in range(len(items)):
            slot = whole - hash_item(items[position]) & unsigned(len(index.slots) - 1)
            if stage == 0:
                prefetch(index.slots, slot)
            elif stage == 1:
                found = np.uint32(index.slots[slot])
                prefetch(index.offsets, found)
                prefetch(index.counts, found)
            else:
                prefetch(index.items, signed(index.offsets[np.uint32(index.slots[slot])]) - 1)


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
    itemset: _Itemset, length: int, growth: Growth, least: float, lookup: Lookup, rules: Sink
) -> bool:
    """Write the rule whose consequent is the `length` taken items, if it is confident."""
    items, split, round = itemset.items, len(itemset.items) - length, length - itemset.shortest
    sides = reserve(rules, len(items), ROWS_PER_RULE)
    left, right, hashed = unsigned(0), unsigned(split), unsigned(0)
    for position in range(unsigned(len(items))):
        taken = unsigned(growth.taken[position])
        sides[right if taken else left] = items[position]
        hashed += growth.hashes[position] * taken
        left, right = left + unsigned(1) - taken, right + taken
    antecedent_count = count_of(sides[:split], itemset.hashed - hashed, round, lookup)
    if antecedent_count == ABSENT or itemset.baskets / antecedent_count < least:
        return False
    consequent_count = count_of(sides[split : len(items)], hashed, round + 1, lookup)
    commit(rules, split, antecedent_count)
    commit(rules, length, consequent_count)
    commit(rules, 0, itemset.baskets)
    return True
