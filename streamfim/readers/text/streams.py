"""The bytes of a file or a pipe, decompressed."""

import contextlib
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamfim.readers.paths import SIGNATURE_BYTES, STANDARD_INPUT, name_of, reading_file

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY|\x17rE)", "zstd": rb"\x28\xb5\x2f\xfd"}
_STEP_BYTES = 1 << 20


class Rewound(io.RawIOBase):
    """A stream with the bytes that were taken from it put back. Reads are short only at its end."""

    def __init__(self, taken: bytes, rest: Any) -> None:
        self._taken, self._rest = io.BytesIO(taken), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        done = self._taken.readinto(view)
        while done < len(view) and (more := self._rest.readinto(view[done:])):
            done += more
        return done


class Generated:
    """What `Rewound` needs of a stream, from an iterator of bytes."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        """Fill some of the buffer, and none only at the end."""
        if not (done := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
        return done or self._piece.readinto(buffer)


class Unpacked(Rewound):
    """What a file holds. Its first bytes, not its name, say how it is compressed."""

    def __init__(self, file: Any) -> None:
        head = file.read(SIGNATURE_BYTES)
        self.compression = next((c for c, s in _COMPRESSIONS.items() if re.match(s, head)), None)
        self._file, whole = file, Rewound(head, file)
        super().__init__(
            b"", pa.input_stream(whole, self.compression) if self.compression else whole
        )

    def file_position(self) -> int:
        """How much of the file has been read, or 0 for a pipe."""
        return self._file.tell() if self._file.seekable() else 0


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[Unpacked]:
    """Open a file or a pipe. Read it inside `reading_file`, for a message if it is damaged."""
    with contextlib.ExitStack() as stack:
        with reading_file(name_of(path)):
            piped = path == STANDARD_INPUT
            stream = Unpacked(sys.stdin.buffer if piped else stack.enter_context(path.open("rb")))
        yield stream


def next_bytes(stream: Any, size: int) -> Iterator[bytes]:
    """Read so many bytes, or all that are left, a little at a time."""
    while size > 0 and (some := stream.read(min(size, _STEP_BYTES))):
        size -= len(some)
        yield some
