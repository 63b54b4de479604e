"""The SQLite catalog: read whole, changed in memory, and committed in one transaction."""

import contextlib
import dataclasses
import json
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamfim.errors import OutputError, StoreError
from streamfim.store.durable.entries import (
    Baseline,
    Batch,
    Content,
    Seen,
    SegmentEntry,
    Settings,
    fields_of,
    files_in,
    from_json,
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


class Catalog:
    """The entries of a store, by key. One that was never committed has none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = _read(path)
        self._loaded = loaded = {
            name: {key: _entry_of(kind, row) for key, row in self._saved[name].items()}
            for name, kind in _TABLES.items()
        }
        self.exists = bool(loaded["settings"])
        self.settings: Settings = loaded["settings"].get(1, Settings(1, 0, None, []))
        self.batches: dict[str, Batch] = dict(loaded["batches"])
        self.contents: dict[str, Content] = dict(loaded["contents"])
        self.paths: dict[str, Seen] = dict(loaded["paths"])
        self.baselines: dict[str, Baseline] = dict(loaded["baselines"])

    @property
    def live(self) -> list[Batch]:
        """The batches that were not dropped, the oldest first."""
        live = [batch for batch in self.batches.values() if batch.live]
        return sorted(live, key=lambda batch: (batch.date, batch.position))

    @property
    def segments(self) -> list[SegmentEntry]:
        """The segments that together hold each basket once."""
        return [segment for batch in self.live for segment in batch.segments] + self.settings.joined

    def file_names(self) -> set[str]:
        """The files that any entry refers to."""
        entries = [self.settings, *self.live, *self.baselines.values()]
        return {file.name for file in files_in(entries)}

    def update(self, **settings: Any) -> None:
        """Change some of the settings."""
        self.settings = dataclasses.replace(self.settings, **settings)

    def commit(self) -> None:
        """Write the entries that changed, all or none."""
        tables = {name: getattr(self, name) for name in _TABLES} | {"settings": {1: self.settings}}
        rows: _Rows = {name: {} for name in tables}
        for name, entries in tables.items():
            for key, entry in entries.items():
                unchanged = entry is self._loaded[name].get(key)
                rows[name][key] = self._saved[name][key] if unchanged else _row_of(entry)
        if rows != self._saved:
            _write(self.path, rows, self._saved)
            self._saved, self.exists = rows, True
            self._loaded = {name: dict(entries) for name, entries in tables.items()}


def _entry_of(kind: Any, row: tuple) -> Any:
    cells = zip(fields_of(kind).values(), row, strict=True)
    return kind(*(cell if t in (int, str) else from_json(t, json.loads(cell)) for t, cell in cells))


def _row_of(entry: Any) -> tuple:
    return tuple(
        getattr(entry, name)
        if kind in (int, str)
        else json.dumps(getattr(entry, name), default=vars, separators=(",", ":"))
        for name, kind in fields_of(type(entry)).items()
    )


def _checksum(rows: _Rows) -> int:
    """SQLite would not notice a flipped bit in a value."""
    tables = [sorted(rows[name].values()) for name in _TABLES]
    return zlib.crc32(json.dumps(tables, separators=(",", ":")).encode())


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
                select = f"SELECT {', '.join(fields_of(kind))} FROM {name}"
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
    """The error for a catalog that cannot be trusted."""
    return StoreError(
        f"Cannot read the catalog {path}: {cause}. Restore the store from a backup, or add its "
        "files to a new one."
    )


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
                    records = [dict(zip(fields_of(kind), row, strict=True)) for row in changed]
                    table.insert_all(records, replace=True)
                database.table("checksum").insert({"id": 1, "crc32": _checksum(rows)}, replace=True)
    except sqlite3.Error as error:
        raise OutputError(
            f"Cannot write {path}: {error}. The store is as it was. Make room, and run this again."
        ) from error


def _create_tables(database: Any) -> None:
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.create_table("checksum", {"id": int, "crc32": int}, pk="id")
    for name, kind in _TABLES.items():
        columns = {field: int if each is int else str for field, each in fields_of(kind).items()}
        database.create_table(name, columns, pk=next(iter(columns)))
