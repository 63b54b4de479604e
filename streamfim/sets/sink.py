"""Lets a kernel produce any number of rows in a fixed buffer.

When the buffer is full the kernel calls back into Python, which stores the rows. So a search needs
no state for resuming, and a failure or Ctrl-C ends it at once.
"""

import ctypes
from collections.abc import Callable
from types import TracebackType
from typing import NamedTuple, Self

import numpy as np

from streamfim.runtime.bits import call_back
from streamfim.runtime.jit import helper, signed, unsigned, view
from streamfim.runtime.workspace import StoppedError, Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Parts, Sets, allocate, between, split

_LARGEST_PART_BYTES = 4 << 20
_Callback = ctypes.CFUNCTYPE(ctypes.c_int64)


class Sink(NamedTuple):
    """A kernel's view of a `Collector`."""

    buffer: Sets
    rows: np.ndarray  # One number: how many rows of the buffer are filled.
    stop: np.ndarray
    flush: int


def part_bytes(work: Workspace) -> int:
    """The size of a part: small enough for a task to hold many at once."""
    return min(work.memory // 16, _LARGEST_PART_BYTES)


def store(work: Workspace, sets: Sets) -> Parts:
    """Keep rows as parts, none of them empty."""
    return [work.put(piece) for piece in split(sets, part_bytes(work))]


class Collector:
    """Gathers what kernels write to its `sink` into `parts`.

    `longest` bounds the items that one `reserve` asks for. Each full buffer passes through
    `refine`, which may count, filter or refuse the rows.
    """

    def __init__(
        self, work: Workspace, longest: int, refine: Callable[[Sets], Sets] = lambda sets: sets
    ) -> None:
        size = part_bytes(work)
        self.parts: Parts = []
        self._work, self._refine = work, refine
        self._failure: BaseException | None = None
        self._buffer = allocate(max(size // ROW_BYTES // 2, 4), max(size // ITEM_BYTES, longest))

    def __enter__(self) -> Self:
        self._callback = _Callback(self._flush_for_kernel)
        # ctypes.cast would make a cycle, which would keep the parts until the next collection.
        address = ctypes.c_void_p.from_buffer(self._callback).value or 0
        self.sink = Sink(self._buffer, np.zeros(1, np.int64), self._work.stop, address)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if self._failure is not None:
                raise self._failure from self._failure.__cause__
            if error is None:
                self.flush()
        finally:
            # The callback refers to this object, and the cycle would keep the parts alive.
            del self._callback, self.sink, self._buffer

    def flush(self) -> None:
        """Store the rows written so far."""
        rows, self.sink.rows[0] = int(self.sink.rows[0]), 0
        if rows and len((sets := self._refine(between(self._buffer, 0, rows))).counts):
            self.parts.append(self._work.put(sets))

    def _flush_for_kernel(self) -> int:
        try:
            self.flush()
        except BaseException as failure:  # ctypes would print it and carry on.
            self._failure = failure
        return self._failure is not None


@helper
def check_stop(sink: Sink) -> None:
    """End the kernel if the run has ended. A long search calls this now and then."""
    if sink.stop[0]:
        raise StoppedError


@helper
def _make_room(sink: Sink, items: int, rows: int) -> int:
    buffer, filled = sink.buffer, sink.rows[0]
    end = signed(buffer.offsets[unsigned(filled)])
    if filled + rows <= len(buffer.counts) and end + items <= len(buffer.items):
        return end
    if call_back(sink.flush):
        raise StoppedError
    return 0


@view
def reserve(sink: Sink, items: int, rows: int) -> np.ndarray:
    """Make room for so many items and rows, and return where the next row's items go."""
    return sink.buffer.items[_make_room(sink, items, rows) :]


@helper
def commit(sink: Sink, length: int, count: int) -> None:
    """End the row whose first `length` items were just written."""
    row = unsigned(sink.rows[0])
    sink.buffer.offsets[row + unsigned(1)] = sink.buffer.offsets[row] + length
    sink.buffer.counts[row] = count
    sink.rows[0] += 1


@helper
def emit(sink: Sink, items: np.ndarray, count: int) -> None:
    """Write one row."""
    row = reserve(sink, len(items), 1)
    for position in range(len(items)):
        row[position] = items[position]
    commit(sink, len(items), count)
