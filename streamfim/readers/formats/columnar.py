"""Parquet and Arrow files."""

import mmap
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from streamfim.readers.paths import reading_file
from streamfim.readers.source import block_bytes
from streamfim.readers.tables.batch_streams import stream_table
from streamfim.readers.tables.batches import arrow_table, counted_rows, rows_per_block, sample_rows
from streamfim.readers.tables.table import Rows, Table
from streamfim.runtime.workspace import Workspace

_PARQUET_BUFFER_BYTES = 1 << 16
_FIRST_ROWS = 256


@dataclass(frozen=True)
class RowGroups:
    """Some row groups of a Parquet file. Reading holds a batch, and a page of each column."""

    path: Path
    groups: range
    numbers: Sequence[int]
    rows_before: int
    size: int

    def rows(self, work: Workspace) -> Iterator[Rows]:
        """Read them."""
        with reading_file(self.path), _parquet_file(self.path) as file:
            names, done = [file.schema_arrow.names[n] for n in self.numbers], self.rows_before
            # Encoding hides how large rows are, so a few are read to see.
            for first in _batches(file, _FIRST_ROWS, self.groups, names):
                step = rows_per_block(work, len(first), first.nbytes, len(names))
                break
            else:
                return
            total = sum(file.metadata.row_group(group).num_rows for group in self.groups)
            for batch in _batches(file, step, self.groups, names):
                yield counted_rows(batch, self.numbers, str(self.path), done)
                done += len(batch)
                work.advance(self.size * len(batch) / total)


def parquet_table(work: Workspace, path: Path) -> Table:
    """Each task reads some row groups for itself."""
    with reading_file(path), _parquet_file(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
    rows = np.array([metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)], int)

    def first_batch() -> pa.RecordBatch | None:
        with reading_file(path), _parquet_file(path) as file:
            return next(_batches(file, sample_rows(len(schema)), range(len(rows)), None), None)

    def parts(numbers: Sequence[int]) -> Iterator[RowGroups]:
        sizes = rows * path.stat().st_size / max(1, rows.sum())
        for groups in work.divide(sizes, 32 * block_bytes(work), 1):
            before, size = int(rows[: groups.start].sum()), int(sizes[groups].sum())
            yield RowGroups(path, groups, numbers, before, size)

    return arrow_table(str(path), "Parquet", schema, first_batch, parts)


def arrow_file_table(work: Workspace, path: Path) -> Table:
    """The file is mapped, so that a batch of any size is read a slice at a time."""
    with reading_file(path, ValueError), path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if mapped[:6] == b"ARROW1":
            reader = pa.ipc.open_file(pa.py_buffer(mapped))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(pa.py_buffer(mapped))

    def slices() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            batch.validate()
            step = rows_per_block(
                work, len(batch), batch.get_total_buffer_size(), batch.num_columns
            )
            for start in range(0, len(batch), step):
                (rows := batch.slice(start, step)).validate(full=_is_flat(batch.schema))
                yield rows
                # Pages that were touched would count as memory in use.
                mapped.madvise(mmap.MADV_DONTNEED)

    return stream_table(work, str(path), "Arrow", reader.schema, slices())


def _is_flat(schema: pa.Schema) -> bool:
    """Validating a slice of lists or of codes would go through all that they point into."""
    return not any(pa.types.is_nested(t) or pa.types.is_dictionary(t) for t in schema.types)


def _parquet_file(path: Path) -> Any:
    import pyarrow.parquet as pq

    # Pre-buffering would keep the whole file in memory.
    file = pa.OSFile(os.fsencode(path))
    return pq.ParquetFile(
        file, pre_buffer=False, buffer_size=_PARQUET_BUFFER_BYTES, page_checksum_verification=True
    )


def _batches(
    file: Any, rows: int, groups: range, names: list[str] | None
) -> Iterator[pa.RecordBatch]:
    return file.iter_batches(rows, list(groups), names, use_threads=False)
