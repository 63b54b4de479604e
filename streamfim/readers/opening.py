"""From what the user named to a `Source`: each file is opened by its format, then its layout."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.query.wording import counted
from streamfim.readers.batch_streams import stream_table
from streamfim.readers.cleaning import Cleaner
from streamfim.readers.columns import listed
from streamfim.readers.iterables import open_iterable
from streamfim.readers.paths import passed_over, paths_of
from streamfim.readers.roles import assign_roles
from streamfim.readers.source import Opened, Piece, Source
from streamfim.readers.table_pieces import TablePiece
from streamfim.readers.tables import Table
from streamfim.readers.text_files import open_lines
from streamfim.readers.texts import EVERYTHING, open_text
from streamfim.runtime.workspace import Workspace

Contents = Opened | tuple[Table, Reading]


def open_source(work: Workspace, source: Any, reading: Reading, part: range = EVERYTHING) -> Source:
    """Open files or a Python object. `part` is the bytes of a text to read, once decompressed."""
    opened = Source([], sum(path.stat().st_size for path in paths_of(source) if path.is_file()))
    if others := passed_over(source):
        names = listed([path.name for path in others[:3]])
        opened.read_as.append(f"without {counted(len(others), 'other file')}, such as {names}")

    def pieces() -> Iterator[Piece]:
        for contents in open_each(work, source, reading, part):
            each = contents if isinstance(contents, Opened) else _laid_out(*contents)
            if each.read_as and each.read_as not in opened.read_as:
                opened.read_as.insert(len(opened.read_as) - bool(others), each.read_as)
            yield from each.pieces

    opened.pieces = pieces()
    return opened


def open_each(
    work: Workspace, source: Any, reading: Reading, part: range = EVERYTHING
) -> Iterator[Contents]:
    """Yield what each file or object holds. A file is open until the next is asked for."""
    paths = paths_of(source)
    if not paths:
        yield _open_object(work, source, reading)
    for path in paths:
        with _open_file(work, path, reading, part) as contents:
            yield contents


def _open_object(work: Workspace, source: Any, reading: Reading) -> Contents:
    if hasattr(source, "__arrow_c_stream__"):
        reader = pa.RecordBatchReader.from_stream(source)
        return stream_table(work, "The table", "a table", reader.schema, reader), reading
    return open_iterable(work, source, Cleaner.of(reading))


@contextlib.contextmanager
def _open_file(work: Workspace, path: Path, reading: Reading, part: range) -> Iterator[Contents]:
    if path.is_dir():
        raise InputError(f"The folder {path} has no data files. Name the files, or a pattern.")
    with open_text(path, reading.encoding, part) as text:
        yield open_lines(work, text, reading)


def _laid_out(table: Table, reading: Reading) -> Opened:
    if not table.columns:
        return Opened([], "")
    roles, words = assign_roles(table, reading)
    pieces = (TablePiece(part, roles) for part in table.parts(roles.used))
    return Opened(pieces, f"{table.form}, {words}")
