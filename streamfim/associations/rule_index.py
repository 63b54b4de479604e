"""An index from a basket to the best rule for each item that it lacks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.associations.subsets import Trie, build_trie, mark, next_inside, rarest_first
from streamfim.results.recommendation_table import ROWS_PER_RECOMMENDATION, SUGGESTED
from streamfim.results.rule_table import ANTECEDENT, CONSEQUENT, ROWS_PER_RULE, sides_of
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import (
    Sets,
    concatenate,
    lengths_of,
    load_all,
    longest_of,
    row_of,
    singletons,
    take,
)
from streamfim.sets.sink import Sink, check_stop, commit, reserve

_NONE = np.uint32(0xFFFFFFFF)


class RuleIndex(NamedTuple):
    """A trie of antecedents. Node `n` makes the offers from `starts[n]` to `starts[n + 1]`.

    An offer is one item of one rule's consequent. They are numbered from the best rule down.
    """

    items: np.ndarray
    ends: np.ndarray
    roots: np.ndarray
    starts: np.ndarray
    offers: np.ndarray
    offered_items: np.ndarray


class Offers(NamedTuple):
    """The rows of some rules, then a row with each offer's item. Also each offer's rule."""

    offsets: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    rules: np.ndarray

    def recommendations(self, offers: np.ndarray, baskets: np.ndarray) -> Sets:
        """The stored rows that make these offers to these baskets."""
        rows = np.empty((len(offers), ROWS_PER_RECOMMENDATION), np.uint32)
        firsts = self.rules[offers] * np.uint32(ROWS_PER_RULE)
        for row in range(ROWS_PER_RULE):
            rows[:, row] = firsts + row
        rows[:, SUGGESTED] = offers + (len(self.counts) - len(self.rules))
        stored = take(Sets(*self[:3]), rows.ravel())
        stored.counts[SUGGESTED::ROWS_PER_RECOMMENDATION] = baskets
        return stored


class IndexedRules(NamedTuple):
    """Consecutive rules of a ranking, ready to recommend. No side is longer than `longest`."""

    lookup: Stored[RuleIndex]
    offers: Stored[Offers]
    longest: int


class Search(NamedTuple):
    """The memory for one basket. The first two are by item."""

    present: np.ndarray
    best: np.ndarray
    found: np.ndarray


def index_rules(work: Workspace, parts: Sequence[Stored[Sets]], item_count: int) -> IndexedRules:
    """Index rules that come best first."""
    rules = load_all(parts)
    trie, nodes = build_trie(rarest_first(sides_of(rules, ANTECEDENT)), item_count)
    consequents = sides_of(rules, CONSEQUENT)
    owners = np.repeat(np.arange(len(nodes), dtype=np.uint32), lengths_of(consequents))
    # Of the offers of one item at one node, only the first can be the best.
    pairs, firsts = np.unique(nodes[owners].astype(np.int64) << 32 | consequents.items, True)
    starts = starts_of(np.bincount(pairs >> 32, minlength=len(trie.items)), np.uint32)
    index = RuleIndex(*trie, starts, firsts.astype(np.uint32), consequents.items[firsts])
    offers = Offers(*concatenate([rules, singletons(consequents.items)]), owners)
    return IndexedRules(
        work.put(index, narrow=False), work.put(offers, narrow=False), longest_of(rules)
    )


def allocate_search(index: RuleIndex) -> Search:
    """Room to search this index."""
    items = len(index.roots)
    found = np.empty(min(items, len(index.offers)) + 1, np.uint32)
    return Search(np.zeros(items, bool), np.full(items, _NONE), found)


@kernel
def find_offers(baskets: Sets, index: RuleIndex, search: Search, sink: Sink) -> None:
    """Write a row for each basket that gets any: the best offer of each item, and its count."""
    trie, (present, best, found) = Trie(index.items, index.ends, index.roots), search
    for basket in range(len(baskets.counts)):
        check_stop(sink)
        items, size = row_of(baskets, basket), unsigned(0)
        mark(present, items, True)
        for position in range(len(items)):
            node = signed(trie.roots[items[position]])
            stop = signed(trie.ends[node])
            while node < stop:
                for entry in range(unsigned(index.starts[node]), unsigned(index.starts[node + 1])):
                    item = found[size] = index.offered_items[entry]
                    size += unsigned(best[item] == _NONE)
                    best[item] = min(best[item], index.offers[entry])
                node = next_inside(trie, present, node + 1, stop)
        row, lacking = reserve(sink, signed(size), 1), unsigned(0)
        for place in range(size):
            row[lacking], best[found[place]] = best[found[place]], _NONE
            lacking += unsigned(not present[found[place]])
        mark(present, items, False)
        if lacking:
            commit(sink, signed(lacking), baskets.counts[basket])
