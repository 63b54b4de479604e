"""Records as Arrow IPC files that are written once, under a new name, and checked at every read."""

import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, cast

import numpy as np
import pyarrow as pa

from streamfim.errors import StoreError
from streamfim.runtime.arrays import as_one_row, to_numpy
from streamfim.runtime.scratch import Record, Scratch, Stored, narrowed
from streamfim.store.durable.entries import File

_OWN_NAME = re.compile(r"[0-9a-f]{32}\.arrow")
_BLOCK_BYTES = 1 << 20
# Flushes that wait together share a commit of the file system's journal.
_FLUSHES_AT_ONCE = 16


class DamagedFileError(StoreError):
    """A file is missing, or is not as it was written."""

    def __init__(self, path: Path, owner: str, fault: str) -> None:
        super().__init__(path, owner, fault)
        self.finding = f"{path}, a file of {owner}, {fault}."
        self.store = path.parent.parent

    def __str__(self) -> str:
        return f"{self.finding} Run `streamfim check {self.store}` for the way to repair it."


class Files:
    """A folder of such files. A handle keeps this object alive, and with it any `lease`."""

    def __init__(self, folder: Path, scratch: Scratch | None = None) -> None:
        self.folder = folder.absolute()
        self.lease: Any = None
        self._scratch = scratch

    def __reduce__(self) -> tuple:
        return Files, (self.folder,)

    def write(self, record: Any) -> File:
        """Write one row with a list for each array, in the narrowest type that holds it."""
        arrays = record._asdict()
        batch = as_one_row({name: narrowed(array) for name, array in arrays.items()})
        path = self.folder / f"{uuid.uuid4().hex}.arrow"
        with path.open("xb") as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write_batch(batch)
        shapes = {name: (len(array), array.dtype.name) for name, array in arrays.items()}
        return File(path.name, _crc32(path), shapes)

    def open(self, file: File, kind: type[Record], owner: str) -> Stored[Record]:
        """A handle that serves wherever a stored record is only loaded."""
        return cast(Stored[Record], _Durable(self, file, kind, owner))

    def read(self, file: File, kind: type[Record], owner: str) -> Record:
        """The record in a file, holding its bytes as well for a moment."""
        data = self._checked(file, owner, lambda path: np.fromfile(path, np.uint8), zlib.crc32)
        if self._scratch:
            self._scratch.count(read=len(data))
        batch = pa.ipc.open_file(pa.py_buffer(data)).get_batch(0)
        make: Any = kind
        return make(
            **{
                name: to_numpy(batch[name].values).astype(dtype, copy=False)
                for name, (_, dtype) in file.arrays.items()
            }
        )

    def verify(self, file: File, owner: str) -> None:
        """Raise unless the file is as it was written."""
        self._checked(file, owner, Path, _crc32)

    def sync(self, names: Iterable[str]) -> None:
        """Make these files, and the folder's list of them, survive a power cut."""
        with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
            list(pool.map(sync_path, [self.folder / name for name in [*names, "."]]))

    def remove_all_but(self, names: set[str]) -> None:
        """Delete the other files that have names like ours."""
        for name in filter(_OWN_NAME.fullmatch, set(os.listdir(self.folder)) - names):  # noqa: PTH208
            (self.folder / name).unlink()

    def _checked(self, file: File, owner: str, read: Callable, checksum: Callable) -> Any:
        path = self.folder / file.name
        try:
            if checksum(found := read(path)) == file.crc32:
                return found
            fault = "is damaged"
        except FileNotFoundError:
            fault = "is missing"
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        raise DamagedFileError(path, owner, fault)


class _Durable(Generic[Record]):
    def __init__(self, files: Files, file: File, kind: type[Record], owner: str) -> None:
        self._files, self._file, self._kind, self._owner = files, file, kind, owner
        self.loaded_bytes = sum(n * np.dtype(dtype).itemsize for n, dtype in file.arrays.values())

    def size(self, field: str) -> int:
        return self._file.arrays[field][0]

    def load(self) -> Record:
        return self._files.read(self._file, self._kind, self._owner)


def sync_path(path: Path) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
