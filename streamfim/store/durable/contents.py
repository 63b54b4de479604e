"""What a file holds, compared with what the store has seen: the same, more of it, or other rows."""

import hashlib
import io
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from streamfim.errors import InputError
from streamfim.readers.paths import reading_file
from streamfim.readers.text.streams import open_bytes
from streamfim.store.durable.entries import Batch, Seen

_BLOCK_BYTES = 1 << 20
_LINE_ENDS = (b"\n", b"\r", b"\n\0")  # The last is that of UTF-16.
_SECOND = 10**9


class Measured(NamedTuple):
    """A file's content, after any decompression, and any earlier content that it begins with."""

    size: int
    digest: str
    extends: Batch | Seen | None = None
    by_whole_lines: bool = False


def measure(path: Path, earlier: Iterable[Batch | Seen] = (), limit: float = math.inf) -> Measured:
    """Hash the file, or its first `limit` bytes, in one pass."""
    digest, size, last = hashlib.sha256(), 0, b"\n"
    extends, whole_lines = None, False
    with open_bytes(path) as unpacked, reading_file(path):
        file = io.BufferedReader(unpacked)

        def read_to(stop: float) -> bool:
            nonlocal size, last
            while size < stop and (block := file.read(int(min(_BLOCK_BYTES, stop - size)))):
                digest.update(block)
                size, last = size + len(block), block[-2:]
            return size == stop

        for each in sorted(earlier, key=lambda each: each.size):
            if not read_to(each.size):
                break
            if digest.hexdigest() == each.digest:
                ended = last.endswith(_LINE_ENDS) or file.peek().startswith(_LINE_ENDS)
                extends, whole_lines = each, ended
        read_to(limit)
    return Measured(size, digest.hexdigest(), extends, whole_lines)


def is_at_its_path(batch: Batch) -> bool:
    """Does the file at a batch's path still begin with the batch's content?"""
    path = Path(batch.path)
    return path.is_file() and measure(path, limit=batch.size).digest == batch.digest


def stamp_of(path: Path) -> str:
    """Text that changes with the file. It is empty while a change might leave it the same."""
    with reading_file(path):
        status = path.stat()
        if (log := Path(f"{path.resolve()}-wal")).is_file() and log.stat().st_size:
            raise InputError(
                f"Some rows of {path} are only in {log.name}, so its content is not settled. Add a "
                "copy that SQLite's `.backup` makes."
            )
    tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    if time.time_ns() - status.st_ctime_ns < tick:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def require_unchanged(path: Path, stamp: str, content: Measured, may_grow: bool) -> None:
    """Refuse a file whose rows, as they were read, may not be the content that was hashed."""
    if stamp and stamp == stamp_of(path):
        return
    if measure(path, limit=content.size + (not may_grow)).digest != content.digest:
        raise InputError(f"{path} changed while it was read. Add it again once it is written.")
