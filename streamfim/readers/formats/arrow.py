"""Arrow's own files and streams, also known as Feather."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from streamfim.readers.paths import reading_file
from streamfim.readers.tables.batches import rows_per_batch
from streamfim.readers.tables.streams import stream_table
from streamfim.readers.tables.table import Table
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
                (rows := batch.slice(start, step)).validate(full=_is_flat(batch.schema))
                yield rows
                # Pages that were touched would count as memory in use.
                mapped.madvise(mmap.MADV_DONTNEED)

    return stream_table(work, str(path), "Arrow", reader.schema, slices())


def _is_flat(schema: pa.Schema) -> bool:
    """Validating a slice of lists or of codes would go through all that they point into."""
    return not any(pa.types.is_nested(t) or pa.types.is_dictionary(t) for t in schema.types)
