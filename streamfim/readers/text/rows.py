"""Delimited text as the rows of a table."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.wording import counted
from streamfim.readers.cells.cleaning import BadCellError, Cleaner, is_filled
from streamfim.readers.tables.table import (
    SAMPLE_CELLS,
    SAMPLE_ROWS,
    Cells,
)
from streamfim.readers.text.blocks import PADDING, Block, block_of
from streamfim.readers.text.fields import UnclosedQuoteError
from streamfim.readers.text.grid import Grid, after_last_row, cell_texts, filled_cells, split_cells
from streamfim.readers.text.texts import Text
from streamfim.runtime.arrays import starts_of


@dataclass(frozen=True)
class TextRows:
    """The rows of a block of text."""

    block: Block
    grid: Grid

    @classmethod
    def split(cls, block: Block, separator: str, header: bytes = b"") -> "TextRows":
        """Find the cells."""
        try:
            return cls(block, split_cells(block.data, block.size, separator, header))
        except UnclosedQuoteError as error:
            raise InputError(
                f"{block.place(error.args[0])}: a quote is not closed. Close it, or if it is part "
                'of the text, write it twice inside quotes ("""5 nails").'
            ) from None

    def __len__(self) -> int:
        return len(self.grid.firsts)

    def column(self, number: int) -> pa.Array:
        if (short := self.grid.widths <= number).any():
            raise self.uneven(int(np.argmax(short)), number + 1)
        return cell_texts(self.grid, self.grid.firsts + np.uint32(number))

    def cells(self, skipped: Collection[int], blanks: Collection[bytes] = ()) -> Iterator[Cells]:
        rows, columns, cells = filled_cells(self.grid, skipped, blanks)
        yield Cells(cell_texts(self.grid, cells), lambda at: (rows[at], columns[at]))

    def as_lists(self, most: int = SAMPLE_ROWS) -> list[list[str]]:
        """The first rows, as Python's text."""
        _, _, firsts, widths = self.grid
        starts = starts_of(widths[:most])
        starts = starts[: max(9, np.searchsorted(starts, SAMPLE_CELLS))]
        shifts = np.repeat(firsts[: len(starts) - 1] - starts[:-1], np.diff(starts))
        texts = Cleaner()(cell_texts(self.grid, shifts + np.arange(starts[-1]))).to_pylist()
        return [texts[start:stop] for start, stop in itertools.pairwise(starts.tolist())]

    def extent(self, row: int) -> slice:
        """The bytes of a row, with the first of its line end."""
        first = self.grid.firsts[row]
        return slice(*self.grid.bounds[[first, first + self.grid.widths[row]]].tolist())

    def require_width(self, width: int) -> None:
        """Refuse a row with fewer cells, or with more that are not empty."""
        if (uneven := self.grid.widths < width).any():
            raise self.uneven(int(np.argmax(uneven)), width)
        if (self.grid.widths > width).any():
            (extra,) = self.cells(range(width))
            if len(filled := np.flatnonzero(is_filled(extra.values))):
                raise self.uneven(int(extra.locate(filled[:1])[0][0]), width)

    def uneven(self, row: int, width: int) -> InputError:
        """The error for a row that should have so many cells."""
        found = int(self.grid.widths[row])
        advice = (
            "Put quotes around a cell that holds the separator."
            if found > width
            else "Complete the row, or remove it if it is a note or was cut short."
        )
        return InputError(
            f"{self.place(row)}: the row has {counted(found, 'cell')}, not {width}. {advice}"
        )

    def place(self, row: int) -> str:
        return self.block.place(self.extent(row).start)

    def explain(self, error: BadCellError) -> InputError:
        return self.block.explain(error)


def head_rows(text: Text, separator: str) -> TextRows:
    """The whole rows among the first lines."""
    head = text.head
    if not text.is_all_head:
        head = head[: after_last_row(separator, bytearray(head + bytes(PADDING)), len(head))]
    return TextRows.split(block_of(text.name, head), separator)
