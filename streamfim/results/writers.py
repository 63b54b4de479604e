"""Streaming a result to a file or to standard output."""

import functools
import sys
from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from streamfim.query.output import Output
from streamfim.results.display import as_text
from streamfim.results.table import Columns, Table
from streamfim.runtime.atomic import replacing
from streamfim.runtime.workspace import Workspace


def write(work: Workspace, table: Table, output: Output) -> None:
    """Write all the rows. A file appears only once it is whole."""
    writer = _WRITERS[output.format or ("table" if sys.stdout.isatty() else "csv")]
    with work.step("write"):
        if output.output is None:
            writer(work, table, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with replacing(output.output) as draft, draft.open("wb") as file:
                writer(work, table, file)


def _write_table(work: Workspace, table: Table, file: BinaryIO) -> None:
    file.write(f"{as_text(table)}\n".encode())


def _write_parquet(work: Workspace, table: Table, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, table.schema) as writer:
        for batch in table.encoded(work, table.to_batch):
            writer.write_batch(batch)


def _write_csv(work: Workspace, table: Table, file: BinaryIO) -> None:
    file.write(f"{','.join(table.schema.names)}\n".encode())
    for text in table.encoded(work, functools.partial(_csv_lines, table)):
        file.write(text)


def _csv_lines(table: Table, columns: Columns) -> pa.Buffer:
    import pyarrow.csv

    batch = table.to_batch(columns)
    cells = [_json_arrays(c) if pa.types.is_list(c.type) else c for c in batch.columns]
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pa.record_batch(cells, names=batch.schema.names), text, options)
    return text.getvalue()


def _json_arrays(lists: pa.ListArray) -> pa.Array:
    quote = "" if pa.types.is_integer(lists.type.value_type) else '"'
    labels = lists.values.cast(pa.string())
    labels = pc.replace_substring(pc.replace_substring(labels, "\\", "\\\\"), '"', '\\"')
    if pc.any(pc.match_substring_regex(labels, "[\\x00-\\x1f]")).as_py():
        for control in range(32):
            labels = pc.replace_substring(labels, chr(control), f"\\u{control:04x}")
    joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, labels), f"{quote},{quote}")
    return pc.binary_join_element_wise(f"[{quote}", joined, f"{quote}]", "")


def _write_html(work: Workspace, table: Table, file: BinaryIO) -> None:
    from streamfim.results.report import write_report

    write_report(work, table, file)


_WRITERS: dict[str, Callable[[Workspace, Table, BinaryIO], None]] = {
    "csv": _write_csv,
    "html": _write_html,
    "parquet": _write_parquet,
    "table": _write_table,
}
