"""Picks the algorithm, and puts what it finds in order."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamfim.errors import UsageError
from streamfim.mining.apriori import apriori
from streamfim.mining.auto import auto
from streamfim.mining.limits import Watch, limits_of
from streamfim.mining.top import first_with_ties
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.results.table import ItemsetTable
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.rows import Parts, Sets, row_count, where
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets
from streamfim.store.matching import match_items, no_match, require_items

# Arrays by rank: the coordinator's, and each task's.
_BYTES_PER_FREQUENT_ITEM = 32


class Algorithm(NamedTuple):
    """`find` gives itemsets with their items in order, as parts in no order."""

    find: Callable[[Workspace, Baskets, Method, Watch], Parts]
    kinds: tuple[str, ...]


ALGORITHMS = {
    "auto": Algorithm(auto, ("all", "closed", "maximal")),
    "apriori": Algorithm(apriori, ("all",)),
}


def check_pairing(query: ItemsetQuery, method: Method) -> None:
    """Refuse an algorithm that cannot give the kind."""
    if query.kind not in ALGORITHMS[method.algorithm].kinds:
        able = [name for name, algorithm in ALGORITHMS.items() if query.kind in algorithm.kinds]
        raise UsageError(
            f"--algorithm {method.algorithm} does not give --kind {query.kind}. "
            f"Use {' or '.join(able)}."
        )


def find_itemsets(
    work: Coordinator, baskets: Baskets, query: ItemsetQuery, method: Method
) -> ItemsetTable:
    """The result of a query, in its final order."""
    included = require_items(baskets.labels, query.include, "--include")
    excluded, unmatched = match_items(baskets.labels, query.exclude)
    if excluded.any():
        counts = np.where(excluded, 0, baskets.item_counts)
        baskets = dataclasses.replace(baskets, item_counts=counts)
    watch = Watch(limits_of(query, baskets.count), query.max_results)
    frequent = int(np.count_nonzero(baskets.item_counts >= watch.limits.min_count))
    work.profile.steps[-1].frequent = frequent
    size = frequent * _BYTES_PER_FREQUENT_ITEM
    work.reserve("frequent items", size, f"Mining {frequent:,} frequent items")
    parts = ALGORITHMS[method.algorithm].find(work, baskets, method, watch) if frequent else []
    work.reserve("frequent items", 0, "")
    if query.include:
        parts = work.flat_map(_holding_any, parts, work.put(Values(included.view(np.uint8))))
    watch.check(row_count(parts))
    with work.step("sort"):
        parts = sort_parts(work, parts, RESULT_ORDER)
    if query.top:
        parts = first_with_ties(work, parts, query.top)
    about = {
        "query": query.given(),
        "min_count": watch.limits.min_count,
        "items": len(baskets.labels),
        "notes": [no_match(baskets.labels, pattern, "--exclude") for pattern in unmatched],
    }
    return ItemsetTable(parts, baskets.labels, baskets.count, baskets.names, about)


def _holding_any(work: Workspace, part: Stored[Sets], included: Stored[Values]) -> Parts:
    sets = part.load()
    held = np.maximum.reduceat(included.load().values[sets.items], sets.offsets[:-1])
    return store(work, where(sets, held > 0))
