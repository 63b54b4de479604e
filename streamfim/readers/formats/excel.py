"""A sheet of an Excel workbook, as the CSV that Excel would save, so that both are read alike."""

import contextlib
import csv
import datetime
import io
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.cells.objects import text_of_object
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.columns import choose_table
from streamfim.readers.text.streams import Generated
from streamfim.readers.text.texts import Text, text_of_stream

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    SyntaxError,
    TypeError,
    ValueError,
)
_ROWS_AT_ONCE = 1000


@contextlib.contextmanager
def open_sheet(path: Path, reading: Reading) -> Iterator[Text]:
    """Holds the workbook's distinct texts, and some rows."""
    try:
        import openpyxl
    except ModuleNotFoundError:
        raise InputError(f"To read {path}, run: pip install 'streamfim[xlsx]'") from None
    with contextlib.ExitStack() as stack:
        with reading_file(path, *_DAMAGE), warnings.catch_warnings(action="ignore"):
            file = stack.enter_context(path.open("rb"))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            names = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
        title = choose_table(str(path), names, reading.table, "sheet")
        text = text_of_stream(f"{path}, sheet {title}", Generated(_as_csv(path, book[title])))
        text.kind = f"the sheet {title}"
        yield text


def _as_csv(path: Path, sheet: Any) -> Iterator[bytes]:
    rows, width = sheet.values, 0
    while True:
        with reading_file(path, *_DAMAGE), warnings.catch_warnings(action="ignore"):
            some = [list(map(_text, row)) for row in itertools.islice(rows, _ROWS_AT_ONCE)]
        if not some:
            return
        width = max(width, *map(len, some))
        csv.writer(text := io.StringIO()).writerows(row + [""] * (width - len(row)) for row in some)
        yield text.getvalue().encode(errors="replace")


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return cell if isinstance(cell, str) else text_of_object(cell)
