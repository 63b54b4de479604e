"""A result as Python's objects. Each distinct label is made once, and its rows share it."""

import collections
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.results.table import Table
from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.sets.rows import Sets, between

_ROWS_AT_ONCE = 4096

_row_type = functools.cache(collections.namedtuple)


def named_rows(table: Table, name: str) -> Iterator[Any]:
    """Yield each row as a named tuple, with a list for each set."""
    step = _ROWS_AT_ONCE * table.stride
    for stored in (part.load() for part in table.parts):
        for start in range(0, len(stored.counts), step):
            columns = table.with_labels(table.columns(between(stored, start, start + step)))
            values = (
                _lists(column, labels) if isinstance(column, Sets) else column.to_pylist()
                for column, labels in columns.values()
            )
            kind = itertools.repeat(_row_type(name, tuple(columns)))
            yield from map(tuple.__new__, kind, zip(*values, strict=True))


def _lists(sets: Sets, labels: pa.Array) -> Iterator[list]:
    coded = pc.dictionary_encode(to_arrow(sets.items))
    distinct = np.array(labels.take(coded.dictionary).to_pylist(), object)
    items, bounds = distinct.take(to_numpy(coded.indices)).tolist(), sets.offsets.tolist()
    return map(items.__getitem__, map(slice, bounds, bounds[1:]))
