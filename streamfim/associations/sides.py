"""Where the counts of the rules' sides come from: the itemsets themselves, or else the baskets."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamfim.counting.itemsets import count_itemsets
from streamfim.errors import InputError
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.wording import printable
from streamfim.results.table import ItemsetTable
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT, INDEX_BYTES_PER_ROW, Index, index_rows
from streamfim.sets.join import CountTable
from streamfim.sets.rows import (
    Parts,
    Sets,
    lengths_of,
    load_all,
    loaded_bytes,
    row_count,
    take,
    where,
)
from streamfim.store.baskets import Baskets

INDEX_SHARE = 0.6
_LARGEST_INDEX_BYTES = 16 << 30  # Its offsets have 32 bits.
_FROM_BASKETS = "Derive the rules from the baskets, with `streamfim rules`."


class Mined(NamedTuple):
    """Itemsets in the order of a result, with their query and baskets where those are known."""

    table: ItemsetTable
    query: ItemsetQuery | None
    baskets: Baskets | None

    @property
    def max_results(self) -> int:
        """The most rules that may come of them."""
        return (self.query or ItemsetQuery).max_results


class SideCounter:
    """Counts the sides that generation asks for."""

    def __init__(self, work: Workspace, mined: Mined) -> None:
        self._work, self._table, self._baskets = work, mined.table, mined.baskets
        query = mined.query
        has_subsets = query and query.kind == "all" and query.min_length <= 2 and not query.include
        self.scans_baskets = mined.baskets is not None and not (has_subsets or mined.table.subsets)
        if len(mined.table) and not mined.table.baskets:
            raise InputError(
                "The file of these itemsets has no exact supports to say how many baskets there "
                f"were, which the measures of a rule need. {_FROM_BASKETS}"
            )

    def item_counts(self) -> np.ndarray:
        """By item, its count or `ABSENT`."""
        if self._baskets is not None:
            return self._baskets.item_counts
        counts = np.full(len(self._table.labels), ABSENT)
        for part in self._table.parts:
            itemsets = part.load()
            single = where(itemsets, lengths_of(itemsets) == 1)
            counts[single.items] = single.counts
        return counts

    def index(self) -> Stored[Index]:
        """An index of all the itemsets if it fits, or else of the most frequent."""
        parts = self._table.parts
        size = 2 * loaded_bytes(parts) + INDEX_BYTES_PER_ROW * row_count(parts)
        fits = size <= min(self._work.allowance * INDEX_SHARE, _LARGEST_INDEX_BYTES)
        return self._work.map(_index_all, [parts if fits else parts[:1]])[0]

    def count(self, sides: Parts) -> list[Stored[Values]]:
        """For each part, the counts of its rows."""
        if self._baskets is not None and self.scans_baskets:
            return self._work.map(_counts_of, count_itemsets(self._work, self._baskets, sides))
        counts = self._joined.counts_of(sides)
        for part, found in zip(sides, counts, strict=True):
            if len(absent := np.flatnonzero(found.load().values == ABSENT)):
                raise self._lacking(take(part.load(), absent[:1]).items)
        return counts

    @cached_property
    def _joined(self) -> CountTable:
        return CountTable(self._work, self._table.subsets or self._table.parts)

    def _lacking(self, side: np.ndarray) -> InputError:
        labels = self._table.labels.take(to_arrow(side)).to_pylist()
        return InputError(
            f"The rules need the count of {{{printable(', '.join(map(str, labels))[:200])}}}, "
            "which is not among these itemsets, and they have no baskets to count it in. "
            f"{_FROM_BASKETS} A file of closed itemsets can also be expanded first."
        )


def _index_all(work: Workspace, parts: Parts) -> Stored[Index]:
    return work.put(index_rows(load_all(parts))[0], narrow=False)


def _counts_of(work: Workspace, part: Stored[Sets]) -> Stored[Values]:
    return work.put(Values(part.load().counts))
