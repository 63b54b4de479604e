"""The highest count, in some new baskets, of an itemset that is not known."""

import dataclasses
import math

from streamfim.errors import TooManyResultsError
from streamfim.mining.algorithms.auto import search_families
from streamfim.mining.histogram import Histogram, histogram_of, merged
from streamfim.mining.incremental.known import Known
from streamfim.mining.limits import limits_of
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, row_count
from streamfim.store.baskets import Baskets
from streamfim.store.vocabulary import positions_in

_SPARE_ITEMSETS = 20_000
# An itemset that just missed being kept strays above its expected count by some deviations. Among
# many, one strays by more. Starting higher is quicker, and starting too high loosens the bound.
_ITEMSETS_PER_DEVIATION = 50


def bound_unknown(work: Workspace, known: Known, baskets: Baskets, counted: Parts) -> int:
    """A bound on the unknown itemsets of known items. `counted` has the known ones' counts here.

    Where more itemsets have some count than known ones do, an unknown one has it.
    """
    known_items = positions_in(known.rows.labels, baskets.labels) != DROPPED
    baskets = dataclasses.replace(baskets, item_counts=baskets.item_counts * known_items)
    expected = known.coverage.support * baskets.count
    deviations = max(1, math.log(row_count(counted) + 1, _ITEMSETS_PER_DEVIATION))
    least = int(expected + deviations * math.sqrt(expected)) + 1
    while (found := _histogram_from(work, known, baskets, least)) is None:
        least += 1 + least // 4
    own_counts, own_rows = merged(work.map(histogram_of, counted, None))
    counts, surplus = merged([found, (own_counts, -own_rows)])
    return int(counts.max(initial=least - 1, where=surplus > 0))


def _histogram_from(
    work: Workspace, known: Known, baskets: Baskets, least: int
) -> Histogram | None:
    """Of the itemsets that reach `least`, or None once they prove far more than are known."""
    query = ItemsetQuery(min_count=least, min_length=2, max_length=known.coverage.max_length)
    most = 2 * row_count(known.rows.parts) + _SPARE_ITEMSETS
    watch = Watch(limits_of(query, baskets.count), most)
    try:
        families = search_families(work, baskets, Method(), watch)
    except TooManyResultsError:
        return None
    return merged(work.map(histogram_of, families, watch.goal))
