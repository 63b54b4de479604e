"""pandas' data frames, a slice at a time. Their own Arrow stream would copy the whole frame."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.cells.objects import column_of
from streamfim.readers.guessing.advice import is_named_like_an_id
from streamfim.readers.python.matrices import (
    dense_stretch,
    open_matrix,
    row_ranges,
    sparse_stretches,
)
from streamfim.readers.source import Opened
from streamfim.readers.tables.batches import (
    plain_bytes,
    rows_per_batch,
    sample_rows,
)
from streamfim.readers.tables.columns import matching
from streamfim.readers.tables.streams import stored_table
from streamfim.readers.tables.table import Table
from streamfim.runtime.workspace import Workspace


def open_frame(work: Workspace, frame: pd.DataFrame, reading: Reading) -> Opened | Table:
    """The index is no column, unless an option names it."""
    if _is_matrix(frame, reading):
        if all(
            isinstance(kind, pd.SparseDtype) and not kind.fill_value > 0 for kind in frame.dtypes
        ):
            stretches = sparse_stretches(
                work, [each.array for _, each in frame.items()], len(frame)
            )
        else:
            slices = (frame.iloc[rows] for rows in row_ranges(work, frame.shape))
            stretches = (dense_stretch(_numbers(each)) for each in slices)
        return open_matrix(work, stretches, reading, list(frame.columns))
    named = [n for n in frame.index.names if n not in frame and matching(reading.columns, str(n))]
    frame = frame.reset_index(named) if named else frame
    first = _batch(frame.iloc[: sample_rows(frame.shape[1])])

    def select(numbers: list[int]) -> Iterator[pa.RecordBatch]:
        step = rows_per_batch(work, len(first), plain_bytes(first.select(numbers)), len(numbers))
        for start in range(0, len(frame), step):
            yield _batch(frame.iloc[start : start + step].iloc[:, numbers])

    table = stored_table(work, "The frame", "a data frame", first, select)
    numbered = all(isinstance(name, int | np.integer) for name in frame.columns)
    return dataclasses.replace(table, numbers_as_names=numbered)


def _is_matrix(frame: pd.DataFrame, reading: Reading) -> bool:
    """Is it one-hot, with every column an item and none in doubt?"""
    if reading.columns or reading.missing or reading.layout not in (None, "one-hot") or frame.empty:
        return False
    kinds = {kind.kind for kind in set(frame.dtypes)}
    if kinds == {"b"}:
        return True
    if not kinds <= set("biuf") or any(is_named_like_an_id(str(name)) for name in frame.columns):
        return False
    first = frame.iloc[: sample_rows(frame.shape[1])]
    return "Unnamed: 0" not in frame and (
        bool(reading.layout or np.isin(_numbers(first), (0, 1)).all())
    )


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    matrix = frame.to_numpy()
    return (
        np.where(pd.isna(matrix), 0, matrix).astype(float) if matrix.dtype.kind in "Of" else matrix
    )


def _batch(frame: pd.DataFrame) -> pa.RecordBatch:
    try:
        columns = [_column(series) for _, series in frame.items()]
    except TypeError as error:
        raise InputError(f"In the frame, {error}. Use text or integers.") from None
    return pa.record_batch(columns, names=list(map(str, frame.columns)))


def _column(series: Any) -> pa.Array:
    series = series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series
    if series.dtype == "category" and len(series.cat.categories) > len(series):
        series = series.cat.remove_unused_categories()  # Or each slice would convert them all.
    kind = series.cat.categories.dtype if series.dtype == "category" else series.dtype
    if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):  # Arrow would keep only their numbers.
        series = series.astype("category").cat.rename_categories(str)
    column = column_of(series)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
