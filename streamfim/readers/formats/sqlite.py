"""A table or view of a SQLite file."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from streamfim.query.reading import Reading
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.columns import choose_table
from streamfim.readers.tables.streams import records_table
from streamfim.readers.tables.table import Table
from streamfim.runtime.workspace import Workspace

_TABLES = r"""
SELECT name FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""


@contextlib.contextmanager
def sqlite_table(work: Workspace, path: Path, reading: Reading) -> Iterator[Table]:
    """The file is opened for reading only."""
    address = f"{path.absolute().as_uri()}?mode=ro"
    with (
        reading_file(path, sqlite3.Error),
        contextlib.closing(sqlite3.connect(address, uri=True)) as database,
        contextlib.closing(database.cursor()) as cursor,
    ):
        names = [name for (name,) in cursor.execute(_TABLES)]
        table = choose_table(str(path), names, reading.table, "table")
        database.text_factory = bytes  # Only the labels in use need be UTF-8.
        cursor.execute(f"SELECT * FROM {_quoted(table)}")
        columns = [column[0] for column in cursor.description]

        def select(numbers: list[int]) -> sqlite3.Cursor:
            wanted = ", ".join(_quoted(columns[number]) for number in numbers)
            return cursor.execute(f"SELECT {wanted} FROM {_quoted(table)}")

        name, form = f"{path}, table {table}", f"the SQLite table {table}"
        yield records_table(work, name, form, columns, cursor, select)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
