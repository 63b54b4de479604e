"""Moving between numpy and Arrow without a copy.

`pyarrow.array` and `to_numpy` would import pandas, and the second gives read-only arrays, for
which numba compiles every kernel again.
"""

from typing import Any

import numpy as np
import pyarrow as pa


class _Memory:
    """Shows a buffer to numpy as writable, and keeps it alive."""

    def __init__(self, buffer: pa.Buffer) -> None:
        self.buffer = buffer
        self.__array_interface__ = {
            "version": 3,
            "shape": (buffer.size,),
            "typestr": "|u1",
            "data": (buffer.address, False),
        }


def view_buffer(buffer: pa.Buffer | None, dtype: Any = np.uint8) -> np.ndarray:
    """View a buffer as an array, to be read only."""
    if buffer is None or not buffer.size:
        return np.empty(0, dtype)
    whole = buffer.size - buffer.size % np.dtype(dtype).itemsize
    return np.asarray(_Memory(buffer))[:whole].view(dtype)


def to_numpy(array: pa.Array) -> np.ndarray:
    """View an Arrow array of numbers without nulls, to be read only."""
    kind = "uif"[pa.types.is_signed_integer(array.type) + 2 * pa.types.is_floating(array.type)]
    values = view_buffer(array.buffers()[1], f"{kind}{array.type.byte_width}")
    return values[array.offset : array.offset + len(array)]


def to_arrow(values: np.ndarray) -> pa.Array:
    """View an array of numbers, or copy one of booleans, as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def as_one_row(arrays: dict[str, np.ndarray]) -> pa.RecordBatch:
    """A list for each array, which is how arrays of unequal lengths share an Arrow file."""
    ends = {name: to_arrow(np.array([0, len(array)])) for name, array in arrays.items()}
    return pa.record_batch(
        {name: pa.LargeListArray.from_arrays(ends[name], to_arrow(arrays[name])) for name in arrays}
    )


def as_texts(offsets: np.ndarray, text: Any, kind: pa.DataType | None = None) -> pa.Array:
    """View bytes that lie end to end as large strings, or as another `kind` with large offsets."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(text)]
    return pa.Array.from_buffers(kind or pa.large_string(), len(offsets) - 1, buffers)


def text_of(strings: pa.Array) -> pa.Buffer:
    """The bytes of a freshly computed array of strings, end to end."""
    _, offsets, data = strings.buffers()
    dtype = np.int64 if pa.types.is_large_string(strings.type) else np.int32
    return data[: view_buffer(offsets, dtype)[len(strings)]] if len(strings) else pa.py_buffer(b"")


def starts_of(sizes: np.ndarray, dtype: Any = np.int64) -> np.ndarray:
    """Where each of consecutive stretches starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, dtype)
    np.cumsum(sizes, dtype=dtype, out=starts[1:])
    return starts


def cut(sizes: np.ndarray, limit: float) -> list[range]:
    """Cut positions into consecutive ranges whose sizes sum to at most `limit`.

    A position that is larger than the limit gets a range of its own.
    """
    ends = np.cumsum(sizes, dtype=np.float64)
    ranges, start = [], 0
    while start < len(ends):
        room = limit + (ends[start - 1] if start else 0)
        stop = max(start + 1, int(np.searchsorted(ends, room, side="right")))
        ranges.append(range(start, stop))
        start = stop
    return ranges
