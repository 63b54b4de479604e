"""The itemsets of a result, counted again in other baskets."""

import numpy as np

from streamfim.counting.itemsets import count_itemsets
from streamfim.results.rule_table import itemsets_in, sides_of
from streamfim.results.table import Columns, ItemsetTable, Table
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import merge_duplicates
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.recode import recode
from streamfim.sets.rows import Parts, Sets, between
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets


class ClosureTable(ItemsetTable):
    """Each itemset is stored with its closure in the next row."""

    stride = 2

    def columns(self, stored: Sets) -> Columns:
        itemsets, closures = (sides_of(stored, row, self.stride) for row in (0, 1))
        return super().columns(itemsets) | {"closure": closures}


def recount(work: Workspace, baskets: Baskets, table: Table, items: np.ndarray) -> Parts:
    """The table's distinct itemsets, in order. `items` has the baskets' item for each of its own.

    The itemset of a rule is its two sides together.
    """
    with work.step("count", counter="bitmaps", scans=1) as step:
        shared = table.stride, table.kind == "rules", work.put(Values(items))
        counted = count_itemsets(work, baskets, work.map(_itemsets_of, table.parts, *shared))
    with work.step("sort"):
        parts = sort_parts(work, counted, RESULT_ORDER)
        distinct = work.flat_map(_new_rows, list(zip([None, *parts], parts, strict=False)))
    step.candidates = sum(part.size("counts") for part in distinct)
    return distinct


def _itemsets_of(
    work: Workspace, part: Stored[Sets], stride: int, are_rules: bool, items: Stored[Values]
) -> Stored[Sets]:
    stored = part.load()
    sets = itemsets_in(stored) if are_rules else sides_of(stored, 0, stride)
    return work.put(merge_duplicates(recode(sets, items.load().values)))


def _new_rows(work: Workspace, job: tuple[Stored[Sets] | None, Stored[Sets]]) -> Parts:
    """The distinct rows of a sorted part, less any that ends the part before it."""
    before, sets = job[0].load() if job[0] else None, merge_duplicates(job[1].load(), np.maximum)
    first = sets.items[: sets.offsets[1]]
    repeats = before is not None and np.array_equal(before.items[before.offsets[-2] :], first)
    return store(work, between(sets, int(repeats), len(sets.counts)))
