"""A query's result from the known itemsets, and the proof that none is missing."""

import numpy as np

from streamfim.mining.dominance import drop_dominated
from streamfim.mining.incremental.known import Known, UnprovenError
from streamfim.mining.limits import ALL, Watch, limits_of
from streamfim.mining.planner import table_of
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.wording import counted
from streamfim.results.table import ItemsetTable
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED, recode
from streamfim.sets.rows import Parts, Sets, where
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets
from streamfim.store.matching import match_items
from streamfim.store.relabel import codes_among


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
    counts, codes = _allowed_counts(baskets, query), codes_among(known.labels, baskets.labels)
    counts[codes[codes != DROPPED]] = 0
    if unknown := np.count_nonzero(counts >= min_count):
        raise UnprovenError(f"no counts were kept for {counted(int(unknown), 'frequent item')}")


def result_from(
    work: Coordinator, known: Known, baskets: Baskets, query: ItemsetQuery, min_count: int
) -> ItemsetTable:
    """The result, supposing that all the itemsets that reach `min_count` are known."""
    limits = limits_of(query, baskets.count)._replace(min_count=min_count)
    watch = Watch(limits, query.max_results)
    codes = codes_among(known.labels, baskets.labels)
    codes[np.append(_allowed_counts(baskets, query), 0).take(codes, mode="clip") == 0] = DROPPED
    with work.step("select"):
        parts = work.flat_map(_frequent, known.parts, work.put(Values(codes)), watch)
        if query.kind != "all":
            parts = drop_dominated(work, parts, watch)
    return table_of(work, baskets, query, parts)


def _allowed_counts(baskets: Baskets, query: ItemsetQuery) -> np.ndarray:
    if not query.exclude:
        return baskets.item_counts.copy()
    return np.where(match_items(baskets.labels, query.exclude)[0], 0, baskets.item_counts)


def _frequent(work: Workspace, part: Stored[Sets], codes: Stored[Values], watch: Watch) -> Parts:
    """Rows in the baskets' numbering. For closed or maximal, as families with every item marked."""
    itemsets, items = part.load(), codes.load().values
    allowed = np.logical_and.reduceat(items[itemsets.items] != DROPPED, itemsets.offsets[:-1])
    itemsets = recode(where(itemsets, allowed & (itemsets.counts >= watch.min_count)), items)
    if watch.limits.kind == ALL:
        return store(work, itemsets)
    return store(work, itemsets._replace(items=itemsets.items << 1 | 1))
