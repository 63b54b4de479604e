"""The exact counts of any itemsets, frequent or not, in one scan of the baskets."""

import numpy as np

from streamfim.counting.candidates import count_candidates, survey
from streamfim.counting.ranking import rank_items
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import merge_duplicates
from streamfim.sets.join import CountTable
from streamfim.sets.order import BY_ITEMS
from streamfim.sets.recode import recode
from streamfim.sets.rows import Parts, Sets, lengths_of, row_count, where
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets
from streamfim.store.relabel import items_used


def count_itemsets(
    work: Workspace, baskets: Baskets, itemsets: Parts, counter: str = "auto"
) -> Parts:
    """The same non-empty rows in the same parts, with their counts in the baskets."""
    used = items_used(itemsets, len(baskets.item_counts))
    ranking = rank_items(work, baskets.item_counts, used)
    ranked = work.map(rarest_first, itemsets, ranking.ranks, len(ranking.items))
    longer = sort_parts(work, work.flat_map(_distinct_longer, ranked), BY_ITEMS)
    if row_count(longer):
        candidates = survey(work, longer, len(ranking.items), counter)
        longer, _ = count_candidates(work, baskets.chunks, ranking.ranks, candidates)
    counts = CountTable(work, longer).counts_of(ranked)
    item_counts = work.put(Values(baskets.item_counts), narrow=False)
    return work.map(_with_counts, list(zip(itemsets, counts, strict=True)), item_counts)


def rarest_first(
    work: Workspace, part: Stored[Sets], ranks: Stored[Values], rank_count: int
) -> Stored[Sets]:
    """Rows of items as rows of descending ranks, which is the form of a candidate."""
    last = np.uint32(rank_count - 1)
    sets = recode(part.load(), last - ranks.load().values)
    return work.put(sets._replace(items=last - sets.items))


def _distinct_longer(work: Workspace, part: Stored[Sets]) -> Parts:
    sets = part.load()
    return store(work, merge_duplicates(where(sets, lengths_of(sets) > 1)))


def _with_counts(
    work: Workspace, job: tuple[Stored[Sets], Stored[Values]], item_counts: Stored[Values]
) -> Stored[Sets]:
    sets, counts = job[0].load(), job[1].load().values
    of_first_item = item_counts.load().values[sets.items[sets.offsets[:-1]]]
    return work.put(sets._replace(counts=np.where(lengths_of(sets) > 1, counts, of_first_item)))
