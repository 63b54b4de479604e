"""Text files and pipes: decompressed, decoded, and cut into spans for the tasks."""

import codecs
import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from streamfim.readers.paths import (
    STANDARD_INPUT,
    name_of,
    reading_file,
    suffix_of,
)
from streamfim.readers.source import block_bytes
from streamfim.readers.text.blocks import (
    BY_LINES,
    PADDING,
    Cut,
    FileRange,
    Span,
    StreamBlock,
    count_lines,
    cut_blocks,
)
from streamfim.readers.text.head import checked_head, read_head
from streamfim.readers.text.streams import Rewound, next_bytes, open_bytes
from streamfim.runtime.scratch import Values
from streamfim.runtime.workspace import Workspace

EVERYTHING = range(sys.maxsize)

_TAIL_BYTES = 1 << 12
_SMALLEST_RANGE_BYTES, _LARGEST_RANGE_BYTES = 1 << 20, 256 << 20


@dataclass
class Text:
    """An open text. `head` is its first lines in UTF-8, and positions count from their start.

    A `plain` file is one that tasks can read for themselves, after its `mark` bytes.
    """

    name: str
    head: bytes
    is_all_head: bool
    stream: Rewound
    mark: int
    suffix: str = ""
    kind: str = ""
    wanted: range = EVERYTHING
    plain: Path | None = None
    file_position: Callable[[], int] = int
    _streamed_tail: bytes = b""

    def tail(self) -> bytes:
        """The last bytes. A long stream has them only once it has been cut into spans."""
        if self.is_all_head or not self.plain:
            return self.head[-_TAIL_BYTES:] if self.is_all_head else self._streamed_tail
        with reading_file(self.name), self.plain.open("rb") as file:
            file.seek(max(0, self.plain.stat().st_size - _TAIL_BYTES))
            return file.read(_TAIL_BYTES)

    def spans(self, work: Workspace, start: int, cut: Cut = BY_LINES) -> Iterator[Span]:
        """Cut the wanted text from `start` on. It can be done once."""
        start, stop = max(start, self.wanted.start - self.mark), self.wanted.stop - self.mark
        with reading_file(self.name):
            if self.plain is None:
                yield from self._stream_blocks(work, range(start, stop), cut)
            else:
                stop = min(self.plain.stat().st_size, self.wanted.stop)
                yield from _ranges(work, self.plain, range(self.mark + start, stop), cut)

    def _stream_blocks(self, work: Workspace, part: range, cut: Cut) -> Iterator[StreamBlock]:
        lines, done = sum(map(count_lines, next_bytes(self.stream, part.start))), 0
        for data in cut_blocks(work, self.stream, len(part), cut):
            read = self.file_position()
            self._streamed_tail += data[-PADDING - _TAIL_BYTES : -PADDING].tobytes()
            self._streamed_tail = self._streamed_tail[-_TAIL_BYTES:]
            yield StreamBlock(self.name, lines, work.put(Values(data)), read - done)
            lines, done = lines + count_lines(data[:-PADDING].tobytes()), read


def _ranges(work: Workspace, path: Path, part: range, cut: Cut) -> Iterator[FileRange]:
    count = work.workers * math.ceil((len(part) + 1) / work.workers / _LARGEST_RANGE_BYTES)
    step = max(len(part) // count + 1, min(_SMALLEST_RANGE_BYTES, 4 * block_bytes(work)))
    start, stop = part.start, part.stop
    with path.open("rb") as file:
        while start < stop:
            end = stop if start + step >= stop else _row_end(work, file, start, step, cut)
            yield FileRange(path, start, min(end, stop) - start, cut)
            start = end


def _row_end(work: Workspace, file: BinaryIO, start: int, step: int, cut: Cut) -> int:
    """The end of a row that is at least `step` bytes after the start of another."""
    if cut == BY_LINES:
        file.seek(start + step)
        while (rest := file.readline(_TAIL_BYTES)) and not rest.endswith(b"\n"):
            pass
        return file.tell()
    # Only by reading from a row's start can one tell whether a line break is inside quotes.
    file.seek(end := start)
    for data in cut_blocks(work, file, sys.maxsize, cut):
        if (end := end + len(data) - PADDING) >= start + step:
            break
    return max(end, start + 1)


@contextlib.contextmanager
def open_text(path: Path, encoding: str, part: range = EVERYTHING) -> Iterator[Text]:
    """Open a file or a pipe, and refuse what is no text. `part` counts decompressed bytes."""
    with open_bytes(path) as unpacked:
        text = text_of_stream(name_of(path), _decoded(unpacked, encoding))
        text.suffix, text.wanted, text.file_position = suffix_of(path), part, unpacked.file_position
        if encoding != "utf-8" and part != EVERYTHING:
            text.wanted = range(
                *(_decoded_size(path, n, encoding) for n in (part.start, part.stop))
            )
        as_it_lies = encoding == "utf-8" and not unpacked.compression
        if as_it_lies and path != STANDARD_INPUT and path.is_file():
            text.plain = path
        yield text


def text_of_stream(name: str, stream: Any) -> Text:
    """Read the first lines of a stream of UTF-8."""
    with reading_file(name):
        first, whole = read_head(stream := Rewound(b"", stream))
    text = first.removeprefix(codecs.BOM_UTF8)
    head = checked_head(name, text, whole)
    return Text(name, head, whole, Rewound(text, stream), len(first) - len(text))


def _decoded(stream: Any, encoding: str) -> Any:
    if encoding == "utf-8":
        return stream
    return pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")


def _decoded_size(path: Path, size: int, encoding: str) -> int:
    """The length in UTF-8 of the text that the first bytes of a file hold."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_bytes(path) as stream, reading_file(path):
        return sum(len(decoder.decode(each).encode()) for each in next_bytes(stream, size))
