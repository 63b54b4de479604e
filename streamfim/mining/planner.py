"""Picks the algorithm, and puts what it finds in order."""

import dataclasses
import importlib
from functools import partial

import numpy as np

from streamfim.errors import UsageError
from streamfim.mining.limits import BORDER, limits_of
from streamfim.mining.top import first_with_ties, most_frequent
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import KINDS_OF, ItemsetQuery, Method
from streamfim.results.table import ItemsetTable
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.rows import Parts, Sets, row_count, where
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets
from streamfim.store.matching import match_items, no_match, require_items

# Arrays by rank: the coordinator's, and each task's.
_BYTES_PER_FREQUENT_ITEM = 32
# When the average item is in a basket this long, counting pairs takes as long as many scans.
LONG_BASKET = 500


def check_pairing(query: ItemsetQuery, method: Method) -> None:
    """Refuse an algorithm that cannot give the kind."""
    if query.kind not in (kinds := KINDS_OF[method.algorithm]):
        able = [name for name in KINDS_OF if query.kind in KINDS_OF[name]]
        raise UsageError(
            f"--algorithm {method.algorithm} gives --kind {' or '.join(kinds)}, not {query.kind}. "
            f"For {query.kind}, use --algorithm {' or '.join(able)}."
        )


def find_itemsets(
    work: Coordinator, baskets: Baskets, query: ItemsetQuery, method: Method
) -> ItemsetTable:
    """The result of a query, in its final order."""
    watch, searched = _watch_for(baskets, query), without_excluded(baskets, query)
    first_level = work.profile.steps[-1]
    if first_level.level == 1 and not query.top:
        first_level.frequent = int(np.count_nonzero(searched.item_counts >= watch.min_count))
    if query.include and watch.limits.kind != BORDER:
        from streamfim.mining.inclusion import holding_included

        searched = holding_included(work, searched, watch)
    search = partial(_search, work, method, query.top)
    if _may_have_twins(searched, query, watch.min_count):
        from streamfim.mining.twins import search_without_twins

        search = partial(search_without_twins, work, search=search)
    return _in_order(work, baskets, query, search(searched, watch), watch)


def table_of(work: Workspace, baskets: Baskets, query: ItemsetQuery, parts: Parts) -> ItemsetTable:
    """The result of a query, from itemsets of its kind that are known to hold all its rows."""
    watch = _watch_for(baskets, query)
    return _in_order(work, baskets, query, work.flat_map(_wanted, parts, watch), watch)


def without_excluded(baskets: Baskets, query: ItemsetQuery) -> Baskets:
    """The same baskets, in which the items of `--exclude` have no count and so are never ranked."""
    if not query.exclude:
        return baskets
    counts = np.where(match_items(baskets.labels, query.exclude)[0], 0, baskets.item_counts)
    return dataclasses.replace(baskets, item_counts=counts)


def _watch_for(baskets: Baskets, query: ItemsetQuery) -> Watch:
    included = None
    if query.include:
        included = require_items(baskets.labels, query.include, "--include")
        included = np.pad(included, (0, len(baskets.item_counts) - len(included)))
    return Watch(limits_of(query, baskets.count), query.max_results, included)


def _wanted(work: Workspace, part: Stored[Sets], watch: Watch) -> Parts:
    sets = part.load()
    return store(work, where(sets, watch.wanted(sets)))


def _in_order(
    work: Workspace, baskets: Baskets, query: ItemsetQuery, parts: Parts, watch: Watch
) -> ItemsetTable:
    min_count = watch.min_count
    watch.check(0 if query.top else row_count(parts))
    with work.step("sort"):
        parts = sort_parts(work, parts, RESULT_ORDER)
    if query.top and row_count(parts := first_with_ties(work, parts, query.top)) >= query.top:
        min_count = int(parts[-1].load().counts[-1])
    watch.check(row_count(parts))
    unmatched = match_items(baskets.labels, query.exclude)[1] if query.exclude else []
    about = {
        "query": query.given(),
        "min_count": min_count,
        "items": len(baskets.labels),
        "notes": [no_match(baskets.labels, pattern, "--exclude") for pattern in unmatched],
    }
    return ItemsetTable(parts, baskets.labels, baskets.count, baskets.names, about)


def _may_have_twins(baskets: Baskets, query: ItemsetQuery, min_count: int) -> bool:
    """Are the baskets so long that two scans for items with the same baskets could pay?"""
    any_length = query.min_length == 1 and not query.max_length
    top_allows = not query.top or (query.kind == "closed" and any_length)
    if query.kind == "negative-border" or not top_allows:
        return False
    frequent = np.count_nonzero(baskets.item_counts >= min_count)
    lengths = np.minimum(np.arange(len(baskets.baskets_by_length), dtype=float), frequent)
    return baskets.baskets_by_length @ (lengths * (lengths - LONG_BASKET)) > 0


def _search(
    work: Coordinator, method: Method, top: int | None, baskets: Baskets, watch: Watch
) -> Parts:
    find = partial(_run_algorithm, work, baskets, method)
    return most_frequent(work, find, baskets.item_counts, watch, top) if top else find(watch)


def _run_algorithm(work: Coordinator, baskets: Baskets, method: Method, watch: Watch) -> Parts:
    """An algorithm is the function of its name in the module of its name."""
    frequent = int(np.count_nonzero(baskets.item_counts >= watch.min_count))
    if not frequent and watch.limits.kind != BORDER:
        return []
    module = importlib.import_module(f"streamfim.mining.algorithms.{method.algorithm}")
    size = frequent * _BYTES_PER_FREQUENT_ITEM
    work.reserve("frequent items", size, f"Mining {frequent:,} frequent items")
    parts = getattr(module, method.algorithm)(work, baskets, method, watch)
    work.reserve("frequent items", 0, "")
    return parts
