"""The full run that later runs build on: it keeps more than it was asked for."""

from collections.abc import Callable

import numpy as np

from streamfim.counting.itemsets import rarest_first
from streamfim.counting.ranking import rank_items
from streamfim.errors import MemoryLimitError, TooManyResultsError
from streamfim.mining.incremental.known import Coverage, Known, Layer
from streamfim.mining.incremental.serving import longest_needed
from streamfim.mining.planner import without_excluded
from streamfim.query.itemsets import ItemsetQuery
from streamfim.results.table import ItemsetTable
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import BY_ITEMS
from streamfim.sets.rows import Parts, Sets, lengths_of, where
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets
from streamfim.store.relabel import Labelled

# The shares of the threshold down to which counts are kept. The second is for dense data.
_SLACKS = (0.8, 0.95)
# Slack can explode too. Beyond this many, it may hold so many times the frequent itemsets.
FEW_ITEMSETS = 100_000
_KEPT_PER_FREQUENT = 4
# With an itemset for fewer of the baskets' items than this, mining afresh is as quick as updating.
_PURCHASES_PER_ITEMSET = 32

Search = Callable[[ItemsetQuery], ItemsetTable]


def mine_with_slack(
    search: Search, baskets: Baskets, query: ItemsetQuery, min_count: int
) -> ItemsetTable | None:
    """All the itemsets down to below `min_count`, or None if they are too many to keep."""
    most = max(FEW_ITEMSETS, int(baskets.item_counts.sum()) // _PURCHASES_PER_ITEMSET)
    for least in dict.fromkeys(max(1, int(min_count * slack)) for slack in _SLACKS):
        wider = ItemsetQuery(
            min_count=least,
            max_length=longest_needed(query),
            exclude=query.exclude,
            max_results=most,
        )
        try:
            return search(wider)
        except (TooManyResultsError, MemoryLimitError):
            continue
    return None


def known_from(
    work: Workspace, found: ItemsetTable, baskets: Baskets, min_count: int, versions: dict[str, str]
) -> Known:
    """What to keep of `mine_with_slack` on the baskets, whose chunks have these versions."""
    parts, asked = found.parts, found.about["query"]
    frequent = sum(int(np.count_nonzero(part.load().counts >= min_count)) for part in parts)
    least = _count_at(parts, max(FEW_ITEMSETS, _KEPT_PER_FREQUENT * frequent)) + 1
    least = max(least, asked["min_count"])
    counts = without_excluded(baskets, ItemsetQuery(**asked)).item_counts
    ranking = rank_items(work, counts, counts >= least)
    longer = work.flat_map(_longer_reaching, parts, least)
    candidates = work.map(rarest_first, longer, ranking.ranks, len(ranking.items))
    rows = Labelled(
        sort_parts(work, candidates, BY_ITEMS), found.labels.take(to_arrow(ranking.items))
    )
    layers = [Layer(list(versions), least - 1)]
    return Known(rows, Coverage(versions, layers, asked.get("max_length"), least / found.baskets))


def _longer_reaching(work: Workspace, part: Stored[Sets], least: int) -> Parts:
    itemsets = part.load()
    return store(work, where(itemsets, (itemsets.counts >= least) & (lengths_of(itemsets) > 1)))


def _count_at(parts: Parts, row: int) -> int:
    """The count in one row of a sorted result, or 0 past its end."""
    for part in parts:
        if row < part.size("counts"):
            return int(part.load().counts[row])
        row -= part.size("counts")
    return 0
