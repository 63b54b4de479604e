"""From what the user named to a `Source`: each file is opened by its format, then its layout."""

import contextlib
import dataclasses
import itertools
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Reading
from streamfim.readers.cells.coding import Coder
from streamfim.readers.formats.arrow import arrow_file_table
from streamfim.readers.formats.json_lines import is_json_lines, json_table
from streamfim.readers.formats.plain_text import open_lines
from streamfim.readers.layouts.pieces import TablePiece
from streamfim.readers.layouts.roles import assign_roles
from streamfim.readers.paths import (
    format_of,
    is_named_as_plain_text,
    passed_over,
    paths_of,
    reading_file,
)
from streamfim.readers.python.sources import open_object
from streamfim.readers.source import Coded, Opened, Piece, Source
from streamfim.readers.tables.columns import listed
from streamfim.readers.tables.table import Table
from streamfim.readers.text.separators import separated_by, separator_choice
from streamfim.readers.text.texts import EVERYTHING, open_text
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.workspace import Workspace


@dataclasses.dataclass(frozen=True)
class WholeFile:
    """A file that a worker of a cluster opens again, so that no basket passes the coordinator."""

    path: Path
    reading: Reading
    part: range
    size: int

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        """Read its pieces in turn."""
        with _open_file(work, self.path, self.reading, self.part) as contents:
            for piece in _laid_out(contents, self.reading, deque()).pieces:
                yield from piece.read(work, coder)


def open_source(
    work: Coordinator, source: Any, reading: Reading, part: range = EVERYTHING
) -> Source:
    """Open files or a Python object. `part` is the bytes of a text to read, once decompressed."""
    paths = paths_of(source)
    size = min(len(part), sum(path.stat().st_size for path in paths if path.is_file()))
    opened = Source([], size, size > 0 and all(map(is_named_as_plain_text, paths)))

    def note(each: Opened) -> Opened:
        if each.read_as and each.read_as not in opened.read_as:
            opened.read_as.append(each.read_as)
            require_one_separator(opened.read_as, reading)
        return each

    def pieces() -> Iterator[Piece]:
        waiting = deque(paths)
        for contents in () if paths else open_object(work, source, reading):
            yield from note(_laid_out(contents, reading, waiting)).pieces
        while waiting:
            with _open_file(work, path := waiting.popleft(), reading, part) as contents:
                each = note(_laid_out(contents, reading, waiting))
                if work.resources.cluster and _is_sequential(path, reading):
                    yield WholeFile(path, reading, part, path.stat().st_size)
                else:
                    yield from each.pieces
        if others := passed_over(source):
            opened.read_as.append(f"not {listed([path.name for path in others])}")

    opened.pieces = pieces()
    return opened


def open_each(work: Workspace, source: Any, reading: Reading) -> Iterator[Opened | Table]:
    """Yield what each file or object holds. A file is open until the next is asked for."""
    paths = paths_of(source)
    if not paths:
        yield from open_object(work, source, reading)
    for path in paths:
        with _open_file(work, path, reading, EVERYTHING) as contents:
            yield contents


@contextlib.contextmanager
def _open_file(
    work: Workspace, path: Path, reading: Reading, part: range
) -> Iterator[Opened | Table]:
    if path.is_dir():
        raise InputError(f"The folder {path} has no data files. Name the files, or a pattern.")
    with reading_file(path):
        form = format_of(path)
    if form in ("text", "JSON Lines"):
        with open_text(path, reading.encoding, part) as text:
            yield json_table(work, text) if is_json_lines(text) else open_lines(work, text, reading)
    elif part.start:
        raise InputError(f"{path} is {form}, which can only be read whole.")
    elif form == "SQLite":
        from streamfim.readers.formats.sqlite import sqlite_table

        with sqlite_table(work, path, reading) as table:
            yield table
    elif form == "xlsx":
        from streamfim.readers.formats.excel import open_sheet

        with open_sheet(work, path, reading) as text:
            yield open_lines(work, text, dataclasses.replace(reading, separator=","))
    elif form == "Parquet":
        from streamfim.readers.formats.parquet import parquet_table

        yield parquet_table(work, path)
    else:
        yield arrow_file_table(work, path)


def _is_sequential(path: Path, reading: Reading) -> bool:
    """Is it a file that cannot be cut into parts without reading it?"""
    plain = is_named_as_plain_text(path) and reading.encoding == "utf-8"
    return path.is_file() and not plain and format_of(path) != "Parquet"


def _laid_out(table: Opened | Table, reading: Reading, waiting: deque[Path]) -> Opened:
    """Taking the pieces may take files from those that are `waiting`."""
    if isinstance(table, Opened):
        return table
    if not table.columns:
        return Opened([], "")
    roles, words = assign_roles(table, reading)
    parts = itertools.chain(
        table.parts(roles.used), table.sequels(waiting) if table.sequels else ()
    )
    pieces = (TablePiece(part, roles) for part in parts)
    return Opened(pieces, f"{table.form}, {words}")


def require_one_separator(read_as: list[str], reading: Reading) -> None:
    """Baskets of one item each show no separator, and then `whole milk` looks like two."""
    spaced = f"baskets {separated_by(' ')}"
    marks = [mark for mark in ",;\t|" if f"baskets {separated_by(mark)}" in read_as]
    if spaced in read_as and marks and not reading.separator:
        raise AmbiguousInputError(
            f"Some of the files seem to be {separated_by(marks[0])}, and others by spaces.",
            [separator_choice(marks[0])],
        )
