"""Arrow's own files and streams, also known as Feather."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from streamfim.readers.paths import reading_file
from streamfim.readers.tables.batches import rows_per_batch
from streamfim.readers.tables.streams import stream_table
from streamfim.readers.tables.table import Table
from streamfim.runtime.arrays import to_numpy
from streamfim.runtime.workspace import Workspace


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
            step = rows_per_batch(
                work, len(batch), batch.get_total_buffer_size(), batch.num_columns
            )
            for start in range(0, len(batch), step):
                for column in (rows := batch.slice(start, step)).columns:
                    _validate(column)
                yield rows
                # Pages that were touched would count as memory in use.
                mapped.madvise(mmap.MADV_DONTNEED)

    return stream_table(work, str(path), "Arrow", reader.schema, slices())


def _validate(column: pa.Array) -> None:
    """Refuse damage. Arrow's own check of a slice of lists would go through all the batch's."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        offsets = to_numpy(column.offsets)
        if (np.diff(offsets.astype(np.int64), prepend=0, append=len(column.values)) < 0).any():
            raise pa.ArrowInvalid("the offsets of a list are out of order")
        _validate(column.values[offsets[0] : offsets[-1]])
    else:
        column.validate(full=True)
