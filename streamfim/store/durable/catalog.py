"""The SQLite catalog: read whole, changed in memory, and committed in one transaction."""

import contextlib
import functools
import json
import operator
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterator, MutableMapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from streamfim.errors import OutputError, StoreError
from streamfim.store.durable.entries import (
    NULL,
    Baseline,
    Batch,
    Content,
    Seen,
    SegmentEntry,
    Settings,
)

FORMAT_VERSION = 1

# Each table has a column for each field of its entry, and the first is the key.
_TABLES: dict[str, type] = {
    "settings": Settings,
    "batches": Batch,
    "contents": Content,
    "paths": Seen,
    "baselines": Baseline,
}
_Rows = dict[str, dict[Any, tuple]]
_FILE_NAME = re.compile(r'"name":"([0-9a-f]{32}\.arrow)"')
_OUT_OF_REACH = tuple(f"SQLITE_{code}" for code in ("BUSY", "CANTOPEN", "IOERR", "READONLY"))
_Entry = TypeVar("_Entry", bound=msgspec.Struct)


class _Table(MutableMapping[Any, _Entry]):
    """Entries by key. A row is decoded only if it is asked for, as most calls need few."""

    def __init__(self, kind: type[_Entry], rows: dict[Any, tuple]) -> None:
        self.rows = dict(rows)
        self._kind, self._decoders = kind, _decoders_of(kind)
        self._decoded: dict[Any, _Entry] = {}

    def __getitem__(self, key: Any) -> _Entry:
        if key not in self._decoded:
            cells = map(operator.call, self._decoders, self.rows[key])
            self._decoded[key] = self._kind(*cells)
        return self._decoded[key]

    def __setitem__(self, key: Any, entry: _Entry) -> None:
        self.rows[key] = tuple(map(_cell_of, astuple(entry)))
        self._decoded[key] = entry

    def __delitem__(self, key: Any) -> None:
        del self.rows[key]
        self._decoded.pop(key, None)

    def __iter__(self) -> Iterator:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


