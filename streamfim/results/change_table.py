"""How the differences between two results are stored, and the columns that they make."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from streamfim.results.table import Columns, Table
from streamfim.runtime.arrays import to_arrow
from streamfim.sets.index import ABSENT
from streamfim.sets.rows import Sets, from_lengths, lengths_of

CHANGES = ("new", "gone", "moved")
NEW, GONE, MOVED = range(3)


def as_changes(change: int, rows: Sets, previous: np.ndarray, stride: int) -> Sets:
    """Follow each row of a result by empty stored rows: its previous counts, then the change."""
    shape = (len(rows.counts) // stride, 2 * stride + 1)
    lengths, counts = np.zeros(shape, np.uint32), np.full(shape, change)
    lengths[:, :stride] = lengths_of(rows).reshape(-1, stride)
    counts[:, :stride] = rows.counts.reshape(-1, stride)
    counts[:, stride:-1] = previous.reshape(-1, stride)
    return from_lengths(lengths.ravel(), rows.items, counts.ravel())


@dataclass(frozen=True, kw_only=True)
class ChangeTable(Table):
    """Rows of a result like `compared`, on both sides. A count that is unknown is `ABSENT`."""

    compared: Table
    previous_baskets: int

    @property
    def stride(self) -> int:  # type: ignore[override]
        return 2 * self.compared.stride + 1

    def columns(self, stored: Sets) -> Columns:
        own = self.compared.stride
        counts = stored.counts.reshape(-1, self.stride)
        rows = from_lengths(
            lengths_of(stored).reshape(-1, self.stride)[:, :own].ravel(), stored.items
        )
        previous = self._side(rows, counts[:, own:-1], self.previous_baskets)
        return {
            "change": pa.array(CHANGES).take(to_arrow(counts[:, -1])),
            **self._side(rows, counts[:, :own], self.baskets),
            **{f"previous_{name}": previous[name] for name in _figures_in(previous)},
        }

    def with_labels(self, columns: Columns) -> dict[str, tuple[Sets | pa.Array, pa.Array]]:
        labelled = super().with_labels(columns).items()
        return dict(sorted(labelled, key=lambda column: column[0].startswith("previous_")))

    def _side(self, rows: Sets, counts: np.ndarray, baskets: int) -> Columns:
        """The result's own columns, with nulls for figures that are unknown or undefined."""
        table = dataclasses.replace(self.compared, baskets=baskets)
        columns = table.columns(rows._replace(counts=np.maximum(counts, 0).ravel()))
        for name in _figures_in(columns):
            values = np.ascontiguousarray(columns[name])
            # A rule whose antecedent no basket holds never fails, but has no conviction.
            defined = np.where(counts[:, 0] > 0, ~np.isnan(values), np.isfinite(values))
            valid = to_arrow((counts[:, 0] != ABSENT) & defined).buffers()[1]
            kind = pa.from_numpy_dtype(values.dtype)
            columns[name] = pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(values)])
        return columns


def _figures_in(columns: Columns) -> list[str]:
    return [name for name in columns if name != "length" and not isinstance(columns[name], Sets)]
