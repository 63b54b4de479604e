"""The layouts: how the cells of a block of rows become the items of each row."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import (
    Cleaner,
    as_bytes,
    distinct_texts,
    is_filled,
    is_number,
    strings,
    truths,
)
from streamfim.readers.cells.coding import Coder
from streamfim.readers.cells.numerals import read_numbers
from streamfim.readers.tables.columns import shortened
from streamfim.readers.tables.table import Cells, Rows, is_list
from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.sets.labels import Texts, texts_of

_TRUE, _FALSE = ("true", "t", "yes", "y"), ("false", "f", "no", "n", "")
_IN_QUOTES = r"""(?s)^\s*(?:'(.*)'|"(.*)")\s*$"""


class Entries(NamedTuple):
    """Items as raw codes, and the row of each."""

    rows: np.ndarray
    codes: np.ndarray


@dataclass(frozen=True)
class Layout:
    """Finds the items in one column, or if `item` is None in all that are not `skipped`."""

    columns: list[str]
    item: int | None
    skipped: frozenset[int]
    cleaner: Cleaner
    blanks: ClassVar[tuple[bytes, ...]] = ()  # Cells that need no look, as they hold no item.

    def entries(self, rows: Rows, kept: np.ndarray, coder: Coder) -> Iterator[Entries]:
        """The items of the rows that are `kept`."""
        if self.item is None:
            stacks = rows.cells(self.skipped, self.blanks)
        else:
            stacks = iter([Cells(rows.column(self.item), lambda at: (at, np.full(1, self.item)))])
        for cells in stacks:
            yield self._entries(rows, cells if kept.all() else _in_rows(cells, kept), coder)

    def _entries(self, rows: Rows, cells: Cells, coder: Coder) -> Entries:
        raise NotImplementedError

    def _flat(self, rows: Rows, cells: Cells) -> pa.Array:
        if pa.types.is_nested(cells.values.type) and len(cells.values):
            (row, *_), (column, *_) = cells.locate(np.zeros(1, int))
            raise InputError(
                f"{rows.place(int(row))}: {self.columns[column]} holds {cells.values.type}, which "
                "cannot be an item. Name the items with --item, or use --ignore-column."
            )
        return cells.values


@dataclass(frozen=True)
class Items(Layout):
    """A cell is an item, a list of items, or a text of items with `separator` between them."""

    separator: str | None

    def _entries(self, rows: Rows, cells: Cells, coder: Coder) -> Entries:
        if is_list(cells.values.type):
            cells = _flattened(cells, cells.values)
        if self.separator:
            cells = self._split(rows, cells)
        values = self._flat(rows, cells)
        return Entries(cells.locate(np.arange(len(values)))[0], coder.code(values))

    def _split(self, rows: Rows, cells: Cells) -> Cells:
        """Also takes lists as Python, R and SQL print them: `['a', 'b']` and `{a,b}`."""
        texts = Cleaner()(as_bytes(self._flat(rows, cells)))
        enclosed = truths(pc.starts_with(texts, "[")) & truths(pc.ends_with(texts, "]"))
        enclosed |= truths(pc.starts_with(texts, "{")) & truths(pc.ends_with(texts, "}"))
        if not enclosed.any():
            return _flattened(cells, pc.split_pattern(texts, self.separator))
        texts = pc.if_else(to_arrow(enclosed), pc.utf8_slice_codeunits(texts, 1, -1), texts)
        lists = pc.split_pattern(texts, self.separator)
        items, locate = _flattened(cells, lists)
        items = pc.replace_substring_regex(items, _IN_QUOTES, r"\1\2")
        if (cut := truths(pc.match_substring_regex(items, r"""^\s*['"]|\\["'u]"""))).any():
            row = int(locate(np.flatnonzero(cut)[:1])[0][0])
            raise InputError(
                f"{rows.place(row)}: an item of the printed list holds the separator or an escape. "
                "Save the lists as Parquet or JSON Lines."
            )
        return Cells(items, locate)


@dataclass(frozen=True)
class OneHot(Layout):
    """A column is an item, and a cell says whether the basket has it."""

    numbers_as_names: bool
    blanks = (b"0", b"0.0", b"False", b"false", b"FALSE")

    def _entries(self, rows: Rows, cells: Cells, coder: Coder) -> Entries:
        found, columns = cells.locate(np.flatnonzero(self._present(rows, cells)))
        coder.only_numbers &= self.numbers_as_names
        return Entries(found, coder.table.code(self._names)[columns])

    @functools.cached_property
    def _names(self) -> Texts:
        return texts_of(strings(self.columns))

    def _present(self, rows: Rows, cells: Cells) -> np.ndarray:
        values = self._flat(rows, cells)
        if pa.types.is_boolean(values.type):
            return truths(values)
        if is_number(values.type) and not self.cleaner.missing:
            return truths(pc.greater(values, to_arrow(np.zeros(1, np.uint8))[0]))
        texts, codes = distinct_texts(values, Cleaner(self.cleaner.missing, ignore_case=True))
        texts = texts.fill_null("")
        numbers = np.fmax(read_numbers(texts, "point"), read_numbers(texts, "comma"))
        true, false = (truths(pc.is_in(texts, strings(words))) for words in (_TRUE, _FALSE))
        if (odd := np.isnan(numbers) & ~true & ~false).any():
            position = np.flatnonzero(odd[codes])[:1]
            (row,), (column,) = cells.locate(position)
            cell = shortened(as_bytes(values)[position[0]].as_py().decode())
            raise InputError(
                f'{rows.place(int(row))}: {self.columns[column]} is "{cell}", which is neither '
                "true, false nor a number. If that means no, name it with --missing. If the column "
                "is no item, name it with --ignore-column."
            )
        return (true | (numbers > 0))[codes]


@dataclass(frozen=True)
class Attributes(Layout):
    """A cell is the item `column=value`."""

    def _entries(self, rows: Rows, cells: Cells, coder: Coder) -> Entries:
        texts, codes = distinct_texts(self._flat(rows, cells), self.cleaner)
        if texts.null_count:
            coder.left_out["cell", "by --missing"] += int(truths(texts.is_null())[codes].sum())
        filled = np.flatnonzero(is_filled(texts)[codes])
        found, columns = cells.locate(filled)
        pairs = to_arrow(columns.astype(np.int64) << 32 | codes[filled]).dictionary_encode()
        keys = to_numpy(pairs.dictionary)
        names = strings(f"{name.strip()}=" for name in self.columns).take(to_arrow(keys >> 32))
        values = texts.take(to_arrow(keys & 0xFFFFFFFF))
        labels = pc.binary_join_element_wise(names, values, strings([""])[0])
        return Entries(found, coder.code(labels)[to_numpy(pairs.indices)])


def _flattened(cells: Cells, lists: pa.Array) -> Cells:
    parents = np.repeat(np.arange(len(lists)), to_numpy(lists.value_lengths()))
    return Cells(lists.flatten(), lambda at: cells.locate(parents[at]))


def _in_rows(cells: Cells, kept: np.ndarray) -> Cells:
    inside = kept[cells.locate(np.arange(len(cells.values)))[0]]
    positions = np.flatnonzero(inside)
    return Cells(cells.values.filter(to_arrow(inside)), lambda at: cells.locate(positions[at]))
