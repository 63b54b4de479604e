"""The first scan: read the pieces into chunks, and count their items on the way."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.cleaning import end_to_end
from streamfim.readers.coding import Coder, LeftOut
from streamfim.readers.source import Piece, Source, block_bytes
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, lengths_of
from streamfim.sets.runs import StoredRun
from streamfim.store.id_runs import RunWriter, key_count
from streamfim.store.names import put_pairs
from streamfim.store.vocabulary import Vocabulary

_BLOCKS_PER_JOB = 8


class Ids(NamedTuple):
    """Basket `b` of a chunk has the id `text[offsets[b]:offsets[b + 1]]`."""

    offsets: np.ndarray
    text: np.ndarray


class Segment(NamedTuple):
    """Chunks that share a vocabulary of their own, so that tasks need no common table."""

    vocabulary: Stored[Vocabulary]
    chunks: Parts
    baskets_by_length: np.ndarray
    ids: Sequence[Stored[Ids]] = ()


class Scanned(NamedTuple):
    """A segment, or rows that are still to be grouped by id, and what else was seen."""

    segment: Segment
    runs: list[StoredRun]
    names: list[Stored[Vocabulary]]
    integers: bool
    left_out: LeftOut


def scan(work: Workspace, source: Source) -> list[Scanned]:
    """Read all the pieces."""
    job_bytes = _BLOCKS_PER_JOB * block_bytes(work)
    if source.size:
        job_bytes = min(job_bytes, max(source.size // work.workers, job_bytes // 32))
    jobs = _bundles(source.pieces, job_bytes)
    return work.flat_map(_read_pieces, jobs, key_count(work), units=source.size)


def add_tallies(tallies: list[np.ndarray]) -> np.ndarray:
    """Sum arrays of unequal lengths."""
    total = np.zeros(max(map(len, tallies), default=1), np.int64)
    for tally in tallies:
        total[: len(tally)] += tally
    return total


def _bundles(pieces: Iterable[Piece], job_bytes: int) -> Iterator[list[Piece]]:
    """Small pieces share a job, as each job cleans its labels and each segment's are merged."""
    bundle, size = [], 0
    for piece in pieces:
        bundle.append(piece)
        if (size := size + piece.size) >= job_bytes:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle


def _read_pieces(work: Workspace, pieces: list[Piece], keys: int) -> list[Scanned]:
    scanned: list[Scanned] = []
    chunks: Parts = []
    tallies: list[np.ndarray] = []
    coder, writer = Coder(), RunWriter(work, keys)

    def close_segment() -> None:
        labels = coder.table.labels()
        vocabulary = work.put(Vocabulary(*end_to_end(labels), coder.counts))
        segment = Segment(vocabulary, chunks.copy(), add_tallies(tallies))
        names = [put_pairs(work, pairs)] if (pairs := coder.names.pairs()) else []
        integers = coder.only_numbers and _are_integers(labels.filter(to_arrow(coder.counts > 0)))
        scanned.append(Scanned(segment, writer.finish(), names, integers, +coder.left_out))
        chunks.clear()
        tallies.clear()
        coder.restart()

    for piece in pieces:
        for rows, ids in piece.read(work, coder):
            if ids is not None:
                writer.add(rows, ids)
            elif len(rows.counts):
                chunks.append(work.put(rows))
                tallies.append(np.bincount(lengths_of(rows)))
            if coder.nbytes > work.memory // (3 if ids is None else 6):
                close_segment()
    close_segment()
    return scanned


def _are_integers(labels: pa.Array) -> bool:
    try:
        labels.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True
