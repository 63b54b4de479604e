"""Text files with one basket on each line."""

import codecs
import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.coding import Coder, trim
from streamfim.readers.fields import PADDING, UnclosedQuoteError, split_fields
from streamfim.readers.source import Piece, block_bytes
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets

STANDARD_INPUT = Path("-")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SAMPLE_BYTES = 1 << 16
_LARGEST_RANGE_BYTES = 256 << 20
_SMALLEST_RANGE_BYTES = 1 << 20


@dataclass(frozen=True)
class FileRange:
    """The lines of a plain file that start in a range of its bytes."""

    path: Path
    start: int
    stop: int
    separator: str

    def read(self, work: Workspace, coder: Coder) -> Iterator[Sets]:
        with _reading(self.path), self.path.open("rb") as file:
            file.seek(position := self.start)
            for block in _blocks(work, file, self.stop - self.start):
                yield _baskets(block, self.separator, coder, self._place_after(position))
                position += len(block) - PADDING
                work.advance(len(block) - PADDING)

    def _place_after(self, position: int) -> Callable[[int], str]:
        def place(lines: int) -> str:
            with self.path.open("rb") as file:
                sizes = (min(1 << 20, position - done) for done in range(0, position, 1 << 20))
                before = sum(file.read(size).count(b"\n") for size in sizes)
            return f"{self.path}, line {before + lines + 1}"

        return place


@dataclass(frozen=True)
class StreamBlock:
    """Whole lines of a stream, which only the coordinator could read."""

    name: str
    lines_before: int
    block: Stored[Values]
    separator: str

    def read(self, work: Workspace, coder: Coder) -> Iterator[Sets]:
        def place(lines: int) -> str:
            return f"{self.name}, line {self.lines_before + lines + 1}"

        yield _baskets(self.block.load().values, self.separator, coder, place)
        work.advance(self.block.loaded_bytes)


def is_plain(path: Path, reading: Reading) -> bool:
    """Can tasks read this file by ranges of bytes?"""
    compressed = path.suffix.lower() in _COMPRESSIONS
    return (
        path != STANDARD_INPUT and path.is_file() and not compressed and reading.encoding == "utf-8"
    )


def line_pieces(work: Workspace, path: Path, reading: Reading, notes: list[str]) -> Iterator[Piece]:
    """Cut a basket file into pieces."""
    with _reading(path), _open(path, reading) as file:
        head = file.read(_SAMPLE_BYTES)
        sample = head.removeprefix(codecs.BOM_UTF8)
        separator = reading.separator or next((c for c in ",;\t" if c.encode() in sample), " ")
        notes.append(f"baskets separated by {separator!r}")
        if is_plain(path, reading):
            yield from _ranges(work, path, len(head) - len(sample), separator)
            return
        lines = 0
        for block in _blocks(work, file, sys.maxsize, sample):
            yield StreamBlock(str(path), lines, work.put(Values(block)), separator)
            lines += int(np.count_nonzero(block[:-PADDING] == ord("\n")))


def _ranges(work: Workspace, path: Path, start: int, separator: str) -> Iterator[FileRange]:
    size = path.stat().st_size
    step = min(max(size // work.workers + 1, _SMALLEST_RANGE_BYTES), _LARGEST_RANGE_BYTES)
    with path.open("rb") as file:
        while start < size:
            file.seek(min(size, start + step))
            while (rest := file.readline(_SAMPLE_BYTES)) and not rest.endswith(b"\n"):
                pass
            yield FileRange(path, start, file.tell(), separator)
            start = file.tell()


def _open(path: Path, reading: Reading) -> BinaryIO:
    file = sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")
    stream = pa.input_stream(file, compression=_COMPRESSIONS.get(path.suffix.lower()))
    return pa.transcoding_input_stream(stream, reading.encoding, "utf-8")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not in that encoding: {error}. Check --encoding.") from error


def _blocks(work: Workspace, file: BinaryIO, size: int, rest: bytes = b"") -> Iterator[np.ndarray]:
    """Yield padded arrays of whole lines, from `rest` and then `size` bytes of the file."""
    while True:
        wanted = min(size, max(block_bytes(work), len(rest)))
        if len(rest) > _SAMPLE_BYTES:
            work.require(16 * len(rest), "A line this long")
        block = bytearray(len(rest) + wanted + 1 + PADDING)
        block[: len(rest)] = rest
        taken = file.readinto(memoryview(block)[len(rest) : len(rest) + wanted])  # type: ignore[attr-defined]
        size, filled = size - taken, len(rest) + taken
        if not taken:
            block[filled] = ord("\n")
            filled += bool(filled)
        end = block.rfind(b"\n", 0, filled) + 1 or block.rfind(b"\r", 0, filled) + 1
        rest = bytes(block[end:filled])
        if end:
            yield np.frombuffer(block, np.uint8)[: end + PADDING]
        if not taken:
            return


def _baskets(block: np.ndarray, separator: str, coder: Coder, place: Callable[[int], str]) -> Sets:
    def place_of(position: int) -> str:
        return place(int(np.count_nonzero(block[:position] == ord("\n"))))

    try:
        texts, offsets = split_fields(block, len(block) - PADDING, separator)
        raw = Sets(offsets, coder.table.code(texts), np.ones(len(offsets) - 1, np.int64))
        return coder.baskets(raw, _unquote, keep_empty=False)
    except UnclosedQuoteError as error:
        raise InputError(
            f"{place_of(error.args[0])}: a quote is not closed. Close it: a label cannot hold a "
            "line break."
        ) from None
    except pa.ArrowInvalid:
        try:
            block[:-PADDING].tobytes().decode()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{place_of(error.start)}: the text is not UTF-8. Name its encoding, as in "
                "--encoding cp1252."
            ) from None
        raise


def _unquote(labels: pa.Array) -> pa.Array:
    labels = trim(labels)
    quoted = pc.and_(pc.starts_with(labels, '"'), pc.ends_with(labels, '"'))
    if not pc.any(quoted).as_py():
        return labels
    inside = pc.replace_substring(pc.utf8_slice_codeunits(labels, 1, -1), '""', '"')
    return pc.if_else(quoted, trim(inside), labels)
