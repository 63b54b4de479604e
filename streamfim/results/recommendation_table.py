"""How recommendations are stored, and the columns that they make."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import JOINT
from streamfim.results.rule_table import ROWS_PER_RULE, RuleTable
from streamfim.results.table import Columns, small_type
from streamfim.runtime.arrays import as_texts, starts_of, to_arrow
from streamfim.sets.rows import Parts, Sets, concatenate, take

# A recommendation is its rule's rows, then one with the item, counted by the basket's number.
SUGGESTED = ROWS_PER_RULE
ROWS_PER_RECOMMENDATION = ROWS_PER_RULE + 1
_ID_SEPARATOR = b" | "


def suggestions_of(stored: Sets) -> tuple[np.ndarray, np.ndarray]:
    """The basket's number and the item of each stored recommendation."""
    rows = slice(SUGGESTED, None, ROWS_PER_RECOMMENDATION)
    return stored.counts[rows].copy(), stored.items[stored.offsets[rows]]


@dataclass(frozen=True)
class RecommendationTable(RuleTable):
    """Items for baskets, each with the rule behind it."""

    # The baskets' ids as rows of bytes, by number. Without ids, the numbers are shown.
    ids: Parts = field(default_factory=list)

    stride = ROWS_PER_RECOMMENDATION

    def columns(self, stored: Sets) -> Columns:
        baskets, items = suggestions_of(stored)
        columns: Columns = {
            "basket": self._ids_of(baskets) if self.ids else baskets + 1,
            "item": small_type(self.labels.take(to_arrow(items))),
            **super().columns(stored),
        }
        if self.names is not None:
            columns["item_name"] = small_type(self.names.take(to_arrow(items)))
        return columns

    def _ids_of(self, baskets: np.ndarray) -> pa.Array:
        distinct, places = np.unique(baskets, return_inverse=True)
        firsts = starts_of(np.array([part.size("counts") for part in self.ids]))
        by_part = np.split(distinct, np.searchsorted(distinct, firsts[1:-1]))
        ids = concatenate(
            [
                take(part.load(), numbers - first)
                for part, numbers, first in zip(self.ids, by_part, firsts, strict=False)
                if len(numbers)
            ]
        )
        texts = as_texts(ids.offsets, ids.items.astype(np.uint8), pa.large_binary())
        texts = pc.replace_substring(texts, JOINT, _ID_SEPARATOR)
        return texts.cast(pa.string()).take(to_arrow(places))
