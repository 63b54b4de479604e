"""Streaming a result to a file or to standard output."""

import functools
import sys
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from streamfim.query.output import Output
from streamfim.results.display import as_text
from streamfim.results.ordering import ordered
from streamfim.results.table import METADATA_KEY, Columns, Table, as_lists, small_type
from streamfim.results.writing.text import write_csv, write_fimi, write_json_lines
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.atomic import replacing
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import codes_for
from streamfim.sets.rows import Sets, allocate

_MOST_SHOWN_ROWS = 10_000


def write(work: Workspace, table: Table, output: Output) -> None:
    """Write the rows. A file appears only once it is whole."""
    format = output.format or ("table" if sys.stdout.isatty() else "csv")
    with work.step("write"):
        table = ordered(work, table, output.sort, output.limit)
        if format == "table":
            writer = functools.partial(_write_table, rows=output.limit)
        elif format != "db":
            writer = functools.partial(_WRITERS[format])
        if output.output is None:
            sys.stdout.flush()
            writer(work, table, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        elif format == "db":
            from streamfim.results.writing.database import write_database

            write_database(work, table, output.output)
        else:
            with replacing(output.output) as draft, draft.open("wb") as file:
                writer(work, table, file)


def _write_table(work: Workspace, table: Table, file: BinaryIO, rows: int | None) -> None:
    text = as_text(table, min(rows, _MOST_SHOWN_ROWS)) if rows else as_text(table)
    file.write(f"{text}\n".encode())


def _write_arrow(work: Workspace, table: Table, file: BinaryIO) -> None:
    schema = table.schema.with_metadata({METADATA_KEY: table.metadata})
    with pa.ipc.new_file(file, schema) as writer:
        for batch in table.encoded(work, table.to_batch):
            writer.write_batch(batch)


def _write_parquet(work: Workspace, table: Table, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    encode = functools.partial(_with_dictionaries, table)
    schema = encode(table.columns(allocate(0, 0))).schema
    numbers = [field.name for field in schema if pa.types.is_primitive(field.type)]
    # Without the Arrow schema, readers see plain lists of labels.
    with pq.ParquetWriter(file, schema, store_schema=False, write_statistics=numbers) as writer:
        writer.add_key_value_metadata({METADATA_KEY: table.metadata})
        for batch in table.encoded(work, encode):
            writer.write_batch(batch)


def _with_dictionaries(table: Table, columns: Columns) -> pa.RecordBatch:
    """Keep the items coded, which spares Parquet's one thread from hashing every label."""
    arrays = {}
    for name, (column, labels) in table.with_labels(columns).items():
        if isinstance(column, Sets):
            used = np.zeros(len(labels), bool)
            used[column.items] = True
            items = np.flatnonzero(used)
            indices = to_arrow(codes_for(items, len(labels))[column.items].view(np.int32))
            values = small_type(labels.take(to_arrow(items)))
            distinct = labels is table.labels and not pa.types.is_integer(labels.type)
            values = (
                pa.DictionaryArray.from_arrays(indices, values, safe=False)
                if distinct
                else values.take(indices)
            )
            column = as_lists(column, values)
        arrays[name] = column
    return pa.record_batch(arrays)


def _write_html(work: Workspace, table: Table, file: BinaryIO) -> None:
    from streamfim.results.pages.report import write_report

    write_report(work, table, file)


_WRITERS: dict[str, Callable[[Workspace, Table, BinaryIO], None]] = {
    "arrow": _write_arrow,
    "csv": write_csv,
    "html": _write_html,
    "jsonl": write_json_lines,
    "parquet": _write_parquet,
    "txt": write_fimi,
}
