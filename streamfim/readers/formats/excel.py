"""A sheet of an Excel workbook, as the CSV that Excel would save, so that both are read alike.

calamine holds a whole sheet, as a full rectangle. So it is given small workbooks, each with the
texts and styles of the real one and some of the sheet's rows.
"""

import contextlib
import csv
import datetime
import io
import itertools
import posixpath
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.cells.objects import text_of_object
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.columns import choose_table
from streamfim.readers.text.blocks import PADDING, Cut, cut_blocks
from streamfim.readers.text.streams import Generated, next_bytes
from streamfim.readers.text.texts import Text, text_of_stream
from streamfim.runtime.workspace import Workspace

try:
    import python_calamine as calamine
except ModuleNotFoundError:
    raise InputError("To read Excel workbooks, run: pip install 'streamfim[xlsx]'") from None

_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, calamine.CalamineError)
_COMMON_PARTS = re.compile(r"(?i)_rels/\.rels|xl/(_rels/)?(workbook|styles|sharedStrings)\.xml.*")
_ROW = re.compile(rb'<(?:\w+:)?row(?: r="(\d{1,9})"|[ >])')
_VALUE = re.compile(rb"<(?:\w+:)?[vt][ >]")
_COPIES_OF_TEXTS, _BYTES_PER_CELL = 4, 48


@contextlib.contextmanager
def open_sheet(work: Workspace, path: Path, reading: Reading) -> Iterator[Text]:
    """Holds the workbook's distinct texts, and some rows."""
    with contextlib.ExitStack() as stack:
        with reading_file(path, *_DAMAGE):
            book = stack.enter_context(ZipFile(path))
            sheets = {title: part for title, part in _sheets(book) if _has_data(book, part)}
        title = choose_table(str(path), list(sheets), reading.table, "sheet")
        lines = stack.enter_context(contextlib.closing(_as_csv(work, book, title, sheets[title])))
        text = text_of_stream(f"{path}, sheet {title}", Generated(lines))
        text.kind = f"the sheet {title}"
        yield text


def _sheets(book: ZipFile) -> Iterator[tuple[str, str]]:
    """The title of each sheet, and its part of the archive."""
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/*"):
        link = {name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]
        if link:  # A module of macros has none.
            yield sheet.attrib["name"], posixpath.join("/xl", targets[link])[1:]


def _has_data(book: ZipFile, part: str) -> bool:
    with book.open(part) as file:
        return any(map(_VALUE.search, next_bytes(file, sys.maxsize)))


def _as_csv(work: Workspace, book: ZipFile, title: str, part: str) -> Generator[bytes]:
    lines = width = 0
    with reading_file(str(book.filename), *_DAMAGE):
        common = _common_parts(work, book)
        for rows in _row_stretches(work, book, part):
            with ZipFile(small := io.BytesIO(common), "a") as archive:
                archive.writestr(part, b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows)
            small.seek(0)
            with calamine.load_workbook(small) as workbook:
                sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.start is None or sheet.end is None:
                continue
            (top, left), width = sheet.start, max(width, sheet.end[1] + 1)
            before, after = [""] * left, [""] * (width - sheet.end[1] - 1)
            (text := io.StringIO()).write("\n" * (top - lines))
            csv.writer(text).writerows(
                [*before, *map(_spelled, row), *after]
                for row in sheet.to_python(preserve_errors=True)
            )
            lines = sheet.end[0] + 1
            yield text.getvalue().encode()


def _common_parts(work: Workspace, book: ZipFile) -> bytes:
    """An archive of all that a sheet refers to."""
    parts = [part for part in book.infolist() if _COMMON_PARTS.fullmatch(part.filename)]
    work.require(_COPIES_OF_TEXTS * sum(part.file_size for part in parts), "This workbook's text")
    with ZipFile(common := io.BytesIO(), "w") as archive:
        for part in parts:
            archive.writestr(part.filename, book.read(part))
    return common.getvalue()


def _row_stretches(work: Workspace, book: ZipFile, part: str) -> Iterator[bytes]:
    """The XML of some rows at a time."""
    with book.open(part) as file:
        for block in cut_blocks(work, file, sys.maxsize, Cut(_after_last_row, 2)):
            yield from _small_rectangles(block[:-PADDING].tobytes(), work.memory // 2)


def _small_rectangles(xml: bytes, room: int) -> Iterator[bytes]:
    """Cut rows apart where a stray cell, far below or to the right, would take too much room."""
    letters = 1 + sum(bool(re.search(rb' r="[A-Z]{%d}' % count, xml)) for count in (2, 3))
    height = room // (_BYTES_PER_CELL * 26**letters) + 1
    groups = itertools.groupby(_ROW.finditer(xml), lambda row: int(row[1] or 0) // height)
    starts = [next(rows).start() for _, rows in groups]
    return (xml[start:stop] for start, stop in itertools.pairwise([*starts, len(xml)]))


def _after_last_row(buffer: bytearray, size: int) -> int:
    """Where the last end tag of a row ends. Text cannot hold one, as it has no `<`."""
    end = size
    while (end := buffer.rfind(b"row>", 0, end)) > 0:
        if re.fullmatch(rb"</(\w+:)?", buffer[buffer.rfind(b"<", 0, end) : end]):
            return end + len(b"row>")
    return 0


def _spelled(cell: Any) -> Any:
    if type(cell) is str:
        return cell
    if type(cell) is float:
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return cell.value if isinstance(cell, calamine.CellError) else text_of_object(cell)
