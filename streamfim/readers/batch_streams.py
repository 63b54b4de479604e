"""Tables that come as one stream of record batches."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from streamfim.readers.paths import reading_file
from streamfim.readers.tables import Part, Table, arrow_table, stored_batches
from streamfim.runtime.workspace import Workspace


def stream_table(
    work: Workspace, name: str, form: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Table:
    """A table that can be read once."""

    def filled() -> Iterator[pa.RecordBatch]:
        with reading_file(name):
            yield from filter(len, batches)

    rest = filled()
    first = list(itertools.islice(rest, 1))

    def parts(numbers: Sequence[int]) -> Iterator[Part]:
        every = itertools.chain(first, rest)
        return stored_batches(work, name, (each.select(list(numbers)) for each in every), numbers)

    return arrow_table(name, form, schema, lambda: first[0] if first else None, parts)
