"""Arrow and Parquet files, with a list for each set and the query in their metadata."""

import functools
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from streamfim.results.table import METADATA_KEY, Columns, Table, as_lists, small_type
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import codes_for
from streamfim.sets.rows import Sets, allocate


def write_arrow(work: Workspace, table: Table, file: BinaryIO) -> None:
    """Arrow's file format, uncompressed."""
    schema = table.schema.with_metadata({METADATA_KEY: table.metadata})
    with pa.ipc.new_file(file, schema) as writer:
        for batch in table.encoded(work, table.to_batch):
            writer.write_batch(batch)


def write_parquet(work: Workspace, table: Table, file: BinaryIO) -> None:
    """A row group for each batch."""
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
