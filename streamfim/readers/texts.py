"""Text files and pipes: decompressed, decoded, and cut into spans for the tasks."""

import codecs
import contextlib
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.blocks import (
    PADDING,
    Cut,
    FileRange,
    Span,
    StreamBlock,
    after_last_line,
    count_lines,
    cut_blocks,
)
from streamfim.readers.cleaning import NOT_UTF8
from streamfim.readers.paths import (
    SIGNATURE_BYTES,
    STANDARD_INPUT,
    name_of,
    reading_file,
    signed_format,
    suffix_of,
)
from streamfim.readers.source import block_bytes
from streamfim.readers.streams import Rewound, Unpacked, next_bytes, open_bytes
from streamfim.runtime.scratch import Values
from streamfim.runtime.workspace import Workspace

EVERYTHING = range(sys.maxsize)

_HEAD_BYTES, _HEAD_LINES, _LONGEST_HEAD_BYTES = 1 << 16, 8, 2 << 20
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
    """An open text. `head` is its first lines in UTF-8, and positions count from its start."""

    path: Path
    head: bytes
    is_all_head: bool
    wanted: range
    _stream: Any
    _unpacked: Unpacked
    _plain_at: int | None
    kind: str = "text"

    @property
    def name(self) -> str:
        """What messages call it."""
        return name_of(self.path)

    @property
    def suffix(self) -> str:
        """The suffix of its name, under that of a compression."""
        return suffix_of(self.path)

    def spans(self, work: Workspace, start: int, cut: Cut = after_last_line) -> Iterator[Span]:
        """Cut the wanted text from `start` on. It can be done once."""
        start = max(start, self.wanted.start)
        with reading_file(self.name):
            if self._plain_at is None:
                yield from self._stream_blocks(work, start, cut)
            else:
                stop = min(self.path.stat().st_size, self._plain_at + self.wanted.stop)
                yield from self._ranges(work, self._plain_at + start, stop, cut)

    def _stream_blocks(self, work: Workspace, start: int, cut: Cut) -> Iterator[StreamBlock]:
        lines, done = sum(map(count_lines, next_bytes(self._stream, start))), 0
        for data in cut_blocks(work, self._stream, max(0, self.wanted.stop - start), cut):
            read = self._unpacked.file_position
            yield StreamBlock(self.name, lines, work.put(Values(data)), read - done)
            lines, done = lines + count_lines(data[:-PADDING].tobytes()), read

    def _ranges(self, work: Workspace, start: int, stop: int, cut: Cut) -> Iterator[FileRange]:
        count = work.workers * math.ceil((stop - start + 1) / work.workers / _LARGEST_RANGE_BYTES)
        smallest = min(_SMALLEST_RANGE_BYTES, 4 * block_bytes(work))
        step = max((stop - start) // max(1, count) + 1, smallest)
        with self.path.open("rb") as file:
            while start < stop:
                end = stop if start + step >= stop else _row_end(work, file, start, step, cut)
                yield FileRange(self.path, start, min(end, stop) - start, cut)
                start = end


def _row_end(work: Workspace, file: BinaryIO, start: int, step: int, cut: Cut) -> int:
    """The end of a row that is at least `step` bytes after the start of another."""
    if cut is after_last_line:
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
    name = name_of(path)
    with open_bytes(path) as unpacked:
        with reading_file(name):
            stream = _decoded(unpacked, encoding)
            first = _read_head(stream)
            if encoding != "utf-8" and part != EVERYTHING:
                part = range(*(_decoded_size(path, n, encoding) for n in (part.start, part.stop)))
        text = first.removeprefix(codecs.BOM_UTF8)
        mark, whole = len(first) - len(text), len(first) % _HEAD_BYTES > 0 or not first
        plain = not unpacked.compression and encoding == "utf-8"
        yield Text(
            path,
            _checked_head(name, text, whole),
            whole,
            range(part.start - mark, part.stop - mark),
            Rewound(text, stream),
            unpacked,
            mark if plain and path != STANDARD_INPUT and path.is_file() else None,
        )


def _decoded(stream: Any, encoding: str) -> Any:
    if encoding == "utf-8":
        return stream
    return Rewound(b"", pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8"))


def _decoded_size(path: Path, size: int, encoding: str) -> int:
    """The length in UTF-8 of the text that the first bytes of a file hold."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_bytes(path) as stream:
        return sum(len(decoder.decode(each).encode()) for each in next_bytes(stream, size))


def _read_head(stream: BinaryIO) -> bytes:
    head = stream.read(_HEAD_BYTES)
    while len(head) < _LONGEST_HEAD_BYTES and count_lines(head) < _HEAD_LINES:
        if not (more := stream.read(len(head))):
            break
        head += more
    return head


def _checked_head(name: str, head: bytes, whole: bool) -> bytes:
    """The whole lines among the first bytes, once it is clear that they are text."""
    if known := signed_format(head):
        raise InputError(f"{name} holds {known}. Save that as a file of its own, and name it.")
    for signature, advice in _NO_TEXT.items():
        if re.match(signature, head[:SIGNATURE_BYTES]):
            raise InputError(f"{name} {advice}")
    try:
        _, size = codecs.utf_8_decode(head, "strict", whole)
    except UnicodeDecodeError as error:
        line = count_lines(head[: error.start]) + 1
        raise InputError(f"{name}, line {line}: {NOT_UTF8}") from None
    return head if whole else head[: after_last_line(bytearray(head), size) or size]
