"""Turning the labels of one piece of input into item codes.

Text is coded as it stands and only the distinct labels are cleaned, so cleaning costs nothing for
each basket.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import as_bytes, is_filled, is_number, truths
from streamfim.readers.cells.names import NameTally
from streamfim.runtime.arrays import starts_of, to_arrow, to_numpy
from streamfim.runtime.jit import kernel, unsigned
from streamfim.sets.labels import LabelTable, texts_of
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, between, singletons
from streamfim.sets.runs import group_by_key

# Maps raw labels, as bytes, to their final text. An empty text or a null is no item.
Clean = Callable[[pa.Array], pa.Array]

# How many of each noun were left out, and why: `("row", "by --where Quantity>0")`.
LeftOut = Counter[tuple[str, str]]

# How many ids of a column were seen to be whole numbers, by whether they end in `.0`.
Spellings = Counter[tuple[int, bool]]
_TELLING_IDS = 8


class Coder:
    """The labels of a piece, raw and clean in one table, and how many baskets hold each item."""

    def __init__(self) -> None:
        self.only_numbers = True
        self.restart()

    def restart(self) -> None:
        """Forget every label, and what was left out."""
        self.left_out = LeftOut()
        self.id_spellings = Spellings()
        self.table = LabelTable()
        self.names = NameTally()
        self.counts = np.empty(0, np.int64)
        self._clean_codes = np.empty(0, np.uint32)
        self.cells = 0
        self._missing: list[int] = []

    @property
    def nbytes(self) -> int:
        """The memory in use."""
        return self.table.nbytes + self.names.nbytes + self.counts.nbytes * 3 // 2

    def code(self, cells: pa.Array) -> np.ndarray:
        """The `table` code of each cell, of any flat type."""
        self.only_numbers &= is_number(cells.type) or cells.null_count == len(cells)
        if pa.types.is_integer(cells.type) and len(cells) and not cells.null_count:
            numbers = to_numpy(cells)
            if 0 <= numbers.min() <= (highest := int(numbers.max())) < 4 * len(numbers):
                return self._code_small(numbers, highest)
        return self.table.code(texts_of(as_bytes(cells)))

    def _code_small(self, numbers: np.ndarray, highest: int) -> np.ndarray:
        """Spell each distinct number once."""
        codes = np.zeros(highest + 1, np.uint32)
        codes[numbers] = 1
        distinct = np.flatnonzero(codes)
        codes[distinct] = self.table.code(texts_of(as_bytes(to_arrow(distinct))))
        return codes.take(numbers)

    def note_ids(self, column: int, ids: pa.Array) -> None:
        """Look at the first ids that end in `.0`, and at the first that do not."""
        pointed, kinds = pc.ends_with(ids, ".0"), [ids]
        if pc.any(pointed).as_py():
            kinds = [ids.filter(pointed), ids.filter(pc.invert(pointed))]
        for text in (text for kind in kinds for text in kind[:_TELLING_IDS].to_pylist() if text):
            self.id_spellings[column, text.endswith(".0")] += text.removesuffix(".0").isdigit()

    def baskets(self, raw: Sets, clean: Clean, keep_empty: bool) -> Sets:
        """Turn rows of `table` codes into baskets, in place, and count their items."""
        self._take_in(raw, clean)
        return make_sets(raw, self._clean_codes, self.counts, keep_empty)

    def rows(self, raw: Sets, clean: Clean) -> Sets:
        """Rows that are yet to be grouped: with repeats and `DROPPED`, and every count 1."""
        new = self._take_in(raw, clean)
        self.counts[new[new != DROPPED]] = 1
        return raw._replace(items=self._clean_codes.take(raw.items))

    def _take_in(self, raw: Sets, clean: Clean) -> np.ndarray:
        """Clean the labels that are new, and return their clean codes."""
        known = len(self._clean_codes)
        if known < len(self.table):
            codes = self._clean_from(known, clean)
            self._clean_codes.resize(known + len(codes), refcheck=False)
            self._clean_codes[known:] = codes
            self.counts.resize(len(self.table), refcheck=False)
        if self._missing:
            self.left_out["cell", "by --missing"] += int(np.isin(raw.items, self._missing).sum())
        self.cells += len(raw.items)
        return self._clean_codes[known:]

    def _clean_from(self, known: int, clean: Clean) -> np.ndarray:
        raw = self.table.labels(known)
        labels = clean(raw)
        if labels.view(raw.type).equals(raw):
            codes = np.arange(known, len(self.table), dtype=np.uint32)
        else:
            codes = self.table.code(texts_of(labels))
        codes[~is_filled(labels)] = DROPPED
        if labels.null_count:
            self._missing += list(known + np.flatnonzero(truths(labels.is_null())))
        return codes


def grouped_by_row(
    rows: np.ndarray, items: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and items of `Sets`, from each item and its row."""
    if len(rows) == row_count and (rows[1:] > rows[:-1]).all():
        return np.arange(row_count + 1, dtype=np.uint32), items
    if (rows[1:] >= rows[:-1]).all():
        return starts_of(np.bincount(rows, minlength=row_count), np.uint32), items
    run, _ = group_by_key(singletons(items), rows, row_count)
    return run.item_starts, run.items


def make_sets(rows: Sets, codes: np.ndarray, counts: np.ndarray, keep_empty: bool = True) -> Sets:
    """Replace each item by `codes[item]` in place, drop repeats, and add the items to `counts`."""
    last_basket = np.zeros(len(counts), np.uint32)
    return between(rows, 0, _make_sets(rows, codes, last_basket, counts, keep_empty))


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
