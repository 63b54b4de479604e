"""The dense pair counter: a triangular matrix with a row for each item and a cell for each partner.

A pair's count cannot pass its rarer item's, so the matrix is cut into bands of ever narrower cells.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.triples import Triples
from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.rows import Sets


class Band(NamedTuple):
    """Rows of the matrix whose cells have one type."""

    rows: range
    dtype: np.dtype

    def cell_of(self, row: int | np.ndarray) -> int | np.ndarray:
        """Where a row starts among the band's cells."""
        return (row * (row - 1) - self.rows.start * (self.rows.start - 1)) // 2


def cell_bytes(counts: np.ndarray) -> np.ndarray:
    """The width of the cells in the row of an item with each count."""
    return np.array([1, 2, 4, 8])[np.searchsorted([2**8, 2**16, 2**32], counts, side="right")]


def bands_for(counts: np.ndarray) -> list[Band]:
    """The bands of the matrix for items with these descending counts."""
    widths = cell_bytes(counts)
    edges = [*np.flatnonzero(np.diff(widths, prepend=0)).tolist(), len(counts)]
    return [Band(range(a, b), np.dtype(f"u{widths[a]}")) for a, b in itertools.pairwise(edges)]


class TriangularCounter:
    """Counts the pairs whose rarer item is in one of the bands."""

    def __init__(self, bands: list[Band]) -> None:
        self.bands = bands
        self.cells = [np.zeros(band.cell_of(band.rows.stop), band.dtype) for band in bands]

    def add(self, baskets: Sets) -> None:
        """Count one chunk."""
        for band, cells in zip(self.bands, self.cells, strict=True):
            _add_pairs(baskets, band.rows.start, band.rows.stop, cells)


def frequent_cells(
    band: Band, rows: range, copies: Sequence[Stored[Values]], min_count: int
) -> Triples:
    """Sum some rows of the tasks' copies of a band, and keep the frequent pairs."""
    starts = np.asarray(band.cell_of(np.arange(rows.start, rows.stop + 1)))
    cells = np.zeros(starts[-1] - starts[0], band.dtype)
    for copy in copies:
        cells += copy.read("values", starts[0], starts[-1])
    frequent = np.flatnonzero(cells >= min_count)
    firsts = np.searchsorted(frequent, starts - starts[0])
    partners = frequent - np.repeat(starts[:-1] - starts[0], np.diff(firsts))
    return Triples(firsts, partners.astype(np.uint32), cells[frequent].astype(np.int64))


@kernel
def _add_pairs(baskets: Sets, first_row: int, stop_row: int, cells: np.ndarray) -> None:
    """Unchecked: each basket's ranks ascend."""
    items = baskets.items
    for basket in range(len(baskets.counts)):
        start, count = unsigned(baskets.offsets[basket]), baskets.counts[basket]
        for rarer in range(start + unsigned(1), unsigned(baskets.offsets[basket + 1])):
            row = signed(items[rarer])
            if row >= stop_row:
                break
            if row >= first_row:
                row_start = unsigned((row * (row - 1) - first_row * (first_row - 1)) >> 1)
                for partner in range(start, rarer):
                    cells[row_start + items[partner]] += count
