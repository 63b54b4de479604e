"""How a kernel gets the count of a rule's side: from an index, or by asking for the next round.

Round `r` asks for the antecedents that are left by consequents grown `r` times, and for the
consequents that proved confident in the round before. Every round tries the same rules in the same
order, so the answers are read back in turn, and the sides themselves need not be kept.
"""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.jit import helper
from streamfim.sets.index import ABSENT, Index, find
from streamfim.sets.sink import Sink, emit

# How many sides were not in the index, and how many of those have no answer yet.
UNINDEXED, OPEN = range(2)


class Lookup(NamedTuple):
    """The counts at hand. The next answer of round `r` is `answers[places[r]]`."""

    itemsets: Index
    item_counts: np.ndarray
    answers: np.ndarray
    places: np.ndarray
    tally: np.ndarray
    questions: Sink


@helper
def count_of(side: np.ndarray, hashed: int, round: int, lookup: Lookup) -> int:
    """The count of a side that belongs to this round, or `ABSENT` if it is still open."""
    if len(side) == 1 and lookup.item_counts[side[0]] != ABSENT:
        return lookup.item_counts[side[0]]
    row = find(lookup.itemsets, side, hashed)
    if row != ABSENT:
        return lookup.itemsets.counts[row]
    lookup.tally[UNINDEXED] += 1
    if round < len(lookup.places):
        lookup.places[round] += 1
        return lookup.answers[lookup.places[round] - 1]
    if round == len(lookup.places):
        emit(lookup.questions, side, 0)
    lookup.tally[OPEN] += 1
    return ABSENT
