"""One-hot matrices in memory, of which only the cells above 0 are looked at."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from streamfim.query.reading import Reading
from streamfim.readers.cells.cleaning import Cleaner, strings
from streamfim.readers.cells.coding import grouped_by_row
from streamfim.readers.python.iterables import ListsPiece, items_per_block, put_numbers
from streamfim.readers.source import Opened
from streamfim.runtime.arrays import cut
from streamfim.runtime.workspace import Workspace

# Some rows: the offsets of each one's items, and their columns.
Stretch = tuple[np.ndarray, np.ndarray]

_CELLS_PER_ITEM = 8


def open_matrix(
    work: Workspace, stretches: Iterable[Stretch], reading: Reading, names: list | None = None
) -> Opened:
    """Without `names`, the items are the numbers of the columns."""
    labels = None if names is None else strings(map(str, names))
    numbered = all(isinstance(name, int | np.integer) for name in names or ())
    pieces = (
        ListsPiece(put_numbers(work, *stretch), False, numbered, Cleaner.of(reading), labels)
        for stretch in stretches
    )
    return Opened(pieces, "a one-hot matrix")


def row_ranges(work: Workspace, shape: tuple[int, int]) -> Iterator[slice]:
    """Cut a dense matrix into rows that can be held."""
    step = _CELLS_PER_ITEM * items_per_block(work) // (shape[1] + _CELLS_PER_ITEM) + 1
    return (slice(start, start + step) for start in range(0, shape[0], step))


def dense_stretch(matrix: np.ndarray) -> Stretch:
    """The cells of some rows that are above 0."""
    present = matrix if matrix.dtype == bool else matrix > 0
    if present.flags.f_contiguous:
        columns, rows = np.divmod(np.flatnonzero(present.T), len(present))
    else:
        rows, columns = np.divmod(np.flatnonzero(present), max(1, present.shape[1]))
    return grouped_by_row(rows, columns, len(present))


def scipy_stretches(work: Workspace, matrix: Any) -> Iterator[Stretch]:
    """A matrix in another format than CSR is copied to that first."""
    matrix = matrix.tocsr()
    for rows in cut(np.diff(matrix.indptr) + 1, items_per_block(work)):
        present = matrix[rows.start : rows.stop] > 0
        yield present.indptr, present.indices


def sparse_stretches(work: Workspace, columns: list[Any], row_count: int) -> Iterator[Stretch]:
    """Read pandas' sparse arrays, whose fill value is not above 0."""
    rows_of = [column.sp_index.to_int_index().indices for column in columns]
    filled = sum(map(len, rows_of)) + row_count
    step = _CELLS_PER_ITEM * items_per_block(work) * row_count // (2 * filled + 1) + 1
    for start in range(0, row_count, step):
        found = []
        for column, rows in zip(columns, rows_of, strict=True):
            first, last = rows.searchsorted(
                np.array([start, min(start + step, row_count)], rows.dtype)
            )
            found.append(rows[first:last][column.sp_values[first:last] > 0])
        numbers = np.repeat(np.arange(len(found), dtype=np.uint32), list(map(len, found)))
        yield grouped_by_row(np.concatenate(found) - start, numbers, min(step, row_count - start))
