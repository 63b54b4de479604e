"""CSV and its kin, as a table."""

import codecs
import functools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from streamfim.query.reading import Reading
from streamfim.query.wording import counted
from streamfim.readers.guessing.headers import (
    header_row,
    refuse_totals,
    refuse_units,
    totals_word,
    without_padding,
)
from streamfim.readers.paths import is_named_as_plain_text, reading_file
from streamfim.readers.source import block_bytes
from streamfim.readers.tables.table import (
    INDEX_NAMES,
    Rows,
    Table,
)
from streamfim.readers.text.blocks import PADDING, Cut, SmallFiles, Span
from streamfim.readers.text.grid import after_last_row
from streamfim.readers.text.rows import TextRows, head_rows
from streamfim.readers.text.separators import separated_by
from streamfim.readers.text.texts import Text
from streamfim.runtime.workspace import Workspace

_MOST_TITLE_ROWS = 30
# Cells take more memory than the fields of basket lines.
_BLOCK_SHARE = 0.5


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


def delimited_table(work: Workspace, text: Text, separator: str, reading: Reading) -> Table:
    """Find the header, under any title. With the baskets layout, rows may be of any length."""
    head = head_rows(text, separator)
    rows, ragged = head.as_lists(_MOST_TITLE_ROWS), reading.layout == "baskets"
    form = text.kind or f"text {separated_by(separator)}"
    if reading.no_header or not rows:
        columns = [f"c{n + 1}" for n in range(head.grid.widths.max(initial=0))]
        above, start, header, width = -1, 0, b"", len(rows[0]) if rows else 0
    else:
        above = header_row(rows, reading)
        columns, rows, extent = rows[above], rows[above + 1 :], head.extent(above)
        start, header = extent.stop, text.head[extent.start : extent.stop - 1]
        columns = without_padding(columns, rows)
        width = len(columns)
        refuse_units(text.name, columns, rows, reading)
        form += f", under {counted(above, 'title row')}" * (above > 0)
    refuse_totals(text.name, columns, text.tail(), reading)
    dialect = _Dialect(separator, header, None if ragged else width)

    def parts(numbers: Sequence[int] | None) -> Iterator[_TextPart]:
        spans = text.spans(
            work, start, Cut(functools.partial(after_last_row, separator), _BLOCK_SHARE)
        )
        yield from (_TextPart(span, dialect) for span in spans)
        if not text.plain:
            refuse_totals(text.name, columns, text.tail(), reading)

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
        and not totals_word(text)
    )
    return len(text) * is_sequel
