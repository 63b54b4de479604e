"""Tables whose rows are Arrow's record batches."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import BadCellError, as_bytes, strings
from streamfim.readers.source import block_bytes
from streamfim.readers.tables.table import (
    INDEX_NAMES,
    SAMPLE_CELLS,
    SAMPLE_ROWS,
    Cells,
    Part,
    Rows,
    Table,
    is_list,
)
from streamfim.runtime.arrays import starts_of, to_arrow, to_numpy
from streamfim.runtime.workspace import Workspace

# Taking a column from a batch costs about as much as working through so many of its cells.
_WORTHWHILE_ROWS = 1 << 14
_BOOLEAN = pa.bool_()
_STAND_INS = {pa.string_view().id: pa.large_string(), pa.float16().id: pa.float32()}


@dataclass(frozen=True)
class BatchRows:
    """The rows of a record batch, or a `window` of them. Its columns have these `numbers`."""

    batch: pa.RecordBatch
    numbers: Sequence[int]
    name: str
    place_of: Callable[[int], str]
    window: slice = field(default_factory=lambda: slice(0, None))
    # The windows of a batch share these, so that each column is taken from it once.
    _stacks: dict[pa.DataType, tuple[np.ndarray, pa.Array]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(range(self.batch.num_rows)[self.window])

    def in_blocks(self, work: Workspace) -> Iterator[Rows]:
        """Cut a wide batch into windows. One that is only a little too large stays whole."""
        step = _rows_per_block(work, plain_bytes(self.batch) / max(1, len(self)), len(self.numbers))
        step = 2 * step if len(self) < 1.5 * step else step
        return (replace(self, window=slice(at, at + step)) for at in range(0, len(self), step))

    def column(self, number: int) -> pa.Array:
        return plain(self.batch.column(self.numbers.index(number))[self.window])

    def cells(self, skipped: Collection[int], blanks: Collection[bytes] = ()) -> Iterator[Cells]:
        if not self._stacks:
            self._stack_columns(skipped)
        for numbers, stack in self._stacks.values():
            if len(self) < self.batch.num_rows:
                starts = to_arrow(np.arange(self.window.start, len(stack), self.batch.num_rows))
                sizes = to_arrow(np.full(len(numbers), len(self)))
                stack = pa.LargeListViewArray.from_arrays(starts, sizes, stack).flatten()
            yield Cells(stack, functools.partial(self._locate, numbers))

    def _stack_columns(self, skipped: Collection[int]) -> None:
        """Put the columns of a type end to end, so that they cost no more than a long one."""
        by_type = defaultdict(list)
        for number, column in zip(self.numbers, self.batch.columns, strict=True):
            if number not in skipped:
                by_type[(column := plain(column)).type].append((number, column))
        for kind, stack in by_type.items():
            numbers, columns = zip(*stack, strict=True)
            self._stacks[kind] = np.array(numbers), pa.concat_arrays(columns)

    def _locate(self, numbers: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = np.divmod(positions, len(self))
        return rows, numbers[columns]

    def place(self, row: int) -> str:
        return self.place_of(self.window.start + row)

    def explain(self, error: BadCellError) -> InputError:
        return InputError(f"{self.name} has the cell {error.args[0][:40]!r}: {error.args[1]}")


def counted_rows(
    batch: pa.RecordBatch, numbers: Sequence[int], name: str, before: int
) -> BatchRows:
    """Rows that are known by their number."""
    return BatchRows(batch, numbers, name, lambda row: f"{name}, row {before + row + 1}")


def plain_bytes(batch: pa.RecordBatch) -> int:
    """About its size once `plain`. Every slice of a column has the whole of any dictionary."""
    return sum(
        len(column) * column.dictionary.nbytes // max(1, len(column.dictionary))
        if isinstance(column, pa.DictionaryArray)
        else column.nbytes
        for column in batch.columns
    )


def rows_per_batch(work: Workspace, rows: int, size: int, columns: int) -> int:
    """How many rows to take at once, if so many take `size` bytes: a block, or if wide, several."""
    row_bytes = max(size / max(1, rows), 1)
    wide = min(_WORTHWHILE_ROWS, int(block_bytes(work) / row_bytes))
    return max(wide, _rows_per_block(work, row_bytes, columns))


def _rows_per_block(work: Workspace, row_bytes: float, columns: int) -> int:
    """No cell counts for under two bytes, as each may become an item."""
    return max(1, int(block_bytes(work) / max(row_bytes, 2 * columns, 8)))


def plain(column: pa.Array) -> pa.Array:
    """A column in a type that Arrow can compute with, and whose slices drag no other data along.

    A null in place of a list becomes an empty list.
    """
    if (kind := column.type) == _BOOLEAN:  # Wide tables are of these.
        return column
    if kind.id in _STAND_INS:
        return column.cast(_STAND_INS[kind.id])
    if pa.types.is_interval(kind):
        return strings("" if cell is None else str(cell) for cell in column.to_pylist())
    if pa.types.is_dictionary(kind):
        return plain(column.dictionary).take(column.indices)
    if is_list(kind):
        offsets = starts_of(to_numpy(column.value_lengths().fill_null(0)))
        return pa.LargeListArray.from_arrays(to_arrow(offsets), plain(column.flatten()))
    return plain(column.storage) if isinstance(column, pa.ExtensionArray) else column


def sample_rows(columns: int) -> int:
    """How many rows of a table are enough to tell what it is."""
    return max(8, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, columns)))


def sample_of(batch: pa.RecordBatch | None) -> list[list[str]]:
    """The first rows of a batch as text. A list or a record reads as `[]`."""
    if batch is None:
        return []
    batch = batch.slice(0, sample_rows(batch.num_columns))
    return list(map(list, zip(*map(_sample_of_column, batch.columns), strict=True)))


def _sample_of_column(column: pa.Array) -> list[str]:
    if pa.types.is_nested(column.type):
        return ["[]"] * len(column)
    if pa.types.is_boolean(column.type):
        return list(map({True: "true", False: "false", None: ""}.__getitem__, column.to_pylist()))
    return [cell.decode(errors="replace").strip() for cell in as_bytes(plain(column)).to_pylist()]


def arrow_table(
    name: str,
    form: str,
    schema: pa.Schema,
    first_batch: Callable[[], pa.RecordBatch | None],
    parts: Callable[[Sequence[int]], Iterable[Part]],
) -> Table:
    """A table whose columns have Arrow types."""
    indexes = [*(schema.pandas_metadata or {}).get("index_columns", []), *INDEX_NAMES]
    return Table(
        name,
        form,
        schema.names,
        functools.cache(lambda: sample_of(first_batch())),
        lambda numbers: parts(range(len(schema)) if numbers is None else numbers),
        lists=[number for number, kind in enumerate(schema.types) if is_list(kind)],
        indexes=[number for number, column in enumerate(schema.names) if column in indexes],
    )
