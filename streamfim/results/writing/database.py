"""A result as a SQLite table, beside a table that finds its rows by item."""

import contextlib
import functools
import itertools
import sqlite3
from pathlib import Path

import numpy as np
import pyarrow as pa

from streamfim.errors import OutputError
from streamfim.results.table import Columns, Table
from streamfim.results.writing.lines import assemble
from streamfim.results.writing.text import json_arrays, json_escaped, relabelled
from streamfim.runtime.arrays import starts_of, to_arrow
from streamfim.runtime.atomic import replacing
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import BY_ITEMS
from streamfim.sets.rows import Parts, Sets, allocate, from_lengths, lengths_of
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts

# Lists the tables that were written here, the newest last, so that no other is ever replaced.
CATALOG = "streamfim_results"

_VALUES_AT_ONCE = 4096
_LOCK_SECONDS = 60
# A posting is an item, a side and a part's number, then the rows of that part that have the item.
_POSTING_HEAD = 3


def write_database(work: Workspace, table: Table, path: Path) -> None:
    """Replace the table for this kind of result in one transaction, and leave all others alone."""
    with contextlib.nullcontext(path) if path.exists() else replacing(path) as target:
        try:
            # Statements are long, and a cache of the usual size would take 70 MB.
            connection = sqlite3.connect(
                target.resolve(), _LOCK_SECONDS, isolation_level=None, cached_statements=2
            )
            with contextlib.closing(connection), connection:
                connection.execute("BEGIN IMMEDIATE")
                _make_room(connection, table, path)
                _insert_rows(work, connection, table)
                _index_items(work, connection, table)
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
    for arrays in table.encoded(work, functools.partial(_cells, relabelled(table, json_escaped))):
        _insert(connection, f"{table.kind} VALUES {{}}", arrays)


def _cells(table: Table, columns: Columns) -> list[pa.Array]:
    return [
        assemble(json_arrays(column, labels), len(column.counts))
        if isinstance(column, Sets)
        else column
        for column, labels in table.with_labels(columns).values()
    ]


def _index_items(work: Workspace, connection: sqlite3.Connection, table: Table) -> None:
    """Fill the index in the order of its key, which is twice as fast as any other."""
    name, item_type = f"{table.kind}_items", _declared_type(table.labels.type)
    connection.execute(
        f"CREATE TABLE {name} (item {item_type}, side TEXT, row INTEGER, "
        "PRIMARY KEY (item, side, row)) WITHOUT ROWID"
    )
    columns = table.columns(allocate(0, 0))
    sides = sorted(side for side, sets in columns.items() if isinstance(sets, Sets))
    firsts = 1 + starts_of(np.array([part.size("counts") for part in table.parts])) // table.stride
    postings = itertools.chain(*work.stream_here(_postings, enumerate(table.parts), table, sides))
    source = "SELECT column1, column2, column3 + value FROM (VALUES {}), json_each(column4)"
    for part in sort_parts(work, list(postings), BY_ITEMS):
        sets = part.load()
        heads = sets.offsets[:-1] + np.arange(_POSTING_HEAD)[:, None]
        item, side, number = sets.items[heads]
        rows = from_lengths(lengths_of(sets) - _POSTING_HEAD, np.delete(sets.items, heads))
        arrays = [
            table.labels.take(to_arrow(item)),
            pa.array(sides).take(to_arrow(side)),
            to_arrow(firsts[number]),
            assemble(json_arrays(rows, to_arrow(np.arange(rows.items.max() + 1))), len(item)),
        ]
        _insert(connection, f"{name} {source}", arrays)


def _postings(
    work: Workspace, job: tuple[int, Stored[Sets]], table: Table, sides: list[str]
) -> Parts:
    columns, parts = table.columns(job[1].load()), []
    for side, name in enumerate(sides):
        sets = columns[name]
        assert isinstance(sets, Sets)
        pairs = np.repeat(np.arange(len(sets.counts)), lengths_of(sets))
        pairs = np.sort(sets.items.astype(np.int64) << 32 | pairs)
        items, rows = pairs >> 32, pairs.astype(np.uint32)
        starts = np.flatnonzero(np.diff(items, prepend=-1))
        heads = np.column_stack(np.broadcast_arrays(items[starts], side, job[0]))
        words = np.insert(rows, np.repeat(starts, _POSTING_HEAD), heads.ravel())
        parts += store(work, from_lengths(np.diff(starts, append=len(rows)) + _POSTING_HEAD, words))
    return parts


def _insert(connection: sqlite3.Connection, target: str, arrays: list[pa.Array]) -> None:
    """Insert many rows with each statement. Their placeholders go between the target's braces."""
    step, row = _VALUES_AT_ONCE // len(arrays), f"({','.join('?' * len(arrays))})"
    for start in range(0, len(arrays[0]), step):
        columns = [array.slice(start, step).to_pylist() for array in arrays]
        # OR FAIL spares SQLite a journal for each statement.
        statement = f"INSERT OR FAIL INTO {target.format(','.join([row] * len(columns[0])))}"
        connection.execute(statement, [*itertools.chain.from_iterable(zip(*columns, strict=True))])


def _declared_type(arrow_type: pa.DataType) -> str:
    if pa.types.is_integer(arrow_type):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(arrow_type) else "TEXT"
