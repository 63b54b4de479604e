"""A result in its final order, and its conversion to Arrow."""

import json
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

METADATA_KEY = "streamfim"

Encoded = TypeVar("Encoded")

# A column holds sets of items, or numbers, or anything else as an Arrow array.
Columns = dict[str, Sets | np.ndarray | pa.Array]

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

    @property
    def kind(self) -> str:
        """What the rows are, which is also their table's name in SQLite."""
        columns = {"change": "changes", "basket": "recommendations", "antecedent": "rules"}
        return columns.get(self.schema.names[0], "itemsets")

    @property
    def metadata(self) -> str:
        """What the formats that can hold more than rows keep, for `load`."""
        return json.dumps({**self.about, "baskets": self.baskets}, default=str, sort_keys=True)

    def __len__(self) -> int:
        return row_count(self.parts) // self.stride

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns, with each set of items as a list of labels."""
        return self.to_batch(self.columns(allocate(0, 0))).schema

    def to_batch(self, columns: Columns) -> pa.RecordBatch:
        """Put labels in place of the codes."""
        arrays = {}
        for name, (column, labels) in self.with_labels(columns).items():
            if isinstance(column, Sets):
                arrays[name] = as_lists(column, small_type(labels.take(to_arrow(column.items))))
            else:
                arrays[name] = column
        return pa.record_batch(arrays)

    def with_labels(self, columns: Columns) -> dict[str, tuple[Sets | pa.Array, pa.Array]]:
        """Each column as sets or an Arrow array, with the labels for its sets. Names come last."""
        labelled = {
            name: (to_arrow(column) if isinstance(column, np.ndarray) else column, self.labels)
            for name, column in columns.items()
        }
        for name, column in columns.items():
            if isinstance(column, Sets) and self.names is not None:
                labelled[names_column(name)] = column, self.names
        return labelled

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
        return work.stream_here(self._encode, jobs, encode)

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
        row_bytes = len(self.schema) * _BYTES_PER_CELL
        if items * self._longest_label + rows // self.stride * row_bytes <= limit:
            return [range(rows)]
        stored = part.load()
        ends = starts_of(self._label_sizes(stored.items))
        sizes = np.diff(ends[stored.offsets[:: self.stride]]) + row_bytes
        return [range(r.start * self.stride, r.stop * self.stride) for r in cut(sizes, limit)]

    @cached_property
    def _longest_label(self) -> int:
        return int(self._label_sizes(slice(None)).max(initial=0))

    def _label_sizes(self, items: np.ndarray | slice) -> np.ndarray:
        sizes = np.broadcast_to(np.int64(_BYTES_PER_CELL), len(self.labels))[items]
        for texts in (self.labels, self.names):
            if texts is not None and len(texts) and pa.types.is_large_string(texts.type):
                offsets = view_buffer(texts.buffers()[1], np.int64)[texts.offset :]
                sizes = sizes + (offsets[1 : len(texts) + 1][items] - offsets[: len(texts)][items])
        return sizes


def names_column(column: str) -> str:
    """The column that has the names of another's items."""
    return f"{column.removesuffix('s')}_names"


def small_type(labels: pa.Array) -> pa.Array:
    """Labels as plain strings, which more readers know than large ones, or as integers."""
    return labels if pa.types.is_integer(labels.type) else labels.cast(pa.string())


def as_lists(sets: Sets, values: pa.Array) -> pa.ListArray:
    """A list for each set, from one value for each of their items."""
    return pa.ListArray.from_arrays(to_arrow(sets.offsets.view(np.int32)), values)


@dataclass(frozen=True)
class ItemsetTable(Table):
    """Each stored row is an itemset with its count."""

    # Where the search had them at hand: itemsets in no order, among them every subset of a row.
    subsets: Parts | None = None

    def columns(self, stored: Sets) -> Columns:
        return {
            "items": stored,
            "length": lengths_of(stored).astype(np.int64),
            "count": stored.counts,
            "support": stored.counts / (self.baskets or np.nan),  # FIMI text does not say how many.
        }
