"""Text files and pipes: decompressed, decoded, and cut into spans for the tasks."""

import codecs
import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import NOT_UTF8
from streamfim.readers.paths import (
    SIGNATURE_BYTES,
    STANDARD_INPUT,
    name_of,
    reading_file,
    signed_format,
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
    after_last_line,
    count_lines,
    cut_blocks,
)
from streamfim.readers.text.streams import Rewound, next_bytes, open_bytes
from streamfim.runtime.scratch import Values
from streamfim.runtime.workspace import Workspace

EVERYTHING = range(sys.maxsize)

_HEAD_BYTES, _HEAD_LINES, _LONGEST_HEAD_BYTES = 1 << 16, 8, 4 << 20
_TAIL_BYTES = 1 << 12
_SMALLEST_RANGE_BYTES, _LARGEST_RANGE_BYTES = 1 << 20, 256 << 20
_NO_TEXT = {
    rb"(?s).{257}ustar(\0|  \0)": "is a tar archive. Unpack it, and name the folder.",
    rb"PK\x03\x04": "is a zip archive. Unpack it, or if it is a workbook, name it .xlsx.",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "is packed. Unpack it, or use gzip or zstd.",
    rb"\xd0\xcf\x11\xe0": "is an old or locked Excel workbook. Save it as .xlsx or as CSV.",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "is UTF-32 text. Add --encoding utf-32.",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Add --encoding utf-16.",
    rb"([^\0]\0){4}": "looks like UTF-16 text. Add --encoding utf-16-le.",
    rb"(\0[^\0]){4}": "looks like UTF-16 text. Add --encoding utf-16-be.",
    rb"(?s).*\0[\x01-\x08]|\0\0\0\0": "is not text, nor in a known format. Export it as CSV.",
    rb"(?i)(%.*\n|\s)*@relation\s": "is in Weka's ARFF format. Save it from Weka as CSV.",
    rb"(?i)\s*<(\?xml|!doctype|html)": "is HTML or XML. Export the data as CSV.",
    rb"```": "starts with a Markdown code fence. Remove the lines with ```.",
}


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

    def tail(self) -> bytes:
        """The last bytes, if they are at hand without reading all the text."""
        if self.is_all_head or not self.plain:
            return self.head[-_TAIL_BYTES:] * self.is_all_head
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
        while (rest := file.readline(_HEAD_BYTES)) and not rest.endswith(b"\n"):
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
        if (
            encoding == "utf-8"
            and not unpacked.compression
            and path != STANDARD_INPUT
            and path.is_file()
        ):
            text.plain = path
        yield text


def text_of_stream(name: str, stream: Any) -> Text:
    """Read the first lines of a stream of UTF-8."""
    with reading_file(name):
        first, whole = _read_head(stream := Rewound(b"", stream))
    text = first.removeprefix(codecs.BOM_UTF8)
    head = _checked_head(name, text, whole)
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


def _read_head(stream: Any) -> tuple[bytes, bool]:
    """The first bytes, and whether they are all."""
    head, asked = stream.read(_HEAD_BYTES), _HEAD_BYTES
    while len(head) == asked < _LONGEST_HEAD_BYTES and count_lines(head) < _HEAD_LINES:
        head, asked = head + stream.read(asked), 2 * asked
    return head, len(head) < asked


def _checked_head(name: str, head: bytes, whole: bool) -> bytes:
    """The whole lines among the first bytes, once it is clear that they are text."""
    if known := signed_format(head):
        raise InputError(f"{name} holds {known}. Save that as a file of its own, and name it.")
    for signature, advice in _NO_TEXT.items():
        # ARFF may open with any length of comments.
        if re.match(signature, head if b"@relation" in signature else head[:SIGNATURE_BYTES]):
            raise InputError(f"{name} {advice}")
    try:
        _, size = codecs.utf_8_decode(head, "strict", whole)
    except UnicodeDecodeError as error:
        line = count_lines(head[: error.start]) + 1
        raise InputError(f"{name}, line {line}: {NOT_UTF8}") from None
    return head if whole else head[: after_last_line(bytearray(head), size) or size]
