"""Recommendations for any number of baskets from any number of rules.

The ranked rules are indexed in blocks that each fit. Where there are several, their answers are
merged by basket, and an item's first answer is its best.
"""

import dataclasses

import numpy as np

from streamfim.associations.rule_index import (
    IndexedRules,
    allocate_search,
    find_offers,
    index_rules,
)
from streamfim.results.ordering import ordered
from streamfim.results.recommendation_table import (
    ROWS_PER_RECOMMENDATION,
    RecommendationTable,
    suggestions_of,
)
from streamfim.results.rule_table import ANTECEDENT, RuleTable, rules_where, sides_of, store_rules
from streamfim.results.table import Columns
from streamfim.runtime.arrays import cut
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Parts, Sets, from_lengths, lengths_of
from streamfim.sets.sink import Collector, part_bytes

# Indexing rules holds this many times their size.
_INDEXING_FACTOR = 6


class _ByBasket(RecommendationTable):
    """Recommendations with only the key that sorts them, the first basket highest."""

    def columns(self, stored: Sets) -> Columns:
        return {"place": -suggestions_of(stored)[0]}


def applicable(work: Workspace, rules: RuleTable, items: np.ndarray) -> RuleTable:
    """Only the rules whose antecedents have none but these items."""
    present = np.zeros(len(rules.labels), np.uint8)
    present[items] = 1
    parts = work.flat_map(_within, rules.parts, work.put(Values(present)))
    return dataclasses.replace(rules, parts=parts)


def _within(work: Workspace, part: Stored[Sets], present: Stored[Values]) -> Parts:
    rules = part.load()
    antecedents = sides_of(rules, ANTECEDENT)
    held = np.minimum.reduceat(present.load().values[antecedents.items], antecedents.offsets[:-1])
    return store_rules(work, rules_where(rules, held > 0))


def index_ranked(work: Workspace, rules: RuleTable, measure: str) -> list[IndexedRules]:
    """Rank the rules by a measure, and index them."""
    with work.step("index"):
        parts = ordered(work, rules, measure, None).parts
        sizes = np.array([part.loaded_bytes for part in parts])
        blocks = [
            parts[each.start : each.stop] for each in cut(sizes, work.memory / _INDEXING_FACTOR)
        ]
        return work.map(index_rules, blocks, len(rules.labels))


def recommend_items(
    work: Workspace, rules: RuleTable, blocks: list[IndexedRules], baskets: Parts, top: int | None
) -> RecommendationTable:
    """The best items for each basket. Those are in the rules' codes, each counted by its number."""
    with work.step("recommend", scans=len(blocks)):
        most = top or len(rules.labels)
        found = [part for block in blocks for part in _from_block(work, block, baskets, most)]
        shared = rules.labels, rules.baskets, rules.names, rules.about
        if len(blocks) > 1:
            merged = ordered(work, _ByBasket(found, *shared), "place", None)
            found = _first_answers(work, merged.parts, len(rules.labels), most)
        return RecommendationTable(found, *shared)


def _from_block(work: Workspace, block: IndexedRules, baskets: Parts, most: int) -> Parts:
    offers = work.flat_map(_find_offers, work.group(baskets, work.memory), block, most)
    return work.flat_map(_attach_rules, work.group(offers, work.memory), block)


def _find_offers(work: Workspace, baskets: Parts, block: IndexedRules, most: int) -> Parts:
    index = block.lookup.load()
    search = allocate_search(index)
    with Collector(work, len(search.found), lambda offers: _best_of(offers, most)) as offers:
        for part in baskets:
            find_offers(part.load(), index, search, offers.sink)
    return offers.parts


def _best_of(offers: Sets, most: int) -> Sets:
    offers, lengths = sort_each_row(offers), lengths_of(offers)
    if lengths.max() <= most:
        return offers
    places = np.arange(len(offers.items), dtype=np.uint32) - np.repeat(offers.offsets[:-1], lengths)
    return from_lengths(np.minimum(lengths, most), offers.items[places < most], offers.counts)


def _attach_rules(work: Workspace, parts: Parts, block: IndexedRules) -> Parts:
    offers, stored = block.offers.load(), []
    largest = ROWS_PER_RECOMMENDATION * ROW_BYTES + (2 * block.longest + 1) * ITEM_BYTES
    step = max(1, part_bytes(work) // largest)
    for part in parts:
        found = part.load()
        baskets = np.repeat(found.counts, lengths_of(found))
        for start in range(0, len(baskets), step):
            piece = slice(start, start + step)
            stored.append(work.put(offers.recommendations(found.items[piece], baskets[piece])))
    return stored


def _first_answers(work: Workspace, parts: Parts, item_count: int, most: int) -> Parts:
    """Keep the first recommendation of each item to a basket, and only so many for each."""
    kept: Parts = []
    last_basket, progress = np.full(item_count, -1), np.array([-1, 0])
    for part in parts:
        stored = part.load()
        baskets, items = suggestions_of(stored)
        first = np.empty(len(items), bool)
        _mark_first(baskets, items, last_basket, progress, most, first)
        chosen = rules_where(stored, first, ROWS_PER_RECOMMENDATION)
        kept += store_rules(work, chosen, ROWS_PER_RECOMMENDATION)
    return kept


@kernel
def _mark_first(
    baskets: np.ndarray,
    items: np.ndarray,
    last_basket: np.ndarray,
    progress: np.ndarray,
    most: int,
    first: np.ndarray,
) -> None:
    """`progress` carries the current basket, and the number of its items, from call to call."""
    for row in range(len(items)):
        if baskets[row] != progress[0]:
            progress[0], progress[1] = baskets[row], 0
        first[row] = last_basket[items[row]] != baskets[row] and progress[1] < most
        last_basket[items[row]] = baskets[row]
        progress[1] += first[row]
