"""The first scan: read the pieces into chunks, and count their items on the way."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.cells.cleaning import end_to_end
from streamfim.readers.cells.coding import Coder, LeftOut, Spellings
from streamfim.readers.source import Piece, Source, block_bytes
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import texts_of
from streamfim.sets.rows import Parts, Sets, concatenate, lengths_of
from streamfim.sets.runs import StoredRun
from streamfim.store.ingesting.id_runs import RunWriter, key_count
from streamfim.store.names import put_pairs
from streamfim.store.segments import Segment, add_tallies
from streamfim.store.vocabulary import LabelGauge, Vocabulary

_BLOCKS_PER_JOB = 8


class Scanned(NamedTuple):
    """A segment, or rows that are still to be grouped by id, and what else was seen."""

    segment: Segment
    runs: list[StoredRun]
    names: list[Stored[Vocabulary]]
    integers: bool
    left_out: LeftOut
    id_spellings: Spellings


def scan(work: Coordinator, source: Source) -> list[Scanned]:
    """Read all the pieces."""
    jobs, gauge = _bundles(source.pieces, _job_sizes(work, source.size)), LabelGauge(work)
    scanned, done = [], 0
    for size, found in work.stream(_read_pieces, jobs, key_count(work), units=source.size):
        scanned += found
        done += size
        if source.is_plain:
            gauge.check([each.segment.vocabulary for each in found], done / source.size)
    return scanned


def _job_sizes(work: Workspace, size: int | None) -> Iterator[int]:
    """Where the source's size is not known, the first jobs are small, in case that it is too."""
    largest = _BLOCKS_PER_JOB * block_bytes(work)
    if size:
        return itertools.repeat(min(largest, max(size // work.workers, largest // 32)))
    return itertools.chain([largest // _BLOCKS_PER_JOB] * work.workers, itertools.repeat(largest))


def _bundles(pieces: Iterable[Piece], job_sizes: Iterator[int]) -> Iterator[list[Piece]]:
    """Small pieces share a job, as each job cleans its labels and each segment's are merged."""
    bundle, room = [], next(job_sizes)
    for piece in pieces:
        bundle.append(piece)
        if (room := room - piece.size) <= 0:
            yield bundle
            bundle, room = [], next(job_sizes)
    if bundle:
        yield bundle


class _SegmentWriter:
    """Collects what one coder gives, until it is closed and the coder starts afresh."""

    def __init__(self, work: Workspace, keys: int) -> None:
        self.coder = Coder()
        self._work = work
        self._runs = RunWriter(work, keys)
        self._chunks: Parts = []
        self._lengths = add_tallies([])
        self._waiting: list[Sets] = []
        self._waiting_bytes = 0

    def add(self, rows: Sets, ids: pa.Array | None) -> None:
        if ids is not None:
            self._runs.add(rows, texts_of(ids))
        elif len(rows.counts):
            self._waiting.append(rows)
            self._waiting_bytes += sum(array.nbytes for array in rows)
            # Small blocks are joined, since each later scan pays something for each chunk.
            if self._waiting_bytes > block_bytes(self._work) // 2:
                self._store_chunk()

    def _store_chunk(self) -> None:
        if self._waiting:
            self._chunks.append(self._work.put(chunk := concatenate(self._waiting)))
            self._lengths = add_tallies([self._lengths, np.bincount(lengths_of(chunk))])
            self._waiting, self._waiting_bytes = [], 0

    def close(self) -> Scanned:
        self._store_chunk()
        work, coder, labels = self._work, self.coder, self.coder.table.labels()
        vocabulary = work.put(Vocabulary(*end_to_end(labels), coder.counts))
        segment = Segment(vocabulary, self._chunks, self._lengths)
        names = [put_pairs(work, pairs)] if (pairs := coder.names.pairs()) else []
        integers = coder.only_numbers and _are_integers(labels.filter(to_arrow(coder.counts > 0)))
        runs = self._runs.finish()
        scanned = Scanned(segment, runs, names, integers, +coder.left_out, coder.id_spellings)
        self._chunks, self._lengths = [], add_tallies([])
        coder.restart()
        return scanned


def _read_pieces(work: Workspace, pieces: list[Piece], keys: int) -> tuple[int, list[Scanned]]:
    writer, scanned = _SegmentWriter(work, keys), []
    for piece in pieces:
        for rows, ids in piece.read(work, writer.coder):
            writer.add(rows, ids)
            if _is_full(work, writer.coder, share=3 if ids is None else 5):
                scanned.append(writer.close())
    return sum(piece.size for piece in pieces), [*scanned, writer.close()]


def _is_full(work: Workspace, coder: Coder, share: int) -> bool:
    """A large table is slow, and is of use only while labels recur."""
    mostly_new = coder.nbytes > 2 * block_bytes(work) and 2 * len(coder.counts) > coder.cells
    return mostly_new or coder.nbytes > work.memory // share


def _are_integers(labels: pa.Array) -> bool:
    try:
        labels.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True
