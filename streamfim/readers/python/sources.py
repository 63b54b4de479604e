"""What Python hands over: data frames, Arrow data, matrices, records and baskets."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError, UsageError
from streamfim.query.reading import Reading
from streamfim.readers.python.iterables import open_iterable
from streamfim.readers.python.matrices import (
    dense_stretch,
    open_matrix,
    row_ranges,
    scipy_stretches,
)
from streamfim.readers.source import Opened
from streamfim.readers.tables.streams import records_table, stream_table
from streamfim.readers.tables.table import Table
from streamfim.runtime.workspace import Workspace

_PEEKED_ROWS = 1000


def open_object(work: Workspace, source: Any, reading: Reading) -> Iterator[Opened | Table]:
    """Yield what it holds: one thing, or if it is an iterable of frames, each of those."""
    if _is_pandas(source, "DataFrame"):
        from streamfim.readers.python.pandas_frames import open_frame

        yield open_frame(work, source, reading)
    elif hasattr(source, "__arrow_c_stream__") and not _is_pandas(source, "Series"):
        yield _arrow_table(work, source)
    elif isinstance(source, pa.Array):
        yield _arrow_table(work, pa.chunked_array([source]))
    elif hasattr(source, "collect_batches"):
        yield from open_object(work, iter(source.collect_batches()), reading)
    elif hasattr(source, "tocsr"):
        _refuse_columns(reading, "A sparse matrix")
        yield open_matrix(work, scipy_stretches(work, source), reading)
    elif isinstance(source, np.ndarray) and _is_one_hot(source, reading):
        _refuse_columns(reading, "A one-hot array")
        matrix = np.asarray(np.ma.filled(source, 0))
        stretches = (dense_stretch(matrix[rows]) for rows in row_ranges(work, matrix.shape))
        yield open_matrix(work, stretches, reading)
    elif _is_collection(source):
        yield from _open_iterable(work, source, reading)
    else:
        advice = "Give its .values()" if isinstance(source, Mapping) else "Give baskets, a frame"
        raise UsageError(f"A source cannot be a {type(source).__name__}. {advice}, or a path.")


def _is_collection(source: Any) -> bool:
    is_scalar = getattr(source, "ndim", None) == 0
    return isinstance(source, Iterable) and not (is_scalar or isinstance(source, Mapping | bytes))


def _is_pandas(source: Any, kind: str) -> bool:
    return isinstance(source, getattr(sys.modules.get("pandas"), kind, ()))


def _is_one_hot(array: np.ndarray, reading: Reading) -> bool:
    if array.ndim != 2 or array.dtype.kind not in "biuf" or reading.layout not in (None, "one-hot"):
        return False
    return bool(reading.layout or np.isin(array[:_PEEKED_ROWS], (0, 1)).all())


def _arrow_table(work: Workspace, source: Any) -> Table:
    try:
        reader = pa.RecordBatchReader.from_stream(source)
    except pa.ArrowInvalid:  # It is a single column.
        reader = pa.table({"items": pa.chunked_array(source)}).to_reader()
    return stream_table(work, "The table", "a table from Python", reader.schema, reader)


def _open_iterable(work: Workspace, source: Iterable, reading: Reading) -> Iterator[Opened | Table]:
    rest = iter(source)
    peeked = list(itertools.islice(rest, 1))
    every = source if type(source) is list else itertools.chain(peeked, rest)
    if peeked and hasattr(peeked[0], "columns"):
        for frame in every:
            yield from open_object(work, frame, reading)
    elif peeked and isinstance(peeked[0], Mapping):
        yield _mappings_table(work, iter(every))
    elif peeked and (reading.columns or reading.layout not in (None, "baskets")):
        if not isinstance(peeked[0], Sequence | np.ndarray) or isinstance(peeked[0], str):
            _refuse_columns(reading, "An iterable of baskets")
        numbered = [f"c{number + 1}" for number in range(len(peeked[0]))]
        names = list(getattr(peeked[0], "_fields", numbered))
        yield records_table(work, "The source", "rows from Python", names, _even(every, len(names)))
    else:
        yield open_iterable(work, every, reading)


def _mappings_table(work: Workspace, records: Iterator[Mapping]) -> Table:
    """The columns are the keys of the first records."""
    peeked = [dict(record) for record in itertools.islice(records, _PEEKED_ROWS)]
    keys = dict.fromkeys(itertools.chain(*peeked))

    def cells(record: Mapping) -> list:
        if new := record.keys() - keys.keys():
            raise InputError(f"The first records lack the key {new.pop()!r}. Give it to the first.")
        return list(map(record.get, keys))

    rows = map(cells, itertools.chain(peeked, records))
    return records_table(work, "The source", "records from Python", list(map(str, keys)), rows)


def _even(rows: Iterable[Sequence], width: int) -> Iterator[Sequence]:
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InputError(f"Row {number} has {len(row)} cells, not {width}. Make them even.")
        yield tuple(row)


def _refuse_columns(reading: Reading, source: str) -> None:
    if reading.columns or reading.layout not in (None, "one-hot"):
        raise UsageError(f"{source} has no named columns, nor another layout. Give a data frame.")
