"""A result file as a table of the readers, with what it says about its query."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamfim.query.reading import Reading
from streamfim.readers.opening import open_each
from streamfim.readers.paths import format_of
from streamfim.readers.tables.table import Table
from streamfim.readers.text.texts import open_text
from streamfim.results.loading.fimi import fimi_table, is_fimi
from streamfim.results.table import METADATA_KEY
from streamfim.results.writing.database import CATALOG
from streamfim.runtime.workspace import Workspace

KINDS = ("itemsets", "rules")
# Naming columns lets the readers find the separator, and the header under a title.
_TELLING_COLUMNS = ("items", "antecedent", "consequent", "count")


@contextlib.contextmanager
def open_result(
    work: Workspace, path: Path, kind: str | None
) -> Iterator[tuple[Table, dict[str, Any]]]:
    """Open any format. In a SQLite file, take the table of this kind, or else the newest."""
    if format_of(path) in ("text", "JSON Lines"):
        with open_text(path, "utf-8") as text:
            if is_fimi(text):
                yield fimi_table(work, text), {}
                return
            if text.head.startswith(b"["):
                raise ValueError("it holds arrays, and no named columns")
    name, about = _description(path, kind)
    reading = Reading(layout="table", table=name, ignore_column=_TELLING_COLUMNS)
    for table in open_each(work, path, reading):
        assert isinstance(table, Table)
        yield table, json.loads(about)


def _description(path: Path, kind: str | None) -> tuple[str | None, str | bytes]:
    """The name of the table, in a file that has several, and its metadata."""
    metadata, form = None, format_of(path)
    if form == "SQLite":
        with contextlib.closing(sqlite3.connect(path.resolve())) as connection:
            rows = connection.execute(f"SELECT name, about FROM {CATALOG} ORDER BY rowid DESC")
            if not (written := [row for row in rows if row[0] in KINDS]):
                raise ValueError("it has no table of itemsets or rules")
            return max(written, key=lambda row: row[0] == kind)
    if form == "Parquet":
        import pyarrow.parquet as pq

        metadata = pq.read_metadata(pa.OSFile(os.fsencode(path))).metadata
    elif form == "Arrow":
        metadata = pa.ipc.open_file(pa.OSFile(os.fsencode(path))).schema.metadata
    return None, (metadata or {}).get(METADATA_KEY.encode(), "{}")
