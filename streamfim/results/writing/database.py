"""A result as a SQLite table, beside a table that finds its rows by item."""

import contextlib
import functools
import sqlite3
from pathlib import Path

import pyarrow as pa

from streamfim.errors import OutputError
from streamfim.results.table import Columns, Table
from streamfim.results.writing.text import assemble, json_arrays, json_escaped, relabelled
from streamfim.runtime.atomic import replacing
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets, allocate

# Lists the tables that were written here, the newest last, so that no other is ever replaced.
CATALOG = "streamfim_results"

_ROWS_AT_ONCE = 4096
_LOCK_SECONDS = 60


def write_database(work: Workspace, table: Table, path: Path) -> None:
    """Replace the table for this kind of result in one transaction, and leave all others alone."""
    with contextlib.nullcontext(path) if path.exists() else replacing(path) as target:
        try:
            connection = sqlite3.connect(target.resolve(), _LOCK_SECONDS, isolation_level=None)
            with contextlib.closing(connection), connection:
                connection.execute("BEGIN IMMEDIATE")
                _make_room(connection, table, path)
                _insert_rows(work, connection, table)
                _index_items(connection, table)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot write {path}: {error}. Choose another file.") from error


def _make_room(connection: sqlite3.Connection, table: Table, path: Path) -> None:
    connection.execute(f"CREATE TABLE IF NOT EXISTS {CATALOG} (name TEXT UNIQUE, about TEXT)")
    ours = connection.execute(f"DELETE FROM {CATALOG} WHERE name = ?", [table.kind]).rowcount
    for name in (table.kind, f"{table.kind}_items"):
        if ours:
            connection.execute(f"DROP TABLE IF EXISTS {name}")
        elif connection.execute("SELECT 1 FROM pragma_table_info(?)", [name]).fetchall():
            raise OutputError(
                f"{path} has a table {name} that streamfim did not write. Rename that table, or "
                "choose another file."
            )
    connection.execute(f"INSERT INTO {CATALOG} VALUES (?, ?)", [table.kind, table.metadata])


def _insert_rows(work: Workspace, connection: sqlite3.Connection, table: Table) -> None:
    columns = ", ".join(f'"{field.name}" {_declared_type(field.type)}' for field in table.schema)
    connection.execute(f"CREATE TABLE {table.kind} ({columns})")
    insert = f"INSERT INTO {table.kind} VALUES ({','.join('?' * len(table.schema))})"
    for arrays in table.encoded(work, functools.partial(_cells, relabelled(table, json_escaped))):
        for start in range(0, len(arrays[0]), _ROWS_AT_ONCE):
            values = (array.slice(start, _ROWS_AT_ONCE).to_pylist() for array in arrays)
            connection.executemany(insert, zip(*values, strict=True))


def _index_items(connection: sqlite3.Connection, table: Table) -> None:
    name, item_type = table.kind, _declared_type(table.labels.type)
    connection.execute(
        f"CREATE TABLE {name}_items (item {item_type}, side TEXT, row INTEGER, "
        "PRIMARY KEY (item, side, row)) WITHOUT ROWID"
    )
    sides = [side for side, sets in table.columns(allocate(0, 0)).items() if isinstance(sets, Sets)]
    items = " UNION ALL ".join(
        f"SELECT each.value, '{side}', {name}.rowid FROM {name}, json_each({name}.{side}) AS each"
        for side in sides
    )
    connection.execute(f"INSERT INTO {name}_items SELECT * FROM ({items}) ORDER BY 1, 2, 3")


def _cells(table: Table, columns: Columns) -> list[pa.Array]:
    return [
        assemble(json_arrays(column, labels)) if isinstance(column, Sets) else column
        for column, labels in table.with_labels(columns).values()
    ]


def _declared_type(arrow_type: pa.DataType) -> str:
    if pa.types.is_integer(arrow_type):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(arrow_type) else "TEXT"
