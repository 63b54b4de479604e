"""Turning the labels of one piece of input into item codes.

Text is coded as it stands and only the distinct labels are cleaned, so cleaning costs nothing for
each basket.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_numpy
from streamfim.runtime.jit import kernel, unsigned
from streamfim.sets.labels import LabelTable, texts_of
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, between

Cleaner = Callable[[pa.Array], pa.Array]


class Coder:
    """The labels of a piece, raw and clean in one table, and how many baskets hold each item."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Forget every label."""
        self.table = LabelTable()
        self.counts = np.empty(0, np.int64)
        self._clean_codes = np.empty(0, np.uint32)

    @property
    def nbytes(self) -> int:
        """The memory in use."""
        return self.table.nbytes + self.counts.nbytes + self._clean_codes.nbytes

    def baskets(self, raw: Sets, clean: Cleaner, keep_empty: bool) -> Sets:
        """Turn rows of `table` codes into baskets, in place, and count their items.

        `clean` maps raw labels, as bytes, to their final text. An empty text is no item.
        """
        self._clean_new_labels(clean)
        last_basket = np.zeros(len(self.table) + 1, np.uint32)
        return between(
            raw, 0, _make_sets(raw, self._clean_codes, last_basket, self.counts, keep_empty)
        )

    def _clean_new_labels(self, clean: Cleaner) -> None:
        known, raw_count = len(self._clean_codes), len(self.table)
        if known == raw_count:
            return
        raw = self.table.labels(known)
        labels = clean(raw)
        if labels.cast(pa.large_binary()).equals(raw):
            codes = np.arange(known, raw_count, dtype=np.uint32)
        else:
            codes = self.table.code(texts_of(labels))
        codes[to_numpy(pc.binary_length(labels)) == 0] = DROPPED
        self._clean_codes = np.concatenate([self._clean_codes, codes])
        self.counts = np.concatenate(
            [self.counts, np.zeros(len(self.table) - len(self.counts), int)]
        )


def trim(labels: pa.Array) -> pa.Array:
    """Labels as text without outer spaces. Raises `pyarrow.ArrowInvalid` if they are not UTF-8."""
    return pc.utf8_trim_whitespace(labels.cast(pa.large_string()))


@kernel
def _make_sets(
    rows: Sets, codes: np.ndarray, last_basket: np.ndarray, counts: np.ndarray, keep_empty: bool
) -> int:
    """Recode rows in place without repeats, count the items, and return how many rows are left."""
    baskets, start, end = 0, unsigned(0), unsigned(0)
    for row in range(len(rows.counts)):
        stop = unsigned(rows.offsets[row + 1])
        for position in range(start, stop):
            item = codes[rows.items[position]]
            if item != DROPPED and last_basket[item] != row + 1:
                last_basket[item] = row + 1
                counts[item] += 1
                rows.items[end] = item
                end += unsigned(1)
        start = stop
        if keep_empty or end > rows.offsets[baskets]:
            baskets += 1
            rows.offsets[baskets] = end
    return baskets
