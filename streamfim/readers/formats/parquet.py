"""Parquet files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from streamfim.readers.paths import reading_file
from streamfim.readers.source import block_bytes
from streamfim.readers.tables.batches import (
    arrow_table,
    counted_rows,
    plain_bytes,
    rows_per_batch,
    sample_rows,
)
from streamfim.readers.tables.table import Rows, Table
from streamfim.runtime.workspace import Workspace

_PARQUET_BUFFER_BYTES = 1 << 16
_FIRST_ROWS = 256
# What Arrow holds for each column that is being read, besides its page.
_COLUMN_READER_BYTES = 20 << 10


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
            every, done = file.schema_arrow.names, self.rows_before
            names = [every[number] for number in self.numbers]
            # Encoding hides how large rows are, so a few are read to see.
            for first in _batches(file, _FIRST_ROWS, self.groups, names):
                step = rows_per_batch(work, len(first), plain_bytes(first), len(names))
                break
            else:
                return
            total = sum(file.metadata.row_group(group).num_rows for group in self.groups)
            for batch in _batches(file, step, self.groups, names):
                yield from counted_rows(batch, self.numbers, str(self.path), done).in_blocks(work)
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
        jobs = work.divide(sizes, 32 * block_bytes(work), 1)
        if (readers := _COLUMN_READER_BYTES * len(numbers)) > work.allowance // 2:
            work.scratch.budget.require(readers, f"Reading {len(numbers):,} columns of Parquet")
            jobs = [range(len(rows))]  # There is room for one task.
        for groups in jobs:
            before, size = int(rows[: groups.start].sum()), int(sizes[groups].sum())
            yield RowGroups(path, groups, numbers, before, size)

    return arrow_table(str(path), "Parquet", schema, first_batch, parts)


def _parquet_file(path: Path) -> Any:
    # Pre-buffering would keep the whole file in memory.
    file = pa.OSFile(os.fsencode(path))
    return pq.ParquetFile(
        file, pre_buffer=False, buffer_size=_PARQUET_BUFFER_BYTES, page_checksum_verification=True
    )


def _batches(
    file: Any, rows: int, groups: range, names: list[str] | None
) -> Iterator[pa.RecordBatch]:
    return file.iter_batches(rows, list(groups), names, use_threads=False)
