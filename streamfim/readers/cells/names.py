"""Counting how often each item goes with each name."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import JOINT, Cleaner, as_bytes, is_filled, joined
from streamfim.runtime.arrays import as_texts, to_arrow, to_numpy
from streamfim.sets.labels import LabelTable, texts_of


class Pairs(NamedTuple):
    """Items, the name beside each, and in how many rows."""

    items: pa.Array
    names: pa.Array
    counts: np.ndarray

    @classmethod
    def parted(cls, pairs: pa.Array, counts: np.ndarray) -> "Pairs":
        """From texts that `joined` made."""
        data, starts, stops = texts_of(pairs)
        joints = starts + to_numpy(pc.find_substring(pairs, JOINT))
        # The same bytes, seen as an item, a joint and a name in turn.
        offsets = np.column_stack([starts, joints, joints + len(JOINT)])
        offsets = np.append(offsets, stops.max(initial=0))
        thirds = as_texts(offsets, data, pa.large_binary())
        items = np.arange(0, len(thirds), 3)
        return cls(thirds.take(to_arrow(items)), thirds.take(to_arrow(items + 2)), counts)

    def filled(self) -> "Pairs":
        """Those with both an item and a name."""
        kept = is_filled(self.items) & is_filled(self.names) & (self.counts > 0)
        mask = to_arrow(kept)
        return Pairs(self.items.filter(mask), self.names.filter(mask), self.counts[kept])


class NameTally:
    """Pairs are counted as they stand, and only the distinct ones are cleaned."""

    def __init__(self) -> None:
        self._table = LabelTable()
        self._pairs: list[Pairs] = []
        self._counts = np.zeros(0, np.int64)

    @property
    def nbytes(self) -> int:
        """The memory in use, and what `pairs` will take."""
        return 3 * self._table.nbytes if self._pairs else 0

    def add(self, items: pa.Array, names: pa.Array, clean: Cleaner) -> None:
        """Count some rows."""
        codes = self._table.code(texts_of(joined(as_bytes(items), as_bytes(names))))
        if (known := len(self._counts)) < len(self._table):
            self._counts = np.append(self._counts, np.zeros(len(self._table) - known, np.int64))
            new = Pairs.parted(self._table.labels(known), self._counts[:0])
            self._pairs.append(Pairs(clean(new.items), clean.keeping_case()(new.names), new.counts))
        np.add.at(self._counts, codes, 1)

    def pairs(self) -> Pairs | None:
        """The clean pairs, of which some may be equal, or None if no row was counted."""
        if not self._pairs:
            return None
        items, names, _ = zip(*self._pairs, strict=True)
        return Pairs(pa.concat_arrays(items), pa.concat_arrays(names), self._counts).filled()
