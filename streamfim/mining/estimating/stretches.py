"""Reading only a share of a plain basket file, in short stretches spread over all of it."""

import dataclasses
import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamfim.readers.formats.lines import Lines
from streamfim.readers.paths import reading_file
from streamfim.readers.source import Source, block_bytes
from streamfim.readers.text.blocks import PADDING, Block, FileRange
from streamfim.runtime.workspace import Workspace

# Neighbouring lines are alike in a sorted file, so stretches are as short as time allows.
_STRETCH_BYTES = 1024
_LINE_END = re.compile(rb"[\r\n]")
_LONG_LINE_BYTES = 1 << 16


@dataclasses.dataclass(frozen=True)
class Stretches:
    """The lines that start in the stretches. Every line is as likely to, however long it is."""

    whole: FileRange
    share: float

    @property
    def size(self) -> int:
        """About the length of the text."""
        return round(self.whole.size * self.share)

    def blocks(self, work: Workspace) -> Iterator[Block]:
        """Read them. The blocks do not know their line numbers."""
        text, limit = bytearray(), block_bytes(work)
        with reading_file(self.whole.path), self.whole.path.open("rb") as file:
            for start, stop in self._places():
                text += self._lines(work, file.fileno(), start, stop)
                if len(text) > limit:
                    yield self._block(work, text)
                    text = bytearray()
        if text:
            yield self._block(work, text)

    def _places(self) -> list[list[int]]:
        """One stretch at a random place in each of equal parts of the range."""
        size, count = self.whole.size, self.size // _STRETCH_BYTES + 1
        within = np.random.default_rng([self.whole.start, size]).random(count) * (1 - self.share)
        places = (np.arange(count) + within)[:, None] + [0, self.share]
        return (places * size / count).astype(int).tolist()

    def _lines(self, work: Workspace, file: int, start: int, stop: int) -> bytes:
        """The lines that follow a line end between two positions."""
        size, extra = stop - start, 256
        text = self._read(file, start, size + extra)
        if not (first := _LINE_END.search(text, 0, size)):
            return b""
        while not (last := _LINE_END.search(text, size)) and len(text) == size + extra:
            extra *= 4
            if extra > _LONG_LINE_BYTES:
                work.require(4 * extra, "A line this long")
            text = self._read(file, start, size + extra)
        return text[first.end() : last.start() if last else None] + b"\n"

    def _read(self, file: int, start: int, size: int) -> bytes:
        """Read the range as if a line end came before it, so that its first line can be drawn."""
        if start == 0:
            return b"\n" + os.pread(file, size - 1, self.whole.start)
        return os.pread(file, size, self.whole.start + start - 1)

    def _block(self, work: Workspace, text: bytearray) -> Block:
        work.advance(len(text))
        text += bytes(PADDING)
        return Block(np.frombuffer(text, np.uint8), str(self.whole.path), lambda: 0)


def thin(source: Source, share: float) -> float:
    """Cut a source down to a share if all its baskets are lines of plain files. Return the share.

    A stream can only be read in order, and a table's rows may hold line breaks or share a basket.
    """
    pieces = iter(source.pieces)
    lines: list[Any] = []
    for piece in pieces:
        if not (isinstance(piece, Lines) and isinstance(piece.span, FileRange)):
            source.pieces = itertools.chain(lines, [piece], pieces)
            return 1.0
        lines.append(piece)
    source.pieces = [dataclasses.replace(each, span=Stretches(each.span, share)) for each in lines]
    source.size = round(source.size * share)
    return share
