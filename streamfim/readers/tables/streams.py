"""Tables that only the coordinator can read. It stores their rows, a block for each task."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.objects import column_of
from streamfim.readers.paths import reading_file
from streamfim.readers.tables.batches import (
    arrow_table,
    counted_rows,
    plain,
    plain_bytes,
    rows_per_batch,
    sample_rows,
)
from streamfim.readers.tables.table import Rows, Table
from streamfim.runtime.arrays import view_buffer
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace

# A cell takes some 64 bytes as an object, and a block may take 20 times its size.
_BYTES_PER_OBJECT = 16


@dataclass(frozen=True)
class _StoredBatch:
    """Rows from a stream, which only the coordinator could read."""

    name: str
    rows_before: int
    numbers: Sequence[int]
    message: Stored[Values]

    @property
    def size(self) -> int:
        return self.message.loaded_bytes

    def rows(self, work: Workspace) -> Iterator[Rows]:
        (batch,) = pa.ipc.open_stream(pa.py_buffer(self.message.load().values))
        return counted_rows(batch, self.numbers, self.name, self.rows_before).in_blocks(work)


def stored_table(
    work: Workspace,
    name: str,
    form: str,
    first: pa.RecordBatch,
    select: Callable[[list[int]], Iterable[pa.RecordBatch]],
) -> Table:
    """A table that starts like `first`. `select` gives all its rows, with some of the columns."""

    def parts(numbers: Sequence[int]) -> Iterator[_StoredBatch]:
        done = 0
        for batch in select(list(numbers)):
            step = rows_per_batch(work, len(batch), plain_bytes(batch), batch.num_columns)
            for start in range(0, len(batch), step):
                message = work.put(_packed(batch.slice(start, step)))
                yield _StoredBatch(name, done + start, numbers, message)
            done += len(batch)

    return arrow_table(name, form, first.schema, lambda: first, parts)


def stream_table(
    work: Workspace, name: str, form: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Table:
    """A table of record batches that can be read once."""

    def filled() -> Iterator[pa.RecordBatch]:
        with reading_file(name):
            yield from filter(len, batches)

    first = next(rest := filled(), None)
    if first is None:
        first = pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema)
    every = itertools.chain([first], rest)
    return stored_table(work, name, form, first, lambda some: (each.select(some) for each in every))


def records_table(
    work: Workspace,
    name: str,
    form: str,
    columns: list[str],
    records: Iterable[Sequence],
    select: Callable[[list[int]], Iterable[Sequence]] | None = None,
) -> Table:
    """A table of Python's tuples. `select` may read it afresh, with only some of its columns."""
    rest = iter(records)
    peeked = list(itertools.islice(rest, sample_rows(len(columns))))
    first = batch_of(name, dict(enumerate(columns)), peeked)

    def batches(numbers: list[int]) -> Iterator[pa.RecordBatch]:
        names = [columns[number] for number in numbers]
        rows = iter(select(numbers)) if select else itertools.chain(peeked, rest)
        places = dict(enumerate(names) if select else zip(numbers, names, strict=True))
        held = len(names if select else columns)
        size = first.select(numbers).nbytes + _BYTES_PER_OBJECT * len(peeked) * held
        step = rows_per_batch(work, len(peeked), size, held)
        while some := list(itertools.islice(rows, step)):
            yield batch_of(name, places, some)

    return stored_table(work, name, form, first, batches)


def batch_of(name: str, columns: dict[int, str], rows: Sequence[Sequence]) -> pa.RecordBatch:
    """Python's rows as a batch. `columns` names the positions to take."""
    try:
        cells = [column_of(list(map(operator.itemgetter(position), rows))) for position in columns]
        return pa.record_batch(cells, names=list(columns.values()))
    except (TypeError, UnicodeError) as error:
        raise InputError(f"{name}: {error}. Use text or integers.") from None


def _packed(batch: pa.RecordBatch) -> Values:
    batch = pa.record_batch(list(map(plain, batch.columns)), names=batch.schema.names)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
        writer.write_batch(batch)
    return Values(view_buffer(sink.getvalue()))
