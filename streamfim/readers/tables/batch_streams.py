"""Tables that come as one stream of record batches."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.objects import column_of
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.batches import (
    arrow_table,
    rows_per_block,
    sample_rows,
    stored_batches,
)
from streamfim.readers.tables.table import Part, Table
from streamfim.runtime.workspace import Workspace

# A cell takes some 64 bytes as an object, and a block may take 20 times its size.
_BYTES_PER_OBJECT = 16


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


def records_table(
    work: Workspace,
    name: str,
    form: str,
    columns: list[str],
    records: Iterable[Sequence],
    select: Callable[[Sequence[int]], Iterable[Sequence]] | None = None,
) -> Table:
    """A table of Python's tuples. `select` may read it afresh, with only some of its columns."""
    rest = iter(records)
    peeked = list(itertools.islice(rest, sample_rows(len(columns))))
    first = batch_of(name, columns, peeked)

    def batches(numbers: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [columns[number] for number in numbers]
        size = first.select(list(numbers)).nbytes + _BYTES_PER_OBJECT * len(peeked) * len(names)
        step = rows_per_block(work, len(peeked), size, len(names))
        picked = ([row[number] for number in numbers] for row in itertools.chain(peeked, rest))
        rows = iter(select(numbers)) if select else picked
        while some := list(itertools.islice(rows, step)):
            yield batch_of(name, names, some)

    def parts(numbers: Sequence[int]) -> Iterator[Part]:
        return stored_batches(work, name, batches(numbers), numbers)

    return arrow_table(name, form, first.schema, lambda: first, parts)


def batch_of(name: str, columns: list[str], rows: Sequence[Sequence]) -> pa.RecordBatch:
    """Python's rows as a batch."""
    try:
        cells = [column_of([row[number] for row in rows]) for number in range(len(columns))]
    except TypeError as error:
        raise InputError(f"{name}: {error}. Use text or integers.") from None
    return pa.record_batch(cells, names=columns)
