"""Records that stay in memory while the budget has room, and are Arrow files when it has none.

A record is a named tuple of one-dimensional arrays. Integers are kept in the narrowest type that
holds them. A record's memory or file is freed when its `Stored` handle is dropped.
"""

import contextlib
import os
import threading
import uuid
import weakref
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from streamfim.errors import OutputError
from streamfim.query.wording import format_size
from streamfim.runtime.arrays import as_one_row
from streamfim.runtime.budget import Budget
from streamfim.runtime.folder import Folder, ScratchFolder
from streamfim.runtime.tally import Tally

Record = TypeVar("Record", bound=tuple)


class Values(NamedTuple):
    """A record of one array."""

    values: np.ndarray


class _Field(NamedTuple):
    size: int
    dtype: np.dtype
    narrow_dtype: np.dtype


class Address(NamedTuple):
    """Where a record lies on disk, and all that another process needs to read it."""

    kind: Any
    fields: dict[str, _Field]
    path: str
    positions: dict[str, int]


class Stored(Generic[Record]):
    """A handle on a record. What it gives may be shared, and must not be changed."""

    def __init__(self, scratch: "Scratch", kind: Any, fields: dict[str, _Field]) -> None:
        self._scratch, self._kind, self._fields = scratch, kind, fields
        self._arrays: dict[str, np.ndarray] | None = None
        self._free: weakref.finalize | None = None
        self.loaded_bytes = sum(each.size * each.dtype.itemsize for each in fields.values())
        self.stored_bytes = sum(each.size * each.narrow_dtype.itemsize for each in fields.values())

    def size(self, field: str) -> int:
        """The length of one array."""
        return self._fields[field].size

    def dtype(self, field: str) -> np.dtype:
        """The narrow type of one array."""
        return self._fields[field].narrow_dtype

    def load(self) -> Record:
        """The whole record, in the types that it was stored with."""
        fields = self._fields.items()
        return self._kind(
            *(self.read(name).astype(each.dtype, copy=False) for name, each in fields)
        )

    def read(self, field: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Part of one array, in its narrow type."""
        if (arrays := self._arrays) is not None:
            return arrays[field][start:stop]
        size, _, dtype = self._fields[field]
        values = np.empty((size if stop is None else int(stop)) - int(start), dtype)
        self._read_file(values, field, int(start))
        return values

    def read_into(self, values: np.ndarray, field: str, start: int) -> None:
        """Fill `values` from part of one array."""
        if self._arrays is None and values.dtype == self.dtype(field):
            self._read_file(values, field, start)
        else:
            values[:] = self.read(field, start, start + len(values))

    def spill(self) -> None:
        """Move the record to disk, if it is in memory."""
        if self._arrays is not None and (release := self._free):
            self._write(self._arrays)
            release()

    def address(self) -> Address:
        """Where another process finds the record, which goes to disk for it."""
        self.spill()
        return self._address

    def disown(self) -> None:
        """Leave the record's file for another process to remove."""
        if self._free:
            self._free.detach()

    def discard(self) -> None:
        """Free the record now. The handle is of no more use."""
        if self._free:
            self._free()
        self._arrays, self._free = {}, None

    def _read_file(self, values: np.ndarray, field: str, start: int) -> None:
        position = self._address.positions[field] + start * values.itemsize
        try:
            file = os.open(self._address.path, os.O_RDONLY)
            try:
                if os.preadv(file, [values.data], position) != values.nbytes:
                    raise OSError(f"{self._address.path} is shorter than it was written")
            finally:
                os.close(file)
        except OSError as error:
            raise self._scratch.failure(error) from error
        self._scratch.count(read=values.nbytes)

    def _keep(self, arrays: dict[str, np.ndarray]) -> None:
        budget = self._scratch.budget
        if budget.hold(self.stored_bytes):
            self._free = weakref.finalize(self, budget.release, self.stored_bytes)
            # A view may be of a buffer that its owner will fill again.
            self._arrays = {name: a if a.base is None else a.copy() for name, a in arrays.items()}
        else:
            self._write(arrays)

    def _write(self, arrays: dict[str, np.ndarray]) -> None:
        with self._scratch.reporting_failure():
            folder = self._scratch.folder()
            path = folder.path / f"{uuid.uuid4().hex}.arrow"
            try:
                positions = _write_arrow(path, arrays)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
        self._own(Address(self._kind, self._fields, str(path), positions), folder)
        self._scratch.count(spilled=self.stored_bytes)

    def _own(self, address: Address, folder: Folder) -> None:
        self._address, self._arrays = address, None
        self._scratch.on_disk.add(size := self.stored_bytes)
        self._free = weakref.finalize(self, self._scratch.remove, address.path, size, folder)


class Scratch:
    """Where a run keeps its records: a folder of its own in `parent`, unless it is lent one."""

    def __init__(self, budget: Budget, parent: Path, lent: Folder | None = None) -> None:
        self.budget = budget
        self.parent = parent
        self.bytes_read = 0
        self.spilled_bytes = 0
        self.on_disk = Tally()
        # While a cluster is at work, the files that it is to remove.
        self.trash: deque[str] | None = None
        self._owner = os.getpid()
        self._records: weakref.WeakSet[Stored] = weakref.WeakSet()
        self._folder = weakref.ref(lent) if lent else None
        self._lock = threading.Lock()

    def put(self, record: Record, narrow: bool = True) -> Stored[Record]:
        """Keep a record. Arrays that own their memory must not be changed afterwards."""
        wide = record._asdict()  # type: ignore[attr-defined]
        arrays = {name: narrowed(array) if narrow else array for name, array in wide.items()}
        fields = {name: _Field(len(a), wide[name].dtype, a.dtype) for name, a in arrays.items()}
        stored: Stored[Record] = self._new(type(record), fields)
        stored._keep(arrays)
        return stored

    def adopt(self, address: Address) -> Stored:
        """Take over a record that another process wrote in this run's folder."""
        stored = self._new(address.kind, address.fields)
        stored._own(address, self.folder())
        return stored

    def borrow(self, address: Address) -> Stored:
        """A handle on a record that stays another process's."""
        stored: Stored = Stored(self, address.kind, address.fields)
        stored._address = address
        return stored

    def records(self) -> list[Stored]:
        """Every record that is still in use."""
        with self._lock:
            return list(self._records)

    def stored_bytes(self) -> int:
        """The size of the records that are in use, in memory or on disk."""
        return int(self.on_disk.total) + self.budget.held

    def spill_excess(self) -> None:
        """Move records to disk until the budget has room for those in memory."""
        budget = self.budget
        records = self.records() if budget.held > budget.held_limit else []
        while records and budget.held > budget.held_limit:
            records.pop().spill()

    def folder(self) -> Folder:
        """The folder for this run's files, made when first needed."""
        with self._lock:
            folder = self._folder() if self._folder else None
            if folder is None:
                folder = ScratchFolder(self.parent)
                self._folder = weakref.ref(folder)
            return folder

    def remove(self, path: str, size: int, folder: Folder) -> None:
        """Remove a record's file. `folder` is an argument so that it outlives its files."""
        self.on_disk.add(-size)
        if (trash := self.trash) is not None:
            trash.append(path)
        elif os.getpid() == self._owner:  # A forked child must leave its parent's files.
            Path(path).unlink(missing_ok=True)

    def count(self, read: int = 0, spilled: int = 0) -> None:
        """Add to the totals of the profile."""
        with self._lock:
            self.bytes_read += read
            self.spilled_bytes += spilled

    @contextlib.contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Turn a failure of the disk into advice."""
        try:
            yield
        except OSError as error:
            raise self.failure(error) from error

    def failure(self, error: OSError) -> OutputError:
        """The advice for a failure of the disk."""
        cause = os.strerror(error.errno) if error.errno else error
        return OutputError(
            f"Cannot use scratch space in {self.parent}: {cause}, after writing "
            f"{format_size(self.spilled_bytes)}. Free some space, or choose another folder "
            "with --temp-dir."
        )

    def _new(self, kind: Any, fields: dict[str, _Field]) -> Stored:
        stored: Stored = Stored(self, kind, fields)
        with self._lock:
            self._records.add(stored)
        return stored


def narrowed(array: np.ndarray) -> np.ndarray:
    """Integers in the narrowest type that holds them."""
    if array.dtype.kind not in "iu" or array.itemsize == 1 or not len(array):
        return array
    # Seen as unsigned, a negative number is too large to narrow.
    narrow = np.min_scalar_type(array.view(f"u{array.itemsize}").max())
    return array.astype(narrow) if narrow.itemsize < array.itemsize else array


def _write_arrow(path: Path, arrays: dict[str, np.ndarray]) -> dict[str, int]:
    """Write one row with a list for each array, and return where each array lies in the file."""
    batch = as_one_row(arrays)
    with pa.OSFile(os.fsencode(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    with pa.memory_map(os.fsencode(path)) as file:
        whole = file.read_buffer()
        written = pa.ipc.open_file(whole).get_batch(0)
        return {
            name: written[name].values.buffers()[1].address - whole.address if len(array) else 0
            for name, array in arrays.items()
        }
