"""CSV and its kin, as a table."""

import codecs
import functools
import itertools
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Choice, Reading
from streamfim.query.wording import counted
from streamfim.readers.cells.cleaning import BadCellError, Cleaner, is_filled
from streamfim.readers.guessing.shapes import (
    Sample,
    comment_rows,
    has_header,
    has_units,
    length_of,
    title_rows,
)
from streamfim.readers.paths import is_named_as_plain_text, reading_file
from streamfim.readers.source import block_bytes
from streamfim.readers.tables.columns import column_key, listed, matching
from streamfim.readers.tables.table import (
    INDEX_NAMES,
    SAMPLE_CELLS,
    SAMPLE_ROWS,
    Cells,
    Rows,
    Table,
)
from streamfim.readers.text.blocks import PADDING, Block, Cut, SmallFiles, Span, block_of
from streamfim.readers.text.fields import UnclosedQuoteError
from streamfim.readers.text.grid import Grid, after_last_row, cell_texts, filled_cells, split_cells
from streamfim.readers.text.separators import separated_by
from streamfim.readers.text.texts import Text
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.workspace import Workspace

_MOST_TITLE_ROWS = 30
# Cells take more memory than the fields of basket lines.
_BLOCK_SHARE = 0.5
_TOTALS = re.compile(rb'(?i)[ "]*((grand )?totals?:?)[ "]*[\t;|,][-\d\t;|,." ]*$')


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


class _Dialect(NamedTuple):
    separator: str
    header: bytes
    width: int | None


@dataclass(frozen=True)
class _TextPart:
    span: Span
    dialect: _Dialect

    @property
    def size(self) -> int:
        return self.span.size

    def rows(self, work: Workspace) -> Iterator[Rows]:
        separator, header, width = self.dialect
        for block in self.span.blocks(work):
            rows = TextRows.split(block, separator, header)
            if width:
                rows.require_width(width)
            yield rows


def head_rows(text: Text, separator: str) -> TextRows:
    """The whole rows among the first lines."""
    head = text.head
    if not text.is_all_head:
        head = head[: after_last_row(separator, bytearray(head + bytes(PADDING)), len(head))]
    return TextRows.split(block_of(text.name, head), separator)


def delimited_table(work: Workspace, text: Text, separator: str, reading: Reading) -> Table:
    """Find the header, under any title. With the baskets layout, rows may be of any length."""
    head = head_rows(text, separator)
    rows, ragged = head.as_lists(_MOST_TITLE_ROWS), reading.layout == "baskets"
    form = text.kind or f"text {separated_by(separator)}"
    if reading.no_header or not rows:
        columns = [f"c{n + 1}" for n in range(head.grid.widths.max(initial=0))]
        above, start, header, width = -1, 0, b"", len(rows[0]) if rows else 0
    else:
        above = _header_row(rows, reading.columns, _titles(rows, ragged))
        columns, rows, extent = rows[above], rows[above + 1 :], head.extent(above)
        start, header = extent.stop, text.head[extent.start : extent.stop - 1]
        columns = _without_padding(columns, rows)
        width = len(columns)
        _refuse_units(text, columns, rows, reading)
        form += f", under {counted(above, 'title row')}" * (above > 0)
    _refuse_totals(text, columns, reading)
    dialect = _Dialect(separator, header, None if ragged else width)

    def parts(numbers: Sequence[int] | None) -> Iterator[_TextPart]:
        spans = text.spans(
            work, start, Cut(functools.partial(after_last_row, separator), _BLOCK_SHARE)
        )
        return (_TextPart(span, dialect) for span in spans)

    sample = functools.cache(lambda: head.as_lists()[above + 1 :])
    indexes = [0] if columns and columns[0] in INDEX_NAMES else []
    table = Table(text.name, form, columns, sample, parts, (), indexes, separator, is_ragged=ragged)
    if text.plain and above == 0 and width == head.grid.widths[0]:
        return replace(table, sequels=functools.partial(_sequels, work, dialect))
    return table


def _sequels(work: Workspace, dialect: _Dialect, waiting: deque[Path]) -> Iterator[_TextPart]:
    """Take the next files while they are small and have this header, and join them into blocks."""
    room = int(_BLOCK_SHARE * block_bytes(work))
    sizes: list[tuple[Path, int]] = []
    total = 0
    while waiting and (size := _size_as_sequel(waiting[0], dialect, room // 2)):
        if total + size > room:
            yield _TextPart(SmallFiles(sizes), dialect)
            sizes, total = [], 0
        sizes.append((waiting.popleft(), size))
        total += size
    if sizes:
        yield _TextPart(SmallFiles(sizes), dialect)


def _size_as_sequel(path: Path, dialect: _Dialect, most: int) -> int:
    """It is 0 for a file that is large, or that opening it would read otherwise or refuse."""
    with reading_file(path):
        if not (is_named_as_plain_text(path) and path.is_file() and path.stat().st_size <= most):
            return 0
        text = path.read_bytes()
    lines = bytearray(text.removeprefix(codecs.BOM_UTF8) + b"\n" + bytes(PADDING))
    size = len(lines) - PADDING
    is_sequel = (
        lines.startswith((dialect.header + b"\n", dialect.header + b"\r"))
        and after_last_row(dialect.separator, lines, size) == size
        and not _TOTALS.match(_last_line(text))
    )
    return len(text) * is_sequel


def _titles(rows: Sample, ragged: bool) -> int:
    """How many rows stand above the header. Over baskets, the last remark may be all there is."""
    if not ragged:
        return title_rows(rows)
    remarks = comment_rows(rows)
    return remarks - (remarks > 0 and not has_header(rows[remarks:]))


def _without_padding(columns: list[str], rows: Sample) -> list[str]:
    """A header may end with separators that its rows lack."""
    return columns[: max(1, *map(length_of, [columns, *rows]))]


def _refuse_units(text: Text, columns: list[str], rows: Sample, reading: Reading) -> None:
    """A row of units would pass for a basket."""
    if reading.header or not has_units(rows):
        return
    units = [pair for pair in zip(columns, rows[0], strict=False) if all(pair)]
    compared = [condition.column for condition in reading.conditions]
    if units and not any(
        matching(compared, name) or unit in reading.missing for name, unit in units
    ):
        name, unit = units[0]
        raise AmbiguousInputError(
            f"The row under the header of {text.name} looks like units: {listed(rows[0])}.",
            [Choice("it is", {"where": f"{name}!={unit}"}), Choice("it is data", {"header": True})],
        )


def _refuse_totals(text: Text, columns: list[str], reading: Reading) -> None:
    """A last row of sums would pass for a basket."""
    totals = _TOTALS.match(_last_line(text.tail()))
    compared = [condition.column for condition in reading.conditions]
    if totals and columns and reading.layout != "baskets" and not matching(compared, columns[0]):
        raise AmbiguousInputError(
            f"The last row of {text.name} looks like totals.",
            [
                Choice("it is", {"where": f"{columns[0]}!={totals[1].decode()}"}),
                Choice("it is data", {"where": f"{columns[0]}!="}),
            ],
        )


def _last_line(text: bytes) -> bytes:
    text = text.rstrip()
    return text[max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 :]


def _header_row(rows: list[list[str]], names: list[str], titles: int) -> int:
    """The row with most of these names. Among equals, the first that is no title."""
    wanted = set(map(column_key, names))
    if wanted <= set(map(column_key, rows[titles])):
        return titles
    found = [len(wanted & set(map(column_key, row))) for row in rows]
    return found.index(max(found)) if max(found) > found[titles] else titles
