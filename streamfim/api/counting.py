"""Counting given itemsets."""

import os
from typing import Any

import numpy as np

from streamfim.api.reading import read_baskets
from streamfim.api.results.base import Result
from streamfim.api.results.itemsets import Itemsets
from streamfim.api.run import Run
from streamfim.counting.closures import with_closures
from streamfim.counting.recounting import ClosureTable, recount
from streamfim.errors import UsageError
from streamfim.query import values
from streamfim.query.itemsets import CountQuery
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.wording import counted
from streamfim.results.loading.tables import load_table
from streamfim.results.table import ItemsetTable, Table
from streamfim.sets.sink import store
from streamfim.store.baskets import unite
from streamfim.store.ingesting.ingest import ingest
from streamfim.store.relabel import items_used, share_labels


class Closures(Result):
    """Itemsets with their counts and closures.

    >>> baskets = [["milk", "bread"], ["milk"]]
    >>> found = streamfim.count(baskets, streamfim.mine(baskets, min_count=1), closure=True)
    >>> [(row.items, row.closure) for row in found][:2]
    [(['milk'], ['milk']), (['bread'], ['bread', 'milk'])]
    """

    _row_name = "Itemset"


def count(source: Any, itemsets: Any = None, **options: Any) -> Itemsets | Closures:
    """Count itemsets in a source, frequent or not: a result, its file, or lists of items.

    Each distinct itemset is a row, and that of a rule is its two sides together. With
    `closure=True`, a row also has the items common to all the baskets that hold it.

    >>> last_week = streamfim.mine([["milk", "tea"], ["milk"]], min_count=1)
    >>> [(row.items, row.count) for row in count([["milk", "bread"]], last_week)]
    [(['milk'], 1), (['tea'], 0), (['milk', 'tea'], 0)]
    """
    refuse_unknown(options, CountQuery, Reading, Resources)
    query = CountQuery.among({**options, "itemsets": itemsets})
    run = Run(source, options)
    with run.working() as work:
        given = _table_of(run, itemsets)
        read = read_baskets(run, source)
        if isinstance(itemsets, str | os.PathLike):
            run.inputs = [*run.inputs, values.path(itemsets)]
        baskets, items = share_labels(work, read, given.labels)
        parts = recount(work, baskets, given, items)
        about = {"counted": True, "items": len(read.labels), "notes": []}
        asked = items[items_used(given.parts, len(given.labels))]
        if unknown := int(np.count_nonzero(baskets.item_counts[asked] == 0)):
            about["notes"] = [f"No basket has {counted(unknown, 'label')} of the itemsets."]
        figures = baskets.labels, baskets.count, baskets.names, about
        if query.closure:
            return Closures(run, ClosureTable(with_closures(work, baskets, parts), *figures))
        return Itemsets(run, ItemsetTable(parts, *figures), None, baskets)


def _table_of(run: Run, itemsets: Any) -> Table:
    if isinstance(itemsets, Result):
        if itemsets._table.kind not in ("itemsets", "rules"):
            raise UsageError(f"Cannot count {itemsets._table.kind}. Give itemsets or rules.")
        return itemsets._table
    if isinstance(itemsets, str | os.PathLike):
        return load_table(run.work, values.path(itemsets))
    with run.work.step("load"):
        found = ingest(run.work, itemsets, Reading(ignore_case=run.reading.ignore_case))
        listed = unite(run.work, found.segments, found.integers)
        items = np.arange(len(listed.labels), dtype=np.uint32)
        parts = [part for chunk in listed.chunks for part in store(run.work, chunk.load(items, 1))]
    return ItemsetTable(parts, listed.labels, 0)
