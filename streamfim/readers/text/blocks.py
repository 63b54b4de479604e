"""Text in blocks of whole lines, each of which can say where in its file it lies."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import BadCellError
from streamfim.readers.paths import reading_file
from streamfim.readers.source import block_bytes
from streamfim.readers.text.streams import next_bytes
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace

# How many bytes follow the text of a block in its array, whatever they hold.
PADDING = 64

_SHORT_LINE_BYTES = 1 << 16
_BYTES_PER_LINE_BYTE = 10


def after_last_line(buffer: bytearray, size: int) -> int:
    """Where the last whole line ends in so many bytes of a buffer, or 0."""
    return buffer.rfind(b"\n", 0, size) + 1 or buffer.rfind(b"\r", 0, size) + 1


class Cut(NamedTuple):
    """How to cut blocks: after the last whole row, and at what share of the usual size."""

    after_last_row: Callable[[bytearray, int], int]
    share: float


BY_LINES = Cut(after_last_line, 1)


class Block(NamedTuple):
    """Whole lines, and `PADDING` after them. `later_files` has the start and name of each."""

    data: np.ndarray
    name: str
    lines_before: Callable[[], int]
    later_files: Sequence[tuple[int, str]] = ()

    @property
    def size(self) -> int:
        """The length of the text."""
        return len(self.data) - PADDING

    def place(self, position: int) -> str:
        """The file and line of a byte."""
        start, name = max([(0, self.name), *(f for f in self.later_files if f[0] <= position)])
        before = 0 if start else self.lines_before()
        return f"{name}, line {before + count_lines(self.data[start:position].tobytes()) + 1}"

    def explain(self, error: BadCellError) -> InputError:
        """The message for a cell that cannot be cleaned."""
        cell, cause = error.args
        text = self.data[: self.size].tobytes()
        position = max(0, text.find(cell.replace(b'"', b'""')), text.find(cell))
        return InputError(f"{self.place(position)}: {cause}")


@dataclass(frozen=True)
class FileRange:
    """Whole rows of a plain file, which the task reads for itself."""

    path: Path
    start: int
    size: int
    cut: Cut

    def blocks(self, work: Workspace) -> Iterator[Block]:
        """Read them."""
        with reading_file(self.path), self.path.open("rb") as file:
            file.seek(position := self.start)
            for data in cut_blocks(work, file, self.size, self.cut):
                yield Block(data, str(self.path), self._lines_before(position))
                position += len(data) - PADDING
                work.advance(len(data) - PADDING)

    def _lines_before(self, position: int) -> Callable[[], int]:
        def count() -> int:
            with self.path.open("rb") as file:
                return sum(map(count_lines, next_bytes(file, position)))

        return count


@dataclass(frozen=True)
class StreamBlock:
    """Whole rows of a stream, which only the coordinator could read."""

    name: str
    lines_before: int
    data: Stored[Values]
    file_bytes: int

    @property
    def size(self) -> int:
        """The length of the text."""
        return self.data.loaded_bytes

    def blocks(self, work: Workspace) -> Iterator[Block]:
        """The one block."""
        yield Block(self.data.load().values, self.name, lambda: self.lines_before)
        work.advance(self.file_bytes)


@dataclass(frozen=True)
class SmallFiles:
    """Whole plain files, which make one block: each block costs as much as some 100 KB of text."""

    sizes: Sequence[tuple[Path, int]]

    @property
    def size(self) -> int:
        """The length of the text."""
        return sum(size for _, size in self.sizes)

    def blocks(self, work: Workspace) -> Iterator[Block]:
        """The one block."""
        text, starts = bytearray(), []
        for path, size in self.sizes:
            starts.append((len(text), str(path)))
            with reading_file(path), path.open("rb") as file:
                text += file.read(size)
            text += b"\n"
        text += bytes(PADDING)
        yield Block(np.frombuffer(text, np.uint8), starts[0][1], lambda: 0, starts[1:])
        work.advance(self.size)


Span = FileRange | StreamBlock | SmallFiles


def block_of(name: str, head: bytes) -> Block:
    """The first lines of a text."""
    return Block(np.frombuffer(bytearray(head + b"\n" + bytes(PADDING)), np.uint8), name, lambda: 0)


def count_lines(text: bytes) -> int:
    """The number of line ends."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) or text.count(b"\r")


def cut_blocks(work: Workspace, file: Any, size: int, cut: Cut) -> Iterator[np.ndarray]:
    """Yield padded arrays of whole rows from the next `size` bytes, each good until the next."""
    rest, buffer = b"", bytearray()
    while size or rest:
        wanted = min(size, max(math.ceil(cut.share * block_bytes(work)) - len(rest), len(rest)))
        if len(rest) > _SHORT_LINE_BYTES:
            work.require(_BYTES_PER_LINE_BYTE * len(rest), "A line this long")
        if len(buffer) < len(rest) + wanted + 1 + PADDING:
            buffer = bytearray(len(rest) + wanted + 1 + PADDING)
        buffer[: len(rest)] = rest
        taken = file.readinto(memoryview(buffer)[len(rest) : len(rest) + wanted])
        size, filled = size - taken if taken else 0, len(rest) + taken
        if not size and filled and buffer[filled - 1] != ord("\n"):
            buffer[filled] = ord("\n")
            filled += 1
        end = cut.after_last_row(buffer, filled) if size else filled
        rest = bytes(buffer[end:filled])
        if end:
            yield np.frombuffer(buffer, np.uint8)[: end + PADDING]