class Catalog:
    """The entries of a store, by key. One that was never committed has none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = _read(path)
        self._tables: dict[str, _Table] = {
            name: _Table(kind, self._saved[name]) for name, kind in _TABLES.items()
        }
        self._tables["settings"].setdefault(1, Settings(1, 0, NULL, []))
        self.batches: _Table[Batch] = self._tables["batches"]
        self.contents: _Table[Content] = self._tables["contents"]
        self.paths: _Table[Seen] = self._tables["paths"]
        self.baselines: _Table[Baseline] = self._tables["baselines"]

    @property
    def exists(self) -> bool:
        """Was it ever committed?"""
        return bool(self._saved["settings"])

    @property
    def settings(self) -> Settings:
        """The one row about the store itself."""
        return self._tables["settings"][1]

    @property
    def live(self) -> list[Batch]:
        """The batches that were not dropped, the oldest first."""
        live = [batch for batch in self.batches.values() if batch.live]
        return sorted(live, key=lambda batch: (batch.date, batch.position))

    @property
    def segments(self) -> list[SegmentEntry]:
        """The segments that together hold each basket once."""
        return [segment for batch in self.live for segment in batch.segments] + self.settings.joined

    @property
    def nbytes(self) -> int:
        """About what a run holds of it: copies of its text, and the batches as objects."""
        return sum(
            len(text) * (8 if name == "batches" else 3)
            for name in _TABLES
            for text in self._texts(name)
        )

    def file_names(self, baselines: bool = True) -> set[str]:
        """The files that the entries refer to. Searching the JSON is quicker than decoding it."""
        tables = ["settings", "batches", *["baselines"] * baselines]
        texts = (text for name in tables for text in self._texts(name))
        return {name for text in texts for name in _FILE_NAME.findall(text)}

    def update(self, **settings: Any) -> None:
        """Change some of the settings."""
        self._tables["settings"][1] = replace(self.settings, **settings)

    def commit(self) -> None:
        """Write the entries that changed, all or none."""
        rows = {name: dict(table.rows) for name, table in self._tables.items()}
        if rows != self._saved:
            _write(self.path, rows, self._saved)
            self._saved = rows

    def _texts(self, table: str) -> Iterator[str]:
        rows = self._tables[table].rows.values()
        return (cell for row in rows for cell in row if isinstance(cell, str))


@functools.cache
def _decoders_of(kind: type) -> list[Callable[[Any], Any]]:
    columns = kind.__annotations__.values()
    return [each if each in (int, str) else msgspec.json.Decoder(each).decode for each in columns]


def _cell_of(value: Any) -> int | str:
    return value if isinstance(value, int | str) else msgspec.json.encode(value).decode()


def _checksum(rows: _Rows) -> int:
    """SQLite would not notice a flipped bit in a value."""
    # The text is that of one JSON array of tables, but only a row of it is held at a time.
    encode, checksum = json.JSONEncoder(separators=(",", ":")).encode, 0
    for number, name in enumerate(_TABLES):
        checksum = zlib.crc32(b"],[" if number else b"[[", checksum)
        for place, row in enumerate(sorted(rows[name].values())):
            checksum = zlib.crc32(encode(row).encode(), zlib.crc32(b"," * (place > 0), checksum))
    return zlib.crc32(b"]]", checksum)


@contextlib.contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    # Not read-only, as that could not roll back what a killed writer left.
    with contextlib.closing(sqlite3.connect(path.absolute(), timeout=60)) as connection:
        yield connection


def _read(path: Path) -> _Rows:
    rows: _Rows = {name: {} for name in _TABLES}
    if not path.exists():
        return rows
    try:
        with _connected(path) as connection:
            [(version,)] = connection.execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise StoreError(
                    f"{path.parent} is a store of format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade streamfim."
                )
            if not connection.execute("SELECT name FROM sqlite_master").fetchall():
                return rows
            for name, kind in _TABLES.items():
                select = f"SELECT {', '.join(kind.__annotations__)} FROM {name}"
                rows[name] = {row[0]: row for row in connection.execute(select)}
            if connection.execute("SELECT crc32 FROM checksum").fetchall() != [(_checksum(rows),)]:
                raise ValueError("its checksum does not match")
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise unreadable(path, error) from error
    return rows


def check_integrity(path: Path) -> None:
    """Have SQLite check what reading the rows does not touch, such as the indexes."""
    try:
        with _connected(path) as connection:
            [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
    except (sqlite3.Error, ValueError) as error:
        verdict = error
    if verdict != "ok":
        raise unreadable(path, verdict)


def unreadable(path: Path, cause: Any) -> StoreError:
    """The error for a catalog that is damaged, or only out of reach."""
    advice = "Restore the store from a backup, or add its files to a new one"
    if getattr(cause, "sqlite_errorname", "").startswith(_OUT_OF_REACH):
        advice = "Check its access and its disk, and that no other program has it open"
    return StoreError(f"Cannot read the catalog {path}: {cause}. {advice}.")


def _write(path: Path, rows: _Rows, saved: _Rows) -> None:
    import sqlite_utils

    try:
        with _connected(path) as connection:
            database = sqlite_utils.Database(connection, execute_plugins=False)
            # The commit is the removal of the journal, which only this level flushes.
            database.execute("PRAGMA synchronous = EXTRA")
            with database.atomic():
                if not saved["settings"]:
                    _create_tables(database)
                for name, kind in _TABLES.items():
                    table, old = database.table(name), saved[name]
                    for key in old.keys() - rows[name].keys():
                        table.delete(key)
                    changed = (row for key, row in rows[name].items() if row != old.get(key))
                    records = [dict(zip(kind.__annotations__, row, strict=True)) for row in changed]
                    table.insert_all(records, replace=True)
                database.table("checksum").insert({"id": 1, "crc32": _checksum(rows)}, replace=True)
    except sqlite3.Error as error:
        raise OutputError(
            f"Cannot write {path}: {error}. The store is as it was. Make room or check its "
            "access, and run this again."
        ) from error


def _create_tables(database: Any) -> None:
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.create_table("checksum", {"id": int, "crc32": int}, pk="id")
    for name, kind in _TABLES.items():
        fields = kind.__annotations__.items()
        columns = {field: int if each is int else str for field, each in fields}
        database.create_table(name, columns, pk=next(iter(columns)))
