"""A result in its final order, and its conversion to Arrow."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from streamfim.runtime.arrays import cut, starts_of, to_arrow, view_buffer
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, allocate, between, lengths_of, row_count

Encoded = TypeVar("Encoded")

# A column holds sets of items, or numbers.
Columns = dict[str, Sets | np.ndarray]

# Writers hold a batch's text several times over.
_BATCHES_PER_TASK = 12
_BYTES_PER_CELL = 16


@dataclass(frozen=True)
class Table:
    """Rows of coded items in parts. A subclass says which columns they make."""

    parts: Parts
    labels: pa.Array
    baskets: int
    # By item, with --item-name: what to show for it.
    names: pa.Array | None = None
    # The options of the query and the figures of its input, as JSON values.
    about: Mapping[str, Any] = field(default_factory=dict)

    # How many stored rows make one row of the result.
    stride = 1

    def columns(self, stored: Sets) -> Columns:
        """The result's columns for some of its stored rows."""
        raise NotImplementedError

    def __len__(self) -> int:
        return row_count(self.parts) // self.stride

    @property
    def schema(self) -> pa.Schema:
        """The columns, with each set of items as a list of labels."""
        return self.to_batch(self.columns(allocate(0, 0))).schema

    def to_batch(self, columns: Columns) -> pa.RecordBatch:
        """Put labels in place of the codes."""
        return pa.record_batch({name: self._to_array(column) for name, column in columns.items()})

    def head(self, rows: int) -> pa.Table:
        """The first rows."""
        batches = []
        for part in self.parts:
            if rows > 0:
                stored = between(part.load(), 0, min(rows * self.stride, part.size("counts")))
                batches.append(self.to_batch(self.columns(stored)))
                rows -= batches[-1].num_rows
        return pa.Table.from_batches(batches, self.schema)

    def batches(self, work: Workspace) -> Iterator[pa.RecordBatch]:
        """Yield all the rows in this thread, holding one part."""
        for part in self.parts:
            yield from map(self.to_batch, self._pieces(work, part))

    def encoded(self, work: Workspace, encode: Callable[[Columns], Encoded]) -> Iterator[Encoded]:
        """Yield `encode(columns)` for all the rows, in order and worked out in parallel."""
        jobs = [(part, rows) for part in self.parts for rows in self._cuts(work, part)]
        return work.stream(self._encode, jobs, encode)

    def _encode(self, work: Workspace, job: tuple[Stored[Sets], range], encode: Callable) -> Any:
        part, rows = job
        return encode(self.columns(between(part.load(), rows.start, rows.stop)))

    def _pieces(self, work: Workspace, part: Stored[Sets]) -> Iterator[Columns]:
        stored = part.load()
        for rows in self._cuts(work, part):
            yield self.columns(between(stored, rows.start, rows.stop))

    def _cuts(self, work: Workspace, part: Stored[Sets]) -> list[range]:
        """Ranges of a part's stored rows whose text fits a batch, however long the labels are."""
        limit = work.memory // _BATCHES_PER_TASK
        rows, items = part.size("counts"), part.size("items")
        if items * self._longest_label + (4 * rows + items) * _BYTES_PER_CELL <= limit:
            return [range(rows)]
        stored = part.load()
        ends = starts_of(self._label_sizes(stored.items) + _BYTES_PER_CELL)
        sizes = np.diff(ends[stored.offsets[:: self.stride]]) + 4 * self.stride * _BYTES_PER_CELL
        return [range(r.start * self.stride, r.stop * self.stride) for r in cut(sizes, limit)]

    @cached_property
    def _longest_label(self) -> int:
        return int(self._label_sizes(slice(None)).max(initial=0))

    def _label_sizes(self, items: np.ndarray | slice) -> np.ndarray:
        if pa.types.is_integer(self.labels.type):
            return np.broadcast_to(_BYTES_PER_CELL, len(self.labels))[items]
        offsets = view_buffer(self.labels.buffers()[1], np.int64)[: len(self.labels) + 1]
        return offsets[1:][items] - offsets[:-1][items]

    def _to_array(self, column: Sets | np.ndarray) -> pa.Array:
        if not isinstance(column, Sets):
            return to_arrow(column)
        labels = self.labels.take(to_arrow(column.items))
        labels = labels if pa.types.is_integer(labels.type) else labels.cast(pa.string())
        return pa.ListArray.from_arrays(to_arrow(column.offsets.view(np.int32)), labels)


class ItemsetTable(Table):
    """Each stored row is an itemset with its count."""

    def columns(self, stored: Sets) -> Columns:
        return {
            "items": stored,
            "length": lengths_of(stored).astype(np.int64),
            "count": stored.counts,
            "support": stored.counts / self.baskets,
        }
