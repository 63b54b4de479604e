"""Reading a result file back as bounded record batches, with each set of items as a list."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamfim.results.table import METADATA_KEY, names_column
from streamfim.results.writing.database import CATALOG

_SET_COLUMNS = ("items", "antecedent", "consequent")
_LIST_COLUMNS = (*_SET_COLUMNS, *map(names_column, _SET_COLUMNS))
_COUNT_COLUMNS = ("count", "antecedent_count", "consequent_count")
RULE_COLUMNS = ("antecedent", "consequent", *_COUNT_COLUMNS)
_ROWS_AT_ONCE = 16_384
_BLOCK_BYTES = 1 << 20

# A reader yields the file's metadata, then its column names, and then its record batches.
Reader = Callable[[Path, str | None], Iterator[Any]]


def _read_parquet(path: Path, name: str | None) -> Iterator[Any]:
    import pyarrow.parquet as pq

    # Pre-buffering would keep the whole file in memory.
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        yield _about(file.metadata.metadata)
        yield file.schema_arrow.names
        yield from file.iter_batches(_ROWS_AT_ONCE, use_threads=False)


def _read_arrow(path: Path, name: str | None) -> Iterator[Any]:
    with pa.OSFile(str(path)) as source, pa.ipc.open_file(source) as file:
        yield _about(file.schema.metadata)
        yield file.schema.names
        yield from map(file.get_batch, range(file.num_record_batches))


def _read_csv(path: Path, name: str | None) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig") as file:
        header = file.readline(_BLOCK_BYTES)
    # A spreadsheet may have saved it with another separator.
    parsing = pyarrow.csv.ParseOptions(delimiter=max(",;\t", key=header.count))
    types = dict.fromkeys(_LIST_COLUMNS, pa.string()) | dict.fromkeys(_COUNT_COLUMNS, pa.int64())
    names = [each.strip().strip('"') for each in header.split(parsing.delimiter)]
    yield {}
    yield names
    types["support"] = pa.float64()
    converting = pyarrow.csv.ConvertOptions(
        column_types=types, include_columns=[each for each in names if each in types]
    )
    reading = pyarrow.csv.ReadOptions(block_size=_block_bytes(path), use_threads=False)
    with pyarrow.csv.open_csv(path, reading, parsing, converting) as batches:
        yield from map(_parse_lists, batches)


def _read_json_lines(path: Path, name: str | None) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig") as file:
        first = dict(json.loads(file.readline() or "{}"))
        yield {}
        # With no rows, the file may as well be of the kind that was asked for.
        yield list(first) or (RULE_COLUMNS if name == "rules" else ["items"])
        file.seek(0)
        while lines := file.readlines(_BLOCK_BYTES):
            yield pa.RecordBatch.from_pylist(_parse_json(filter(str.strip, lines)))


def _read_database(path: Path, name: str | None) -> Iterator[Any]:
    with contextlib.closing(sqlite3.connect(path.resolve())) as connection:
        written = connection.execute(f"SELECT name, about FROM {CATALOG} ORDER BY rowid").fetchall()
        tables = {table: about for table, about in written if table in ("itemsets", "rules")}
        name = name if name in tables else [*tables][-1]
        cursor = connection.execute(f"SELECT * FROM {name} ORDER BY rowid")
        yield json.loads(tables[name])
        yield (names := [column[0] for column in cursor.description])
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            yield _parse_lists(
                pa.record_batch(
                    dict(zip(names, map(pa.array, zip(*rows, strict=True)), strict=True))
                )
            )


def _read_fimi(path: Path, name: str | None) -> Iterator[Any]:
    yield {}
    yield ["items", "count"]
    with path.open(encoding="utf-8-sig") as file:
        while lines := file.readlines(_BLOCK_BYTES):
            texts = pc.utf8_trim_whitespace(pa.array(lines))
            texts = texts.filter(pc.not_equal(texts, ""))
            if pc.any(pc.match_substring(texts, " -> ")).as_py():
                raise ValueError("rules in FIMI text lack the counts of their sides")
            items, counts = pc.extract_regex(texts, r"^(?P<i>.*?)(?:\s+\((?P<c>\d+)\))?$").flatten()
            counts = pc.utf8_lpad(counts, 1, "0").cast(pa.int64())
            yield pa.record_batch({"items": pc.utf8_split_whitespace(items), "count": counts})


def _about(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    return json.loads((metadata or {}).get(METADATA_KEY.encode(), b"{}"))


def _block_bytes(path: Path) -> int:
    """A block that holds the file's longest line, and no more: Arrow reads some 34 ahead."""
    longest = open_line = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES // 4):
            start, stop = block.find(b"\n"), block.rfind(b"\n")
            longest = max(longest, open_line + (len(block) if start < 0 else start))
            open_line = open_line + len(block) if start < 0 else len(block) - stop
    return max(_BLOCK_BYTES // 2, longest + 2)


def _parse_json(documents: Iterable[str]) -> list:
    # Arrow's parser refuses a document over 1 MB, and one itemset can be longer.
    return json.loads(f"[{','.join(documents)}]")


def _parse_lists(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Turn the columns of JSON arrays into lists."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    for name in columns.keys() & _LIST_COLUMNS:
        columns[name] = pa.array(_parse_json(columns[name].to_pylist()))
    return pa.record_batch(columns)


READERS: dict[str | None, Reader] = {
    "arrow": _read_arrow,
    "csv": _read_csv,
    "db": _read_database,
    "jsonl": _read_json_lines,
    "parquet": _read_parquet,
    "txt": _read_fimi,
}
