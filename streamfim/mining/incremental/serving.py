"""A query's result from the known itemsets, and the proof that none is missing."""

import dataclasses

import numpy as np

from streamfim.mining.depth_first.dominance import drop_dominated
from streamfim.mining.incremental.known import Known, UnprovenError
from streamfim.mining.limits import limits_of
from streamfim.mining.planner import table_of, without_excluded
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.wording import counted
from streamfim.results.table import ItemsetTable
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED, recode
from streamfim.sets.rows import Parts, Sets, singletons, where
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets
from streamfim.store.vocabulary import positions_in


def longest_needed(query: ItemsetQuery) -> int | None:
    """Closed and maximal are judged among itemsets of any length."""
    return query.max_length if query.kind == "all" else None


def require_fit(known: Known, baskets: Baskets, query: ItemsetQuery, min_count: int) -> None:
    """Raise unless the query's itemsets are short enough, and its frequent items all known."""
    kept_length = known.coverage.max_length
    if kept_length and (longest_needed(query) or np.inf) > kept_length:
        raise UnprovenError(f"the kept itemsets end at {counted(kept_length, 'item')}")
    if known.coverage.layers[0].bound >= min_count:
        raise UnprovenError(
            f"the kept counts are complete only above {known.coverage.layers[0].bound:,}, "
            f"and the threshold is {min_count:,}"
        )
    counts = without_excluded(baskets, query).item_counts.copy()
    codes = positions_in(baskets.labels, known.rows.labels)
    counts[codes[codes != DROPPED]] = 0
    if unknown := np.count_nonzero(counts >= min_count):
        raise UnprovenError(f"no counts were kept for {counted(int(unknown), 'frequent item')}")


def result_from(
    work: Coordinator, known: Known, baskets: Baskets, query: ItemsetQuery, min_count: int
) -> ItemsetTable:
    """The result, supposing that all the itemsets that reach `min_count` are known."""
    limits = limits_of(query, baskets.count)._replace(min_count=min_count)
    counts = without_excluded(baskets, query).item_counts
    codes = positions_in(baskets.labels, known.rows.labels)
    codes[np.append(counts, 0).take(codes, mode="clip") < min_count] = DROPPED
    with work.step("select"):
        items = np.flatnonzero(counts >= min_count)
        frequent = store(work, singletons(items, counts[items]))
        frequent += work.flat_map(_frequent, known.rows.parts, work.put(Values(codes)), min_count)
        parts, watch = frequent, Watch(limits, query.max_results)
        if query.kind != "all":
            parts = drop_dominated(work, work.map(_all_marked, frequent), watch)
    return dataclasses.replace(table_of(work, baskets, query, parts), subsets=frequent)


def _frequent(work: Workspace, part: Stored[Sets], codes: Stored[Values], min_count: int) -> Parts:
    """The rows that reach the count and have no dropped item, in the baskets' numbering."""
    itemsets, items = part.load(), codes.load().values
    allowed = np.logical_and.reduceat(items[itemsets.items] != DROPPED, itemsets.offsets[:-1])
    return store(work, recode(where(itemsets, allowed & (itemsets.counts >= min_count)), items))


def _all_marked(work: Workspace, part: Stored[Sets]) -> Stored[Sets]:
    """As families in which any item may be the one that extends a smaller itemset."""
    itemsets = part.load()
    return work.put(itemsets._replace(items=itemsets.items << 1 | 1))
