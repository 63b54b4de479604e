"""A table or view of a SQLite file."""

import contextlib
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from streamfim.query.reading import Reading
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.batch_streams import records_table
from streamfim.readers.tables.columns import choose_table
from streamfim.readers.tables.table import Table
from streamfim.runtime.workspace import Workspace

_TABLES = r"""
SELECT name FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""


@contextlib.contextmanager
def sqlite_table(work: Workspace, path: Path, reading: Reading) -> Iterator[Table]:
    """The file is opened for reading only."""
    with contextlib.ExitStack() as stack:
        with reading_file(path, sqlite3.Error):
            database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
            stack.callback(database.close)
            names = [name for (name,) in database.execute(_TABLES)]
            table = choose_table(str(path), names, reading.table, "table")
            cursor = database.execute(f"SELECT * FROM {_quoted(table)}")
            columns = [column[0] for column in cursor.description]

        def rows(numbers: Sequence[int]) -> Generator[tuple]:
            wanted = ", ".join(_quoted(columns[number]) for number in numbers)
            with reading_file(path, sqlite3.Error):
                yield from database.execute(f"SELECT {wanted} FROM {_quoted(table)}")

        def select(numbers: Sequence[int]) -> Iterator[tuple]:
            # Rows that are left unread must be let go of before the database is closed.
            return stack.enter_context(contextlib.closing(rows(numbers)))

        name, form = f"{path}, table {table}", f"the SQLite table {table}"
        yield records_table(work, name, form, columns, select(range(len(columns))), select)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
