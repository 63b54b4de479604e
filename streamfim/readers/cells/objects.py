"""Python's own objects as arrays.

Lists of integers or of strings are read by kernels through Python's stable C interface, several
times as fast as by `pyarrow.array`. A kernel is given the address of a list that its caller holds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numba import types

from streamfim.readers.cells.cleaning import strings
from streamfim.runtime.arrays import as_texts, to_arrow
from streamfim.runtime.jit import helper, kernel

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)

_ADDRESS = types.intp
_take_lock = types.ExternalFunction("PyGILState_Ensure", types.int32())
_give_lock = types.ExternalFunction("PyGILState_Release", types.void(types.int32))
_failure = types.ExternalFunction("PyErr_Occurred", _ADDRESS())
_forget_failure = types.ExternalFunction("PyErr_Clear", types.void())
_length = types.ExternalFunction("PyList_Size", types.intp(_ADDRESS))
_element = types.ExternalFunction("PyList_GetItem", _ADDRESS(_ADDRESS, types.intp))
_integer = types.ExternalFunction("PyLong_AsLongLong", types.int64(_ADDRESS))
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", _ADDRESS(_ADDRESS, _ADDRESS))
_copy = types.ExternalFunction("memcpy", _ADDRESS(_ADDRESS, _ADDRESS, types.intp))
_BYTES_PER_STRING = 8


def flat_lists(lists: list[list], first: int, room: int) -> tuple[np.ndarray, pa.Array] | None:
    """The offsets and elements of lists from `first` on: about `room` of either, or one list.

    None unless those elements are all integers or all strings.
    """
    while True:
        offsets, ends = (
            np.zeros(min(room, len(lists) - first) + 1, np.uint32),
            np.empty(room + 1, np.int64),
        )
        if (count := _take_integers(id(lists), first, offsets, ends)) > 0:
            return offsets[: count + 1], to_arrow(ends[: offsets[count]])
        text = np.empty(_BYTES_PER_STRING * room, np.uint8)
        if count < 0 and (count := _take_strings(id(lists), first, offsets, ends, text)) > 0:
            size = int(offsets[count])
            return offsets[: count + 1], as_texts(ends[: size + 1], text[: ends[size]])
        if count < 0:
            return None
        room *= 4


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Objects as a column. If they are of mixed types, it has the text of each."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        if not any(isinstance(cell, COLLECTIONS) for cell in cells):
            return strings(map(text_of_object, cells))
    lists = [cell if isinstance(cell, COLLECTIONS) else [cell] for cell in cells]
    return pa.array([list(map(text_of_object, each)) for each in lists], pa.list_(pa.string()))


def text_of_object(cell: Any) -> str:
    """The text of an item. None and NaN have none, and 7.0 is 7. Raises `TypeError` for a list."""
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape")
    if isinstance(cell, (*COLLECTIONS, dict)) or getattr(cell, "ndim", 0) > 0:
        raise TypeError(f"an item cannot be a {type(cell).__name__}, as {cell!r:.40} is")
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if is_nothing(cell):
        return ""
    whole = isinstance(cell, float | np.floating) and cell.is_integer()
    return str(int(cell) if whole else cell)


def is_nothing(cell: Any) -> bool:
    """Is this None, NaN, or one of pandas' words for those?"""
    same = cell is not None and cell == cell
    return same is not True and same is not np.True_


@kernel
def _take_integers(lists: int, first: int, offsets: np.ndarray, values: np.ndarray) -> int:
    """Return how many lists fit, or -1 at an element that is no integer of 64 bits."""
    lock = _take_lock()
    count = _copy_integers(lists, first, offsets, values)
    _forget_failure()
    _give_lock(lock)
    return count


@helper
def _copy_integers(lists: int, first: int, offsets: np.ndarray, values: np.ndarray) -> int:
    end = 0
    for count in range(len(offsets) - 1):
        basket = _element(lists, first + count)
        length = _length(basket)
        if end + length > len(values):
            return count
        for position in range(length):
            values[end] = _integer(_element(basket, position))
            if values[end] == -1 and _failure() != 0:
                return -1
            end += 1
        offsets[count + 1] = end
    return len(offsets) - 1


@kernel
def _take_strings(
    lists: int, first: int, offsets: np.ndarray, ends: np.ndarray, text: np.ndarray
) -> int:
    """Return how many lists fit, or -1 at an element that is no string."""
    lock = _take_lock()
    count = _copy_strings(lists, first, offsets, ends, text)
    _forget_failure()
    _give_lock(lock)
    return count


@helper
def _copy_strings(
    lists: int, first: int, offsets: np.ndarray, ends: np.ndarray, text: np.ndarray
) -> int:
    end = ends[0] = 0
    for count in range(len(offsets) - 1):
        basket = _element(lists, first + count)
        length = _length(basket)
        if end + length >= len(ends):
            return count
        for position in range(length):
            # The size arrives in the place of the next end.
            utf8 = _utf8(_element(basket, position), ends[end + 1 :].ctypes.data)
            if utf8 == 0:
                return -1
            if ends[end] + ends[end + 1] > len(text):
                return count
            _copy(text[ends[end] :].ctypes.data, utf8, ends[end + 1])
            ends[end + 1] += ends[end]
            end += 1
        offsets[count + 1] = end
    return len(offsets) - 1
