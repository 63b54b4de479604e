"""The first scan: read the source once into chunks, and count its items on the way."""

from typing import NamedTuple

import numpy as np

from streamfim.readers.coding import Coder
from streamfim.readers.source import Piece, Source
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import texts_of
from streamfim.sets.rows import Parts, lengths_of


class Vocabulary(NamedTuple):
    """Code `c` is the label `text[offsets[c]:offsets[c + 1]]`, found in `counts[c]` baskets."""

    offsets: np.ndarray
    text: np.ndarray
    counts: np.ndarray


class Segment(NamedTuple):
    """Chunks that share a vocabulary of their own, so that tasks need no common table."""

    vocabulary: Stored[Vocabulary]
    chunks: Parts
    baskets_by_length: np.ndarray


def ingest(work: Workspace, source: Source) -> list[Segment]:
    """Read all the pieces."""
    return work.flat_map(_read_piece, source.pieces, units=source.size)


def add_tallies(tallies: list[np.ndarray]) -> np.ndarray:
    """Sum arrays of unequal lengths."""
    total = np.zeros(max(map(len, tallies), default=1), np.int64)
    for tally in tallies:
        total[: len(tally)] += tally
    return total


def _read_piece(work: Workspace, piece: Piece) -> list[Segment]:
    segments: list[Segment] = []
    chunks: Parts = []
    tallies: list[np.ndarray] = []
    coder = Coder()

    def close_segment() -> None:
        texts = texts_of(coder.table.labels())
        vocabulary = Vocabulary(np.append(np.uint32(0), texts.stops), texts.data, coder.counts)
        segments.append(Segment(work.put(vocabulary), chunks.copy(), add_tallies(tallies)))
        chunks.clear()
        tallies.clear()
        coder.restart()

    for baskets in piece.read(work, coder):
        if len(baskets.counts):
            chunks.append(work.put(baskets))
            tallies.append(np.bincount(lengths_of(baskets)))
        if coder.nbytes > work.memory // 3:
            close_segment()
    if chunks:
        close_segment()
    return segments
