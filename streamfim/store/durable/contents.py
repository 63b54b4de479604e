"""What a file holds, compared with what the store has seen: the same, more of it, or other rows."""

import hashlib
import time
from pathlib import Path
from typing import NamedTuple

from streamfim.errors import InputError
from streamfim.readers.paths import reading_file
from streamfim.readers.text.streams import open_bytes
from streamfim.store.durable.entries import Batch, Seen

_BLOCK_BYTES = 1 << 20
_LINE_ENDS = (b"\n", b"\r")
_SECOND = 10**9


class Measured(NamedTuple):
    """A file's content, after any decompression, and how it relates to an earlier content."""

    size: int
    digest: str
    extends: bool = False
    by_whole_lines: bool = False


def measure(path: Path, earlier: Batch | Seen | None, limit: float = float("inf")) -> Measured:
    """Hash the file, or its first `limit` bytes, in one pass."""
    digest, size = hashlib.sha256(), 0
    with open_bytes(path) as file, reading_file(path):

        def read_to(stop: float) -> bytes:
            nonlocal size
            last = b"\n"
            while size < stop and (block := file.read(int(min(_BLOCK_BYTES, stop - size)))):
                digest.update(block)
                size, last = size + len(block), block[-1:]
            return last

        before = read_to(earlier.size if earlier else 0)
        extends = earlier is not None and digest.hexdigest() == earlier.digest
        after = read_to(min(size + 1, limit))
        read_to(limit)
    whole_lines = before in _LINE_ENDS or after in _LINE_ENDS
    return Measured(size, digest.hexdigest(), extends, extends and whole_lines)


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
    if measure(path, None, content.size + (not may_grow)).digest != content.digest:
        raise InputError(f"{path} changed while it was read. Add it again once it is written.")
